"""The fields' prior covariance, on tiles of the lattice. Lengths are in nodes.

Each tile is solved by itself, with the sites just around it, so time grows only with the area.
"""

import itertools
from typing import NamedTuple

import numpy as np

from phantommap.learn.adaptive.answers import Floats

# A sum of Gaussians, since those factor into rows and columns.
LENGTHS = np.array([10, 4.5, 1.8], np.float32)
SHARES = np.array([0.86, 0.134, 0.006], np.float32)
MOST_NODES = 56  # along a tile's side


class Span(NamedTuple):
    """A tile's nodes along one axis."""

    nodes: Floats
    period: int  # 0 unless the axis goes round a limb

    def apart(self, offsets: Floats) -> Floats:
        # Only the chord, not the arc, gives a valid covariance round a limb.
        diameter = self.period / np.pi
        return diameter * np.sin(offsets / diameter) if self.period else offsets

    def outside(self, places: Floats) -> Floats:
        apart = np.abs(places - self.nodes.mean())
        if self.period:
            apart = np.minimum(apart, self.period - apart)
        return apart - len(self.nodes) / 2

    def closeness(self, offsets: Floats) -> Floats:
        """This axis's factor of the covariance, with a new first axis for the lengths."""
        exponents = np.multiply.outer(-0.5 / LENGTHS**2, self.apart(offsets) ** 2)
        return np.exp(np.maximum(exponents, -18))  # denormal numbers would be far slower


class Tile(NamedTuple):
    """Places are (..., 2): row and column."""

    down: Span
    across: Span

    def part(self, maps: Floats) -> Floats:
        """A view of the tile's nodes in (finger, node row, node column)."""
        rows, cols = (slice(int(span.nodes[0]), int(span.nodes[-1]) + 1) for span in self)
        return maps[:, rows, cols]

    def node_places(self) -> Floats:
        rows, cols = np.meshgrid(self.down.nodes, self.across.nodes, indexing="ij")
        return np.stack([rows.ravel(), cols.ravel()], axis=1)

    def outside(self, places: Floats) -> Floats:
        """How far each place is from the tile: 0 or less inside it."""
        return np.maximum(self.down.outside(places[:, 0]), self.across.outside(places[:, 1]))

    def distances(self, places: Floats) -> Floats:
        down, across = (
            span.apart(along[:, None] - along) for span, along in zip(self, places.T, strict=True)
        )
        return np.sqrt(down**2 + across**2)

    def among(self, places: Floats) -> Floats:
        """The covariances (finger, place, place), of each finger's own places."""
        down, across = (
            span.closeness(along[:, :, None] - along[:, None])
            for span, along in zip(self, np.moveaxis(places, -1, 0), strict=True)
        )
        return np.tensordot(SHARES, down * across, 1)

    def with_nodes(self, places: Floats) -> Floats:
        """The covariance (place, node)."""
        down, across = (
            span.closeness(along[:, None] - span.nodes)
            for span, along in zip(self, places.T, strict=True)
        )
        return ((down.transpose(1, 2, 0) * SHARES) @ across.swapaxes(0, 1)).reshape(len(places), -1)


def tiles(shape: tuple[int, int], wraps: bool) -> list[Tile]:
    spans = []
    for side, period in zip(shape, (0, shape[1] * wraps), strict=True):
        parts = np.array_split(np.arange(side, dtype=np.float32), -(-side // MOST_NODES))
        spans.append([Span(part, period) for part in parts])
    return list(itertools.starmap(Tile, itertools.product(*spans)))
