"""Families of made-up maps. They differ on purpose: the network must not learn one generator."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.interpolate import CubicSpline
from scipy.spatial import ConvexHull

from phantommap.learn.adaptive.answers import Floats
from phantommap.maps.generator import KINDS, generate_map
from phantommap.maps.geometry import Grid
from phantommap.maps.limb import Limb
from phantommap.maps.stumps import FeltMap

Labels = NDArray[np.int8]
Mask = NDArray[np.bool_]
Shape = tuple[int, int]

OVERSAMPLING = 3  # a polygon drawn straight onto the cells comes out fat and jagged


def field(rng: Generator, shape: Shape, length: float) -> Floats:
    """Smooth noise of variance 1."""
    bases = []
    for side in shape:
        knots = np.arange(-length, side + 2 * length, length * 0.8)
        basis = np.exp(-(((np.arange(side)[:, None] - knots) / length) ** 2))
        bases.append(basis / np.linalg.norm(basis, axis=1, keepdims=True))
    return bases[0] @ rng.normal(size=(bases[0].shape[1], bases[1].shape[1])) @ bases[1].T


def outlines(rng: Generator, shape: Shape) -> Labels:
    """Closed curves through a few random points, drawn in one of several ways."""
    copies = rng.integers(1, 3)
    largest = (60, 45)[copies - 1] * _log_uniform(rng, 0.8, 1.12)
    least_side = rng.choice([1, rng.uniform(0.45, 1)])
    style = rng.choice(["spline", "chord", "cut", "hull"], p=[0.38, 0.37, 0.13, 0.12])
    blur = rng.choice([0, rng.uniform(1, 3.5)], p=[0.6, 0.4])
    choosiness = rng.choice([1, 2, 4, 10])  # the fullest of this many draws is kept
    overhang = rng.choice([0, 0.25], p=[0.8, 0.2])
    roaming = rng.random() < 0.4  # the region itself, not its window, must be on the map

    def places() -> Iterator[Mask]:
        while True:
            sides = np.minimum(largest * rng.uniform(least_side, 1, 2), shape)
            points = max((_ring(rng) for _ in range(choosiness)), key=_area) * sides
            curve = _curve(points, style)
            if roaming:
                curve, sides = curve - curve.min(axis=0), np.minimum(np.ptp(curve, axis=0), shape)
            reach = np.array(shape) + 15
            drawn = np.pad(_fill(curve + 15, (100, 100)), np.stack([reach, reach], axis=1))
            corners = rng.uniform(-overhang * sides, shape - (1 - overhang) * sides, (15, 2))
            for row, col in (reach + 15 - corners).astype(int):
                yield drawn[row : row + shape[0], col : col + shape[1]]

    return _scatter(rng, shape, _fingers(rng) * copies, places, blur)


def snakes(rng: Generator, shape: Shape) -> Labels:
    """The product's own generator, on seeds that nothing else uses."""
    seed = (7919, int(rng.integers(2**31)))
    return generate_map(seed, *KINDS[rng.integers(len(KINDS))], shape=shape)


def figures(rng: Generator, shape: Shape) -> Labels:
    """Ellipses, boxes, rings, lobed blobs and bent strokes, from small to large."""
    copies = rng.choice([1, 2, 3], p=[0.55, 0.35, 0.1])
    radius = _log_uniform(rng, 8, 24) / copies**0.4
    kinds = rng.choice(["ellipse", "box", "ring", "lobes", "stroke"], rng.integers(1, 3))
    cells = _cells(rng, shape, rng.choice([0, rng.uniform(0, 4)]))
    upright = rng.random() < 0.2

    def region() -> Mask:
        kind = rng.choice(kinds)
        turn = 1j ** rng.integers(2) if upright else _turn(rng)
        place = (cells - _point(rng, shape, 0.08)) * turn / (radius * _log_uniform(rng, 0.7, 1.4))
        stretch = rng.uniform(1.7, 2.6) if kind == "stroke" else _log_uniform(rng, 1, 1.6)
        along, across = place.real / stretch, place.imag * stretch
        if kind == "stroke":
            across = across + rng.normal(0, 2) * along**2
        distance = np.maximum(abs(along), abs(across)) if kind == "box" else np.hypot(along, across)
        if kind == "lobes":
            angle = np.arctan2(along, across)
            waves = (
                rng.normal(0, 0.4 / k) * np.cos(k * angle + rng.random() * 7) for k in (2, 3, 4, 5)
            )
            distance = distance / np.exp(sum(waves))
        return (distance < 1) & (distance >= (rng.uniform(0.3, 0.65) if kind == "ring" else 0))

    return _scatter(rng, shape, _fingers(rng) * copies, lambda: (region() for _ in range(8)), 0)


