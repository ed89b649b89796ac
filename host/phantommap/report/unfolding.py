"""Laying a limb's skin on paper, piece by piece."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from shapely.affinity import translate
from shapely.geometry.base import BaseGeometry

from phantommap.maps.geometry import Patch
from phantommap.maps.limb import Limb
from phantommap.report import regions
from phantommap.report.drawing import Box, Point

END_SLOPE = 0.3  # of the radius along the skin: steeper than any taper
GORES = 8  # with more there is more to cut, and with fewer the paper stands off the end
LEAST_DART_MM = 1.0  # a narrower one is not cut, and the paper stands off by about as much
WAVES = 4  # round a scan: its bends and its oval, but not its roughness
STEP_MM = 2.0  # between the corners of a straight edge that paper bends


class Piece(NamedTuple):
    skin: BaseGeometry  # in limb coordinates, with x unwrapped
    lay: Callable[[NDArray], NDArray]  # from (n, 2) positions to paper


class Unfolding:
    """Each point of skin is on one piece, once. Pieces within `joined_mm` are drawn as one."""

    def __init__(self, limb: Limb, pieces: Sequence[Piece], joined_mm: float = 0.1) -> None:
        self.limb, self._pieces, self._joined_mm = limb, pieces, joined_mm

    @cached_property
    def outline(self) -> BaseGeometry:
        return self._joined([self._laid(piece, piece.skin) for piece in self._pieces])

    @property
    def has_darts(self) -> bool:
        """Whether any two pieces part on the paper."""
        return self.outline.length > self.outline.convex_hull.length + 15

    def points(self, positions: ArrayLike) -> NDArray:
        """(n, 2) on paper, and NaN for skin that is on no piece."""
        given = np.array(positions, float).reshape(-1, 2)
        if self.limb.has_end:
            given[:, 1] = np.minimum(given[:, 1], self.limb.length_mm or 0)
        laid = np.full(given.shape, np.nan)
        for piece in self._pieces:
            near, middle_mm = given.copy(), Box(*piece.skin.bounds).centre[0]
            near[:, 0] = middle_mm + self.limb.around_mm(given[:, 0] - middle_mm)
            on = shapely.dwithin(piece.skin, shapely.points(near), 0.02) & np.isnan(laid[:, 0])
            laid[on] = piece.lay(near[on])
        return laid

    def shape(self, skin: BaseGeometry) -> BaseGeometry:
        """An area on paper."""
        return self._joined(self._parts(skin))

    def lines(self, runs: Sequence[Sequence[Point]]) -> BaseGeometry:
        parts = self._parts(shapely.MultiLineString(list(runs)))
        return shapely.GeometryCollection(list(shapely.get_parts(parts)))

    def patch(self, patch: Patch) -> BaseGeometry:
        return self.shape(regions.of_patch(self.limb, patch))

    def _parts(self, skin: BaseGeometry) -> list[BaseGeometry]:
        shown = (
            (piece, piece.skin & copy)
            for piece in self._pieces
            for copy in turns(self.limb, skin, piece.skin)
        )
        return [self._laid(piece, part) for piece, part in shown if not part.is_empty]

    def _laid(self, piece: Piece, skin: BaseGeometry) -> BaseGeometry:
        bent = shapely.segmentize(skin, STEP_MM) if self.limb.has_end else skin
        return regions.valid(shapely.transform(bent, piece.lay))

    def _joined(self, parts: list[BaseGeometry]) -> BaseGeometry:
        if len(parts) < 2:
            return parts[0] if parts else shapely.Polygon()
        reach_mm = self._joined_mm / 2
        grown = shapely.union_all(shapely.buffer(parts, reach_mm, join_style="mitre"))
        return grown.buffer(-reach_mm, join_style="mitre")


def turns(limb: Limb, skin: BaseGeometry, over: BaseGeometry) -> list[BaseGeometry]:
    """The same skin at each turn round the limb at which it reaches the span of `over`."""
    if skin.is_empty or not (turn_mm := limb.circumference_mm):
        return [skin]
    box, span = Box(*skin.bounds), Box(*over.bounds)
    first, last = (span.left - box.right) / turn_mm, (span.right - box.left) / turn_mm
    return [translate(skin, n * turn_mm) for n in range(math.floor(first) + 1, math.ceil(last))]


def shoulder_mm(limb: Limb) -> float:
    """The y at which the sides of a whole limb turn into its end."""
    tip_mm, turn_mm = limb.length_mm or 0, limb.circumference_mm or 0
    y_mm = np.arange(math.ceil(max(0.3 * tip_mm, tip_mm - 0.3 * turn_mm)), 0.9 * tip_mm)
    steep = y_mm[_slope(limb, y_mm) >= END_SLOPE]
    return float(steep[0] if len(steep) else y_mm[-1])


def true_to_scale(
    limb: Limb, skin: Box, whole: Sequence[BaseGeometry] = (), column_mm: float = 1.0
) -> Unfolding:
    """A pattern that wraps onto the limb. No edge of it passes through the areas in `whole`.

    A taper unrolls to part of a ring. Where the limb is narrower than that cone the pattern parts
    into gores, as a globe's does: darts on the sides, and petals that close over the end. Each is a
    whole number of columns wide.
    """
    columns = round(skin.width / column_mm)
    count = min(GORES, columns) if limb.has_end else 1
    edges_mm = skin.left + skin.width * np.linspace(0, columns, count + 1).round() / columns
    strips = [shapely.box(left, skin.top, right, skin.bottom) for left, right in pairwise(edges_mm)]
    owned: list[list[BaseGeometry]] = [[] for _ in strips]
    for area in sorted(whole, key=lambda area: area.bounds[1]):
        box = Box(*area.bounds)
        x_mm = skin.left + limb.wrapped(box.centre[0] - skin.left)
        # It goes with the skin just above it, so that the paper stays in one piece.
        above = x_mm + 1e-3, box.top - 0.1
        holders = (areas for areas in owned if shapely.intersects_xy(areas, *above).any())
        own = next(holders, owned[np.searchsorted(edges_mm[1:-1], above[0])])
        own.append(translate(area, x_mm - box.centre[0]))
    taken = shapely.union_all([area for areas in owned for area in areas])
    pieces = []
    for strip, areas in zip(strips, owned, strict=True):
        free = strip - shapely.union_all(turns(limb, taken, strip)) if whole else strip
        # Opening drops the slivers that are left between two areas.
        kept = shapely.union_all([free, *areas]).buffer(-0.01, join_style="mitre")
        lay = _gore(limb, skin, Box(*strip.bounds).centre[0]) if limb.has_end else np.asarray
        if not kept.is_empty:
            pieces.append(Piece(kept.buffer(0.01, join_style="mitre"), lay))
    return Unfolding(limb, pieces, LEAST_DART_MM)


def _gore(limb: Limb, skin: Box, spine_mm: float) -> Callable[[NDArray], NDArray]:
    """Lengths are true along the spine, which is a straight line on the cone, and along rings."""
    radius_mm, taper = _cone(limb, skin)
    radians_per_mm = math.tau / (limb.circumference_mm or math.inf)
    angle = (spine_mm - skin.centre[0]) * radians_per_mm
    top, heading = _arc(radius_mm * angle, taper * angle), np.exp(1j * taper * angle)
    shoulder_girth_mm = limb.girth_mm(shoulder_mm(limb))

    def lay(positions: NDArray) -> NDArray:
        x_mm, y_mm = positions.T
        angles = (x_mm - spine_mm) * radians_per_mm
        across = _arc(limb.girth_mm(y_mm) / math.tau * angles, _slope(limb, y_mm) * angles)
        # Towards the tip all ways down a gore meet, so there the spine's alone counts.
        own = np.minimum(limb.girth_mm(y_mm) / shoulder_girth_mm, 1)
        extra_mm = own * _detour_mm(limb, x_mm, y_mm) + (1 - own) * _detour_mm(limb, spine_mm, y_mm)
        laid = top + heading * (1j * (y_mm + extra_mm) + across)
        return np.column_stack([laid.real, laid.imag])

    return lay


def _detour_mm(limb: Limb, x_mm: ArrayLike, y_mm: NDArray) -> NDArray:
    """How much longer than y the way down the skin is at this x: a scan's sides are not alike."""
    if not limb.scan:
        return np.zeros_like(y_mm)
    rings_mm, spectrum = _detours(limb)
    turn = np.exp(1j * math.tau * np.asarray(x_mm) / (limb.circumference_mm or math.inf))
    waves = (np.interp(y_mm, rings_mm, each) * turn**order for order, each in enumerate(spectrum))
    return np.sum(list(waves), axis=0).real


