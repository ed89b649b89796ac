"""Skin as shapes in limb coordinates, from a map's cells or from a patch."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import shapely
from contourpy import FillType, contour_generator
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import FINGERS, PALM, UNKNOWN
from phantommap.maps.geometry import Grid, Patch
from phantommap.maps.limb import Limb
from phantommap.report.drawing import Box, Point

PARTS = (*FINGERS, PALM)
SAMPLE_MM = 1.5  # between the points at which a patch's edge is looked for

Cells = NDArray[np.bool_]


class Middle(NamedTuple):
    """The point of a shape that is furthest from its border."""

    at: Point
    depth_mm: float


def extent(grid: Grid) -> Box:
    left_mm, top_mm = grid.left_mm, grid.top_mm
    return Box(left_mm, top_mm, left_mm + grid.width_mm, top_mm + grid.height_mm)


def felt_cells(estimate: Estimate) -> dict[int, Cells]:
    """Where each finger and the palm is more likely felt than not. Two may share skin."""
    labels, felt = estimate.labels, estimate.felt
    if felt is None:
        return {part: labels == part for part in PARTS}
    return {p: (labels == p) | ((felt[p - 1] > 0.5) & (labels != UNKNOWN)) for p in PARTS}


def unexamined(estimate: Estimate) -> Cells:
    unknown = estimate.labels == UNKNOWN
    return unknown if estimate.examined is None else unknown | ~estimate.examined


def of_cells(cells: Cells, grid: Grid) -> BaseGeometry:
    """Without the cells' steps, which moves a border by about half a cell at most."""
    return _traced(np.packbits(cells).tobytes(), grid) if cells.any() else shapely.Polygon()


@lru_cache(64)  # a report draws one map many times
def _traced(packed: bytes, grid: Grid) -> BaseGeometry:
    count = grid.rows * grid.cols
    cells = np.unpackbits(np.frombuffer(packed, np.uint8), count=count).reshape(grid.shape)
    padded = np.pad(cells, [(0, 0), (2, 2)], "wrap" if grid.wraps else "edge")
    level = np.pad(padded, [(2, 2), (0, 0)], "edge").astype(float)
    level = (level[:-2] + 2 * level[1:-1] + level[2:]) / 4
    level = (level[:, :-2] + 2 * level[:, 1:-1] + level[:, 2:]) / 4
    x_mm = grid.left_mm + (np.arange(grid.cols + 2) - 0.5) * grid.cell_mm
    y_mm = grid.top_mm + (np.arange(grid.rows + 2) - 0.5) * grid.cell_mm
    # Just under a half, so that a line of single cells still shows.
    return _above(x_mm, y_mm, level, 0.48).simplify(0.1) & extent(grid).shape


@lru_cache(512)
def of_patch(limb: Limb, patch: Patch) -> BaseGeometry:
    """The skin that the limb counts as within a patch, which on the end is no rectangle."""
    if not limb.has_end:
        return Box.of(patch).shape
    x_mm, y_mm, width_mm, height_mm = patch
    tip_mm, half_turn_mm = limb.length_mm or 0, (limb.circumference_mm or 0) / 2
    reach_mm = math.hypot(width_mm, height_mm) / 2 + 2
    ys_mm = _samples(min(y_mm, tip_mm) - reach_mm, min(y_mm + reach_mm, tip_mm), 1)
    narrowest = float(limb.scale(ys_mm).min())
    reach_x_mm = min(half_turn_mm, 1.6 * reach_mm / narrowest)
    xs_mm = _samples(x_mm - reach_x_mm, x_mm + reach_x_mm, SAMPLE_MM)
    inside_mm = limb.depths_mm(np.stack(np.meshgrid(xs_mm, ys_mm), axis=-1), (0, 0), patch)
    return _above(xs_mm, ys_mm, inside_mm, 0).simplify(0.03)


def middles(shape: BaseGeometry) -> list[Middle]:
    """One for each separate part, deepest first."""
    parts = [part for part in shapely.get_parts(shapely.get_parts(shape)) if part.area]
    radii = shapely.maximum_inscribed_circle(np.array(parts, object), 0.2)
    return sorted((Middle(r.coords[0], r.length) for r in radii), key=lambda each: -each.depth_mm)


def _samples(low: float, high: float, step: float) -> NDArray:
    return np.linspace(low, high, math.ceil((high - low) / step) + 2)


def _above(x_mm: NDArray, y_mm: NDArray, values: NDArray, least: float) -> BaseGeometry:
    tracer = contour_generator(x_mm, y_mm, values, fill_type=FillType.OuterOffset)
    points, offsets = tracer.filled(least, np.inf)[:2]
    patches = (
        np.split(np.asarray(patch), np.asarray(starts)[1:-1])
        for patch, starts in zip(points, offsets, strict=True)
    )
    return valid(shapely.MultiPolygon([(outer, holes) for outer, *holes in patches]))


def valid(shape: BaseGeometry) -> BaseGeometry:
    """Mends an outline that touches or crosses itself."""
    return shapely.make_valid(shape, method="structure", keep_collapsed=False)
