"""Part of a limb on a millimetre grid, with axes."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from phantommap.maps.fingers import COLOURS, FINGERS, UNKNOWN
from phantommap.maps.geometry import Grid, Patch
from phantommap.report import marks
from phantommap.report.drawing import GREY, INK, WHITE, Box, Drawing, Pen, blank
from phantommap.report.regions import middles, outlines

AXES_MM = Box(11.5, 9.5, 3.0, 5.5)  # the room on each side of the skin
LEAST_TICK_GAP_MM = 9.0
LEAST_LETTER_DEPTH_MM = 0.9  # on paper


def extent(grid: Grid) -> Box:
    left_mm, top_mm = grid.left_mm, grid.top_mm
    return Box(left_mm, top_mm, left_mm + grid.width_mm, top_mm + grid.height_mm)


class Plot:
    """Draw on `skin` in limb millimetres, then take `framed()`."""

    def __init__(
        self,
        grid: Grid,
        circumference_mm: float | None,
        room_mm: tuple[float, float],
        include: Iterable[Box] = (),
    ) -> None:
        self.grid = grid
        self._circumference_mm = circumference_mm
        mapped = extent(grid)
        area = Box.around([mapped, *include])
        if grid.wraps:
            area = area._replace(left=mapped.left, right=mapped.right)
        scale = min(
            (room_mm[0] - AXES_MM.left - AXES_MM.right) / area.width,
            (room_mm[1] - AXES_MM.top - AXES_MM.bottom) / area.height,
        )
        self.skin = Drawing(area, scale)
        self.skin.boxes([area], Pen(None, fill=COLOURS[UNKNOWN]))
        self.skin.boxes([mapped], Pen(None, fill=WHITE))

    def boxes(self, patches: Iterable[Patch]) -> list[Box]:
        return marks.boxes_on(self.skin.area, patches, self._circumference_mm)

    def cells(self, cells: NDArray[np.bool_], pen: Pen) -> None:
        self.skin.lines(outlines(cells, self.grid), pen, closed=True)

    def map(self, labels: NDArray[np.int8], opacity: float = 1.0) -> None:
        for finger in FINGERS:
            self.cells(labels == finger, Pen(INK, 0.2, COLOURS[finger], opacity=opacity))
        self.unknown(labels)

    def unknown(self, labels: NDArray[np.int8]) -> None:
        self.cells(labels == UNKNOWN, Pen(None, fill=COLOURS[UNKNOWN]))

    def letters(self, labels: NDArray[np.int8], on_colour: bool = True) -> None:
        for finger in FINGERS:
            for index, (at, depth_mm) in enumerate(middles(labels == finger, self.grid)):
                room_mm = depth_mm * self.skin.scale
                if index == 0 or room_mm >= LEAST_LETTER_DEPTH_MM:
                    colour = marks.LETTER_COLOURS[finger] if on_colour and room_mm > 1 else INK
                    size_mm = min(max(1.3 * room_mm, 2.2), 5.0)
                    self.skin.text(at, marks.LETTERS[finger], size_mm, "middle", colour, bold=True)

    def rule(self) -> None:
        """Lines every 10 mm, and every millimetre if they can be told apart."""
        if self.skin.scale >= 0.9:
            marks.ruling(self.skin, 1, Pen(INK, 0.05, opacity=0.13))
        marks.ruling(self.skin, 10, Pen(INK, 0.12, opacity=0.3))

    def framed(self) -> Drawing:
        skin, (width_mm, height_mm) = self.skin, self.skin.size_mm
        box = Box(AXES_MM.left, AXES_MM.top, AXES_MM.left + width_mm, AXES_MM.top + height_mm)
        frame = blank(box.right + AXES_MM.right, box.bottom + AXES_MM.bottom)
        frame.inset(skin, (box.left, box.top))
        frame.boxes([box], Pen(GREY, 0.25))
        steps_mm = (10, 20, 50, 100, 200)
        step_mm = next((s for s in steps_mm if s * skin.scale >= LEAST_TICK_GAP_MM), 500)
        for x_mm in marks.multiples(skin.area.left, skin.area.right, step_mm):
            x = box.left + skin.on_paper((x_mm, 0))[0]
            frame.text((x, box.top - 3.2), f"{x_mm:g}", 2.5, "middle", GREY)
        for y_mm in marks.multiples(skin.area.top, skin.area.bottom, step_mm):
            y = box.top + skin.on_paper((0, y_mm))[1]
            frame.text((box.left - 2.2, y), f"{y_mm:g}", 2.5, "end", GREY)
        middle_x, middle_y = box.centre
        frame.text((middle_x, 2), "x, mm around the limb", 2.6, "middle", GREY)
        along = "y, mm along the limb" if height_mm > 20 else "y, mm"
        frame.text((1.8, middle_y), along, 2.6, "middle", GREY, upright=False)
        frame.text((middle_x, box.bottom + 3), "▼ distal end", 2.6, "middle", GREY)
        x, y = skin.on_paper((0, 0))
        if 0 <= x <= width_mm and 0 <= y <= height_mm:
            marks.landmark(frame, (box.left + x, box.top + y), 1.5)
        return frame
