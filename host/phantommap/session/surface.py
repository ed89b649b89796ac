"""The skin that a session covers, as the cells that a method learns."""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from phantommap.errors import PhantomMapError
from phantommap.fitting.result import contacts_on
from phantommap.learn.questions import Surface
from phantommap.maps.geometry import MAX_SIDE_MM, Grid, Patch, Site
from phantommap.maps.limb import Limb
from phantommap.session.events import Coverage
from phantommap.session.history import history_of
from phantommap.session.manual import ManualGrid
from phantommap.session.masks import actuator_site, array_patch, is_fine, is_masked
from phantommap.session.record import Session

# A narrower strip of uncovered skin still lets one edge of the map say something of the other.
WRAP_GAP_MM = 30

Cells = NDArray[np.bool_]


def mapped_surface(session: Session, as_then: bool = False) -> Surface:
    """All the coverages are mapped, but for forbidden skin and what lies outside the region.

    Skin that was examined before it was kept out, or before a region was set, keeps its map.
    `as_then` leaves out the areas that later visits added.
    """
    limb, grid = session.limb, grid_around(session.coverages, session.limb)
    mapped = np.any([_under(limb, grid, each) for each in session.coverages], axis=0)
    touched = np.zeros(grid.shape, bool)
    for patch in {patch for trial in session.trials_for("map") for patch in trial.sites}:
        touched[grid.cells(site_of(patch, grid, limb))] = True
    history = history_of(session)
    for area in (each for each in history.areas if history.is_sure(each.entry.session)):
        if as_then and area.entry.session.header.time > session.header.time:
            continue
        cells = limb.under(grid, area.patch)
        if area.kind == "pain" or not (cells & touched).any():
            mapped &= ~cells
    if region := session.settings.region:
        cells = _within(limb, grid, region)
        if not (touched & ~_within(limb, grid, region.grown(WRAP_GAP_MM / 3))).any():
            mapped &= cells
    return Surface(grid, mapped, limb=limb)


def touchable_surface(session: Session) -> tuple[Surface, dict[Site, Patch]]:
    """The same, with where the last coverage can touch, and the exact skin of its fixed sites."""
    limb, history, last = session.limb, history_of(session), session.coverages[-1]
    surface, forbidden, board = mapped_surface(session), history.forbidden(), last.board
    grid, mapped, region = surface.grid, surface.mapped_cells, session.settings.region
    allowed = _within(limb, grid, region) if region else np.ones(grid.shape, bool)
    touchable = _under(limb, grid, last) & allowed
    for area in forbidden:
        touchable &= ~limb.under(grid, area)

    masks = history.masks(board, last.placement) if board else []
    if board and is_fine(board):
        pitch_mm = max(board.pitch_mm)
        for mask in masks:  # a site is rounded to the array's cells, so it keeps one clear
            touchable &= ~_under(limb, grid, last, array_patch(board, mask).grown(pitch_mm))
        return Surface(grid, mapped, touchable, smallest=math.ceil(pitch_mm), limb=limb), {}
    if board:
        contacts = enumerate(contacts_on(limb, board, last.placement))
        points = [each for a, each in contacts if not is_masked(actuator_site(board, a), masks)]
    elif last.spacing_mm:
        points = ManualGrid(limb, last.spacing_mm).points()
    else:
        return Surface(grid, mapped, touchable, limb=limb), {}

    free = np.ones(len(points), bool)
    for area in forbidden if points else ():
        free &= ~limb.touches([point[:2] for point in points], points[0][2:], area)
    sites = {site_of(p, grid, limb): p for p in compress(points, free)}
    sites = {site: point for site, point in sites.items() if allowed[grid.cells(site)].mean() > 0.5}
    # Rounding can put a contact's corner just outside its array's outline, or in a mask's cell.
    for site in sites:
        touchable[grid.cells(site)] = True
    return Surface(grid, mapped | touchable, touchable, tuple(sites), limb=limb), sites


