"""Where a limb's skin lies in a picture: its sides unrolled, and its end seen from beyond it."""

import math

import numpy as np
from numpy.typing import NDArray

from phantommap.maps.limb import Limb
from phantommap.report import marks
from phantommap.report.drawing import GREY, INK, Anchor, Box, Drawing, Pen, Point
from phantommap.report.unfolding import Piece, Unfolding, shoulder_mm

AXES_MM = Box(11.5, 9.5, 3.0, 5.5)  # the room on each side of the skin
END_NAMES_MM = 11.0, 5.0  # the room beside the end, and above and below it
ASPECT_MM = 3.8  # the room for the aspects' names above the sides
LEAST_TICK_GAP_MM = 9.0
TEXT_MM = 2.6

Room = tuple[float, float]


class View:
    """`shown` is the skin to hold, in limb coordinates. A whole limb is always shown whole.

    Each ring of the sides is as wide as its girth, so areas keep their proportions. On the end,
    distances from the tip do.
    """

    def __init__(self, limb: Limb, shown: Box, room_mm: Room) -> None:
        self.limb, self._turn_mm = limb, limb.circumference_mm or 0
        self._tip_mm = limb.length_mm or 0
        if limb.has_end:
            shown = Box(0, min(0, shown.top), self._turn_mm, shoulder_mm(limb))
        elif self._turn_mm:
            shown = shown._replace(right=min(shown.right, shown.left + self._turn_mm))
        self.sides = shown
        self._axes_mm = AXES_MM._replace(top=AXES_MM.top + ASPECT_MM * bool(limb.aspects_mm()))
        self._width_mm = shown.width * limb.scale(np.linspace(shown.top, shown.bottom)).max()
        self._end_mm = self._tip_mm - shown.bottom if limb.has_end else 0
        self._arrange(room_mm)
        pieces = [Piece(shown.shape, self._on_sides)]
        if limb.has_end:
            # In halves, since the outline of a whole turn would meet itself.
            halves = (0, self._turn_mm / 2), (self._turn_mm / 2, self._turn_mm)
            boxes = (Box(left, shown.bottom, right, self._tip_mm) for left, right in halves)
            pieces += [Piece(box.shape, self._on_end) for box in boxes]
        self.unfolding = Unfolding(limb, pieces)

    def _arrange(self, room_mm: Room) -> None:
        """The end goes beside the sides or under them, whichever lets both be larger."""
        left, top, right, bottom = self._axes_mm
        (names_x, names_y), height_mm = END_NAMES_MM, self.sides.height
        free_x, free_y = room_mm[0] - left - right, room_mm[1] - top - bottom
        self.scale = min(free_x / self._width_mm, free_y / height_mm)
        if self._end_mm:
            across_mm, caption_mm = 2 * self._end_mm, 2 * names_y + 4
            beside = min(
                (free_x - 2 * names_x) / (self._width_mm + across_mm),
                free_y / max(height_mm, across_mm + 8),
            )
            under = min(self.scale, (free_y - caption_mm) / (height_mm + across_mm))
            self.scale = max(beside, under)
        self._box = Box(left, top, left + self._width_mm * self.scale, top + height_mm * self.scale)
        self.size_mm = self._box.right + right, self._box.bottom + bottom
        if self._end_mm:
            radius_mm = self._end_mm * self.scale
            if beside > under:
                y = top + max(radius_mm, self._box.height / 2 - names_y / 2)
                self._tip = self._box.right + names_x + radius_mm + 1, y
            else:
                self._tip = self._box.centre[0], self.size_mm[1] + names_y + radius_mm
            self.size_mm = (
                max(self.size_mm[0], self._tip[0] + radius_mm + names_x),
                max(self.size_mm[1], self._tip[1] + radius_mm + names_y + 4),
            )

    def _on_sides(self, positions: NDArray) -> NDArray:
        x_mm, y_mm = positions.T
        across_mm = (x_mm - self.sides.centre[0]) * self.limb.scale(y_mm)
        from_top = self.scale * np.column_stack([across_mm, y_mm - self.sides.top])
        return from_top + np.array([self._box.centre[0], self._box.top])

    def _on_end(self, positions: NDArray) -> NDArray:
        """From beyond the tip, x runs clockwise. The landmark's line points up."""
        x_mm, y_mm = positions.T
        angle, reach = math.tau * x_mm / self._turn_mm, self.scale * (self._tip_mm - y_mm)
        return np.column_stack([reach * np.sin(angle), -reach * np.cos(angle)]) + self._tip

    def position_at(self, point: Point) -> Point | None:
        """The x and y of the skin at a point of the picture, in its SVG's `viewBox` units."""
        if self._end_mm:
            right_mm, down_mm = (np.subtract(point, self._tip) / self.scale).tolist()
            if (reach_mm := math.hypot(right_mm, down_mm)) <= self._end_mm:
                x_mm = math.atan2(right_mm, -down_mm) / math.tau * self._turn_mm
                return self.limb.wrapped(x_mm), self._tip_mm - reach_mm
        y_mm = self.sides.top + (point[1] - self._box.top) / self.scale
        across_mm = (point[0] - self._box.centre[0]) / self.scale / float(self.limb.scale(y_mm))
        if abs(across_mm) <= self.sides.width / 2 and self.sides.top <= y_mm <= self.sides.bottom:
            return float(self.limb.wrapped(self.sides.centre[0] + across_mm)), float(y_mm)
        return None

    def rule(self, drawing: Drawing) -> None:
        """Lines every 10 mm of x and y, and every millimetre if they can be told apart."""
        sides, lines = self.sides, self.unfolding.lines
        if self.scale >= 0.9 and not self._end_mm:
            drawing.shape(lines(marks.ruling(sides, 1)), Pen(INK, 0.05, opacity=0.13))
        runs = marks.ruling(sides._replace(bottom=sides.bottom - 0.01), 10)
        if self._end_mm:
            rings_mm = marks.multiples(sides.bottom + 1, self._tip_mm - 1, 10)
            runs += [[(0, y_mm), (self._turn_mm, y_mm)] for y_mm in rings_mm]
            spokes_mm = (np.arange(4) / 4 * self._turn_mm + 0.01).tolist()
            runs += [[(x_mm, sides.bottom + 0.01), (x_mm, self._tip_mm)] for x_mm in spokes_mm]
        drawing.shape(lines(runs), Pen(INK, 0.12, opacity=0.25))

    def frame(self, drawing: Drawing) -> None:
        """The outline, the axes and the names."""
        sides, box = self.sides, self._box
        drawing.shape(self.unfolding.outline, Pen(GREY, 0.25))
        steps_mm = (10, 20, 50, 100, 200)
        step_mm = next((s for s in steps_mm if s * self.scale >= LEAST_TICK_GAP_MM), 500)
        for x_mm in marks.multiples(sides.left, sides.right, step_mm):
            number = x_mm if x_mm == self._turn_mm else self.limb.wrapped(x_mm)
            drawing.text((self._top_edge(x_mm), box.top - 3.2), f"{number:g}", 2.5, "middle", GREY)
        for y_mm in marks.multiples(sides.top, sides.bottom, step_mm):
            ((x, y),) = self._on_sides(np.array([(sides.left, y_mm)]))
            drawing.text((x - 2.2, y), f"{y_mm:g}", 2.5, "end", GREY)
        for name, x_mm in self.limb.aspects_mm().items():
            for at_mm in x_mm - self._turn_mm, x_mm, x_mm + self._turn_mm:
                if sides.left <= at_mm <= sides.right:
                    x = min(self._top_edge(at_mm), self.size_mm[0] - 4.5)
                    drawing.text((x, box.top - 6.8), name, 2.8, "middle", bold=True)
        middle_x, middle_y = box.centre
        drawing.text((middle_x, 2), "x, mm around the limb", TEXT_MM, "middle", GREY)
        along = "y, mm along the limb" if box.height > 20 else "y, mm"
        drawing.text((1.8, middle_y), along, TEXT_MM, "middle", GREY, upright=False)
        below = "▼ goes on over the end" if self._end_mm else "▼ distal end"
        drawing.text((middle_x, box.bottom + 3), below, TEXT_MM, "middle", GREY)
        if self._end_mm:
            self._name_end(drawing)
        for x_mm in {0, self._turn_mm}:
            if sides.left <= x_mm <= sides.right and sides.top <= 0 <= sides.bottom:
                marks.landmark(drawing, self._on_sides(np.array([(x_mm, 0)]))[0], 1.5)

    def _top_edge(self, x_mm: float) -> float:
        return self._on_sides(np.array([(x_mm, self.sides.top)]))[0, 0]

    def _name_end(self, drawing: Drawing) -> None:
        quarters_mm = np.arange(4) / 4 * self._turn_mm
        rim = self._on_end(np.column_stack([quarters_mm, np.full(4, self.sides.bottom)]))
        shifts = (0, -2.4), (1, 0), (0, 2.4), (-1, 0)
        anchors: tuple[Anchor, ...] = "middle", "start", "middle", "end"
        for x_mm, at, shift, anchor in zip(quarters_mm, rim, shifts, anchors, strict=True):
            name = self.limb.direction(x_mm)
            text = name or f"x {x_mm:.0f}"
            drawing.text(at + shift, text, 2.8, anchor, INK if name else GREY, bold=bool(name))
        caption = f"the end: y {self.sides.bottom:.0f} to {self._tip_mm:.0f}"
        drawing.text(rim[2] + (0, 6.4), caption, TEXT_MM, "middle", GREY)
