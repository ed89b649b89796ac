"""How a map differs between two sessions, and whether uncertainty alone explains it.

The maps are first registered: a shift that the fingers share is found, stated once and taken out.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_erosion, label

from phantommap.errors import PhantomMapError
from phantommap.fitting.draws import draw_felt
from phantommap.fitting.registration import (
    MapOnLimb,
    best_shift_mm,
    finger_overlaps,
    shared_shift_mm,
)
from phantommap.fitting.search import finger_name
from phantommap.fitting.skin import Bools, Floats
from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import FINGERS
from phantommap.maps.limb import Limb

DRAWS = 100
MOST_DRAWN_CELLS = 3000
# Root mean square errors to a margin. Each finger takes three tests, and together they should
# raise no more than one false alarm in twenty.
AREA_MARGIN = 2.6
CENTRE_MARGIN = 2.5
SHAPE_MARGIN = 0.3  # of the area that the two maps expect to have wrong
SURE_CHANCE = 0.9
LEAST_CHANGE_MM2 = 100.0  # one contact's worth
LEAST_TOUCHES = 2  # to show that a patch was not there, since one answer may be a slip
BORDER_CELLS = 4  # within a patch's border, where a touch may have missed it


@dataclass(frozen=True)
class FingerChange:
    """One finger, on the skin that both sessions mapped. A margin is what uncertainty explains.

    The centres are where the finger lay. All else is measured with the shared shift taken out.
    """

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
    unchecked_mm2: float  # left out: found by one session, and hardly touched by the other
    changed: bool
    verdict: str


@dataclass(frozen=True)
class SharedShift:
    """How the whole map has moved, in millimetres of skin where the fingers lie."""

    across_mm: float  # to the right
    along_mm: float  # towards the end
    twist_deg: float | None  # `across_mm` as a turn; None on a flat patch

    @property
    def sentence(self) -> str:
        turn = "" if self.twist_deg is None else f" ({abs(self.twist_deg):.0f}° round the limb)"
        ways = (
            (self.across_mm, "to the right" + turn, "to the left" + turn),
            (self.along_mm, "towards the end", "away from the end"),
        )
        moves = (
            f"{abs(mm):.0f} mm {on if mm > 0 else back}" for mm, on, back in ways if abs(mm) >= 1.5
        )
        return (
            f"The whole map has moved {' and '.join(moves)}. A landmark or a rig that was placed "
            "differently looks the same."
        )


@dataclass(frozen=True)
class Comparison:
    fingers: tuple[FingerChange, ...]
    shared_mm2: float  # the skin that both sessions mapped
    shift: SharedShift | None = None

    @property
    def changed(self) -> bool:
        return self.shift is not None or any(finger.changed for finger in self.fingers)

    @property
    def left_out(self) -> str | None:
        """A sentence on the patches that could not be compared, if any is of use to a socket."""
        large = (each for each in self.fingers if each.unchecked_mm2 >= LEAST_CHANGE_MM2)
        areas = ", ".join(
            f"{f.unchecked_mm2:.0f} mm² of the {finger_name(f.finger)}" for f in large
        )
        return f"Left out, since one of the sessions hardly touched it: {areas}." if areas else None


def compare(before: Estimate, after: Estimate) -> Comparison:
    """The maps may cover different skin. Positions and areas are those of the later limb."""
    if mismatch := after.limb.mismatch(before.limb):
        raise PhantomMapError(f"The maps cannot be compared: {mismatch}.")
    limb = after.limb if after.limb.circumference_mm else before.limb
    earlier, later = MapOnLimb(before, limb), MapOnLimb(after, limb)
    if not earlier.known(later.positions_mm).any():
        raise PhantomMapError(
            "The two sessions mapped no skin in common. Check that both are measured from the "
            "same landmark."
        )
    overlaps = finger_overlaps(earlier, later)
    shift_mm = shared_shift_mm(overlaps)
    skin = _SharedSkin(earlier, later, shift_mm)
    one, two = _DrawnMap(earlier, skin, shift_mm), _DrawnMap(later, skin, np.zeros(2))
    own_mm = {finger: best_shift_mm(overlap) for finger, overlap in overlaps.items()}
    changes = tuple(_change(f, one, two, skin, own_mm.get(f, shift_mm)) for f in FINGERS)
    shift = None
    if shift_mm.any():
        mapped = later.at(skin.positions_mm)[0].any(axis=0)
        scale = np.average(limb.scale(skin.positions_mm[mapped, 1]), weights=skin.areas_mm2[mapped])
        x_mm, y_mm = shift_mm.tolist()
        twist_deg = round(360 * x_mm / limb.circumference_mm, 1) if limb.circumference_mm else None
        shift = SharedShift(round(x_mm * float(scale), 1), y_mm, twist_deg)
    return Comparison(changes, float(skin.areas_mm2.sum().round()), shift)


class _SharedSkin:
    """The later map's cells that the earlier one mapped too."""

    def __init__(self, earlier: MapOnLimb, later: MapOnLimb, shift_mm: Floats) -> None:
        self.limb: Limb = later.limb
        shared = earlier.known(later.positions_mm - shift_mm)
        self.positions_mm, self.areas_mm2 = later.positions_mm[shared], later.areas_mm2[shared]
        self._later, self._indices = later, later.indices[shared]
        stride = math.ceil(math.sqrt(shared.sum() / MOST_DRAWN_CELLS))
        # The evenly spread few at which maps are drawn.
        self.drawn = ((self._indices - self._indices[0]) % stride == 0).all(axis=1)

        before, after = earlier.at(self.positions_mm - shift_mm)[0], later.at(self.positions_mm)[0]
        self.unchecked = np.zeros(before.shape, bool)  # (fingers, cells)
        if earlier.touched_mm is not None:
            self.unchecked |= self._untouched(after, before, earlier.touched_mm + shift_mm)
        if later.touched_mm is not None:
            self.unchecked |= self._untouched(before, after, later.touched_mm)

    def _untouched(self, shown: Bools, other: Bools, touched_mm: Floats) -> Bools:
        """Whole patches that the other map lacks, but that its session hardly touched."""
        rows, cols, known = self._later.cells_at(touched_mm)
        untouched = np.zeros(shown.shape, bool)
        for finger, (own, theirs) in enumerate(zip(shown, other, strict=True)):
            raster = np.zeros(self._later.indices.max(axis=0) + 1, bool)
            raster[*self._indices[own].T] = True
            patches, count = label(raster)
            inner = patches * binary_erosion(raster, iterations=BORDER_CELLS, border_value=1)
            touches = np.bincount(inner[rows[known], cols[known]], minlength=count + 1)
            numbers = patches[*self._indices.T]
            touches[numbers[theirs]] = LEAST_TOUCHES
            untouched[finger] = own & (touches[numbers] < LEAST_TOUCHES)
        return untouched

    def centre_mm(self, cells: Bools) -> Floats:
        """The mean in space, brought to the skin and then corrected along it."""
        limb, positions_mm, weights = self.limb, self.positions_mm[cells], self.areas_mm2[cells]
        rough_mm = limb.positions_mm(np.average(limb.points_mm(positions_mm), 0, weights))
        return limb.moved(
            rough_mm, *np.average(limb.offsets_mm(rough_mm, positions_mm), 1, weights)
        )


