"""A picture of a limb, with whatever is known of its skin. It needs no session."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np
from shapely.geometry.base import BaseGeometry

from phantommap.learn.questions import Estimate
from phantommap.maps.answers import Answer
from phantommap.maps.fingers import NOTHING
from phantommap.maps.geometry import Grid, Patch
from phantommap.maps.limb import Limb
from phantommap.report import marks, regions
from phantommap.report.drawing import GREY, INK, WARNING, WHITE, Box, Drawing, Pen, Point, blank
from phantommap.report.marks import COLOURS, LETTER_COLOURS, LETTERS, UNEXAMINED
from phantommap.report.regions import PARTS, Cells
from phantommap.report.svg import to_svg
from phantommap.report.view import Room, View

LEAST_LETTER_DEPTH_MM = 0.9  # on paper
STRIPE_MM = 0.7
HIGHLIGHT = "#e0007a"

Touch = tuple[Sequence[Patch], Answer]  # the sites that were touched together


class Plot:
    """Layers are drawn in the order of the calls. `framed` or `svg` ends the picture.

    It shows `grid`, by default all the limb's skin, and also holds `include`.
    """

    def __init__(
        self, limb: Limb, room_mm: Room, grid: Grid | None = None, include: Iterable[Box] = ()
    ) -> None:
        grid = grid or limb.grid()
        mapped = regions.extent(grid)
        shown = Box.around([mapped, *include])
        if grid.wraps:
            shown = shown._replace(left=mapped.left, right=mapped.right)
        self.view = View(limb, shown, room_mm)
        self.skin = self.view.unfolding
        self.drawing = blank(*self.view.size_mm)
        self.drawing.shape(self.skin.outline, Pen(None, fill=UNEXAMINED))
        self.drawing.shape(self.skin.shape(mapped.shape), Pen(None, fill=WHITE))

    def cells(self, cells: Cells, grid: Grid) -> BaseGeometry:
        """Their shape on paper."""
        return self.skin.shape(regions.of_cells(cells, grid))

    def map(self, estimate: Estimate, opacity: float = 1.0) -> None:
        """Skin has its strongest finger's colour, striped with that of any other part felt."""
        felt, grid = regions.felt_cells(estimate), estimate.grid
        if not estimate.doubt:
            strongest = _strongest(estimate, felt)
            for part in PARTS:
                pen = Pen(INK, 0.2, COLOURS[part], opacity=opacity)
                self.drawing.shape(self.cells(strongest == part, grid), pen)
            for part in PARTS:
                also = self.cells(felt[part] & (strongest != part), grid)
                stripes = marks.hatching(also, 2.2 * STRIPE_MM, 90 + 20 * part)
                self.drawing.shape(stripes, Pen(COLOURS[part], STRIPE_MM, opacity=opacity))
                self.drawing.shape(also, Pen(INK, 0.12, opacity=opacity))
        self.unexamined(estimate)

    def unexamined(self, estimate: Estimate) -> None:
        shape = self.cells(regions.unexamined(estimate), estimate.grid)
        self.drawing.shape(shape, Pen(None, fill=UNEXAMINED))

    def letters(self, estimate: Estimate, on_colour: bool = True) -> None:
        seen = ~regions.unexamined(estimate)
        felt = {part: cells & seen for part, cells in regions.felt_cells(estimate).items()}
        counts = np.sum(list(felt.values()), axis=0)
        for part in PARTS:
            alone = regions.middles(self.cells(felt[part] & (counts == 1), estimate.grid))
            for index, (at, room_mm) in enumerate(alone):
                if index == 0 or room_mm >= LEAST_LETTER_DEPTH_MM:
                    colour = LETTER_COLOURS[part] if on_colour and room_mm > 1 else INK
                    size_mm = min(max(1.3 * room_mm, 2.2), 5.0)
                    self.drawing.text(at, LETTERS[part], size_mm, "middle", colour, bold=True)
        for one, other in combinations(PARTS, 2):
            for at, room_mm in regions.middles(self.cells(felt[one] & felt[other], estimate.grid)):
                if room_mm >= 2:
                    marks.tag(self.drawing, at, f"{LETTERS[one]}+{LETTERS[other]}", 2.4)

    def rule(self) -> None:
        self.view.rule(self.drawing)

    def keep_out(self, areas: Mapping[Patch, str]) -> None:
        """Each area with its name, which may be empty."""
        for area, name in areas.items():
            marks.keep_out(self.drawing, self.skin.patch(area), name, 2.3)

    def touches(self, touches: Iterable[Touch]) -> None:
        """The latest answer at each site."""
        latest = {site: _symbol(sites, answer) for sites, answer in touches for site in sites}
        places: dict[tuple[int, ...] | str, list[Point]] = defaultdict(list)
        for (x, y), symbol in zip(self.points(latest), latest.values(), strict=True):
            if not math.isnan(x):
                places[symbol].append((x, y))
        share_mm = math.sqrt(self.skin.outline.area / max(len(latest), 1))
        drawing, radius_mm = self.drawing, min(max(0.3 * share_mm, 0.9), 1.6)
        drawing.circles(places.pop("none", []), 0.4 * radius_mm, Pen(None, fill=GREY))
        drawing.circles(places.pop("several", []), 0.7 * radius_mm, Pen(INK, 0.25, WHITE))
        for symbol, centres in places.items():
            if isinstance(symbol, str):
                text, size_mm, colour = symbol, 2.2 * radius_mm, INK if symbol == "?" else WARNING
            else:
                first, *others = symbol
                if others:
                    drawing.circles(centres, 1.35 * radius_mm, Pen(INK, 0.1, COLOURS[others[0]]))
                drawing.circles(centres, radius_mm, Pen(INK, 0.15, COLOURS[first]))
                text, size_mm, colour = LETTERS[first], 1.35 * radius_mm, LETTER_COLOURS[first]
            for at in centres:
                drawing.text(at, text, size_mm, "middle", colour, bold=True)

    def pins(self, labels: Mapping[Point, str]) -> None:
        """A short label at each position, such as a note's number."""
        for (x, y), label in zip(self.points(labels), labels.values(), strict=True):
            if not math.isnan(x):
                flag = [(x, y), (x - 1.7, y - 2.2), (x - 1.7, y - 5), (x + 1.7, y - 5)]
                self.drawing.lines([[*flag, (x + 1.7, y - 2.2)]], Pen(WHITE, 0.2, INK), closed=True)
                self.drawing.text((x, y - 3.3), label, 2.3, "middle", WHITE, bold=True)

    def highlight(self, sites: Iterable[Sequence[float]]) -> None:
        """A target on each, in a group of the class "highlight"."""
        centres = [(x, y) for x, y in self.points(sites) if not math.isnan(x)]
        with self.drawing.group({"class": "highlight"}):
            for colour, width_mm in (WHITE, 1.6), (HIGHLIGHT, 0.8):
                self.drawing.circles(centres, 4, Pen(colour, width_mm))
            self.drawing.circles(centres, 1, Pen(WHITE, 0.3, HIGHLIGHT))

    def points(self, sites: Iterable[Sequence[float]]) -> list[list[float]]:
        """Where patches or positions are in the picture; NaN if they are not."""
        return self.skin.points([site[:2] for site in sites]).tolist()

    def position_at(self, point: Point) -> Point | None:
        """The x and y of the skin at a point in the SVG's `viewBox` units, if there is any."""
        return self.view.position_at(point)

    def framed(self) -> Drawing:
        framed = Drawing(self.drawing.area, list(self.drawing.marks))
        self.view.frame(framed)
        return framed

    def svg(self, title: str = "The limb's skin") -> str:
        return to_svg(self.framed(), title)


