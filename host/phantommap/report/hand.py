"""A hand, as the legend of a map."""

import math
from collections.abc import Collection

from phantommap.maps.fingers import COLOURS, NAMES
from phantommap.report import marks
from phantommap.report.drawing import FAINT, GREY, INK, WHITE, Box, Drawing, Pen, Point
from phantommap.session.events import Side

# A left hand with its palm towards the reader: each finger's root, tip and radius.
_FINGERS = {
    1: ((-9.5, 44.0), (-21.0, 29.5), 3.7),
    2: ((-8.6, 29.0), (-12.0, 10.0), 3.2),
    3: ((-1.4, 28.0), (-1.8, 6.5), 3.25),
    4: ((5.6, 29.0), (8.2, 9.5), 3.1),
    5: ((11.6, 32.0), (17.4, 17.5), 2.8),
}
_PALM = [
    *((-12.6, 28.0), (-11.0, 26.6), (-2.0, 25.0), (8.0, 26.6), (14.4, 30.0), (15.2, 32.0)),
    *((14.6, 44.0), (10.0, 53.0), (10.0, 58.0), (10.0, 58.0), (10.0, 58.0)),
    *((-7.0, 58.0), (-7.0, 58.0), (-7.0, 58.0), (-7.0, 53.0), (-14.5, 46.0), (-12.0, 36.0)),
]
_NAMES_AT = {1: (-22.5, 23.4), 2: (-13.5, 4.3), 3: (-1.8, 0.8), 4: (9.2, 4.0), 5: (19.5, 12.2)}


def hand(side: Side, present: Collection[int]) -> Drawing:
    """Fingers that are not present are left blank."""
    mirror = -1 if side == "right" else 1
    left, right = sorted((-28 * mirror, 26 * mirror))
    drawing = Drawing(Box(left, -1.5, right, 63))

    def placed(point: Point) -> Point:
        return mirror * point[0], point[1]

    for finger, (root, tip, radius) in _FINGERS.items():
        found = finger in present
        pen = Pen(INK, 0.3, COLOURS[finger]) if found else Pen(GREY, 0.25, WHITE, dashed=True)
        drawing.lines([map(placed, _capsule(root, tip, radius))], pen, closed=True)
        at = placed((0.85 * tip[0] + 0.15 * root[0], 0.85 * tip[1] + 0.15 * root[1]))
        colour = marks.LETTER_COLOURS[finger] if found else FAINT
        drawing.text(at, marks.LETTERS[finger], 3.8, "middle", colour, bold=True)
        drawing.text(placed(_NAMES_AT[finger]), NAMES[finger], 2.8, "middle")
    drawing.lines([map(placed, _rounded(_PALM))], Pen(INK, 0.3, "#f3f4f6"), closed=True)
    caption = "phantom hand" if side == "unknown" else f"{side} hand, palm side"
    drawing.text(placed((1.5, 61)), caption, 2.6, "middle", GREY)
    return drawing


def _capsule(root: Point, tip: Point, radius: float) -> list[Point]:
    heading = math.atan2(tip[1] - root[1], tip[0] - root[0])
    return [
        (x + size * math.cos(angle), y + size * math.sin(angle))
        for (x, y), size, start in ((tip, radius, -0.5), (root, 1.1 * radius, 0.5))
        for angle in (heading + math.pi * (start + step / 12) for step in range(13))
    ]


def _rounded(corners: list[Point]) -> list[Point]:
    """Chaikin's corner cutting. A corner that is given three times stays sharp."""
    for _ in range(3):
        corners = [
            (x + share * (next_x - x), y + share * (next_y - y))
            for (x, y), (next_x, next_y) in zip(corners, corners[1:] + corners[:1], strict=True)
            for share in (0.25, 0.75)
        ]
    return corners
