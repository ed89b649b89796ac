"""Marks that mean the same on every sheet and picture."""

import math
from collections.abc import Iterable
from datetime import datetime

from phantommap.maps.fingers import FINGERS, NAMES
from phantommap.maps.geometry import Patch, around_mm
from phantommap.report.drawing import GREY, INK, WARNING, WHITE, Box, Drawing, Pen, Point
from phantommap.session.events import Header

# Fingers are lettered, since numbers are for actuators, and colour must never be the only clue.
LETTERS = {finger: NAMES[finger][0].upper() for finger in FINGERS}
LETTER_COLOURS = {1: WHITE, 2: INK, 3: WHITE, 4: WHITE, 5: INK}  # on the finger's own colour
SIMULATED = "SIMULATED: no person gave these answers"
HATCH_MM = 2.0


def side_of(header: Header) -> str:
    return "side not recorded" if header.side == "unknown" else f"{header.side} limb"


def landmark(drawing: Drawing, at: Point = (0, 0), radius_mm: float = 2.2) -> None:
    """A circle with two black quarters."""
    drawing.circles([at], radius_mm, Pen(fill=WHITE))
    (x, y), radius = at, radius_mm / drawing.scale
    angles = [step * math.pi / 16 for step in range(9)]
    quarters = (
        [at, *((x + reach * math.cos(a), y + reach * math.sin(a)) for a in angles)]
        for reach in (radius, -radius)
    )
    drawing.lines(quarters, Pen(None, fill=INK), closed=True)


def keep_out(drawing: Drawing, boxes: Iterable[Box]) -> None:
    """Hatched boxes."""
    for box in boxes:
        left, top, right, bottom = box
        step = HATCH_MM / drawing.scale
        reaches = [index * step for index in range(1, math.ceil((box.width + box.height) / step))]
        hatching = (
            [
                (left + max(0, reach - box.height), min(top + reach, bottom)),
                (min(left + reach, right), top + max(0, reach - box.width)),
            ]
            for reach in reaches
        )
        drawing.lines(hatching, Pen(WARNING, 0.15))
        drawing.boxes([box], Pen(WARNING, 0.35))


def emg_areas(drawing: Drawing, boxes: Iterable[Box]) -> None:
    for box in boxes:
        drawing.boxes([box], Pen(GREY, 0.3, dashed=True))
        drawing.text(box.centre, "EMG", 2.6, "middle", GREY, bold=True)


def boxes_on(area: Box, patches: Iterable[Patch], circumference_mm: float | None) -> list[Box]:
    """The patches that show in an area, taken round the limb. One on the seam shows twice."""
    middle_mm = area.centre[0]
    turns_mm = (-circumference_mm, 0, circumference_mm) if circumference_mm else (0,)
    boxes = (
        Box.of(p._replace(x_mm=middle_mm + around_mm(p.x_mm - middle_mm, circumference_mm) + turn))
        for p in patches
        for turn in turns_mm
    )
    return [
        box
        for box in boxes
        if box.left < area.right and box.right > area.left
        if box.top < area.bottom and box.bottom > area.top
    ]


def multiples(low: float, high: float, step: float, origin: float = 0.0) -> list[float]:
    first, last = math.ceil((low - origin) / step), math.floor((high - origin) / step)
    return [origin + index * step for index in range(first, last + 1)]


def ruling(drawing: Drawing, step_mm: float, pen: Pen, origin: Point = (0, 0)) -> None:
    """Squared paper over the whole drawing."""
    left, top, right, bottom = drawing.area
    down = [[(x, top), (x, bottom)] for x in multiples(left, right, step_mm, origin[0])]
    across = [[(left, y), (right, y)] for y in multiples(top, bottom, step_mm, origin[1])]
    drawing.lines(down + across, pen)


def day(time: datetime) -> str:
    """The date on the reader's own calendar."""
    return f"{time.astimezone():%Y-%m-%d}"
