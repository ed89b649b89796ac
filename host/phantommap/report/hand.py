"""A hand, as the legend of a map and as something to point at."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from shapely.geometry.base import BaseGeometry

from phantommap.maps.fingers import PALM
from phantommap.maps.limb import Side
from phantommap.report.drawing import FAINT, GREY, INK, WHITE, Box, Drawing, Pen, Point
from phantommap.report.marks import COLOURS, LETTER_COLOURS, LETTERS, NAMES
from phantommap.report.regions import PARTS
from phantommap.report.svg import to_svg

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
_SEGMENTS = {"base": (-0.3, 0.45), "middle": (0.45, 0.77), "tip": (0.77, 1.3)}  # from root to tip
_NAMES_AT = {1: (-22.5, 23.4), 2: (-13.5, 4.3), 3: (-1.8, 0.8), 4: (9.2, 4.0), 5: (19.5, 12.2)}


def hand(side: Side, present: Collection[int] = PARTS) -> Drawing:
    """Parts that are not present are left blank.

    In its SVG each finger and the palm is a group with `data-part` (1 to 6) and `data-name`, and
    a finger holds a group with `data-segment` for its tip, middle and base.
    """
    mirror = -1 if side == "right" else 1
    left, right = sorted((-28 * mirror, 26 * mirror))
    drawing = Drawing(Box(left, -1.5, right, 63))

    def placed(points: ArrayLike) -> NDArray:
        return np.multiply(points, (mirror, 1))

    palm = shapely.Polygon(placed(_rounded(_PALM)))
    for part in PARTS:
        found = part in present
        pen = Pen(INK, 0.3, COLOURS[part]) if found else Pen(GREY, 0.25, WHITE, dashed=True)
        with drawing.group({"data-part": str(part), "data-name": NAMES[part]}):
            if part == PALM:
                drawing.shape(palm, pen if found else Pen(INK, 0.3, "#f3f4f6"))
                at = placed((1.5, 40))
            else:
                root, tip = placed(_FINGERS[part][:2])
                _finger(drawing, root, tip, _FINGERS[part][2], palm, pen)
                at = 0.93 * tip + 0.07 * root
                drawing.text(placed(_NAMES_AT[part]), NAMES[part], 2.8, "middle")
            if found or part != PALM:
                colour = LETTER_COLOURS[part] if found else FAINT
                drawing.text(at, LETTERS[part], 3.8, "middle", colour, bold=True)
    caption = "phantom hand" if side == "unknown" else f"{side} hand, palm side"
    drawing.text(placed((1.5, 61)), caption, 2.6, "middle", GREY)
    return drawing


def hand_svg(side: Side) -> str:
    return to_svg(hand(side), "A hand" if side == "unknown" else f"A {side} hand")


def _finger(
    drawing: Drawing, root: NDArray, tip: NDArray, radius_mm: float, palm: BaseGeometry, pen: Pen
) -> None:
    ends = shapely.Point(root).buffer(1.1 * radius_mm), shapely.Point(tip).buffer(radius_mm)
    finger = shapely.union_all(ends).convex_hull - palm
    for segment, shares in _SEGMENTS.items():
        reach = shapely.LineString([root + share * (tip - root) for share in shares])
        with drawing.group({"data-segment": segment}):
            shape = finger & reach.buffer(2 * radius_mm, cap_style="flat")
            drawing.shape(shape, Pen(pen.colour, 0.1, pen.fill))
    drawing.shape(finger, replace(pen, fill=None))


def _rounded(corners: list[Point]) -> list[Point]:
    """Chaikin's corner cutting. A corner that is given three times stays sharp."""
    for _ in range(3):
        corners = [
            (x + share * (next_x - x), y + share * (next_y - y))
            for (x, y), (next_x, next_y) in zip(corners, corners[1:] + corners[:1], strict=True)
            for share in (0.25, 0.75)
        ]
    return corners
