"""True-scale sheets: a drawing of skin, spread over pages that each say how to lay them on."""

import math
from dataclasses import dataclass

from phantommap.report import marks
from phantommap.report.drawing import GREY, INK, WARNING, WHITE, Box, Drawing, Pen, Point, blank
from phantommap.report.paper import PAPERS
from phantommap.session.events import Header

MARGIN_MM = 10.0  # which printers may leave blank
HEAD_MM = 14.0
FOOT_MM = 15.0
OVERLAP_MM = 20.0
SCALE_BAR_MM = 100
LANDMARK_LETTERS = 50


@dataclass(frozen=True)
class Sheet:
    title: str
    skin: Drawing  # in limb millimetres
    header: Header
    advice: tuple[str, str]  # two lines at the foot of each page
    simulated: bool = False

    def pages(self, paper: str) -> list[Drawing]:
        """Upright or sideways, whichever takes fewer."""
        size_mm = min(PAPERS[paper], PAPERS[paper][::-1], key=lambda s: math.prod(self._tiles(s)))
        cols, rows = self._tiles(size_mm)
        return [self._page(size_mm, col, row) for row in range(rows) for col in range(cols)]

    def whole(self, paper: str) -> Drawing:
        """One page, larger than the paper if it has to be."""
        if len(pages := self.pages(paper)) == 1:
            return pages[0]
        width_mm, height_mm = self.skin.size_mm
        width_mm = max(width_mm + 2 * MARGIN_MM, PAPERS[paper][0])
        return self._page((width_mm, height_mm + 2 * MARGIN_MM + HEAD_MM + FOOT_MM), 0, 0)

    def _tiles(self, size_mm: tuple[float, float]) -> tuple[int, int]:
        window = _window(size_mm)
        width_mm, height_mm = self.skin.size_mm
        return _count(width_mm, window.width), _count(height_mm, window.height)

    def _page(self, size_mm: tuple[float, float], col: int, row: int) -> Drawing:
        page, room = blank(*size_mm), _window(size_mm)
        cols, rows = self._tiles(size_mm)
        width_mm, height_mm = self.skin.size_mm
        # Equal shares, so that no page holds a mere sliver.
        step_x_mm, step_y_mm = (width_mm - OVERLAP_MM) / cols, (height_mm - OVERLAP_MM) / rows
        left_mm = room.centre[0] - (step_x_mm + OVERLAP_MM) / 2
        top_mm = room.centre[1] - (step_y_mm + OVERLAP_MM) / 2
        window = Box(
            left_mm, top_mm, left_mm + step_x_mm + OVERLAP_MM, top_mm + step_y_mm + OVERLAP_MM
        )
        page.inset(self.skin, (left_mm - col * step_x_mm, top_mm - row * step_y_mm), window)
        number = row * cols + col + 1
        neighbours = {
            (-1, 0): col > 0 and number - 1,
            (1, 0): col < cols - 1 and number + 1,
            (0, -1): row > 0 and number - cols,
            (0, 1): row < rows - 1 and number + cols,
        }
        for direction, neighbour in neighbours.items():
            if neighbour:
                _join(page, window, direction, neighbour)
        self._head(page, f"Page {number} of {cols * rows}")
        self._foot(page)
        return page

    def _head(self, page: Drawing, numbering: str) -> None:
        header, left, right = self.header, MARGIN_MM, page.area.right - MARGIN_MM
        first, second, third = MARGIN_MM + 1.5, MARGIN_MM + 6.5, MARGIN_MM + 11
        title = f"{self.title}: {header.pseudonym}, {marks.side_of(header)}"
        page.text((left, first), title, 4.2, bold=True)
        page.text((right, first), f"{marks.day(header.time)}  ·  {numbering}", 2.8, "end", GREY)
        name = header.landmark or "not named"
        name = name if len(name) <= LANDMARK_LETTERS else f"{name[:LANDMARK_LETTERS]}…"
        around = f"  ·  {header.circumference_mm} mm around" if header.circumference_mm else ""
        marks.landmark(page, (left + 1.5, second), 1.5)
        page.text((left + 4.5, second), f"Landmark: {name}{around}")
        page.text(
            (right, second), "OUTSIDE FACE: this side away from the skin", 2.8, "end", bold=True
        )
        page.text((page.area.centre[0], third), "▲ PROXIMAL", 2.8, "middle", GREY)
        if self.simulated:
            page.text((left, third), marks.SIMULATED, colour=WARNING, bold=True)

    def _foot(self, page: Drawing) -> None:
        left, bottom = MARGIN_MM, page.area.bottom - MARGIN_MM
        page.text((page.area.centre[0], bottom - 12.5), "▼ DISTAL END", 3.4, "middle", bold=True)
        page.text((left, bottom - 8.2), self.advice[0], 2.6)
        page.text((left, bottom - 4.9), self.advice[1], 2.6)
        tens = [
            Box(left + x, bottom - 2, left + x + 10, bottom) for x in range(0, SCALE_BAR_MM, 10)
        ]
        page.boxes(tens[::2], Pen(None, fill=INK))
        page.boxes([Box.around(tens)], Pen(width_mm=0.1))
        check = f"Must measure {SCALE_BAR_MM} mm. Print at 100%, not “fit to page”."
        page.text((left + SCALE_BAR_MM + 3, bottom - 1), check, bold=True)


def _window(size_mm: tuple[float, float]) -> Box:
    left, top, right, bottom = Box(0, 0, *size_mm).grown(-MARGIN_MM)
    return Box(left, top + HEAD_MM, right, bottom - FOOT_MM)


def _count(length_mm: float, room_mm: float) -> int:
    return max(1, math.ceil(round((length_mm - OVERLAP_MM) / (room_mm - OVERLAP_MM), 6)))


def _join(page: Drawing, window: Box, direction: Point, neighbour: int) -> None:
    """A line along the middle of the strip that two pages share, with a diamond near each end."""
    (across, along), (x, y) = direction, window.centre
    x += across * (window.width - OVERLAP_MM) / 2
    y += along * (window.height - OVERLAP_MM) / 2
    reach_x, reach_y = abs(along) * window.width / 2, abs(across) * window.height / 2
    page.lines([[(x - reach_x, y - reach_y), (x + reach_x, y + reach_y)]], Pen(dashed=True))
    # Nothing like a cross, which someone might drill.
    centres = [(x + share * reach_x, y + share * reach_y) for share in (-0.7, 0.7)]
    diamonds = ([(a - 2, b), (a, b - 2), (a + 2, b), (a, b + 2)] for a, b in centres)
    page.lines(diamonds, Pen(), closed=True)
    # At the strip's outer edge, which is cut off or covered.
    x, y = x + across * (OVERLAP_MM / 2 - 2), y + along * (OVERLAP_MM / 2 - 2)
    half_x, half_y = (2, 42) if across else (42, 2)
    page.boxes([Box(x - half_x, y - half_y, x + half_x, y + half_y)], Pen(None, fill=WHITE))
    advice = f"Join to page {neighbour}: cut one on the dashed line, match the diamonds"
    page.text((x, y), advice, 2.6, "middle", bold=True, upright=not across)
