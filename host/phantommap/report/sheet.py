"""True-scale sheets: a drawing of skin, spread over pages that each say how to lay them on."""

import math
import textwrap
from dataclasses import dataclass, field
from itertools import pairwise, product

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from phantommap.report import marks
from phantommap.report.drawing import (
    GREY,
    INK,
    WARNING,
    WHITE,
    Box,
    Drawing,
    Pen,
    blank,
    shortened,
)
from phantommap.report.paper import PAPERS
from phantommap.report.unfolding import Unfolding
from phantommap.session.record import Session

MARGIN_MM = 10.0  # which printers may leave blank
HEAD_MM = 13.0
FOOT_MM = 7.0  # without the advice
ADVICE_MM, ADVICE_LINE_MM = 2.5, 3.1
SHARED_MM = 10.0  # the least that a page shows past the line on which it is joined
SCALE_BAR_MM = 100
DARTS = "Cut out the darts and petals too, and tape their edges together over the limb."

Size = tuple[float, float]


@dataclass
class Sheet:
    title: str
    skin: Drawing
    session: Session
    advice: str  # at the foot of each page
    simulated: bool = False
    _holes: list[tuple[BaseGeometry, Drawing]] = field(default_factory=list)

    def hole(self, shape: BaseGeometry) -> Drawing:
        """A layer for the marks of something that no page's edge or join may pass through."""
        self._holes.append((shape, Drawing(self.skin.area)))
        return self._holes[-1][1]

    def pages(self, paper: str) -> list[Drawing]:
        """Upright or sideways, whichever takes fewer."""
        size_mm = min(PAPERS[paper], PAPERS[paper][::-1], key=lambda s: math.prod(self._counts(s)))
        across, down = (self._joins_mm(size_mm, axis) for axis in (0, 1))
        tiles = [Box(x[0], y[0], x[1], y[1]) for y, x in product(pairwise(down), pairwise(across))]
        return [self._page(size_mm, tiles, number) for number in range(len(tiles))]

    def whole(self, paper: str) -> Drawing:
        """One page, larger than the paper if it has to be."""
        for size_mm in PAPERS[paper], PAPERS[paper][::-1]:
            if self._counts(size_mm) == (1, 1):
                return self._page(size_mm, [self.skin.area], 0)
        width_mm = max(self.skin.area.width + 2 * MARGIN_MM, PAPERS[paper][0])
        height_mm = self.skin.area.height - self._room((width_mm, 0)).height
        return self._page((width_mm, height_mm), [self.skin.area], 0)

    @property
    def _shapes(self) -> NDArray:
        return np.array([shape for shape, _ in self._holes], object)

    @property
    def _shared_mm(self) -> float:
        boxes = shapely.bounds(self._shapes)
        return float(np.max((boxes[:, 2:] - boxes[:, :2]) / 2 + 6, initial=SHARED_MM))

    def _advice(self, page_width_mm: float) -> list[str]:
        return textwrap.wrap(self.advice, int((page_width_mm - 2 * MARGIN_MM) / 0.47 / ADVICE_MM))

    def _room(self, size_mm: Size) -> Box:
        left, top, right, bottom = Box(0, 0, *size_mm).grown(-MARGIN_MM)
        foot_mm = FOOT_MM + ADVICE_LINE_MM * len(self._advice(size_mm[0]))
        return Box(left, top + HEAD_MM, right, bottom - foot_mm)

    def _counts(self, size_mm: Size) -> tuple[int, ...]:
        room, both_mm = self._room(size_mm), 2 * self._shared_mm
        return tuple(
            max(1, math.ceil(round((length_mm - both_mm) / (room_mm - both_mm), 6)))
            for length_mm, room_mm in zip(self.skin.size_mm, (room.width, room.height), strict=True)
        )

    def _joins_mm(self, size_mm: Size, axis: int) -> list[float]:
        """The sheet's edges and the joins between: equal shares, each moved to miss the holes."""
        room, count, shared_mm = self._room(size_mm), self._counts(size_mm)[axis], self._shared_mm
        first, last = self.skin.area[axis::2]
        even, step_mm = np.linspace(first + shared_mm, last - shared_mm, count + 1, retstep=True)
        slack_mm = min(((room.width, room.height)[axis] - 2 * shared_mm - step_mm) / 2, 30)
        shifts_mm = np.outer(np.arange(0, max(slack_mm, 0.1), 0.25), (1, -1)).ravel()
        lows, highs = shapely.bounds(self._shapes)[:, axis::2].T
        tried = even[1:-1, None] + shifts_mm
        crossed = ((tried[..., None] > lows - 0.5) & (tried[..., None] < highs + 0.5)).sum(axis=-1)
        return [first, *tried[range(count - 1), crossed.argmin(axis=1)].tolist(), last]

    def _page(self, size_mm: Size, tiles: list[Box], number: int) -> Drawing:
        tile, area = tiles[number], self.skin.area
        seen = Box(*(tile.grown(self._shared_mm).shape & area.shape).bounds)
        part = Drawing(area, list(self.skin.marks))
        whole = shapely.covers(tile.grown(self._shared_mm - 4).shape, self._shapes)
        for (_, layer), shown in zip(self._holes, whole, strict=True):
            part.marks += layer.marks if shown else []
        if len(tiles) > 1:
            self._join(part, tiles, tile, seen)
        page = blank(*size_mm)
        shift = np.subtract(self._room(size_mm).centre, seen.centre)
        window = Box(*(np.tile(shift, 2) + seen).tolist()) if len(tiles) > 1 else None
        page.inset(part, (area.left + shift[0], area.top + shift[1]), window)
        with page.group({"id": "captions"}):
            self._head(page, f"Page {number + 1} of {len(tiles)}")
            self._foot(page)
        return page

    def _join(self, part: Drawing, tiles: list[Box], tile: Box, seen: Box) -> None:
        """The line on which pages meet. It goes round any hole that no straight line could miss."""
        near = self._shapes[shapely.dwithin(tile.shape.boundary, self._shapes, 3)]
        shapes = shapely.buffer(near, 0.4, quad_segs=2)
        own = shapely.intersects(tile.shape, shapely.centroid(shapes))
        share = (tile.shape - shapely.union_all(shapes[~own])) | shapely.union_all(shapes[own])
        part.shape(share.boundary & self.skin.area.grown(-0.1).shape, Pen(dashed=True))
        for number, other in enumerate(tiles, 1):
            edge = tile.shape & other.shape
            if edge.area or not edge.length:
                continue
            box = Box(*edge.bounds)
            ends = np.reshape(box, (2, 2))
            for shares in np.linspace(0.12, 0.4, 40), np.linspace(0.88, 0.6, 40):
                places = ends[0] + shares[:, None] * (ends[1] - ends[0])
                crowding = shapely.dwithin(shapely.points(places)[:, None], shapes, 2).sum(axis=1)
                a, b = places[crowding.argmin()]
                # Nothing like a cross, which someone might drill.
                part.lines([[(a - 2, b), (a, b - 2), (a + 2, b), (a, b + 2)]], Pen(), closed=True)
            # At the page's very edge, which is cut off or covered.
            inner, (x, y) = seen.grown(-1.8), box.centre
            if box.width:
                y, half_x, half_y = inner.top if y == tile.top else inner.bottom, 40.0, 1.8
            else:
                x, half_x, half_y = inner.left if x == tile.left else inner.right, 1.8, 40.0
            part.boxes([Box(x - half_x, y - half_y, x + half_x, y + half_y)], Pen(None, fill=WHITE))
            advice = f"Join to page {number}: cut one on the dashed line, match the diamonds"
            part.text((x, y), advice, 2.4, "middle", bold=True, upright=bool(box.width))

    def _head(self, page: Drawing, numbering: str) -> None:
        header, limb = self.session.header, self.session.limb
        left, right = MARGIN_MM, page.area.right - MARGIN_MM
        first, second, third = MARGIN_MM + 1.5, MARGIN_MM + 6.5, MARGIN_MM + 10.7
        wearer = shortened(header.pseudonym, 4.2, right - left - 120)
        page.text((left, first), f"{self.title}: {wearer}, {marks.side_of(limb)}", 4.2, bold=True)
        page.text((right, first), f"{marks.day(header.time)}  ·  {numbering}", 2.8, "end", GREY)
        name = shortened(limb.landmark or "not named", 2.8, right - left - 112)
        around = f"  ·  {limb.circumference_mm} mm around" if limb.circumference_mm else ""
        marks.landmark(page, (left + 1.5, second), 1.5)
        page.text((left + 4.5, second), f"Landmark: {name}{around}")
        outside = "OUTSIDE FACE: this side away from the skin"
        page.text((right, second), outside, 2.8, "end", bold=True)
        page.text((page.area.centre[0], third), "▲ PROXIMAL", 2.8, "middle", GREY)
        if self.simulated:
            page.text((left, third), marks.SIMULATED, colour=WARNING, bold=True)

    def _foot(self, page: Drawing) -> None:
        left, bottom = MARGIN_MM, page.area.bottom - MARGIN_MM
        top = self._room(page.size_mm).bottom
        page.text((page.area.centre[0], top + 2.2), "▼ DISTAL END", 3.2, "middle", bold=True)
        for index, line in enumerate(self._advice(page.area.width)):
            page.text((left, top + 5.7 + index * ADVICE_LINE_MM), line, ADVICE_MM)
        tens = [
            Box(left + x, bottom - 2, left + x + 10, bottom) for x in range(0, SCALE_BAR_MM, 10)
        ]
        page.boxes(tens[::2], Pen(None, fill=INK))
        page.boxes([Box.around(tens)], Pen(width_mm=0.1))
        check = f"Must measure {SCALE_BAR_MM} mm. Print at 100%, not “fit to page”."
        page.text((left + SCALE_BAR_MM + 3, bottom - 1), check, bold=True)


def name_aspects(drawing: Drawing, pattern: Unfolding, top_mm: float) -> None:
    """Above the pattern's top edge, which is at this y."""
    for name, x_mm in pattern.limb.aspects_mm().items():
        for x, y in pattern.points((x_mm, top_mm)).tolist():
            if not math.isnan(x):
                marks.tag(drawing, (x, y - 4.2), name, 2.6, GREY)