def limb_picture(
    limb: Limb,
    room_mm: Room = (180, 130),
    *,
    grid: Grid | None = None,
    estimate: Estimate | None = None,
    areas: Mapping[Patch, str] | None = None,
    touches: Sequence[Touch] = (),
    pins: Mapping[Point, str] | None = None,
    highlighted: Sequence[Sequence[float]] = (),
) -> Plot:
    """With the layers that are given. `limb`, `room_mm` and `grid` alone place the skin."""
    plot = Plot(limb, room_mm, grid)
    if estimate:
        plot.map(estimate, 0.45 if touches else 1)
    plot.rule()
    plot.keep_out(areas or {})
    if estimate and not touches and not estimate.doubt:
        plot.letters(estimate)
    plot.touches(touches)
    plot.pins(pins or {})
    plot.highlight(highlighted)
    return plot


def _strongest(estimate: Estimate, felt: Mapping[int, Cells]) -> np.ndarray:
    """The labels, with the palm where no finger is felt."""
    strongest = estimate.labels.copy()
    for part in PARTS:
        strongest[(strongest == NOTHING) & felt[part]] = part
    return strongest


def _symbol(sites: Sequence[Patch], answer: Answer) -> tuple[int, ...] | str:
    if answer.felt:
        # Of sites touched together, nobody knows which one gave which finger.
        return answer.felt[:2] if len(sites) == 1 else "several"
    return {"unsure": "?", "pain": "×"}.get(answer.kind, "none")