class _DrawnMap:
    """One session's map on the shared skin, with other maps that its answers allow."""

    def __init__(self, source: MapOnLimb, skin: _SharedSkin, shift_mm: Floats) -> None:
        self.source, self.shift_mm, self._skin = source, shift_mm, skin
        cells, self.chances = source.at(skin.positions_mm - shift_mm)
        self.cells = cells & ~skin.unchecked
        points_mm = skin.limb.points_mm(skin.positions_mm[skin.drawn])
        draws = draw_felt(self.chances.T[skin.drawn], points_mm, DRAWS, np.random.default_rng(0))
        draws &= ~skin.unchecked.T[skin.drawn]
        weights = skin.areas_mm2[skin.drawn]
        # (fingers, draws, cells): the area that each drawn cell stands for, where it is felt.
        self._drawn_mm2 = np.moveaxis(draws, -1, 0) * (
            weights * skin.areas_mm2.sum() / weights.sum()
        )

    def area_mm2(self, finger: int) -> tuple[float, float]:
        """With its root mean square error."""
        area_mm2 = float(self._skin.areas_mm2[self.cells[finger - 1]].sum())
        errors_mm2 = self._drawn_mm2[finger - 1].sum(axis=1) - area_mm2
        return round(area_mm2, 0), math.sqrt(np.mean(errors_mm2**2))

    def centre_mm(self, finger: int) -> tuple[Floats | None, float]:
        """Likewise."""
        skin, drawn_mm2 = self._skin, self._drawn_mm2[finger - 1]
        if not self.cells[finger - 1].any():
            return None, 0.0
        centre_mm = skin.centre_mm(self.cells[finger - 1])
        offsets_mm = np.column_stack(skin.limb.offsets_mm(centre_mm, skin.positions_mm[skin.drawn]))
        errors_mm = drawn_mm2 @ offsets_mm / np.maximum(drawn_mm2.sum(axis=1, keepdims=True), 1)
        return centre_mm, math.sqrt(np.mean((errors_mm**2).sum(axis=1)))


