"""Made-up residual limbs, and phantom maps on them.

No maps of real skin are public. The arrangements follow what case reports describe: fingers in
order near the end, in separate groups, repeated higher up, or with no order at all.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from phantommap.maps.fingers import FINGERS
from phantommap.maps.geometry import Grid
from phantommap.maps.limb import Limb

Floats = NDArray[np.floating]
# (2, rows, cols): the finger felt most strongly at each cell, and a second one or 0.
FeltMap = NDArray[np.int8]

FINGER_COUNTS = {5: 0.55, 4: 0.25, 3: 0.14, 2: 0.04, 1: 0.02}
RADII_MM = (10.0, 26.0)  # of a map's usual region
TWO_FINGER_SHARE = 0.4  # of the wearers: they feel both fingers where regions overlap


class Region(NamedTuple):
    finger: int
    centre: Floats
    radius_mm: float
    heading: float | None = None  # of the row that it stands in, as an angle from x towards y


def random_limb(rng: Generator) -> Limb:
    """From a child's forearm to a large upper arm; conical, straight or bulbous."""
    top_mm = float(np.clip(rng.normal(250, 42), 150, 380))
    length_mm = float(np.clip(rng.normal(135, 42), 65, 260))
    low_mm = top_mm * rng.uniform(0.55, 1.0)
    last_mm = max(length_mm - low_mm / math.tau * rng.uniform(0.4, 1.2), length_mm / 3)
    middle_mm = (top_mm + low_mm) / 2 * rng.uniform(0.95, 1.08)
    girths = {0: top_mm, last_mm / 2: middle_mm, last_mm: low_mm}
    return Limb.from_girths([(round(at), round(mm)) for at, mm in girths.items()], round(length_mm))


def generate_limb_map(rng: Generator, limb: Limb, grid: Grid, arrangement: str = "") -> FeltMap:
    """A map with one of the `ARRANGEMENTS`, by default any."""
    names, shares = list(ARRANGEMENTS), [share for _, share in ARRANGEMENTS.values()]
    arrange, _ = ARRANGEMENTS[arrangement or rng.choice(names, p=shares)]
    count = rng.choice(list(FINGER_COUNTS), p=list(FINGER_COUNTS.values()))
    present = rng.permutation(FINGERS)[:count]
    style, centres = _Style(rng), limb.centres_mm(grid)
    depths = np.full((6, *grid.shape), -9.0)
    depths[0] = 0
    for region in arrange(_Placer(rng, limb, grid)):
        if region.finger in present:
            rows = abs(centres[:, 0, 1] - region.centre[1]) < 3 * region.radius_mm
            across, along = limb.offsets_mm(region.centre, centres[rows])
            depth = style.depth(rng, (across + 1j * along) / region.radius_mm, region.heading)
            depths[region.finger, rows] = np.maximum(depths[region.finger, rows], depth)
    first = depths.argmax(axis=0)
    np.put_along_axis(depths, first[None], -9, axis=0)
    second = depths.argmax(axis=0) * (first > 0) * (rng.random() < TWO_FINGER_SHARE)
    return np.array([first, second], np.int8)


class _Style:
    """What one wearer's regions have in common."""

    def __init__(self, rng: Generator) -> None:
        plain = rng.random() < 0.6
        self.stretch = rng.uniform(0.05, 0.3) if plain else rng.uniform(0.1, 0.55)
        self.lobes = rng.uniform(0, 0.13) if plain else rng.uniform(0, 0.3)
        self.warp = rng.uniform(0, 0.07) if plain else rng.uniform(0, 0.25)
        self.fray = 0 if plain else rng.choice([0, rng.uniform(0, 0.25)])
        self.power = 2 if plain else rng.choice([2, rng.uniform(1.3, 6)])
        self.bend = 0 if plain else rng.choice([0, 0.5])
        self.aligned = rng.random() < 0.3  # long across their row, like real fingers
        self.ranked = rng.random() < 0.25  # one region cuts into another, not meeting it halfway

    def depth(self, rng: Generator, place: NDArray, heading: float | None) -> Floats:
        """Above 0 inside the region. `place` is complex, in radii from its centre."""
        angle = rng.uniform(0, math.tau)
        if self.aligned and heading is not None:
            angle = heading + math.pi / 2 + rng.normal(0, 0.2)
        place = (place * np.exp(-1j * angle)).astype(np.complex64)
        place = place + self.warp * (_noise(rng, place, 1.5) + 1j * _noise(rng, place, 1.5))
        stretch = math.exp(abs(rng.normal(0, self.stretch)))
        long = place.real / stretch
        short = place.imag * stretch + rng.normal(0, self.bend) * long**2
        distance = (abs(long) ** self.power + abs(short) ** self.power) ** (1 / self.power)
        turn = np.arctan2(short, long)
        for order in 3, 4, 5:
            size = rng.normal(0, self.lobes * 5 / order**1.7)
            distance = distance * np.exp(size * np.cos(order * turn + rng.uniform(0, math.tau)))
        depth = 1 - distance + self.fray * _noise(rng, place, 5)
        return np.where(depth > 0, depth + self.ranked * rng.uniform(0, 5), depth)


def _noise(rng: Generator, place: NDArray, frequency: float) -> Floats:
    """Smooth, with variance 1."""
    waves = rng.normal(0, frequency, (6, 2)).tolist()
    phases = (a * place.real + b * place.imag + rng.uniform(0, math.tau) for a, b in waves)
    return np.sum([np.sin(phase) for phase in phases], axis=0) / math.sqrt(3)


