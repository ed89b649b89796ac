"""The network's own coordinates: a lattice of cells, each with 2×2 nodes, stretched over a map."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from phantommap.learn.adaptive.answers import Floats
from phantommap.maps.geometry import Grid
from phantommap.maps.limb import Limb

Positions = NDArray[np.floating] | NDArray[np.integer]

PATCH_CELLS, PATCH_MM2 = 24 * 24, 100 * 100  # the lattice of the paper's patch, and its area
PATCH_PITCH_MM = 99 / 47  # between its nodes
CELLS_BY_AREA = 0.35  # a power: more skin gets more cells, but its touches lie further apart
MOST_CELLS = 96 * 96
FEWEST_CELLS = 8  # along one side
CELLS_PER_SITE = 1.7  # keeps many sites about as far apart on the lattice as they were in training
END_MM = 50.0  # the scale on which the network is told the distance to the limb's end
TIP_BLUR_NODES = 0.4
VIEWS = 4


@dataclass(frozen=True, eq=False)
class Lattice:
    """`rows` and `cols` are multiples of 4. Positions are in map cells, 0 at the first's centre."""

    rows: int
    cols: int
    map_shape: tuple[int, int]  # the grid's, or more along a narrow side
    grid: Grid
    limb: Limb
    steps: tuple[int, int] = (1, 1)  # -1 mirrors the nodes along that axis
    turn: float = 0.0  # round a limb, as a share of a whole turn

    @classmethod
    def over(cls, grid: Grid, limb: Limb, site_count: int = 0, share: float = 1.0) -> "Lattice":
        """The usual lattice, or a finer one for many sites or if only a `share` is mapped."""
        share = max(share, 1 / 3)
        patches = max(share * grid.width_mm * grid.height_mm / PATCH_MM2, 1)
        cells = max(PATCH_CELLS * patches**CELLS_BY_AREA, CELLS_PER_SITE * site_count) / share
        side = max(math.sqrt(grid.rows * grid.cols / min(cells, MOST_CELLS)), 1)
        # A narrow strip takes up a part of the lattice, so that the cells stay square.
        least = round(FEWEST_CELLS * side)
        shape = max(grid.rows, least), grid.cols if grid.wraps else max(grid.cols, least)
        rows, cols = (4 * max(round(length / side / 4), 1) for length in shape)
        return cls(rows, cols, shape, grid, limb)

    def view(self, number: int) -> "Lattice":
        """One of `VIEWS` ways to lay the lattice on the same skin. A limb's end stays below."""
        across = -1 if number % 2 else 1
        if self.grid.wraps or self.limb.has_end:
            return replace(self, steps=(1, across), turn=self.grid.wraps * 0.27 * number % 1)
        return replace(self, steps=(-1 if number % VIEWS in (1, 2) else 1, across))

    @property
    def node_shape(self) -> tuple[int, int]:
        return 2 * self.rows, 2 * self.cols

    @property
    def pitch_mm(self) -> float:
        return math.sqrt(self._pitch(0) * self._pitch(1)) * self.grid.cell_mm

    @cached_property
    def nodes_mm(self) -> Floats:
        """(node row, node column, 2): each node's position on the limb."""
        rows, cols = np.meshgrid(self._node_positions(0), self._node_positions(1), indexing="ij")
        return self._on_limb(rows, cols)

    @cached_property
    def widths(self) -> Floats:
        """(node row,): the true distance between a row's nodes, over that at the landmark."""
        return self.limb.scale(self.nodes_mm[:, 0, 1]).astype(np.float32)

    @cached_property
    def node_areas(self) -> Floats:
        """(node row, 1): the skin that each node stands for, in the fields' unit squared."""
        return self.widths[:, None] * max(self.pitch_mm / PATCH_PITCH_MM, 1) ** 2

    def at_nodes(self, cells: NDArray) -> NDArray:
        """From (..., rows, cols) on the map, by the nearest cell."""
        rows, cols = (np.rint(self._node_positions(axis)).astype(int) for axis in (0, 1))
        cols = cols % self.grid.cols if self.grid.wraps else cols.clip(0, self.grid.cols - 1)
        return cells[..., rows.clip(0, self.grid.rows - 1)[:, None], cols]

    @cached_property
    def field_nodes(self) -> Floats:
        return self._in_field(self.nodes_mm)

    def field_points(self, rows: Positions, cols: Positions) -> Floats:
        """(..., 3): places in space, in the fields' unit of length."""
        return self._in_field(self._on_limb(rows, cols))

    @cached_property
    def geometry(self) -> Floats:
        """(row, 4): what the network is told of each row's skin. All 0 on the paper's patch."""
        y_mm = self.nodes_mm[:, 0, 1].reshape(-1, 2).mean(axis=1)
        last_mm = self.limb.length_mm if self.limb.has_end else y_mm.max()
        features = [
            np.log(self.limb.scale(y_mm)).clip(-3) / 2,
            np.exp((y_mm - last_mm).clip(None, 0) / END_MM) * self.grid.wraps,
            np.full(self.rows, 2 * math.log(max(self.pitch_mm / PATCH_PITCH_MM, 1))),
            np.full(self.rows, self.grid.wraps),
        ]
        return np.stack(features, axis=1).astype(np.float32)

    def in_nodes(self, axis: int, positions: Positions) -> Floats:
        """The positions in steps from the first node."""
        along, count = positions / self._pitch(axis), self.node_shape[axis]
        along = along if self.steps[axis] > 0 else count - 1 - along
        if axis and self.grid.wraps:
            return (along + self.turn * count) % count
        return np.clip(along, 0, count - 1)

    def corners(self, rows: Positions, cols: Positions) -> tuple[NDArray[np.intp], Floats]:
        """The four nodes around each position, and their bilinear weights."""
        row_nodes, row_weights = self._between(0, rows)
        col_nodes, col_weights = self._between(1, cols)
        down, across = row_nodes[:, :, None], col_nodes[:, None, :]
        nodes = 4 * (down // 2 * self.cols + across // 2) + 2 * (down % 2) + across % 2
        weights = row_weights[:, :, None] * col_weights[:, None, :]
        return nodes.reshape(-1, 4), weights.reshape(-1, 4)

    def spread(self, axis: int, positions: Positions) -> Floats:
        """The matrix that interpolates from one axis's nodes to positions on it."""
        nodes, weights = self._between(axis, positions)
        matrix = np.zeros((len(positions), self.node_shape[axis]), np.float32)
        np.put_along_axis(matrix, nodes, weights, axis=1)
        return matrix

    def onto_grid(self, maps: Floats) -> Floats:
        """From (..., node row, node column) to the map's cells."""
        if self.grid.wraps and self.limb.has_end:
            # Near the tip many nodes stand on almost the same skin, and must agree.
            steps = np.arange(self.node_shape[1])
            apart = np.minimum(steps, len(steps) - steps) * self.widths[:, None]
            kernels = np.exp(-np.minimum((apart / TIP_BLUR_NODES) ** 2, 30))
            spectra = np.fft.rfft(kernels / kernels.sum(axis=1, keepdims=True))
            maps = np.fft.irfft(np.fft.rfft(maps) * spectra).astype(np.float32)
        down, across = (self.spread(a, np.arange(side)) for a, side in enumerate(self.grid.shape))
        return down @ maps @ across.T

    def _on_limb(self, rows: Positions, cols: Positions) -> Floats:
        corner_mm = self.grid.left_mm, self.grid.top_mm
        return corner_mm + (np.stack([cols, rows], axis=-1).astype(float) + 0.5) * self.grid.cell_mm

    def _in_field(self, positions_mm: Floats) -> Floats:
        # Regions are no larger on a whole limb than on a patch, but smaller on a small patch.
        return self.limb.points_mm(positions_mm) / min(self.pitch_mm, PATCH_PITCH_MM)

    def _node_positions(self, axis: int) -> Floats:
        count = self.node_shape[axis]
        along = np.arange(count) - axis * self.turn * count
        return (along if self.steps[axis] > 0 else count - 1 - along) * self._pitch(axis)

    def _pitch(self, axis: int) -> float:
        nodes, cells = self.node_shape[axis], self.map_shape[axis]
        return cells / nodes if axis and self.grid.wraps else max(cells - 1, 1) / (nodes - 1)

    def _between(self, axis: int, positions: Positions) -> tuple[NDArray[np.intp], Floats]:
        along = self.in_nodes(axis, positions)
        first = np.floor(along).astype(np.intp)
        share = (along - first).astype(np.float32)
        nodes = np.stack([first, first + 1], axis=1) % self.node_shape[axis]
        return nodes, np.stack([1 - share, share], axis=1)
