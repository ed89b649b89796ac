"""How a map differs between two sessions, and whether uncertainty alone explains it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phantommap.errors import PhantomMapError
from phantommap.fitting.draws import draw_labels
from phantommap.fitting.skin import Bools, Floats, probabilities
from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import FINGERS, UNKNOWN

DRAWS = 100
MOST_DRAWN_CELLS = 3000
# Root mean square errors to a margin. Each finger takes three tests, and together they should
# raise no more than one false alarm in twenty.
AREA_MARGIN = 2.6
CENTRE_MARGIN = 2.5
SHAPE_MARGIN = 0.3  # of the area that the two maps expect to have wrong
SURE_CHANCE = 0.9
LEAST_CHANGE_MM2 = 100.0  # one contact's worth


@dataclass(frozen=True)
class FingerChange:
    """One finger, on the skin that both sessions mapped. A margin is what uncertainty explains."""

    finger: int
    area_before_mm2: float
    area_after_mm2: float
    area_margin_mm2: float
    centre_before_mm: tuple[float, float] | None
    centre_after_mm: tuple[float, float] | None
    moved_mm: float | None
    moved_margin_mm: float | None
    overlap_percent: float | None  # Dice's: twice the common area over the sum of the two
    changed_mm2: float  # surely this finger in one session, and surely not in the other
    changed: bool
    verdict: str


@dataclass(frozen=True)
class Comparison:
    fingers: tuple[FingerChange, ...]
    shared_mm2: float  # the skin that both sessions mapped

    @property
    def changed(self) -> bool:
        return any(finger.changed for finger in self.fingers)


def compare(before: Estimate, after: Estimate, circumference_mm: float | None = None) -> Comparison:
    """Both maps must be measured from the same landmark. They may cover different skin."""
    grid, other = before.grid, after.grid
    circumference_mm = other.width_mm if other.wraps else circumference_mm
    rows, cols = np.nonzero(before.labels != UNKNOWN)
    places_mm = (np.column_stack([cols, rows]) + 0.5) * grid.cell_mm + (grid.left_mm, grid.top_mm)
    offsets_mm = places_mm - (other.left_mm, other.top_mm)
    if circumference_mm:
        offsets_mm[:, 0] %= circumference_mm
    other_cols, other_rows = np.floor(offsets_mm / other.cell_mm).astype(np.intp).T
    shared = (other_rows >= 0) & (other_rows < other.rows)
    shared &= (other_cols >= 0) & (other_cols < other.cols)
    shared[shared] = after.labels[other_rows[shared], other_cols[shared]] != UNKNOWN
    if not shared.any():
        raise PhantomMapError(
            "The two sessions mapped no skin in common. Check that both are measured from the "
            "same landmark."
        )

    stride = math.ceil(math.sqrt(shared.sum() / MOST_DRAWN_CELLS))
    drawn = (
        (rows % stride == rows[shared][0] % stride) & (cols % stride == cols[shared][0] % stride)
    )[shared]
    limb = _Limb(places_mm[shared], drawn, grid.cell_mm**2, grid.width_mm if grid.wraps else None)
    one = _Map(before, (rows[shared], cols[shared]), limb)
    two = _Map(after, (other_rows[shared], other_cols[shared]), limb)
    return Comparison(
        tuple(_change(finger, one, two, limb) for finger in FINGERS),
        float(shared.sum() * limb.cell_mm2),
    )


@dataclass(frozen=True)
class _Limb:
    """The shared cells."""

    places_mm: Floats
    drawn: Bools  # the evenly spread few at which maps are drawn
    cell_mm2: float
    circumference_mm: float | None

    def nearest(self, places_mm: Floats, x_mm: float) -> Floats:
        """The same places, each taken round the limb to lie nearest to `x_mm`."""
        if not self.circumference_mm:
            return places_mm
        turns = np.rint((places_mm[..., :1] - x_mm) / self.circumference_mm)
        return places_mm - turns * (self.circumference_mm, 0)

    def centre_mm(self, patch: Bools) -> Floats:
        places_mm = self.places_mm[patch]
        if not self.circumference_mm:
            return places_mm.mean(axis=0)
        per_mm = 2 * np.pi / self.circumference_mm
        roughly_mm = np.angle(np.exp(1j * per_mm * places_mm[:, 0]).sum()) % (2 * np.pi) / per_mm
        return self.nearest(places_mm, roughly_mm).mean(axis=0)


class _Map:
    """One session's map on the shared cells, with other maps that its answers allow."""

    def __init__(self, estimate: Estimate, cells: tuple[NDArray, NDArray], limb: _Limb) -> None:
        self._limb = limb
        self.labels = estimate.labels[cells]
        self.chances = probabilities(estimate)[:, *cells]
        self._draws = draw_labels(
            self.chances.T[limb.drawn],
            limb.places_mm[limb.drawn],
            limb.circumference_mm,
            DRAWS,
            np.random.default_rng(0),
        )

    def area_mm2(self, finger: int) -> float:
        return float((self.labels == finger).sum() * self._limb.cell_mm2)

    def area_error_mm2(self, finger: int) -> float:
        areas_mm2 = (self._draws == finger).mean(axis=1) * len(self.labels) * self._limb.cell_mm2
        return math.sqrt(np.mean((areas_mm2 - self.area_mm2(finger)) ** 2))

    def centre_mm(self, finger: int) -> Floats | None:
        return self._limb.centre_mm(self.labels == finger) if self.area_mm2(finger) else None

    def centre_error_mm(self, finger: int, centre_mm: Floats) -> float:
        limb = self._limb
        offsets_mm = limb.nearest(limb.places_mm[limb.drawn], centre_mm[0]) - centre_mm
        patches = self._draws == finger
        errors_mm = patches @ offsets_mm / np.maximum(patches.sum(axis=1, keepdims=True), 1)
        return math.sqrt(np.mean((errors_mm**2).sum(axis=1)))