class _Placer:
    """Draws sizes and places for one map."""

    def __init__(self, rng: Generator, limb: Limb, grid: Grid) -> None:
        self.rng, self.limb, self.grid = rng, limb, grid
        self._radius_mm = math.exp(rng.triangular(*np.log([RADII_MM[0], 16, RADII_MM[1]])))
        self._variety, self._thumb = rng.uniform(0.05, 0.3), rng.uniform(1, 1.4)

    def radius_mm(self, finger: int) -> float:
        usual_mm = self._radius_mm * (self._thumb if finger == 1 else 1)
        return usual_mm * math.exp(self.rng.normal(0, self._variety))

    def place(self, towards_end: float = 0.0) -> Floats:
        """Anywhere, with odds that grow by e to that power from the top to the end."""
        shares = np.linspace(0.03, 1, 100)
        odds = self.limb.scale(shares * self.grid.height_mm) * np.exp(towards_end * shares)
        share = self.rng.choice(shares, p=odds / odds.sum())
        return np.array([self.rng.random() * self.grid.width_mm, share * self.grid.height_mm])

    def row(self, fingers: list[int], start: Floats, size: float = 1.0) -> Iterator[Region]:
        """Side by side: round the limb, along it or aslant, straight or curved."""
        rng, limb = self.rng, self.limb
        heading = rng.normal(rng.integers(2) * math.pi, rng.choice([0.3, 2], p=[0.7, 0.3]))
        follows_ring, curve = rng.random() < 0.45, rng.normal(0, rng.choice([0.1, 0.5]))
        spacing, stray = rng.triangular(0.6, 0.95, 1.5), rng.uniform(0, 0.3)
        radii_mm = [size * self.radius_mm(finger) for finger in fingers]
        for index, finger in enumerate(fingers):
            yield Region(finger, start, radii_mm[index], heading)
            step_mm = sum(radii_mm[index : index + 2]) * spacing * math.exp(rng.normal(0, 0.12))
            way = step_mm * np.exp(1j * (heading + rng.normal(0, stray)))
            before, start = start, limb.moved(start, way.real, way.imag)
            start[1] = np.clip(start[1], 0, self.grid.height_mm)
            if not follows_ring:
                heading = float(np.arctan2(*limb.offsets_mm(start, before)[::-1])) + math.pi
            heading += curve

    def alone(self, finger: int, towards_end: float = 0.0) -> Region:
        radius_mm = self.radius_mm(finger) * self.rng.uniform(0.9, 1.5)
        return Region(finger, self.place(towards_end), radius_mm)


def _in_order(placer: _Placer) -> list[Region]:
    rng, fingers = placer.rng, list(FINGERS)
    if rng.random() < 0.12:
        fingers = rng.permutation(fingers).tolist()
    start = placer.place(rng.choice([0, 4, 9], p=[0.2, 0.35, 0.45]))
    return list(placer.row(fingers[:: rng.choice([1, -1])], start))


def _fan(placer: _Placer) -> list[Region]:
    """Round a palm, or round the tip."""
    rng = placer.rng
    middle, start, span = placer.place(6), rng.uniform(0, math.tau), rng.uniform(2.5, 5)
    radii_mm = [placer.radius_mm(finger) for finger in FINGERS]
    reach_mm = sum(radii_mm) * 1.6 / span * rng.uniform(0.7, 1.2)
    angles = start + rng.choice([1, -1]) * span * np.linspace(0, 1, 5)
    places = placer.limb.moved(middle, reach_mm * np.cos(angles), reach_mm * np.sin(angles))
    return list(map(Region, FINGERS, places, radii_mm, angles + math.pi / 2))


def _by_nerve(placer: _Placer) -> list[Region]:
    """Two groups, as the median and ulnar nerves serve them."""
    cut, pull = placer.rng.integers(1, 5), placer.rng.uniform(0, 5)
    groups = FINGERS[:cut], FINGERS[cut:]
    return [region for group in groups for region in placer.row(list(group), placer.place(pull))]


def _anywhere(placer: _Placer) -> list[Region]:
    rng = placer.rng
    again = rng.choice(FINGERS, rng.choice([0, 1, 2, 5], p=[0.7, 0.15, 0.1, 0.05]))
    pull = rng.choice([0, 2], p=[0.7, 0.3])
    return [placer.alone(finger, pull) for finger in (*FINGERS, *again)]


def _repeated(placer: _Placer) -> list[Region]:
    """A hand, and some of it or all of it again elsewhere."""
    rng = placer.rng
    hand = (_in_order if rng.random() < 0.8 else _fan)(placer)
    if rng.random() < 0.25:
        first = rng.integers(4)
        fingers = list(FINGERS[first : rng.integers(first + 2, 6)])
        return hand + list(placer.row(fingers, placer.place(-2), rng.uniform(0.7, 1.3)))
    again = rng.choice(FINGERS, rng.integers(1, 4), replace=False)
    return hand + [placer.alone(finger, rng.uniform(-4, 0)) for finger in again]


ARRANGEMENTS: dict[str, tuple[Callable[[_Placer], list[Region]], float]] = {
    "in order": (_in_order, 0.27),
    "fan": (_fan, 0.08),
    "by nerve": (_by_nerve, 0.1),
    "anywhere": (_anywhere, 0.28),
    "repeated": (_repeated, 0.27),
}
