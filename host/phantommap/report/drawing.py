"""A picture as a list of marks in millimetres of paper, for `svg` and `printing` to render."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from phantommap.maps.geometry import Patch

INK = "#1b1f24"
GREY = "#5b636c"
FAINT = "#c4c9cf"
WHITE = "#ffffff"
WARNING = "#a31515"
DASH_MM = (1.2, 0.8)
BASELINE = 0.36  # from the middle of a capital letter, as a share of the font size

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
    runs: list[list[Point]]  # a closed run that turns the other way is a hole
    closed: bool
    pen: Pen


class Circles(NamedTuple):
    centres: list[Point]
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


class Inset(NamedTuple):
    """The part of another drawing that shows through a window."""

    marks: list["Mark"]
    window: Box
    origin: Point  # where the other drawing's top left corner is


Mark = Path | Circles | Text | Inset


@dataclass
class Drawing:
    """Positions are given within `area`, and scaled. Sizes of lines, circles and text are not."""

    area: Box
    scale: float = 1.0
    marks: list[Mark] = field(default_factory=list)

    @property
    def size_mm(self) -> tuple[float, float]:
        return self.area.width * self.scale, self.area.height * self.scale

    def on_paper(self, point: Sequence[float]) -> Point:
        return (point[0] - self.area.left) * self.scale, (point[1] - self.area.top) * self.scale

    def lines(self, runs: Iterable[Iterable[Point]], pen: Pen, closed: bool = False) -> None:
        if placed := [[self.on_paper(point) for point in run] for run in runs]:
            self.marks.append(Path(placed, closed, pen))

    def boxes(self, boxes: Iterable[Box], pen: Pen) -> None:
        self.lines((box.corners for box in boxes), pen, closed=True)

    def circles(self, centres: Iterable[Point], radius_mm: float, pen: Pen) -> None:
        if placed := [self.on_paper(centre) for centre in centres]:
            self.marks.append(Circles(placed, radius_mm, pen))

    def crosses(self, centres: Iterable[Point], arm_mm: float, pen: Pen) -> None:
        arm = arm_mm / self.scale
        arms = (arm, 0), (0, arm)
        self.lines(([(x - a, y - b), (x + a, y + b)] for x, y in centres for a, b in arms), pen)

    def text(
        self,
        at: Point,
        text: str,
        size_mm: float = 2.8,
        anchor: Anchor = "start",
        colour: str = INK,
        bold: bool = False,
        upright: bool = True,
    ) -> None:
        """One line, with `at` half way up its capitals."""
        x_mm, y_mm = self.on_paper(at)
        drop_mm = BASELINE * size_mm
        baseline = (x_mm, y_mm + drop_mm) if upright else (x_mm + drop_mm, y_mm)
        printable = "".join(letter if letter.isprintable() else " " for letter in text)
        self.marks.append(Text(baseline, printable, size_mm, anchor, colour, bold, upright))

    def inset(self, other: "Drawing", at: Point, window: Box | None = None) -> None:
        """Another drawing at its own size, with its top left corner `at`. Both are paper mm."""
        width_mm, height_mm = other.size_mm
        whole = Box(*at, at[0] + width_mm, at[1] + height_mm)
        self.marks.append(Inset(other.marks, window or whole, at))


def blank(width_mm: float, height_mm: float) -> Drawing:
    return Drawing(Box(0, 0, width_mm, height_mm))