def bands(rng: Generator, shape: Shape) -> Labels:
    """Fingers side by side in their order, as on a hand or in the brain, neat or ragged."""
    cells = _cells(rng, shape, rng.uniform(1, 7))
    turn = 1j ** rng.integers(4) * np.exp(0.2j * rng.normal()) if rng.random() < 0.5 else _turn(rng)
    place = (cells - _point(rng, shape, 0.4)) * turn
    length, breadth = rng.uniform(32, 62), _log_uniform(rng, 14, 55)
    across = (place.imag + rng.normal(0, 0.005) * place.real**2) / breadth
    along = (place.real + rng.normal(0, 0.35) * place.imag) / length
    power = rng.uniform(2, 4)
    inside = 1 - (abs(along) ** power + abs(across) ** power) ** (1 / power)
    widths = rng.gamma(rng.uniform(3, 15), size=5)
    widths *= 2 / widths.sum()
    centres = widths.cumsum() - widths / 2 - 1
    ragged, grain = _log_uniform(rng, 0.5, 6), _log_uniform(rng, 5, 14)
    # Each score is roughly the distance to the region's edge, in cells.
    scores = np.array(
        [
            length * (width / 2 - abs(along - centre)) + ragged * _rough(rng, shape, grain)
            for width, centre in zip(widths, centres, strict=True)
        ]
    )
    if rng.random() < 0.15:
        scores[rng.integers(5)] -= rng.uniform(5, 30)
    edge = inside * min(length, breadth) + ragged * _rough(rng, shape, grain)
    if rng.random() < 0.5:
        edge = edge + rng.uniform(0, 1.2) * (scores.max(axis=0) - 4)
    felt = edge > 0
    if rng.random() < 0.2:
        felt &= np.diff(np.sort(scores, axis=0)[-2:], axis=0)[0] > rng.uniform(1, 8)
    return _smoothed((scores.argmax(axis=0) + 1) * felt, rng.uniform(0.5, 2.5))


def bumps(rng: Generator, shape: Shape) -> Labels:
    """The strongest of five noisy hills that stand in a row, wherever it passes a threshold."""
    place = (_cells(rng, shape, rng.uniform(1, 6)) - _point(rng, shape, 0.42)) * _turn(rng)
    step, breadth = rng.uniform(10, 20), rng.uniform(12, 35)
    noise, grain = rng.uniform(0.05, 0.35), _log_uniform(rng, 6, 15)
    common = _rough(rng, shape, grain) * rng.uniform(0, 1.2)
    scores = [np.full(shape, rng.uniform(0.25, 0.6))]
    for index in range(5):
        offset = place - (index - 2) * step - complex(*rng.normal(0, (3, 5)))
        spread = (offset.real / step) ** 2 + (offset.imag / breadth) ** 2
        hill = np.exp(-spread / _log_uniform(rng, 0.6, 1.8))
        scores.append(hill + noise * (_rough(rng, shape, grain) + common) * (0.4 + 0.6 * hill**0.3))
    return _smoothed(np.argmax(scores, axis=0), rng.uniform(0.5, 2.5))


def mosaic(rng: Generator, shape: Shape) -> Labels:
    """Cells around random seeds: touching or apart, in a patch or over everything."""
    cells = _cells(rng, shape, rng.choice([0, rng.uniform(0, 7)], p=[0.3, 0.7]))
    owners = _fingers(rng) * rng.choice([1, 2, 3], p=[0.6, 0.3, 0.1])
    owners += [0] * rng.choice([0, int(rng.integers(1, 12))])
    margin = rng.uniform(0, 0.25)
    distances = np.array([abs(cells - _point(rng, shape, margin)) for _ in owners])
    nearest, second = np.sort(distances, axis=0)[:2]
    felt = second - nearest >= rng.choice([0, rng.uniform(1, 8)], p=[0.7, 0.3])
    limit = rng.integers(3)
    if limit == 1:
        felt &= nearest < rng.uniform(12, 28)
    elif limit == 2:
        felt &= abs(cells - _point(rng, shape, 0.4)) < rng.uniform(28, 52)
    return _smoothed(np.array(owners)[distances.argmin(axis=0)] * felt, rng.uniform(0, 2))