@lru_cache(4)
def _detours(limb: Limb) -> tuple[NDArray, NDArray]:
    """Each ring's y, and (WAVES, rings): the Fourier series of the detour round it."""
    rings = limb.rings
    y_mm = np.linspace(0, limb.length_mm or 0, len(rings))
    down_mm = np.linalg.norm(np.diff(rings, axis=0, prepend=rings[:1]), axis=-1).cumsum(axis=0)
    spectrum = 2 * np.fft.rfft(down_mm - y_mm[:, None], norm="forward").T[:WAVES]
    spectrum[0] /= 2
    return y_mm, spectrum


def _cone(limb: Limb, skin: Box) -> tuple[float, float]:
    """The radius at y = 0 and the slope of the cone that lies closest round the sides."""
    y_mm, tapers = np.linspace(skin.top, skin.bottom, 200), np.linspace(-0.5, 0.7, 601)
    radii_mm = (limb.girth_mm(y_mm) / math.tau + tapers[:, None] * y_mm).max(axis=1)
    middle_mm = (skin.top + min(skin.bottom, shoulder_mm(limb))) / 2
    best = (radii_mm - tapers * middle_mm).argmin()
    return radii_mm[best], tapers[best]


def _slope(limb: Limb, y_mm: NDArray) -> NDArray:
    """How fast the radius shrinks along the skin, taken over 6 mm since a scan is rough."""
    lower_mm = np.minimum(y_mm + 3, limb.length_mm or 0)
    narrowing_mm = (limb.girth_mm(lower_mm - 6) - limb.girth_mm(lower_mm)) / math.tau
    return np.clip(narrowing_mm / 6, -1, 1)


def _arc(length_mm: ArrayLike, turn: ArrayLike) -> NDArray:
    """Where an arc ends that sets out to the right and turns downwards, as a complex number."""
    half = np.asarray(turn) / 2
    return np.asarray(length_mm) * np.sinc(half / math.pi) * np.exp(1j * half)
