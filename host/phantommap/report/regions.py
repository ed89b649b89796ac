"""From cells to outlines."""

from typing import NamedTuple

import numpy as np
from contourpy import FillType, contour_generator
from numpy.typing import NDArray

from phantommap.maps.geometry import Grid
from phantommap.report.drawing import Point

MOST_TRIED_CELLS = 1000
MOST_TRIED_CORNERS = 500


class Middle(NamedTuple):
    """The point of a patch that is furthest from its border."""

    at: Point
    depth_mm: float


def outlines(cells: NDArray[np.bool_], grid: Grid) -> list[list[Point]]:
    """The borders of these cells, in limb millimetres. Those of holes turn the other way."""
    return [ring.tolist() for patch in _patches(cells, grid) for ring in patch]


def middles(cells: NDArray[np.bool_], grid: Grid) -> list[Middle]:
    """One for each separate patch, deepest first."""
    borders = [np.vstack(patch) for patch in _patches(cells, grid)]
    if not borders:
        return []
    owners = np.repeat(np.arange(len(borders)), [len(border) for border in borders])
    thinned = slice(None, None, len(owners) // MOST_TRIED_CORNERS + 1)
    corners, owners = (np.vstack(borders) @ (1, 1j))[thinned], owners[thinned]
    rows, cols = np.nonzero(cells)
    tried = np.random.default_rng(0).permutation(len(rows))[:MOST_TRIED_CELLS]
    places = (cols[tried] + 0.5 + 1j * (rows[tried] + 0.5)) * grid.cell_mm
    places += complex(grid.left_mm, grid.top_mm)
    distances_mm = np.abs(places.astype(np.complex64)[:, None] - corners.astype(np.complex64))
    depths_mm, patches = distances_mm.min(axis=1), owners[distances_mm.argmin(axis=1)]
    deepest: dict[int, Middle] = {}
    for index in np.argsort(-depths_mm):
        at = float(places[index].real), float(places[index].imag)
        deepest.setdefault(patches[index], Middle(at, float(depths_mm[index])))
    return list(deepest.values())


def _patches(cells: NDArray[np.bool_], grid: Grid) -> list[list[NDArray]]:
    """Each patch's outer border, then its holes."""
    x_mm = grid.left_mm + (np.arange(grid.cols + 2) - 0.5) * grid.cell_mm
    y_mm = grid.top_mm + (np.arange(grid.rows + 2) - 0.5) * grid.cell_mm
    tracer = contour_generator(x_mm, y_mm, np.pad(cells, 1), fill_type=FillType.OuterOffset)
    points, offsets = tracer.filled(0.5, 2)[:2]
    return [
        [_smooth(ring[:-1]) for ring in np.split(np.asarray(patch), np.asarray(starts)[1:-1])]
        for patch, starts in zip(points, offsets, strict=True)
    ]


def _smooth(ring: NDArray) -> NDArray:
    """Takes out the cells' steps, and moves a border by about a cell at most."""
    for _ in range(4):
        ring = (np.roll(ring, 1, axis=0) + 2 * ring + np.roll(ring, -1, axis=0)) / 4
    return ring
