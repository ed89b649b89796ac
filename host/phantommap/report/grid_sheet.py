"""The labelled grid that is laid on the limb for `calibrate --manual`."""

from collections.abc import Sequence
from pathlib import Path

from phantommap.maps.geometry import Patch
from phantommap.report import marks
from phantommap.report.drawing import FAINT, GREY, INK, Box, Drawing, Pen
from phantommap.report.output import write_private
from phantommap.report.printing import to_pdf
from phantommap.report.sheet import Sheet
from phantommap.session.events import Header
from phantommap.session.manual import ManualGrid

BORDER_MM = 3.0  # room for the landmark
HEAVY_EVERY = 5  # lines, to help the eye along a row


def write_grid(
    path: Path, grid: ManualGrid, header: Header, *, paper: str = "a4", pain: Sequence[Patch] = ()
) -> int:
    """Write the PDF, and return how many pages it has."""
    sheet = grid_sheet(grid, header, pain)
    pages = sheet.pages(paper)
    write_private(path, to_pdf(pages, sheet.title))
    return len(pages)


def grid_sheet(grid: ManualGrid, header: Header, pain: Sequence[Patch] = ()) -> Sheet:
    area = Box(0, 0, grid.width_mm, grid.height_mm)
    skin, spacing_mm = Drawing(area.grown(BORDER_MM)), grid.spacing_mm
    right_mm, bottom_mm = grid.cols * spacing_mm, grid.rows * spacing_mm
    for step_mm, pen in (spacing_mm, Pen(FAINT, 0.15)), (HEAVY_EVERY * spacing_mm, Pen(GREY, 0.2)):
        skin.lines(([(x, 0), (x, bottom_mm)] for x in range(0, right_mm + 1, step_mm)), pen)
        skin.lines(([(0, y), (right_mm, y)] for y in range(0, bottom_mm + 1, step_mm)), pen)
    skin.boxes([area], Pen(width_mm=0.35))
    marks.keep_out(skin, marks.boxes_on(area, pain, header.circumference_mm))

    circumference_mm = header.circumference_mm
    points = [p for p in grid.points() if not any(p.overlaps(a, circumference_mm) for a in pain)]
    skin.circles(((point.x_mm, point.y_mm) for point in points), 0.5, Pen(None, fill=INK))
    size_mm = min(3.4, 0.28 * spacing_mm)
    for point in points:
        # Clear of the hole that is punched at the dot.
        at = (point.x_mm, point.y_mm + spacing_mm / 2 - 0.6 * size_mm)
        skin.text(at, grid.name(point), size_mm, "middle")
    marks.landmark(skin)
    advice = (
        "Cut out along the outline and punch the dots. Put the landmark symbol on the landmark, "
        "wrap the sheet round the limb, and tape it.",
        f"Press the skin through the hole that the screen names. Dots are {spacing_mm} mm apart."
        + (" Hatched skin has hurt: never press it." if pain else ""),
    )
    return Sheet("Mapping grid", skin, header, advice)
