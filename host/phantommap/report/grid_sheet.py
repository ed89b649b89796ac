"""The labelled grid that is laid on the limb for `calibrate --manual`."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import shapely

from phantommap.files import write_whole
from phantommap.maps.answers import PROBE_MM
from phantommap.maps.geometry import Patch
from phantommap.report import marks
from phantommap.report.drawing import FAINT, GREY, INK, Box, Drawing, Pen, text_width_mm
from phantommap.report.printing import to_pdf
from phantommap.report.sheet import DARTS, Sheet, name_aspects
from phantommap.report.unfolding import Unfolding, true_to_scale
from phantommap.session.manual import ManualGrid
from phantommap.session.record import Session

BORDER_MM = 3.0  # room for the landmark
HEAVY_EVERY = 5  # lines, to help the eye along a row


def write_grid(
    path: Path,
    grid: ManualGrid,
    session: Session,
    *,
    paper: str = "a4",
    forbidden: Mapping[Patch, str] | None = None,
) -> int:
    """Write the PDF, and return how many pages it has. `forbidden` gives each area's name."""
    sheet = grid_sheet(grid, session, forbidden or {})
    pages = sheet.pages(paper)
    write_whole(path, to_pdf(pages, sheet.title))
    return len(pages)


def grid_pattern(grid: ManualGrid) -> Unfolding:
    """Its cuts follow the squares' edges."""
    squares = [square.shape for square in _squares(grid) if square.width > 1.5 * grid.column_mm]
    return true_to_scale(
        grid.limb, Box(0, 0, grid.width_mm, grid.height_mm), squares, grid.column_mm
    )


def grid_sheet(grid: ManualGrid, session: Session, forbidden: Mapping[Patch, str]) -> Sheet:
    limb, pattern = grid.limb, grid_pattern(grid)
    area = Box(*pattern.outline.bounds).grown(BORDER_MM)
    skin = Drawing(area._replace(top=area.top - BORDER_MM * bool(limb.aspects_mm())))
    advice = (
        "Cut out along the outline and punch the dots. Put the landmark symbol on the landmark, "
        f"wrap the sheet round the limb, and tape it. {DARTS if limb.has_end else ''} "
        f"Press the skin through the hole that the screen names. Rows are {grid.spacing_mm} mm "
        f"apart. {'Never press hatched skin.' if forbidden else ''}"
    )
    sheet = Sheet("Mapping grid", skin, session, advice.replace("  ", " "))
    _rule(skin, grid, pattern)
    for patch, name in forbidden.items():
        marks.keep_out(skin, pattern.patch(patch), name)
    skin.shape(pattern.outline, Pen(width_mm=0.35))
    name_aspects(skin, pattern, 0)

    points = grid.points()
    positions, free = np.array(points)[:, :2], np.ones(len(points), bool)
    for patch in forbidden:
        free &= ~limb.touches(positions, (PROBE_MM, PROBE_MM), patch)
    squares = np.array(_squares(grid))
    size_mm = min(3.4, 0.28 * grid.spacing_mm)
    # Clear of the hole that is punched at the dot. Squares that narrow to a tip have room above it.
    clear_mm = min(grid.spacing_mm / 2 - 0.6 * size_mm, 5)
    named_at = positions + np.array([0, -clear_mm if limb.has_end else clear_mm])
    widths_mm = squares[:, 2] - squares[:, 0]
    rooms_mm = 0.8 * widths_mm * limb.scale(named_at[:, 1])
    dots, names = pattern.points(positions), pattern.points(named_at)
    for index in np.flatnonzero(free):
        name, dot = grid.name(points[index]), dots[index]
        hole = sheet.hole(shapely.Point(dot).buffer(PROBE_MM / 2, quad_segs=2))
        hole.circles([dot], 0.5, Pen(None, fill=INK))
        fitting_mm = rooms_mm[index] / text_width_mm(name, 1)
        hole.text(names[index], name, min(size_mm, fitting_mm), "middle")
    marks.landmark(skin, pattern.points((0, 0))[0])
    return sheet


def _squares(grid: ManualGrid) -> list[Box]:
    """In the order of `grid.points()`."""
    edges_mm: list[float] = [row * grid.spacing_mm for row in range(grid.rows + 1)]
    if grid.limb.has_end:
        edges_mm[-1] = grid.height_mm
    return [
        Box(col * grid.column_mm, edges_mm[row], (col + span) * grid.column_mm, edges_mm[row + 1])
        for row, span in enumerate(grid.spans)
        for col in range(0, grid.cols, span)
    ]


def _rule(skin: Drawing, grid: ManualGrid, pattern: Unfolding) -> None:
    squares, right_mm = _squares(grid), grid.cols * grid.column_mm
    rings_mm = sorted({square.bottom for square in squares} - {grid.height_mm})
    for every, pen in (1, Pen(FAINT, 0.15)), (HEAVY_EVERY, Pen(GREY, 0.2)):
        runs = [[(0, y_mm), (right_mm, y_mm)] for y_mm in rings_mm[every - 1 :: every]]
        runs += [
            [(square.right, square.top), (square.right, square.bottom)]
            for square in squares
            if round(square.right / grid.column_mm) % every == 0
            if square.right < grid.width_mm - 0.01
        ]
        skin.shape(pattern.lines(runs), pen)
