"""A limb's surface as rings of points, from the landmark down to the tip.

Rings are (rings, SPOKES, 3) millimetres. They lie evenly along the skin, each ring's points lie
evenly round it from the landmark's side, and the last ring is the tip.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from phantommap.errors import PhantomMapError
from phantommap.maps.geometry import MAX_SIDE_MM

Floats = NDArray[np.floating]

SPOKES = 72
RING_STEP_MM = 2.0
MIN_GIRTH_MM = 50  # less than an infant's wrist
MIN_LENGTH_MM = 20
MAX_GIRTHS = 100


def rings_from_girths(girths: Sequence[tuple[float, float]], length_mm: float) -> Floats:
    """Round sections, closed by a dome. The landmark is on the x axis, and z points up the limb."""
    _check(girths, length_mm)
    depths_mm, radii_mm = np.array(girths, float).T / [[1], [2 * math.pi]]
    dome_mm = min(np.clip(length_mm - depths_mm[-1], 0.3 * radii_mm[-1], radii_mm[-1]), length_mm)
    side_mm = np.linspace(0, length_mm - dome_mm, 200)
    radius_mm = np.interp(side_mm, depths_mm, radii_mm)
    if len(girths) > 1:  # below the last girth the taper goes on, within reason
        taper = min(0, (radii_mm[-1] - radii_mm[-2]) / (depths_mm[-1] - depths_mm[-2]))
        radius_mm += np.maximum(taper * np.maximum(side_mm - depths_mm[-1], 0), -radii_mm[-1] / 4)
    turn = np.linspace(0, math.pi / 2, 90)[1:]
    radius_mm = np.r_[radius_mm, radius_mm[-1] * np.cos(turn)]
    z_mm = -np.r_[side_mm, side_mm[-1] + dome_mm * np.sin(turn)]
    around = np.exp(2j * math.pi * np.arange(SPOKES) / SPOKES) * radius_mm[:, None]
    return evened(np.stack(np.broadcast_arrays(around.real, around.imag, z_mm[:, None]), -1))


def _check(girths: Sequence[tuple[float, float]], length_mm: float) -> None:
    problem = None
    if not 1 <= len(girths) <= MAX_GIRTHS:
        problem = f"A limb takes 1 to {MAX_GIRTHS} girths"
    elif not MIN_LENGTH_MM <= length_mm <= MAX_SIDE_MM:
        problem = f"A limb is {MIN_LENGTH_MM} to {MAX_SIDE_MM} mm long, not {length_mm:g}"
    for depth_mm, girth_mm in girths:
        if not MIN_GIRTH_MM <= girth_mm <= MAX_SIDE_MM:
            problem = f"A girth is {MIN_GIRTH_MM} to {MAX_SIDE_MM} mm, not {girth_mm:g}"
        elif not problem and not 0 <= depth_mm <= length_mm:
            problem = f"A girth at {depth_mm:g} mm is not on a limb {length_mm:g} mm long"
    for (upper_mm, above_mm), (lower_mm, below_mm) in pairwise(girths):
        if not problem and abs(above_mm - below_mm) >= 2 * math.pi * (lower_mm - upper_mm):
            problem = (
                f"No limb goes from {above_mm:g} mm round at {upper_mm:g} mm to {below_mm:g} mm "
                f"round at {lower_mm:g} mm"
            )
    if problem:
        raise PhantomMapError(
            f"{problem}. Give distances from the landmark and the girths there, all in "
            "millimetres.",
            option="girths",
        )


def evened(rings: Floats) -> Floats:
    """Rings at any spacing, resampled evenly round and along the skin."""
    closed = np.concatenate([rings, rings[:, :1]], axis=1)
    rings = np.stack([_resampled(ring, _steps_mm(ring), SPOKES + 1)[:-1] for ring in closed])
    steps_mm = _steps_mm(rings).mean(axis=1)
    return _resampled(rings, steps_mm, math.ceil(steps_mm.sum() / RING_STEP_MM) + 1)


def skin_length_mm(rings: Floats) -> float:
    return float(_steps_mm(rings).mean(axis=1).sum())


def girths_mm(rings: Floats) -> Floats:
    chords_mm = np.linalg.norm(rings - np.roll(rings, 1, axis=1), axis=-1).sum(axis=1)
    return chords_mm / np.sinc(1 / SPOKES)  # the arcs over those chords


def closed_mesh(rings: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Vertices and outward faces. The last `rings.shape[1]` faces are a lid on the top ring."""
    count, spokes = len(rings) - 1, rings.shape[1]
    here = np.arange(count * spokes).reshape(count, spokes)
    right = np.roll(here, -1, axis=1)
    tip, lid = np.full(spokes, here.size), np.full(spokes, here.size + 1)
    corners = [
        (here[:-1], here[1:], right[1:]),
        (here[:-1], right[1:], right[:-1]),
        (here[-1], tip, right[-1]),
        (here[0], right[0], lid),
    ]
    vertices = np.vstack([rings[:-1].reshape(-1, 3), rings[-1].mean(0), rings[0].mean(0)])
    return vertices, np.vstack([np.stack(each, -1).reshape(-1, 3) for each in corners])


def _steps_mm(points: Floats) -> Floats:
    return np.linalg.norm(np.diff(points, axis=0), axis=-1)


def _resampled(points: Floats, steps_mm: Floats, count: int) -> Floats:
    along_mm = np.r_[0, np.cumsum(steps_mm + 1e-9)]
    where = np.interp(np.linspace(0, along_mm[-1], count), along_mm, np.arange(len(points)))
    first = np.minimum(where.astype(int), len(points) - 2)
    share = (where - first).reshape(-1, *[1] * (points.ndim - 1))
    return points[first] * (1 - share) + points[first + 1] * share
