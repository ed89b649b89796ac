"""The network's own coordinates: a lattice of cells, each with 2×2 nodes, stretched over a map."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phantommap.learn.adaptive.answers import Floats

Positions = NDArray[np.floating] | NDArray[np.integer]


@dataclass(frozen=True)
class Lattice:
    """`rows` and `cols` are multiples of 4. Positions are in map cells, 0 at the first's centre."""

    rows: int
    cols: int
    map_shape: tuple[int, int]
    wraps: bool
    steps: tuple[int, int] = (1, 1)  # -1 mirrors the nodes along that axis

    def in_nodes(self, axis: int, positions: Positions) -> Floats:
        """The positions in steps from the first node."""
        along, count = positions / self._pitch(axis), 2 * (self.rows, self.cols)[axis]
        along = along if self.steps[axis] > 0 else count - 1 - along
        return along % count if axis and self.wraps else np.clip(along, 0, count - 1)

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
        matrix = np.zeros((len(positions), 2 * (self.rows, self.cols)[axis]), np.float32)
        np.put_along_axis(matrix, nodes, weights, axis=1)
        return matrix

    def node_positions(self, axis: int) -> Floats:
        return np.arange(2 * (self.rows, self.cols)[axis]) * self._pitch(axis)

    def _pitch(self, axis: int) -> float:
        nodes, cells = 2 * (self.rows, self.cols)[axis], self.map_shape[axis]
        return cells / nodes if axis and self.wraps else max(cells - 1, 1) / (nodes - 1)

    def _between(self, axis: int, positions: Positions) -> tuple[NDArray[np.intp], Floats]:
        along = self.in_nodes(axis, positions)
        first = np.floor(along).astype(np.intp)
        share = (along - first).astype(np.float32)
        nodes = np.stack([first, first + 1], axis=1) % (2 * (self.rows, self.cols)[axis])
        return nodes, np.stack([1 - share, share], axis=1)
