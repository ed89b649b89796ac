"""A picture as a list of marks in millimetres of paper, for `svg` and `printing` to render."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from unicodedata import bidirectional, east_asian_width

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from shapely.geometry.base import BaseGeometry

from phantommap.maps.geometry import Patch

INK = "#1b1f24"
GREY = "#5b636c"
FAINT = "#c4c9cf"
WHITE = "#ffffff"
WARNING = "#a31515"
DASH_MM = (1.2, 0.8)
BASELINE = 0.36  # from the middle of a capital letter, as a share of the font size
FONTS = "Helvetica", "Arial", "Liberation Sans"  # which have the same widths

Point = tuple[float, float]
Anchor = Literal["start", "middle", "end"]


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of(cls, patch: Patch) -> "Box":
        x_mm, y_mm, width_mm, height_mm = patch
        return cls(
            x_mm - width_mm / 2, y_mm - height_mm / 2, x_mm + width_mm / 2, y_mm + height_mm / 2
        )

    @classmethod
    def around(cls, boxes: Iterable["Box"]) -> "Box":
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def corners(self) -> list[Point]:
        left, top, right, bottom = self
        return [(left, top), (right, top), (right, bottom), (left, bottom)]

    @property
    def shape(self) -> shapely.Polygon:
        return shapely.box(*self)

    def grown(self, by: float) -> "Box":
        return Box(self.left - by, self.top - by, self.right + by, self.bottom + by)


@dataclass(frozen=True)
class Pen:
    colour: str | None = INK
    width_mm: float = 0.25
    fill: str | None = None
    dashed: bool = False
    opacity: float = 1.0


class Path(NamedTuple):
    runs: list[NDArray]  # a closed run that turns the other way is a hole
    closed: bool
    pen: Pen


class Circles(NamedTuple):
    centres: NDArray
    radius_mm: float
    pen: Pen


class Text(NamedTuple):
    at: Point  # on the baseline
    text: str
    size_mm: float
    anchor: Anchor
    colour: str
    bold: bool
    upright: bool  # False: reading upwards


class Group(NamedTuple):
    """Marks that belong together, or another drawing's."""

    marks: list["Mark"]
    attributes: dict[str, str]  # by which a program finds the group in an SVG
    origin: Point = (0, 0)
    window: Box | None = None  # outside which nothing shows


Mark = Path | Circles | Text | Group


@dataclass
class Drawing:
    """Positions are given within `area`, whose top left corner is the paper's."""

    area: Box
    marks: list[Mark] = field(default_factory=list)

    @property
    def size_mm(self) -> tuple[float, float]:
        return self.area.width, self.area.height

    def on_paper(self, points: ArrayLike) -> NDArray:
        return np.asarray(points, float) - self.area[:2]

    def lines(self, runs: Iterable[ArrayLike], pen: Pen, closed: bool = False) -> None:
        if placed := [self.on_paper(run) for run in runs]:
            self.marks.append(Path(placed, closed, pen))

    def boxes(self, boxes: Iterable[Box], pen: Pen) -> None:
        self.lines((box.corners for box in boxes), pen, closed=True)

    def shape(self, shape: BaseGeometry, pen: Pen) -> None:
        """Its areas or, if it has none, its lines."""
        simple = shapely.simplify(shape, 0.02, preserve_topology=False)
        parts = shapely.get_parts(shapely.get_parts(simple))
        rings = shapely.get_rings(shapely.orient_polygons(parts))
        runs = rings if len(rings) else parts[shapely.length(parts) > 0]
        if len(runs):
            ends = np.cumsum(shapely.get_num_coordinates(runs))[:-1]
            placed = np.split(self.on_paper(shapely.get_coordinates(runs)), ends)
            closed = len(rings) > 0
            self.marks.append(Path([run[:-1] if closed else run for run in placed], closed, pen))

    def circles(self, centres: ArrayLike, radius_mm: float, pen: Pen) -> None:
        if np.size(centres):
            self.marks.append(Circles(self.on_paper(centres), radius_mm, pen))

    def crosses(self, centres: Iterable[Point], arm_mm: float, pen: Pen) -> None:
        arms = (arm_mm, 0), (0, arm_mm)
        self.lines(([(x - a, y - b), (x + a, y + b)] for x, y in centres for a, b in arms), pen)

    def text(
        self,
        at: Point | NDArray,
        text: str,
        size_mm: float = 2.8,
        anchor: Anchor = "start",
        colour: str = INK,
        bold: bool = False,
        upright: bool = True,
    ) -> None:
        """One line, with `at` half way up its capitals."""
        x_mm, y_mm = self.on_paper(at).tolist()
        drop_mm = BASELINE * size_mm
        baseline = (x_mm, y_mm + drop_mm) if upright else (x_mm + drop_mm, y_mm)
        line = printable(text).replace("\n", " ")
        self.marks.append(Text(baseline, line, size_mm, anchor, colour, bold, upright))

    def inset(self, other: "Drawing", at: Point, window: Box | None = None) -> None:
        """Another drawing at its own size, with its top left corner `at`. Both are paper mm."""
        self.marks.append(Group(other.marks, {}, at, window))

    @contextmanager
    def group(self, attributes: dict[str, str]) -> Iterator[None]:
        """Gathers what is drawn meanwhile."""
        first = len(self.marks)
        yield
        self.marks[first:] = [Group(self.marks[first:], attributes)]


def blank(width_mm: float, height_mm: float) -> Drawing:
    return Drawing(Box(0, 0, width_mm, height_mm))


def printable(text: str) -> str:
    """Without what XML cannot hold. Joiners stay, since Persian and Indic words need them."""
    return re.sub("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text)


def text_width_mm(text: str, size_mm: float) -> float:
    """Roughly: the font is the reader's."""
    return size_mm * sum(1.0 if east_asian_width(each) in "WF" else 0.56 for each in text)


def shortened(text: str, size_mm: float, room_mm: float) -> str:
    """A user's text, cut to fit on one line. If it runs leftwards, what follows it does not."""
    if text_width_mm(text, size_mm) > room_mm:
        widths_mm = np.cumsum([text_width_mm(each, size_mm) for each in text])
        text = f"{text[: np.searchsorted(widths_mm, room_mm - size_mm)]}…"
    leftwards = any(bidirectional(each) in ("R", "AL") for each in text)
    return text + "\N{LEFT-TO-RIGHT MARK}" * leftwards
