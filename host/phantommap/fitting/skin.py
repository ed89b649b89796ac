"""What a contact would be felt as, anywhere on a mapped limb."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phantommap.errors import PhantomMapError
from phantommap.fitting.needs import Needs
from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import FINGERS, LABEL_COUNT, NOTHING, UNKNOWN
from phantommap.maps.geometry import Grid, Patch

Floats = NDArray[np.floating]
Bools = NDArray[np.bool_]

# No cell is surer than this, so that one cell cannot outvote the rest of a contact.
LEAST_CHANCE = 1e-4
# A map without probabilities comes from about 100 answers, whose borders err by this much.
BORDER_ERROR_MM = 4.0
SHIFT_DIRECTIONS = 16


def probabilities(estimate: Estimate) -> Floats:
    """(6, rows, cols) for any estimate. Unknown skin promises nothing."""
    if estimate.doubt:
        raise PhantomMapError(
            f"The answers support no map. {estimate.doubt} Calibrate again before going on."
        )
    known = estimate.labels != UNKNOWN
    if estimate.probabilities is None:
        from scipy.ndimage import gaussian_filter

        grid = estimate.grid
        chances = gaussian_filter(
            np.stack([estimate.labels == label for label in range(LABEL_COUNT)]).astype(np.float32),
            BORDER_ERROR_MM / grid.cell_mm,
            mode=("nearest", "wrap" if grid.wraps else "nearest"),
            axes=(1, 2),
        )
        chances /= np.maximum(chances.sum(axis=0), LEAST_CHANCE)
    else:
        chances = estimate.probabilities
    return np.where(known, chances, _only(NOTHING)[:, None, None]).astype(np.float32)


def _only(label: int) -> Floats:
    return np.eye(LABEL_COUNT, dtype=np.float32)[label]


def absent_fingers(estimate: Estimate) -> tuple[int, ...]:
    return tuple(finger for finger in FINGERS if not (estimate.labels == finger).any())


def shifts_mm(shift_mm: float) -> Floats:
    """(shifts, 2): the socket in place, then moved this far in every direction."""
    angles = np.linspace(0, 2 * np.pi, SHIFT_DIRECTIONS, endpoint=False)
    return np.vstack([[0, 0], shift_mm * np.column_stack([np.cos(angles), np.sin(angles)])])


class Windows:
    """The mean of a raster under a rectangle of one size, wherever that is centred."""

    def __init__(
        self, values: NDArray, grid: Grid, size_mm: tuple[float, float], outside: ArrayLike
    ) -> None:
        """`values` is (rows, cols, ...), and `outside` stands for it beyond the grid."""
        self._grid = grid
        _, _, height, width = grid.site(Patch(0, 0, *size_mm))
        self._size = height, width
        padded = np.empty((grid.rows + 2 * height, grid.cols + 2 * width, *values.shape[2:]))
        padded[:] = outside
        if grid.wraps:
            padded[height:-height] = values[:, np.arange(-width, grid.cols + width) % grid.cols]
        else:
            padded[height:-height, width:-width] = values
        sums = np.zeros((padded.shape[0] + 1, padded.shape[1] + 1, *values.shape[2:]))
        sums[1:, 1:] = padded.cumsum(axis=0).cumsum(axis=1)
        bands = sums[height:] - sums[:-height]
        self.means = ((bands[:, width:] - bands[:, :-width]) / (height * width)).astype(np.float32)

    def index(self, centres_mm: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Where `means` holds the rectangles with these (..., 2) centres. As `Grid.site` rounds."""
        grid, (height, width) = self._grid, self._size
        corner = (centres_mm - (grid.left_mm, grid.top_mm)) / grid.cell_mm - (width / 2, height / 2)
        cells = np.floor(corner + 0.5 + 1e-6).astype(np.intp)
        cols = cells[..., 0] % grid.cols if grid.wraps else cells[..., 0]
        return (
            np.clip(cells[..., 1] + height, 0, self.means.shape[0] - 1),
            np.clip(cols + width, 0, self.means.shape[1] - 1),
        )

    def at(self, centres_mm: Floats) -> Floats:
        return self.means[self.index(centres_mm)]


class Skin:
    """A map as contacts of one size feel it. Centres are (..., 2) arrays of limb x and y."""

    def __init__(self, estimate: Estimate, contact_mm: tuple[float, float], needs: Needs) -> None:
        self.estimate = estimate
        self.grid = grid = estimate.grid
        self.contact_mm = contact_mm
        self.needs = needs
        self.circumference_mm = grid.width_mm if grid.wraps else None
        self.shifts_mm = shifts_mm(needs.shift_mm)
        self.probabilities = probabilities(estimate)
        self._unknown = Windows(estimate.labels == UNKNOWN, grid, contact_mm, True)

    @cached_property
    def _chances(self) -> Floats:
        # Neighbouring cells err together, so a contact is no surer than its typical cell. The
        # mean of the logarithms says that, and still picks the majority where all cells are sure.
        logs = np.log(np.moveaxis(self.probabilities, 0, -1) + LEAST_CHANCE)
        outside = np.log(_only(NOTHING) + LEAST_CHANCE)
        chances = np.exp(Windows(logs, self.grid, self.contact_mm, outside).means)
        return chances / chances.sum(axis=-1, keepdims=True)

    def felt(self, centres_mm: Floats) -> Floats:
        """(..., 6): the chance of each label."""
        return self._chances[self._unknown.index(centres_mm)]

    def felt_shifted(self, centres_mm: Floats) -> Floats:
        """(..., shifts, 6): the same under each shift of the socket."""
        return self.felt(centres_mm[..., None, :] + self.shifts_mm)

    def allowed(self, centres_mm: Floats) -> Bools:
        """Whether a contact lies wholly on mapped skin, and clear of every area to be avoided."""
        allowed = self._unknown.at(centres_mm) == 0
        for area in self.needs.keep_out:
            reach_mm = (area.height_mm + self.contact_mm[1]) / 2 + self.needs.shift_mm
            level = np.abs(centres_mm[..., 1] - area.y_mm) <= reach_mm
            allowed[level] &= self.gaps_mm(centres_mm[level], area) > self.needs.shift_mm
        return allowed

    def offsets_mm(self, centres_mm: Floats, other_mm: ArrayLike) -> tuple[Floats, Floats]:
        """The distances across and along the limb, the short way round."""
        offsets = np.abs(centres_mm - np.asarray(other_mm))
        across, along = offsets[..., 0], offsets[..., 1]
        if self.circumference_mm:
            across = across % self.circumference_mm
            across = np.minimum(across, self.circumference_mm - across)
        return across, along

    def gaps_mm(self, centres_mm: Floats, area: Patch) -> Floats:
        """`Patch.gap_mm` from each contact to an area."""
        across, along = self.offsets_mm(centres_mm, area[:2])
        return np.hypot(
            np.maximum(across - (area.width_mm + self.contact_mm[0]) / 2, 0),
            np.maximum(along - (area.height_mm + self.contact_mm[1]) / 2, 0),
        )

    def lattice_mm(self, step_mm: float) -> Floats:
        """(n, 2): evenly spaced centres all over the map."""
        grid = self.grid
        x_mm = grid.left_mm + np.arange(0, grid.width_mm, step_mm)
        y_mm = grid.top_mm + np.arange(0, grid.height_mm, step_mm)
        return np.stack(np.meshgrid(x_mm, y_mm), axis=-1).reshape(-1, 2)