def clouds(rng: Generator, shape: Shape) -> Labels:
    """Level sets of random fields: any number of regions, with holes, at any coverage."""
    length = _log_uniform(rng, 10, 35)
    fingers = _fingers(rng)
    scores = np.array([_rough(rng, shape, length) for _ in fingers])
    strength = scores.max(axis=0) if rng.random() < 0.7 else _rough(rng, shape, 1.5 * length)
    felt = strength > np.quantile(strength, rng.uniform(0.1, 0.92))
    return (np.array(fingers)[scores.argmax(axis=0)] * felt).astype(np.int8)


def patchwork(rng: Generator, shape: Shape) -> Labels:
    """A vote among noisy copies of one map, which leaves frayed borders, inlets and islands."""
    base = (bands, bumps, mosaic, outlines)[rng.choice(4, p=[0.45, 0.3, 0.1, 0.15])](rng, shape)
    blur, grain = _log_uniform(rng, 2.5, 9), _log_uniform(rng, 2.5, 8)
    shares = ndimage.gaussian_filter(np.eye(6, dtype=np.float32)[:, base], (0, blur, blur))
    noise = np.array([_rough(rng, shape, grain) for _ in shares])
    noise[0] *= rng.uniform(0.3, 1.6)
    votes = np.log(shares + rng.uniform(0.005, 0.06)) + _log_uniform(rng, 0.45, 1.4) * noise
    votes[1:] -= 9 * (shares[1:] < 1e-3)
    return _smoothed(votes.argmax(axis=0), rng.uniform(0.5, 1.8))


def sparse(rng: Generator, shape: Shape) -> Labels:
    """A whole map shrunk into a part of the skin, often with few fingers or none."""
    small = outlines(rng, shape) if rng.random() < 0.5 else bands(rng, shape)
    small = ndimage.zoom(small, rng.uniform(0.3, 0.8), order=0)
    if rng.random() < 0.35:
        small *= np.isin(small, rng.integers(1, 6, rng.integers(3)))
    labels = np.zeros(shape, np.int8)
    row, col = rng.integers(np.subtract(shape, small.shape))
    labels[row : row + small.shape[0], col : col + small.shape[1]] = small
    return labels


FAMILIES: dict[Callable[[Generator, Shape], Labels], float] = {
    outlines: 0.42,
    snakes: 0.08,
    figures: 0.08,
    bands: 0.09,
    bumps: 0.06,
    mosaic: 0.05,
    clouds: 0.05,
    patchwork: 0.14,
    sparse: 0.03,
}


def any_map(rng: Generator, shape: Shape) -> Labels:
    return list(FAMILIES)[rng.choice(len(FAMILIES), p=list(FAMILIES.values()))](rng, shape)


def on_limb(rng: Generator, limb: Limb, grid: Grid) -> Labels:
    """One or two flat maps, each laid round some point of a limb, or fields over all of it."""
    centres = limb.centres_mm(grid)
    if rng.random() < 0.12:
        points = limb.points_mm(centres).astype(np.float32) / _log_uniform(rng, 12, 30)
        waves = rng.normal(size=(6, 3, 24)).astype(np.float32)
        scores = np.array([np.sin(points @ each + rng.random(24) * 7).sum(-1) for each in waves])
        strength = scores[1:].max(axis=0) if rng.random() < 0.6 else scores[0]
        felt = strength > np.quantile(strength, rng.uniform(0.4, 0.93))
        return ((scores[1:].argmax(axis=0) + 1) * felt).astype(np.int8)
    labels = np.zeros(grid.shape, np.int8)
    for _ in range(rng.choice([1, 2], p=[0.85, 0.15])):
        origin = rng.random() * grid.width_mm, rng.beta(2.2, 1.2) * grid.height_mm
        across, along = limb.offsets_mm(origin, centres)
        place = (across + 1j * along) * _turn(rng) / _log_uniform(rng, 0.8, 1.6) + 50 + 50j
        flat = any_map(rng, (100, 100))
        drawn = ndimage.map_coordinates(flat, [place.real, place.imag], order=0)
        labels = np.where(labels > 0, labels, drawn)
    return labels


def with_overlaps(rng: Generator, labels: Labels, share: float) -> FeltMap:
    """In this share of maps, some fingers spread into their neighbours' skin."""
    second = np.zeros_like(labels)
    if rng.random() < share:
        for finger in rng.permutation(5)[: rng.integers(1, 6)] + 1:
            own, blur = labels == finger, _log_uniform(rng, 2, 8)
            spread = ndimage.gaussian_filter(own.astype(np.float32), blur) > rng.uniform(0.05, 0.3)
            if rng.random() < 0.12:
                second[own] = finger - 1 or 2
            else:
                second[spread & (labels > 0) & ~own] = finger
    return np.array([labels, second])