def _change(finger: int, one: _Map, two: _Map, limb: _Limb) -> FingerChange:
    before_mm2, after_mm2 = one.area_mm2(finger), two.area_mm2(finger)
    area_margin_mm2 = AREA_MARGIN * math.hypot(
        one.area_error_mm2(finger), two.area_error_mm2(finger)
    )
    from_mm, to_mm = one.centre_mm(finger), two.centre_mm(finger)
    moved_mm = moved_margin_mm = None
    if from_mm is not None and to_mm is not None:
        moved_mm = round(math.dist(from_mm, limb.nearest(to_mm, from_mm[0])), 1)
        errors_mm = one.centre_error_mm(finger, from_mm), two.centre_error_mm(finger, to_mm)
        moved_margin_mm = round(CENTRE_MARGIN * math.hypot(*errors_mm), 1)
    low, high = np.sort([one.chances[finger], two.chances[finger]], axis=0)
    changed_mm2 = float(((high >= SURE_CHANCE) & (low <= 1 - SURE_CHANCE)).sum() * limb.cell_mm2)
    doubtful_mm2 = sum(np.minimum(chances, 1 - chances).sum() for chances in (low, high))
    doubtful_mm2 *= limb.cell_mm2

    changes = []
    if abs(after_mm2 - before_mm2) > area_margin_mm2:
        if before_mm2 and after_mm2:
            changes.append("grew" if after_mm2 > before_mm2 else "shrank")
        else:
            changes.append("appeared" if after_mm2 else "vanished")
    if moved_mm is not None and moved_margin_mm is not None and moved_mm > moved_margin_mm:
        changes.append("moved")
    if not changes and changed_mm2 >= LEAST_CHANGE_MM2 + SHAPE_MARGIN * doubtful_mm2:
        changes.append("changed shape")

    total_mm2 = before_mm2 + after_mm2
    common_mm2 = ((one.labels == finger) & (two.labels == finger)).sum() * limb.cell_mm2
    return FingerChange(
        finger,
        before_mm2,
        after_mm2,
        round(area_margin_mm2),
        _rounded(from_mm),
        _rounded(to_mm),
        moved_mm,
        moved_margin_mm,
        round(float(200 * common_mm2 / total_mm2), 1) if total_mm2 else None,
        changed_mm2,
        bool(changes),
        " and ".join(changes) or ("within uncertainty" if total_mm2 else "on neither map"),
    )


def _rounded(place_mm: Floats | None) -> tuple[float, float] | None:
    return (
        None if place_mm is None else (round(float(place_mm[0]), 1), round(float(place_mm[1]), 1))
    )
