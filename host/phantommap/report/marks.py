"""Marks that mean the same on every sheet and picture."""

import math
from datetime import datetime

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from phantommap.maps import fingers
from phantommap.maps.fingers import PALM
from phantommap.maps.limb import Limb
from phantommap.report.drawing import (
    GREY,
    INK,
    WARNING,
    WHITE,
    Box,
    Drawing,
    Pen,
    Point,
    shortened,
    text_width_mm,
)
from phantommap.report.regions import PARTS, middles

NAMES = {**fingers.NAMES, PALM: "palm"}
COLOURS = {**fingers.COLOURS, PALM: "#dcc19b"}
# Fingers are lettered, since numbers are for actuators, and colour must never be the only clue.
LETTERS = {part: NAMES[part][0].upper() for part in PARTS}
LETTER_COLOURS = {1: WHITE, 2: INK, 3: WHITE, 4: WHITE, 5: INK, PALM: INK}  # on its own colour
UNEXAMINED = "#d3d6da"
SIMULATED = "SIMULATED: no person gave these answers"
HATCH_MM = 2.0
NAME_MM = 45.0  # the most room for an area's name


def side_of(limb: Limb) -> str:
    return "side not recorded" if limb.side == "unknown" else f"{limb.side} limb"


def landmark(drawing: Drawing, at: Point = (0, 0), radius_mm: float = 2.2) -> None:
    """A circle with two black quarters."""
    drawing.circles([at], radius_mm, Pen(fill=WHITE))
    (x, y), angles = at, [step * math.pi / 16 for step in range(9)]
    quarters = (
        [at, *((x + reach * math.cos(a), y + reach * math.sin(a)) for a in angles)]
        for reach in (radius_mm, -radius_mm)
    )
    drawing.lines(quarters, Pen(None, fill=INK), closed=True)


def keep_out(drawing: Drawing, shape: BaseGeometry, name: str = "", size_mm: float = 2.6) -> None:
    drawing.shape(shape, Pen(None, fill=WHITE, opacity=0.6))  # red is lost on the thumb's colour
    drawing.shape(hatching(shape, HATCH_MM, 45), Pen(WARNING, 0.15))
    drawing.shape(shape, Pen(WARNING, 0.35))
    _name(drawing, shape, name, size_mm, WARNING)


def suggested_electrode(
    drawing: Drawing, shape: BaseGeometry, name: str, size_mm: float = 2.6
) -> None:
    drawing.shape(shape, Pen(GREY, 0.3, dashed=True))
    _name(drawing, shape, name, size_mm, GREY)


def _name(drawing: Drawing, shape: BaseGeometry, name: str, size_mm: float, colour: str) -> None:
    """Once, on the shape's broadest part, or under it where it would hide the shape."""
    for (x, y), depth_mm in middles(shape)[:1] if name else ():
        below_mm = depth_mm + 0.8 * size_mm if depth_mm < 1.5 * size_mm else 0
        tag(drawing, (x, y + below_mm), shortened(name, size_mm, NAME_MM), size_mm, colour)


def tag(drawing: Drawing, at: Point, text: str, size_mm: float, colour: str = INK) -> None:
    """Text on a white ground, which is kept on the drawing."""
    width_mm, area = text_width_mm(text, size_mm) + 0.8, drawing.area
    x = min(max(at[0], area.left + width_mm / 2), area.right - width_mm / 2)
    ground = Box(x - width_mm / 2, at[1] - 0.6 * size_mm, x + width_mm / 2, at[1] + 0.6 * size_mm)
    drawing.boxes([ground], Pen(None, fill=WHITE, opacity=0.85))
    drawing.text((x, at[1]), text, size_mm, "middle", colour, bold=True)


def hatching(shape: BaseGeometry, step_mm: float, angle_deg: float) -> BaseGeometry:
    """Parallel lines across a shape."""
    if shape.is_empty:
        return shape
    box, heading = Box(*shape.bounds), np.exp(-1j * math.radians(angle_deg))
    reach_mm = math.hypot(box.width, box.height) / 2
    ends = np.arange(-reach_mm, reach_mm, step_mm)[:, None] * 1j + (-reach_mm, reach_mm)
    ends = complex(*box.centre) + heading * ends
    return shapely.multilinestrings(shapely.linestrings(ends.real, ends.imag)) & shape


def multiples(low: float, high: float, step: float) -> list[float]:
    return [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


def ruling(skin: Box, step_mm: float) -> list[list[Point]]:
    """The lines of squared paper."""
    left, top, right, bottom = skin
    down = [[(x, top), (x, bottom)] for x in multiples(left, right, step_mm)]
    return down + [[(left, y), (right, y)] for y in multiples(top, bottom, step_mm)]


def day(time: datetime) -> str:
    """The date on the reader's own calendar."""
    return f"{time.astimezone():%Y-%m-%d}"