def _change(
    finger: int, one: _DrawnMap, two: _DrawnMap, skin: _SharedSkin, own_shift_mm: Floats
) -> FingerChange:
    (before_mm2, error1_mm2), (after_mm2, error2_mm2) = one.area_mm2(finger), two.area_mm2(finger)
    area_margin_mm2 = AREA_MARGIN * math.hypot(error1_mm2, error2_mm2)
    (from_mm, error1_mm), (to_mm, error2_mm) = one.centre_mm(finger), two.centre_mm(finger)
    moved_mm = moved_margin_mm = None
    if from_mm is not None and to_mm is not None:
        moved_mm = round(float(skin.limb.distance_mm(from_mm, to_mm)), 1)
        moved_margin_mm = round(CENTRE_MARGIN * math.hypot(error1_mm, error2_mm), 1)
    now, checked_mm2 = two.chances[finger - 1], skin.areas_mm2 * ~skin.unchecked[finger - 1]
    unchecked_mm2 = float((skin.areas_mm2 - checked_mm2).sum().round())
    changed_mm2, reshaped = _disagreement(one.chances[finger - 1], now, checked_mm2)

    changes = []
    on_one_map = bool(before_mm2) != bool(after_mm2)
    if abs(after_mm2 - before_mm2) > area_margin_mm2 + 1 or (on_one_map and reshaped):
        if before_mm2 and after_mm2:
            changes.append("grew" if after_mm2 > before_mm2 else "shrank")
        else:
            changes.append("appeared" if after_mm2 else "vanished")
    if moved_mm is not None and moved_margin_mm is not None and moved_mm > moved_margin_mm:
        changes.append("moved")
    if not changes and reshaped:
        # A far, doubtful patch can widen the centre's margin so that a plain move passes within it.
        aligned = one.source.at(skin.positions_mm - own_shift_mm)[1][finger - 1]
        still = _disagreement(aligned, now, checked_mm2)[1]
        changes.append("changed shape" if still else "moved")

    total_mm2 = before_mm2 + after_mm2
    common_mm2 = skin.areas_mm2[one.cells[finger - 1] & two.cells[finger - 1]].sum()
    unchanged = "not checked" if unchecked_mm2 else "on neither map"
    unchanged = "within uncertainty" if total_mm2 else unchanged
    return FingerChange(
        finger,
        before_mm2,
        after_mm2,
        round(area_margin_mm2),
        None if from_mm is None else _rounded(skin.limb, from_mm - one.shift_mm),
        None if to_mm is None else _rounded(skin.limb, to_mm),
        moved_mm,
        moved_margin_mm,
        min(round(float(200 * common_mm2 / total_mm2), 1), 100.0) if total_mm2 else None,
        changed_mm2,
        unchecked_mm2,
        bool(changes),
        " and ".join(changes) or unchanged,
    )


def _disagreement(one: Floats, two: Floats, areas_mm2: Floats) -> tuple[float, bool]:
    """The area on which two sets of chances surely differ, and whether that is a change."""
    low, high = np.sort([one, two], axis=0)
    changed_mm2 = float(areas_mm2[(high >= SURE_CHANCE) & (low <= 1 - SURE_CHANCE)].sum().round())
    doubtful_mm2 = sum(np.minimum(chances, 1 - chances) @ areas_mm2 for chances in (low, high))
    return changed_mm2, bool(changed_mm2 >= LEAST_CHANGE_MM2 + SHAPE_MARGIN * doubtful_mm2)


def _rounded(limb: Limb, position_mm: Floats) -> tuple[float, float]:
    x_mm, y_mm = position_mm.round(1).tolist()
    return round(limb.wrapped(x_mm), 1), y_mm
