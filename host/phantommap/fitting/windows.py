"""Box filters on a limb, whose cells narrow towards its end."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from phantommap.maps.geometry import Grid
from phantommap.maps.limb import Limb
from phantommap.maps.limb_rings import Floats

MERIDIANS = 4  # on which a window is measured, since a scan's rings are not circles


def in_cells(grid: Grid, limb: Limb, positions: Floats) -> tuple[Floats, Floats]:
    """Fractional rows and columns, with x taken round the limb to where the grid is."""
    half_mm = grid.width_mm / 2
    across_mm = limb.around_mm(positions[..., 0] - grid.left_mm - half_mm) + half_mm
    return (positions[..., 1] - grid.top_mm) / grid.cell_mm, across_mm / grid.cell_mm


class Window:
    """A rectangle of skin, centred on each corner of a grid's cells and a little beyond."""

    def __init__(self, grid: Grid, limb: Limb, size_mm: tuple[float, float]) -> None:
        self._grid, self._limb = grid, limb
        self._margin = margin = math.ceil(max(size_mm) / 2 / grid.cell_mm) + 1
        self.shape = grid.rows + 2 * margin + 1, grid.cols + 2 * margin + 1
        # For each row of centres, the rows of cells that it could reach.
        centres = np.arange(-margin, grid.rows + margin + 1)[:, None]
        self._rows = centres + np.arange(-margin, margin)
        y_mm = grid.top_mm + (self._rows + 0.5) * grid.cell_mm
        self._halves = self._half_widths(grid.top_mm + centres * grid.cell_mm, y_mm, size_mm)
        weights = limb.scale(y_mm) * (limb.girth_mm(y_mm) > 1e-6)  # no skin lies past the tip
        areas = (2 * self._halves * weights).sum(axis=1, keepdims=True)
        self._weights = weights / np.maximum(areas, 1e-9)

    def _half_widths(
        self, centres_mm: Floats, y_mm: Floats, size_mm: tuple[float, float]
    ) -> NDArray[np.intp]:
        """How many cells of each row lie inside on either side, by bisection."""
        limb, cell_mm = self._limb, self._grid.cell_mm
        turn_mm = limb.circumference_mm or 2 * self._margin * cell_mm
        x_mm = np.linspace(0, turn_mm, MERIDIANS, endpoint=False)[:, None, None]
        origins = np.stack(np.broadcast_arrays(x_mm, centres_mm), axis=-1)
        most = int(turn_mm / 2 / cell_mm)
        halves = np.zeros((MERIDIANS, *y_mm.shape), np.intp)
        reach_mm = np.maximum(size_mm, cell_mm) / 2 + 0.01
        for bit in reversed(range(most.bit_length())):
            wider = np.minimum(halves + (1 << bit), most)
            cells = np.stack(np.broadcast_arrays(x_mm + (wider - 0.5) * cell_mm, y_mm), axis=-1)
            across_mm, along_mm = np.abs(limb.offsets_mm(origins, cells))
            halves = np.where((across_mm <= reach_mm[0]) & (along_mm <= reach_mm[1]), wider, halves)
        return np.rint(halves.mean(axis=0)).astype(np.intp)

    def means(self, values: NDArray, outside: ArrayLike) -> Floats:
        """(*shape, ...) from (..., rows, cols). `outside` stands for the values off the grid."""
        grid, margin = self._grid, self._margin
        side = margin + int(self._halves.max())
        sums = np.empty((*values.shape[:-2], grid.rows + 1, grid.cols + 2 * side + 1))
        sums[:] = np.asarray(outside)[..., None, None]
        if grid.wraps:
            sums[..., :-1, 1:] = values[..., np.arange(-side, grid.cols + side) % grid.cols]
        else:
            sums[..., :-1, side + 1 : -side] = values
        runs = sliding_window_view(sums.cumsum(axis=-1), self.shape[1], axis=-1)
        rows = np.where((self._rows >= 0) & (self._rows < grid.rows), self._rows, grid.rows)
        means = np.zeros((*values.shape[:-2], *self.shape))
        for row, half, weight in zip(rows.T, self._halves.T, self._weights.T, strict=True):
            if half.any():
                under = (
                    runs[..., row, side - margin + half, :]
                    - runs[..., row, side - margin - half, :]
                )
                means += weight[:, None] * under
        return np.ascontiguousarray(np.moveaxis(means, (-2, -1), (0, 1)), np.float32)

    def index(self, centres_mm: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Where `means` holds the rectangles with these (..., 2) centres."""
        rows, cols = (
            np.clip(np.floor(cells + self._margin + 0.5 + 1e-6), 0, count - 1).astype(np.intp)
            for cells, count in zip(
                in_cells(self._grid, self._limb, centres_mm), self.shape, strict=True
            )
        )
        return rows, cols
