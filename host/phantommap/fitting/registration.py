"""Rigid registration of two maps: the twist and slide that best lay one on the other."""

import numpy as np
from numpy.typing import NDArray

from phantommap.fitting.skin import Bools, Floats, finger_cells, finger_chances
from phantommap.fitting.windows import in_cells
from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import FINGERS, UNKNOWN
from phantommap.maps.limb import Limb

REACH_MM = 40  # of x and of y
STEP_MM = 2
SAMPLES = 200  # of each finger's cells
PEAK_DEPTH = 0.03  # below the best overlap; the shift is the centre of all that come this near
LEAST_SHIFT_MM = 3.0  # a landmark is found again no better than this
LEAST_GAIN = 0.05  # in the fingers' mean and median overlap; unchanged maps seldom reach it
MOST_LOSS = 0.1  # in one finger's overlap, beyond which it was left behind

_STEPS_MM = np.arange(-REACH_MM, REACH_MM + 1.0, STEP_MM)
_SHIFTS_MM = np.stack(np.meshgrid(_STEPS_MM, _STEPS_MM), axis=-1).reshape(-1, 2)
_UNMOVED = len(_SHIFTS_MM) // 2


class MapOnLimb:
    """A map, read at the positions of a limb that may have changed since."""

    def __init__(self, estimate: Estimate, limb: Limb) -> None:
        self.limb, self._grid = limb, estimate.grid
        self._own = estimate.limb if estimate.limb.circumference_mm else limb
        self._known = estimate.labels != UNKNOWN
        if estimate.examined is not None:
            self._known &= estimate.examined
        touched_mm = estimate.touched_mm
        self.touched_mm = None if touched_mm is None else limb.carried_mm(touched_mm, self._own)
        self._cells, self._chances = finger_cells(estimate), finger_chances(estimate)
        # Of the mapped cells:
        self.indices = np.argwhere(self._known)
        self.positions_mm = limb.carried_mm(
            self._own.centres_mm(self._grid)[self._known], self._own
        )
        self.areas_mm2 = self._own.cell_areas_mm2(self._grid)[self._known]

    def cells_at(self, positions_mm: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp], Bools]:
        own_mm = self._own.carried_mm(positions_mm, self.limb)
        rows, cols = np.floor(in_cells(self._grid, self._own, own_mm)).astype(np.intp)
        row, col = rows.clip(0, self._grid.rows - 1), cols.clip(0, self._grid.cols - 1)
        return row, col, (row == rows) & (col == cols) & self._known[row, col]

    def known(self, positions_mm: Floats) -> Bools:
        return self.cells_at(positions_mm)[2]

    def at(self, positions_mm: Floats) -> tuple[Bools, Floats]:
        """(5, ...): whether the map shows each finger there, and its chance."""
        rows, cols, _ = self.cells_at(positions_mm)
        return self._cells[:, rows, cols], self._chances[:, rows, cols]

    def samples_mm(self, finger: int) -> Floats:
        """Positions spread evenly over a finger's skin."""
        own = self._cells[finger - 1][self._known]
        total_mm2 = self.areas_mm2[own].cumsum()
        if not own.any():
            return np.zeros((0, 2))
        # The golden ratio's multiples never fall into step with the rows.
        shares = np.arange(SAMPLES) * (np.sqrt(5) - 1) / 2 % 1
        return self.positions_mm[own][np.searchsorted(total_mm2, shares * total_mm2[-1])]

    def share_shown(self, finger: int, positions_mm: Floats) -> Floats:
        """Over the last axis of positions: the share of the mapped ones that have this finger."""
        rows, cols, known = self.cells_at(positions_mm)
        shown = self._cells[finger - 1, rows, cols] & known
        # Unmapped skin counts a little, or pushing a patch off the map would look like a match.
        return shown.sum(axis=-1) / (0.9 * known.sum(axis=-1) + 0.1 * known.shape[-1])


def finger_overlaps(earlier: MapOnLimb, later: MapOnLimb) -> dict[int, Floats]:
    """For each finger on both maps, its overlap under each shift, from 0 to 1."""
    overlaps: dict[int, Floats] = {}
    for finger in FINGERS:
        before_mm, after_mm = earlier.samples_mm(finger), later.samples_mm(finger)
        if len(before_mm) and len(after_mm):
            forward = later.share_shown(finger, before_mm + _SHIFTS_MM[:, None])
            back = earlier.share_shown(finger, after_mm - _SHIFTS_MM[:, None])
            overlaps[finger] = (forward + back) / 2
    return overlaps


def best_shift_mm(overlap: Floats) -> Floats:
    """The x and y at the peak of an overlap."""
    weights = np.maximum(overlap - overlap.max() + PEAK_DEPTH, 0)
    return np.average(_SHIFTS_MM, 0, weights).round(1)


def shared_shift_mm(by_finger: dict[int, Floats]) -> Floats:
    """The x and y by which the fingers have moved together, or zeros.

    It takes two fingers. Among four or five, one may have been left behind.
    """
    overlaps = np.array(list(by_finger.values()))
    if len(overlaps) < 2:
        return np.zeros(2)
    mean = overlaps.mean(axis=0)
    gains, shift_mm = overlaps[:, mean.argmax()] - overlaps[:, _UNMOVED], best_shift_mm(mean)
    shared = (gains < -MOST_LOSS).sum() <= (len(gains) >= 4)
    real = (
        min(gains.mean(), np.median(gains)) >= LEAST_GAIN and np.hypot(*shift_mm) >= LEAST_SHIFT_MM
    )
    return shift_mm if shared and real else np.zeros(2)
