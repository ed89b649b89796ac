"""What a contact would be felt as, anywhere on a mapped limb."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from phantommap.errors import PhantomMapError
from phantommap.fitting.needs import Needs
from phantommap.fitting.windows import Window
from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import FINGERS, LABEL_COUNT, NOTHING, PALM, UNKNOWN
from phantommap.maps.geometry import Patch
from phantommap.maps.limb_rings import Floats

Bools = NDArray[np.bool_]
Indices = NDArray[np.intp]

# A touch has one percept: nothing, one finger alone, or this.
MIXED = 6  # several fingers, or the palm with or without one
PERCEPTS = 7
# No cell is surer than this, so that one cell cannot outvote the rest of a contact.
LEAST_CHANCE = 1e-4
# A map without probabilities has borders that err by this share of the distance between touches.
BORDER_ERROR_SHARE = 0.4
USUAL_SPACING_MM = 10.0  # where the touches are not known: 100 of them on the paper's patch
SHIFT_DIRECTIONS = 16
VIVID_REACH_MM = 8.0  # over which an answer's segment and strength are taken to hold


def percept_of(felt: Sequence[int]) -> int:
    """From the fingers, and the palm, that were named."""
    return MIXED if len(felt) > 1 or PALM in felt else next(iter(felt), NOTHING)


def probabilities(estimate: Estimate) -> Floats:
    """(6, rows, cols) for any estimate: the chance of each label."""
    return _with_borders(estimate, _label_chances(estimate), np.eye(LABEL_COUNT)[NOTHING])


def finger_chances(estimate: Estimate) -> Floats:
    """(5, rows, cols): the chance that each finger is felt, with others or not."""
    return _with_borders(estimate, _part_chances(estimate)[: len(FINGERS)], np.zeros(len(FINGERS)))


def finger_cells(estimate: Estimate) -> Bools:
    """(5, rows, cols): where the map shows each finger."""
    labelled = estimate.labels == np.array(FINGERS)[:, None, None]
    likely = _part_chances(estimate)[: len(FINGERS)] > 0.5
    return labelled | likely & (estimate.labels != UNKNOWN)


def percept_chances(estimate: Estimate) -> Floats:
    """(7, rows, cols), summing to 1."""
    *_, palm = parts = _part_chances(estimate)
    fingers = parts[: len(FINGERS)]
    total = fingers.sum(axis=0)
    some = np.clip(1 - _label_chances(estimate)[NOTHING], fingers.max(axis=0), np.minimum(total, 1))
    # Where the fingers' chances add up to more than that of any finger, they are felt together.
    alone = np.maximum(some - (total - fingers), 0)
    chances = np.concatenate([[1 - some], alone]) * (1 - palm)
    chances = np.concatenate([chances, [np.maximum(1 - chances.sum(axis=0), 0)]])
    return _with_borders(estimate, chances, np.eye(PERCEPTS)[NOTHING])


def _label_chances(estimate: Estimate) -> Floats:
    if estimate.probabilities is None:
        return np.eye(LABEL_COUNT, dtype=np.float32)[:, estimate.labels.clip(0)]
    return estimate.probabilities


def _part_chances(estimate: Estimate) -> Floats:
    if estimate.felt is None:
        return np.pad(_label_chances(estimate)[1:], ((0, 1), (0, 0), (0, 0)))
    return estimate.felt


def _with_borders(estimate: Estimate, chances: Floats, unknown: Floats) -> Floats:
    """Blurred, if the map states no doubt of its own. Unknown skin promises nothing."""
    if estimate.doubt:
        raise PhantomMapError(
            f"The answers support no map. {estimate.doubt} Calibrate again before going on."
        )
    known = estimate.labels != UNKNOWN
    if estimate.probabilities is None:
        from scipy.ndimage import gaussian_filter

        grid, spacing_mm = estimate.grid, USUAL_SPACING_MM
        if estimate.touched_mm is not None and len(estimate.touched_mm):
            area_mm2 = estimate.limb.cell_areas_mm2(grid)[known].sum()
            spacing_mm = np.sqrt(area_mm2 / len(estimate.touched_mm))
        blurred = gaussian_filter(
            np.concatenate([chances * known, [known]], dtype=np.float32),
            BORDER_ERROR_SHARE * spacing_mm / grid.cell_mm,
            mode=("nearest", "wrap" if grid.wraps else "nearest"),
            axes=(1, 2),
        )
        chances = blurred[:-1] / np.maximum(blurred[-1], LEAST_CHANCE)
    return np.where(known, chances, unknown[:, None, None]).astype(np.float32)


class ContactMap:
    """A map as contacts of one size feel it. Centres are (..., 2) arrays of limb x and y."""

    def __init__(self, estimate: Estimate, contact_mm: tuple[float, float], needs: Needs) -> None:
        self.estimate, self.grid, self.limb = estimate, estimate.grid, estimate.limb
        self.contact_mm = contact_mm
        self.needs = needs
        self.cell_chances = percept_chances(estimate)
        self.window = Window(self.grid, self.limb, contact_mm)
        self._unknown = self.window.means(estimate.labels == UNKNOWN, True)

    @cached_property
    def _chances(self) -> Floats:
        # Neighbouring cells err together, so a contact is no surer than its typical cell. A
        # logarithmic opinion pool says that, and still picks the majority where all cells are sure.
        outside = np.log(np.eye(PERCEPTS)[NOTHING] + LEAST_CHANCE)
        chances = np.exp(self.window.means(np.log(self.cell_chances + LEAST_CHANCE), outside))
        return chances / chances.sum(axis=-1, keepdims=True)

    def felt(self, centres_mm: Floats) -> Floats:
        """(..., 7): the chance of each percept."""
        return self._chances[self.window.index(centres_mm)]

    def felt_shifted(self, centres_mm: Floats) -> Floats:
        """(..., shifts, 7): the same in place, then as far off as it goes in each direction."""
        angles = np.linspace(0, 2 * np.pi, SHIFT_DIRECTIONS, endpoint=False)
        centres_mm = centres_mm[..., None, :]
        across_mm, along_mm = self._play_mm(centres_mm)
        across_mm, along_mm = (
            across_mm * np.r_[0, np.cos(angles)],
            along_mm * np.r_[0, np.sin(angles)],
        )
        return self.felt(self.limb.moved(centres_mm, across_mm, along_mm))

    def _play_mm(self, centres_mm: Floats) -> tuple[Floats, float]:
        """How far a contact strays across and along. A twist counts most on a wide ring."""
        needs = self.needs
        twist_mm = needs.twist_deg / 360 * (self.limb.circumference_mm or 0)
        across_mm = np.maximum(twist_mm * self.limb.scale(centres_mm[..., 1]), needs.shift_mm)
        return across_mm, max(needs.slide_mm, needs.shift_mm)

    def stray_mm(self, centres_mm: Floats) -> Floats:
        """The furthest that each contact strays."""
        return np.maximum(*self._play_mm(centres_mm))

    def allowed(self, centres_mm: Floats) -> Bools:
        """Whether a contact lies wholly on mapped skin, and never strays onto forbidden skin."""
        allowed = self._unknown[self.window.index(centres_mm)] == 0
        allowed &= self.limb.girth_mm(centres_mm[..., 1] - 0.5) > 1e-6
        allowed &= self.clear_of(self.needs.keep_out, centres_mm, self.stray_mm(centres_mm))
        return allowed

    def clear_of(
        self,
        areas: Iterable[Patch],
        centres_mm: Floats,
        margin_mm: Floats | float,
        size_mm: tuple[float, float] | None = None,
    ) -> Bools:
        """Whether each contact, or rectangle of another size, is over a margin off them all."""
        size_mm = size_mm or self.contact_mm
        clear = np.ones(centres_mm.shape[:-1], bool)
        margins_mm = np.broadcast_to(margin_mm, clear.shape)
        y_mm = centres_mm[..., 1]
        for area in areas:
            reach_mm = (sum(area[2:]) + sum(size_mm)) / 2 + margins_mm
            # An area may be recorded past the tip, and then counts from there.
            near = clear & (np.abs(y_mm - min(area.y_mm, y_mm.max(initial=0))) <= reach_mm)
            clear[near] = self.limb.gaps_mm(centres_mm[near], size_mm, area) > margins_mm[near]
        return clear

    def vividness(self, centres_mm: Floats, fingers: Indices) -> Floats:
        """From -1 to 1, by kernel regression on the answers that named each centre's finger."""
        values, weights = np.zeros((2, *fingers.shape))
        points_mm = self.limb.points_mm(centres_mm)
        for site, finger, value in self.needs.described:
            own = fingers == finger
            away_mm2 = ((points_mm[own] - self.limb.points_mm(site[:2])) ** 2).sum(axis=-1)
            weight = np.exp(-away_mm2 / (2 * VIVID_REACH_MM**2))
            values[own] += weight * value
            weights[own] += weight
        return values / (weights + 0.25)  # fades to 0 away from every answer

    def lattice_mm(self, step_mm: float) -> Floats:
        """(n, 2): centres all over the map, about this far apart on the skin."""
        grid = self.grid
        rows = []
        for y_mm in grid.top_mm + np.arange(0, grid.height_mm + step_mm / 2, step_mm):
            across_mm = max(round(step_mm / float(self.limb.scale(y_mm))), 1)
            x_mm = grid.left_mm + np.arange(0, grid.width_mm, across_mm)
            rows.append(np.column_stack([x_mm, np.full(len(x_mm), y_mm)]))
        return np.vstack(rows)