def site_of(patch: Patch, grid: Grid, limb: Limb) -> Site:
    """The cells that stand for a patch. At the tip they stay on the grid."""
    site = grid.site(limb.near(patch, grid.left_mm + grid.width_mm / 2))
    return site._replace(row=min(site.row, grid.rows - site.height)) if limb.has_end else site


def grid_around(coverages: Sequence[Coverage], limb: Limb) -> Grid:
    """The smallest grid of millimetres that holds every coverage, and all of a limb with an end."""
    corners: list[Patch] = []
    for coverage in coverages:
        width_mm, height_mm = coverage.size_mm
        apart_mm = coverage.placement.x_mm - coverages[0].placement.x_mm
        turns_mm = limb.around_mm(apart_mm) - apart_mm
        for x_mm, y_mm in (0, 0), (width_mm, 0), (0, height_mm), (width_mm, height_mm):
            corner = limb.place(coverage.placement, coverage.size_mm, Patch(x_mm, y_mm, 0, 0))
            corners.append(corner._replace(x_mm=round(corner.x_mm + turns_mm, 6)))
    xs_mm, ys_mm, *_ = zip(*corners, strict=True)
    left_mm, top_mm = math.floor(min(xs_mm)), math.floor(min(ys_mm))
    cols, rows = math.ceil(max(xs_mm)) - left_mm, math.ceil(max(ys_mm)) - top_mm
    if limb.has_end:
        top_mm = min(top_mm, 0)
        rows = limb.grid().rows - top_mm
    turn_mm = limb.circumference_mm
    wraps = turn_mm is not None and (limb.has_end or cols + WRAP_GAP_MM >= turn_mm)
    if turn_mm and wraps:
        left_mm, cols = 0, turn_mm
    if max(rows, cols) > MAX_SIDE_MM:
        raise PhantomMapError(
            f"The area to map is {cols} by {rows} mm, and the limit is {MAX_SIDE_MM} mm each way. "
            "Check that the positions are millimetres from one landmark."
        )
    return Grid(rows, cols, 1.0, float(left_mm), float(top_mm), wraps)


def _within(limb: Limb, grid: Grid, region: Patch) -> Cells:
    """A region follows the limb's rings and narrows with them, as a block of the grid does."""
    x_mm, y_mm = np.moveaxis(limb.centres_mm(grid) - region[:2], -1, 0)
    edges_mm = region.y_mm + np.array([-0.5, 0, 0.5]) * region.height_mm
    half_mm = region.width_mm / 2 / limb.scale(edges_mm).max()
    inside: Cells = (abs(limb.around_mm(x_mm)) <= half_mm) & (abs(y_mm) <= region.height_mm / 2)
    return inside


def _under(limb: Limb, grid: Grid, coverage: Coverage, part: Patch | None = None) -> Cells:
    """The cells whose centres are under a coverage, or a part of it in its own millimetres."""
    placement, (width_mm, height_mm) = coverage.placement, coverage.size_mm
    part = part or Patch(width_mm / 2, height_mm / 2, width_mm, height_mm)
    x_mm, y_mm = np.moveaxis(limb.centres_mm(grid), -1, 0)
    across_mm = limb.around_mm(x_mm - placement.x_mm - width_mm / 2)
    if coverage.board:  # an array keeps its width where the limb narrows; a hand goes all round
        across_mm = across_mm * limb.scale(y_mm)
    along_mm = y_mm - placement.y_mm - height_mm / 2
    angle = math.radians(placement.rotation_deg)
    cos, sin = math.cos(angle), math.sin(angle)
    off_x_mm = across_mm * cos + along_mm * sin + width_mm / 2 - part.x_mm
    off_y_mm = along_mm * cos - across_mm * sin + height_mm / 2 - part.y_mm
    inside: Cells = (abs(off_x_mm) <= part.width_mm / 2) & (abs(off_y_mm) <= part.height_mm / 2)
    return inside