def warped(rng: Generator, labels: Labels, bend: float, shift: float) -> Labels:
    """The map with its skin moved: all of it by about `shift` cells, and its parts by `bend`."""
    cells = _cells(rng, labels.shape, bend) + complex(*rng.normal(0, shift, 2))
    return ndimage.map_coordinates(labels, [cells.real, cells.imag], order=0, mode="nearest")


def _scatter(
    rng: Generator,
    shape: Shape,
    fingers: list[int],
    places: Callable[[], Iterator[Mask]],
    blur: float,
) -> Labels:
    """Places regions one by one. A map has one rule for how much they may overlap."""
    allowed = rng.choice([0.0, rng.uniform(0.05, 0.5), 1.0], p=[0.25, 0.53, 0.22])
    gap = rng.choice([1, 3, 5], p=[0.8, 0.1, 0.1])
    labels = np.zeros(shape, np.int8)
    for finger in fingers:
        taken = ndimage.maximum_filter(labels > 0, gap)
        tries = []
        for inside in islice(places(), 45):
            overlap = np.count_nonzero(inside & taken) / max(int(np.count_nonzero(inside)), 1)
            tries.append((overlap, inside))
            if tries[-1][0] <= allowed:
                break
        inside = min(tries, key=lambda each: each[0])[1]
        if blur:
            inside = ndimage.gaussian_filter(inside.astype(np.float32), blur) > 0.5
        labels[inside & ~taken] = finger
    return labels


def _ring(rng: Generator) -> Floats:
    """Four or five points of the unit square, in order around their middle."""
    points = rng.random((rng.integers(4, 6), 2))
    return points[np.argsort(np.arctan2(*(points - points.mean(axis=0)).T))]


def _area(ring: Floats) -> float:
    corners = ring[:, 0] + 1j * ring[:, 1]
    return abs(np.vdot(corners, corners[np.arange(len(ring)) - 1]).imag) / 2


def _curve(points: Floats, style: str) -> Floats:
    if style == "hull":
        points = points[ConvexHull(points).vertices]
    if style == "cut":
        middle = points.mean(axis=0)
        for _ in range(3):
            after = np.roll(points, -1, axis=0)
            points = np.hstack([3 * points + after, points + 3 * after]).reshape(-1, 2) / 4
        return middle + 1.3 * (points - middle)
    loop = np.vstack([points, points[:1]])
    gaps = np.linalg.norm(np.diff(loop, axis=0), axis=1) ** (0 if style == "spline" else 1)
    knots = np.append(0, gaps.cumsum())
    return CubicSpline(knots, loop, bc_type="periodic")(np.linspace(0, knots[-1], 80))


def _fill(curve: Floats, shape: Shape) -> Mask:
    picture = Image.new("L", (OVERSAMPLING * shape[1], OVERSAMPLING * shape[0]))
    ImageDraw.Draw(picture).polygon((OVERSAMPLING * curve[:, ::-1]).ravel().tolist(), fill=1)
    return np.asarray(picture)[1::OVERSAMPLING, 1::OVERSAMPLING] > 0


def _smoothed(labels: NDArray[np.integer], blur: float) -> Labels:
    shares = ndimage.gaussian_filter(np.eye(6, dtype=np.float32)[:, labels], (0, blur, blur))
    return shares.argmax(axis=0).astype(np.int8)


def _fingers(rng: Generator) -> list[int]:
    count = rng.choice([5, 4, 3, 2], p=[0.52, 0.22, 0.2, 0.06])
    return [int(finger) + 1 for finger in rng.permutation(5)[:count]]


def _rough(rng: Generator, shape: Shape, length: float) -> Floats:
    return 0.95 * field(rng, shape, 1.3 * length) + 0.3 * field(rng, shape, length / 2)


def _cells(rng: Generator, shape: Shape, bend: float) -> NDArray[np.complexfloating]:
    """Each cell's position as row + i column, displaced smoothly by about `bend`."""
    length = rng.uniform(15, 35)
    rows, cols = (axis + bend * field(rng, shape, length) for axis in np.indices(shape))
    return rows + 1j * cols


def _point(rng: Generator, shape: Shape, margin: float) -> complex:
    return complex(*rng.uniform(margin, 1 - margin, 2) * shape)


def _turn(rng: Generator) -> complex:
    return np.exp(2j * np.pi * rng.random())


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()
