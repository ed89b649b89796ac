"""The skin that a session covers, as the cells that a method learns."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from phantommap.errors import PhantomMapError
from phantommap.learn.questions import Surface
from phantommap.maps.geometry import MAX_SIDE_MM, Grid, Patch, around_mm
from phantommap.maps.limb import Limb
from phantommap.session.events import Coverage
from phantommap.session.manual import ManualGrid
from phantommap.session.masks import actuator_site, array_patch, is_fine, is_masked, masks_for

# A narrower strip of uncovered skin still lets one edge of the map say something of the other.
WRAP_GAP_MM = 30


def surface_of(
    coverages: Sequence[Coverage], circumference_mm: int | None, pain: Sequence[Patch]
) -> Surface:
    """All the coverages are mapped, the last can be touched, and painful skin is neither."""
    grid = grid_around(coverages, circumference_mm)
    harmless = np.ones(grid.shape, bool)
    for area in pain:
        harmless &= ~_overlapped(grid, area, circumference_mm)
    covered = [_under(grid, each, _outline(each), circumference_mm) for each in coverages]
    mapped = np.any(covered, axis=0) & harmless
    touchable = covered[-1] & harmless

    last, board = coverages[-1], coverages[-1].board
    masks = masks_for(board, last.placement, pain, circumference_mm) if board else []
    if board and is_fine(board):
        pitch_mm = max(board.document["array"]["pitch_mm"])
        for mask in masks:  # a site is rounded to the array's cells, so it keeps one clear
            refused = array_patch(board, mask).grown(pitch_mm)
            touchable &= ~_under(grid, last, refused, circumference_mm)
        return Surface(grid, mapped, touchable, smallest=math.ceil(pitch_mm))
    if board:
        free = (a for a in range(board.count) if not is_masked(actuator_site(board, a), masks))
        contacts = [board.contact(actuator) for actuator in free]
    elif last.spacing_mm:
        contacts = ManualGrid(Limb.cylinder(*last.size_mm), last.spacing_mm).points()
    else:
        return Surface(grid, mapped, touchable)
    on_limb = (last.placement.to_limb(contact, last.size_mm) for contact in contacts)
    sites = (grid.site(onto(grid, patch, circumference_mm)) for patch in on_limb)
    usable = tuple(site for site in sites if harmless[grid.cells(site)].all())
    # Rounding can put a turned contact's corner just outside its array's outline.
    for site in usable:
        touchable[grid.cells(site)] = True
    return Surface(grid, mapped | touchable, touchable, usable)


def onto(grid: Grid, patch: Patch, circumference_mm: int | None) -> Patch:
    """The same skin, with x taken round the limb to where the grid is."""
    return patch.near(grid.left_mm + grid.width_mm / 2, circumference_mm)


def grid_around(coverages: Sequence[Coverage], circumference_mm: int | None) -> Grid:
    """The smallest grid of millimetres that holds every coverage."""
    xs_mm: list[float] = []
    ys_mm: list[float] = []
    for coverage in coverages:
        width_mm, height_mm = coverage.size_mm
        apart_mm = coverage.placement.x_mm - coverages[0].placement.x_mm
        turns_mm = around_mm(apart_mm, circumference_mm) - apart_mm
        for x_mm, y_mm in (0, 0), (width_mm, 0), (0, height_mm), (width_mm, height_mm):
            corner = coverage.placement.to_limb(Patch(x_mm, y_mm, 0, 0), coverage.size_mm)
            xs_mm.append(corner.x_mm + turns_mm)
            ys_mm.append(corner.y_mm)
    left_mm, top_mm = math.floor(min(xs_mm)), math.floor(min(ys_mm))
    cols, rows = math.ceil(max(xs_mm)) - left_mm, math.ceil(max(ys_mm)) - top_mm
    wraps = circumference_mm is not None and cols + WRAP_GAP_MM >= circumference_mm
    if circumference_mm and wraps:
        left_mm, cols = 0, circumference_mm
    if max(rows, cols) > MAX_SIDE_MM:
        raise PhantomMapError(
            f"The area to map is {cols} by {rows} mm, and the limit is {MAX_SIDE_MM} mm each way. "
            "Check that the positions are millimetres from one landmark."
        )
    return Grid(rows, cols, 1.0, float(left_mm), float(top_mm), wraps)


def _offsets_mm(
    grid: Grid, x_mm: float, y_mm: float, circumference_mm: int | None
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """From a point to each cell's centre: a row of x offsets and a column of y offsets."""
    xs_mm = grid.left_mm + (np.arange(grid.cols) + 0.5) * grid.cell_mm - x_mm
    ys_mm = grid.top_mm + (np.arange(grid.rows) + 0.5) * grid.cell_mm - y_mm
    return np.array([around_mm(x, circumference_mm) for x in xs_mm])[None, :], ys_mm[:, None]


def _overlapped(grid: Grid, area: Patch, circumference_mm: int | None) -> NDArray[np.bool_]:
    across_mm, along_mm = _offsets_mm(grid, area.x_mm, area.y_mm, circumference_mm)
    return (abs(across_mm) < (area.width_mm + grid.cell_mm) / 2) & (
        abs(along_mm) < (area.height_mm + grid.cell_mm) / 2
    )


def _outline(coverage: Coverage) -> Patch:
    width_mm, height_mm = coverage.size_mm
    return Patch(width_mm / 2, height_mm / 2, width_mm, height_mm)


def _under(
    grid: Grid, coverage: Coverage, part: Patch, circumference_mm: int | None
) -> NDArray[np.bool_]:
    """The cells whose centres are under a part of the array, given in its own millimetres."""
    centre = coverage.placement.to_limb(part, coverage.size_mm)
    across_mm, along_mm = _offsets_mm(grid, centre.x_mm, centre.y_mm, circumference_mm)
    angle = math.radians(coverage.placement.rotation_deg)
    cos, sin = math.cos(angle), math.sin(angle)
    return (abs(across_mm * cos + along_mm * sin) <= part.width_mm / 2) & (
        abs(along_mm * cos - across_mm * sin) <= part.height_mm / 2
    )
