"""The skin as a surface: a flat patch, a cylinder, or a whole limb with its end.

A position is x and y in millimetres from the landmark. y runs along the skin to the tip. x runs
round the limb and is measured at the landmark's girth, so that it is a fixed share of a turn. The
sizes of a `Patch` are true millimetres of skin wherever it lies. Methods take (..., 2) arrays of
positions, and broadcast them.
"""

import math
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phantommap.errors import PhantomMapError
from phantommap.maps import limb_rings
from phantommap.maps.geometry import MAX_SIDE_MM, Grid, Patch, Placement
from phantommap.maps.limb_rings import SPOKES, Floats

Side = Literal["left", "right", "unknown"]
# In the order of growing x on a right arm. A left arm is its mirror image.
Aspect = Literal["volar", "ulnar", "dorsal", "radial"]
ASPECTS: tuple[Aspect, ...] = get_args(Aspect)
LANDMARK_FACES: dict[str, Aspect] = {
    "olecranon": "dorsal",
    "lateral epicondyle": "radial",
    "medial epicondyle": "ulnar",
    "elbow crease": "volar",
    "cubital": "volar",
    "biceps tendon": "volar",
}
LAID_MM = 32.0  # the widest area that lies on a taper as a flat rectangle would
FLAT_SIDE_MM = 100  # the paper's patch


def plain(text: str) -> str:
    """The same for every way of typing one name: case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@dataclass(frozen=True)
class Limb:
    """`Limb()` is flat. The fields are plain values, so that a journal can hold a limb."""

    circumference_mm: int | None = None  # at the landmark; None if flat
    length_mm: float | None = None  # along the skin from the landmark, to the tip if it has an end
    side: Side = "unknown"
    landmark: str = ""
    facing: Aspect | None = None  # the aspect on which the landmark lies
    girths: tuple[tuple[float, float], ...] = ()  # by tape: distance from the landmark, and girth
    axial_mm: float | None = None  # from the landmark straight to the end
    scan: bytes = field(default=b"", repr=False)  # `limb_rings`, as little-endian float32
    anchored: bool = True  # False for a scan on which nobody pointed out the landmark

    def __post_init__(self) -> None:
        sizes_mm = [size for size in (self.circumference_mm, self.length_mm) if size is not None]
        if not all(0 < size_mm <= MAX_SIDE_MM for size_mm in sizes_mm):
            raise PhantomMapError(
                f"A limb's girth and length are above 0 and at most {MAX_SIDE_MM} mm. Check that "
                "they are in millimetres."
            )
        if self.has_end and (len(sizes_mm) < 2 or len(self.scan) % (SPOKES * 12)):
            raise PhantomMapError("The limb's stored shape is damaged. Restore it from a backup.")

    @classmethod
    def cylinder(cls, circumference_mm: float | None, length_mm: float | None = None) -> "Limb":
        """A sleeve of skin with no end. Without a circumference it is flat."""
        return cls(None if circumference_mm is None else round(circumference_mm), length_mm)

    @classmethod
    def from_girths(
        cls, girths: Mapping[float, float] | Iterable[tuple[float, float]], length_mm: float
    ) -> "Limb":
        """From girths by their distance below the landmark, and the straight length to the end."""
        pairs = girths.items() if isinstance(girths, Mapping) else girths
        ordered = tuple(sorted((float(depth_mm), float(girth_mm)) for depth_mm, girth_mm in pairs))
        rings = limb_rings.rings_from_girths(ordered, length_mm)
        return cls._of(rings, girths=ordered, axial_mm=float(length_mm))

    @classmethod
    def from_mesh(
        cls, vertices_mm: ArrayLike, faces: ArrayLike, landmark_mm: ArrayLike | None = None
    ) -> "Limb":
        """From triangles in any orientation. Points stay in the mesh's own frame.

        The limb begins at `landmark_mm`. Without it, it begins at the top of the mesh, on the side
        towards which the mesh's x axis points.
        """
        from phantommap.maps.scan import rings_from_mesh

        rings, axial_mm = rings_from_mesh(vertices_mm, faces, landmark_mm)
        scan = rings.astype("<f4").tobytes()
        return cls._of(rings, scan=scan, axial_mm=axial_mm, anchored=landmark_mm is not None)

    @classmethod
    def from_scan(cls, path: Path | str, landmark: ArrayLike | None = None) -> "Limb":
        """From an STL, PLY, OBJ, 3MF or AOP file. `landmark` is a point in the file's units."""
        from phantommap.maps.scan_files import read_scan

        vertices, faces, mm_per_unit = read_scan(Path(path))
        landmark_mm = None if landmark is None else np.asarray(landmark, float) * mm_per_unit
        return cls.from_mesh(vertices * mm_per_unit, faces, landmark_mm)

    @classmethod
    def _of(cls, rings: Floats, **fields: Any) -> "Limb":
        girth_mm = round(float(limb_rings.girths_mm(rings)[0]))
        return cls(girth_mm, round(limb_rings.skin_length_mm(rings), 1), **fields)

    def named(
        self, side: Side = "unknown", landmark: str = "", facing: Aspect | None = None
    ) -> "Limb":
        """The same shape on a known arm. The usual landmarks tell which way they face."""
        usual = (aspect for name, aspect in LANDMARK_FACES.items() if name in plain(landmark))
        return replace(self, side=side, landmark=landmark, facing=facing or next(usual, None))

    # Shape

    @property
    def has_end(self) -> bool:
        """Whether the whole shape is known, from girths or a scan."""
        return bool(self.girths or self.scan)

    @cached_property
    def rings(self) -> Floats:
        """See `limb_rings`. Only a limb with an end has them."""
        if self.scan:
            return np.frombuffer(self.scan, "<f4").reshape(-1, SPOKES, 3).astype(float)
        return limb_rings.rings_from_girths(self.girths, self.axial_mm or 0)

    @cached_property
    def _profile(self) -> tuple[Floats, Floats, Floats]:
        """At each ring: y, the radius of a circle of its girth, and how fast that narrows."""
        y_mm = np.linspace(0, self._tip_mm, len(self.rings))
        radius_mm = limb_rings.girths_mm(self.rings) / math.tau
        return y_mm, radius_mm, -np.gradient(radius_mm, y_mm)

    @property
    def _tip_mm(self) -> float:
        return self.length_mm if self.has_end and self.length_mm else math.inf

    @property
    def _turn_mm(self) -> float:
        return self.circumference_mm or math.inf

    def girth_mm(self, y_mm: ArrayLike) -> Floats:
        """0 at the tip, and infinite if flat."""
        if self.has_end:
            return math.tau * np.interp(np.asarray(y_mm, float), *self._profile[:2])
        return np.full(np.shape(y_mm), float(self._turn_mm))

    def scale(self, y_mm: ArrayLike) -> Floats:
        """Millimetres of skin per millimetre of x. Never quite 0, so it may be divided by."""
        if self.has_end:
            return np.maximum(self.girth_mm(y_mm) / self._turn_mm, 1e-3)
        return np.ones(np.shape(y_mm))

    def grid(self) -> Grid:
        """Cells over all the skin."""
        rows = round(self.length_mm or FLAT_SIDE_MM)
        return Grid(rows, self.circumference_mm or FLAT_SIDE_MM, wraps=bool(self.circumference_mm))

    def centres_mm(self, grid: Grid) -> Floats:
        """(rows, cols, 2): the position of each cell."""
        x_mm = grid.left_mm + (np.arange(grid.cols) + 0.5) * grid.cell_mm
        y_mm = grid.top_mm + (np.arange(grid.rows) + 0.5) * grid.cell_mm
        return np.stack(np.meshgrid(x_mm, y_mm), axis=-1)

    def cell_areas_mm2(self, grid: Grid) -> Floats:
        """(rows, cols), read-only."""
        y_mm = grid.top_mm + (np.arange(grid.rows) + 0.5) * grid.cell_mm
        return np.broadcast_to(self.scale(y_mm)[:, None] * grid.cell_mm**2, grid.shape)

    # Wrapping and distance

    def wrapped(self, x_mm: Any) -> Any:
        """A number or array of x, from 0 up to the circumference."""
        return x_mm % self.circumference_mm if self.circumference_mm else x_mm

    def around_mm(self, difference_mm: Any) -> Any:
        """A signed difference in x, taken the short way round."""
        turn_mm = self.circumference_mm
        return (difference_mm + turn_mm / 2) % turn_mm - turn_mm / 2 if turn_mm else difference_mm

    def near(self, patch: Patch, x_mm: float) -> Patch:
        """The same skin, with its x taken round the limb to lie nearest to `x_mm`."""
        turn_mm = self.circumference_mm or 0
        turns = round((x_mm - patch.x_mm) / turn_mm) if turn_mm else 0
        return patch._replace(x_mm=patch.x_mm + turns * turn_mm)

    def offsets_mm(self, origins: ArrayLike, targets: ArrayLike) -> tuple[Floats, Floats]:
        """The way over the skin to each target: so far across and along, as seen at its origin."""
        return self._unrolled(np.asarray(origins, float), np.asarray(targets, float))[:2]

    def distance_mm(self, origins: ArrayLike, targets: ArrayLike) -> Floats:
        return np.hypot(*self.offsets_mm(origins, targets))

    def _unrolled(self, origins: Floats, targets: Floats) -> tuple[Floats, Floats, Floats]:
        """Offsets, and the angle by which "along" turns on the way.

        The cone through both points' rings is unrolled. That is exact on cylinders, tapers and a
        flat end, and within a few percent over the reach of a patch on a round end.
        """
        x_mm = self.around_mm(targets[..., 0] - origins[..., 0])
        if not self.has_end:
            return x_mm, targets[..., 1] - origins[..., 1], np.zeros(())
        y1, y2 = (np.minimum(each[..., 1], self._tip_mm) for each in (origins, targets))
        r1, r2 = self.girth_mm(y1) / math.tau, self.girth_mm(y2) / math.tau
        angle = x_mm * (math.tau / self._turn_mm)
        turn = angle * self._taper(y1, y2)
        across = r2 * angle * np.sinc(turn / math.pi)
        along = y2 - y1 + r2 * angle * np.sin(turn / 2) * np.sinc(turn / math.tau)
        # The way over the tip may be shorter.
        stretch = np.minimum(1, (2 * self._tip_mm - y1 - y2) / (np.hypot(across, along) + 1e-9))
        if self.scan:  # its sections are not circles, so scale by the true chord over the cone's
            z1, z2 = (np.interp(y, self._profile[0], self._drops_mm) for y in (y1, y2))
            cone = (z2 - z1) ** 2 + (r2 - r1) ** 2 + 4 * r1 * r2 * np.sin(angle / 2) ** 2
            true = ((self.points_mm(targets) - self.points_mm(origins)) ** 2).sum(axis=-1)
            on_scan = (y1 >= 0) & (y2 >= 0)
            stretch = stretch * np.where(on_scan, np.sqrt((true + 0.01) / (cone + 0.01)), 1)
        return across * stretch, along * stretch, turn

    @cached_property
    def _drops_mm(self) -> Floats:
        y_mm, radius_mm, _ = self._profile
        steps_mm = np.sqrt(np.maximum(np.diff(y_mm) ** 2 - np.diff(radius_mm) ** 2, 0))
        return np.r_[0, np.cumsum(steps_mm)]

    def _taper(self, y1: Floats, y2: Floats) -> Floats:
        """The sine of the half angle of the cone through two rings."""
        y_mm, radius_mm, slope = self._profile
        apart = np.abs(y2 - y1) > 1
        narrowing_mm = np.interp(y1, y_mm, radius_mm) - np.interp(y2, y_mm, radius_mm)
        local = (np.interp(y1, y_mm, slope) + np.interp(y2, y_mm, slope)) / 2
        return np.clip(np.where(apart, narrowing_mm / np.where(apart, y2 - y1, 1), local), -1, 1)

    def moved(self, origins: ArrayLike, across_mm: ArrayLike, along_mm: ArrayLike) -> Floats:
        """The inverse of `offsets_mm`. It leads over the tip, and leaves x unwrapped."""
        start, across, along = (np.asarray(v, float) for v in (origins, across_mm, along_mm))
        if not self.has_end:
            return start + np.stack(np.broadcast_arrays(across, along), axis=-1)
        end = self._along_cone(start, across, along)
        if self.scan:
            ratio = (np.hypot(across, along) + 1e-3) / (self.distance_mm(start, end) + 1e-3)
            end = self._along_cone(start, across * ratio, along * ratio)
        return end

    def _along_cone(self, start: Floats, across: Floats, along: Floats) -> Floats:
        y1 = y2 = np.minimum(start[..., 1], self._tip_mm)
        r1 = self.girth_mm(y1) / math.tau
        for _ in range(4):
            taper = self._taper(y1, y2)
            taper = np.where(np.abs(taper) < 1e-6, 1e-6, taper)
            r2 = np.hypot(taper * across, r1 - taper * along)
            y2 = y1 + (2 * r1 * along - taper * (across**2 + along**2)) / (r1 + r2 + 1e-9)
            y2 = self._tip_mm - np.abs(self._tip_mm - y2)
        angle = np.arctan2(taper * across, r1 - taper * along) / taper
        return np.stack([start[..., 0] + angle * self._turn_mm / math.tau, y2], axis=-1)

    # Patches

    def _readings(self, area: Patch) -> list[tuple[Patch, bool]]:
        """The shapes that make up an area, and whether each follows the limb's rings.

        A small area is a rectangle laid on the skin. A wide one runs round the limb, where on a
        taper a rectangle would leave its ring.
        """
        if not self.has_end or area.width_mm <= LAID_MM:
            return [(area, False)]
        on_tip = self._tip_mm - area.y_mm < LAID_MM / 2
        laid_mm = area.width_mm if on_tip else min(area.width_mm, max(area.height_mm, LAID_MM))
        return [(area._replace(width_mm=laid_mm), False), (area, True)]

    def _clearances_mm(
        self, centres: ArrayLike, size_mm: tuple[float, float], area: Patch
    ) -> Floats:
        """(readings, 2, ...): from edge to edge, across and along."""
        centres, clearances = np.asarray(centres, float), []
        turn: Floats
        for (x_mm, y_mm, width_mm, height_mm), by_rings in self._readings(area):
            if by_rings:
                scale = np.minimum(self.scale(y_mm), self.scale(centres[..., 1]))
                across = self.around_mm(centres[..., 0] - x_mm) * scale
                along, turn = np.minimum(centres[..., 1], self._tip_mm) - y_mm, np.zeros(())
            else:
                across, along, turn = self._unrolled(np.array([x_mm, y_mm], float), centres)
            cos, sin = np.abs(np.cos(turn)), np.abs(np.sin(turn))
            across = np.abs(across) - (width_mm + size_mm[0] * cos + size_mm[1] * sin) / 2
            along = np.abs(along) - (height_mm + size_mm[0] * sin + size_mm[1] * cos) / 2
            clearances.append((across, along))
        return np.array(clearances)

    def gaps_mm(self, centres: ArrayLike, size_mm: tuple[float, float], area: Patch) -> Floats:
        """From the edge of a rectangle at each centre to an area's edge; 0 if they meet."""
        apart_mm = self._clearances_mm(centres, size_mm, area).clip(0)
        return np.linalg.norm(apart_mm, axis=1).min(axis=0)

    def depths_mm(self, centres: ArrayLike, size_mm: tuple[float, float], area: Patch) -> Floats:
        """How far a rectangle at each centre reaches into an area; negative if it stays out."""
        return -self._clearances_mm(centres, size_mm, area).max(axis=1).min(axis=0)

    def touches(self, centres: ArrayLike, size_mm: tuple[float, float], area: Patch) -> NDArray:
        """Whether a rectangle at each centre shares skin with an area. Edge to edge is not that."""
        return self.depths_mm(centres, size_mm, area) > 1e-9

    def lattices(self, area: Patch, step_mm: float) -> list[Floats]:
        """(rows, cols, 2) positions, at most a step apart, that together reach all over an area."""
        lattices = []
        for (x_mm, y_mm, *sides_mm), by_rings in self._readings(area):
            if by_rings:
                top_mm, bottom_mm = (min(y_mm + s * sides_mm[1], self._tip_mm) for s in (-0.5, 0.5))
                rows = math.ceil(sides_mm[1] / step_mm) + 1
                ys_mm = np.linspace(top_mm, bottom_mm, rows)[:, None]
                scales = np.minimum(self.scale(y_mm), self.scale(ys_mm))
                spans_mm = np.minimum(sides_mm[0] / scales, self._turn_mm)
                count = math.ceil((spans_mm * self.scale(ys_mm)).max() / step_mm) + 1
                xs_mm = x_mm + spans_mm * np.linspace(-0.5, 0.5, max(count, 2))
                lattices.append(np.stack(np.broadcast_arrays(xs_mm, ys_mm), axis=-1))
            else:
                across, along = (
                    side_mm * np.linspace(-0.5, 0.5, math.ceil(side_mm / step_mm) + 1)
                    for side_mm in np.minimum(sides_mm, MAX_SIDE_MM)
                )
                lattices.append(self.moved((x_mm, y_mm), across, along[:, None]))
        return lattices

    def gap_mm(self, patch: Patch, area: Patch) -> float:
        return float(self.gaps_mm(patch[:2], patch[2:], area))

    def overlaps(self, patch: Patch, area: Patch) -> bool:
        return bool(self.touches(patch[:2], patch[2:], area))

    def under(self, grid: Grid, area: Patch) -> NDArray[np.bool_]:
        """(rows, cols): the cells that share any skin with an area."""
        centres = self.centres_mm(grid)
        reach_mm = area.width_mm + area.height_mm + 2 * grid.cell_mm
        rows = np.abs(centres[:, 0, 1] - min(area.y_mm, self._tip_mm)) <= reach_mm
        cells = np.zeros(grid.shape, bool)
        cells[rows] = self.touches(centres[rows], (grid.cell_mm, grid.cell_mm), area)
        return cells

    # Space

    def points_mm(self, positions: ArrayLike) -> Floats:
        """(..., 3). A scan keeps its own frame, and a flat patch is (x, y, 0)."""
        x_mm, y_mm = np.moveaxis(np.asarray(positions, float), -1, 0)
        if not self.circumference_mm:
            return np.stack([x_mm, y_mm, 0 * x_mm], axis=-1)
        turns = x_mm / self.circumference_mm
        if not self.has_end:
            around = np.exp(1j * math.tau * turns) * self.circumference_mm / math.tau
            return np.stack([around.real, around.imag, -y_mm], axis=-1)
        return self._between(self.rings, turns, y_mm)

    def _between(self, values: Floats, turns: Floats, y_mm: Floats) -> Floats:
        row, col = np.clip(y_mm / self._tip_mm, 0, 1) * (len(values) - 1), turns * SPOKES
        upper, left = np.minimum(row.astype(int), len(values) - 2), np.floor(col).astype(int)
        down, right = (row - upper)[..., None], (col - left)[..., None]
        first, second = (
            values[upper, spoke % SPOKES] * (1 - down) + values[upper + 1, spoke % SPOKES] * down
            for spoke in (left, left + 1)
        )
        return first * (1 - right) + second * right

    def normals(self, positions: ArrayLike) -> Floats:
        """(..., 3): unit vectors out of the skin."""
        x_mm, y_mm = np.moveaxis(np.asarray(positions, float), -1, 0)
        if self.has_end:
            outward = self._between(self._ring_normals, x_mm / self._turn_mm, y_mm)
        elif self.circumference_mm:
            outward = self.points_mm(positions) * (1, 1, 0)
        else:
            outward = np.zeros((*x_mm.shape, 3)) - (0, 0, 1)
        return outward / np.linalg.norm(outward, axis=-1, keepdims=True)

    @cached_property
    def _ring_normals(self) -> Floats:
        around = np.roll(self.rings, -1, axis=1) - np.roll(self.rings, 1, axis=1)
        outward = np.cross(np.gradient(self.rings, axis=0), around)
        outward[-1] = outward[-2].mean(axis=0)
        if self.scan:  # averaged over a seat's reach, since a scanner's noise tilts single faces
            from scipy.spatial import cKDTree

            tree = cKDTree(self.rings.reshape(-1, 3))
            weights = tree.sparse_distance_matrix(tree, 6.0, output_type="coo_matrix")
            weights.data = 1 - (weights.data / 6.0) ** 2
            outward = (weights @ outward.reshape(-1, 3)).reshape(outward.shape)
        return outward / np.linalg.norm(outward, axis=-1, keepdims=True)

    def positions_mm(self, points_mm: ArrayLike) -> Floats:
        """(..., 2): the skin nearest to each point."""
        points = np.asarray(points_mm, float)
        if not self.circumference_mm:
            return points[..., :2]
        if not self.has_end:
            turns = np.arctan2(points[..., 1], points[..., 0]) / math.tau % 1
            return np.stack([turns * self.circumference_mm, -points[..., 2]], axis=-1)
        tree, samples = self._samples
        nearest = samples[tree.query(points)[1]]
        here = self.points_mm(nearest)
        for axis, step in enumerate(np.eye(2) / 2):
            tangent = self.points_mm(nearest + step) - self.points_mm(nearest - step)
            further = ((points - here) * tangent).sum(-1) / ((tangent**2).sum(-1) + 1e-9)
            nearest[..., axis] += np.clip(further, -1, 1)
        y_mm = np.clip(nearest[..., 1], 0, self._tip_mm)
        return np.stack([self.wrapped(nearest[..., 0]), y_mm], axis=-1)

    @cached_property
    def _samples(self) -> tuple[Any, Floats]:
        from scipy.spatial import cKDTree

        samples = self.centres_mm(self.grid()).reshape(-1, 2)
        return cKDTree(self.points_mm(samples), balanced_tree=False), samples

    def mesh(self) -> tuple[Floats, NDArray[np.intp]]:
        """Vertices and outward triangles of a limb with an end, closed by a lid at the landmark."""
        return limb_rings.closed_mesh(self.rings)

    # Arrays, and other visits

    def place(self, placement: Placement, size_mm: tuple[float, float], patch: Patch) -> Patch:
        """Where a patch of an array lands. `size_mm` is the array's width and height.

        The array's rows follow the limb's rings, at true spacing on both sides of its middle.
        """
        turned = _turned(patch, size_mm, placement.rotation_deg)
        y_mm = turned.y_mm + placement.y_mm
        across_mm = (turned.x_mm - size_mm[0] / 2) / float(self.scale(y_mm))
        x_mm = round(placement.x_mm + size_mm[0] / 2 + across_mm, 6)
        return turned._replace(x_mm=x_mm, y_mm=y_mm)

    def unplace(self, placement: Placement, size_mm: tuple[float, float], patch: Patch) -> Patch:
        """The inverse of `place`."""
        across_mm = self.around_mm(patch.x_mm - placement.x_mm - size_mm[0] / 2)
        x_mm = size_mm[0] / 2 + across_mm * float(self.scale(patch.y_mm))
        moved = patch._replace(x_mm=x_mm, y_mm=patch.y_mm - placement.y_mm)
        return _turned(moved, size_mm, -placement.rotation_deg)

    def carried_mm(self, positions: ArrayLike, other: "Limb") -> Floats:
        """Where positions on `other`, this limb at another visit, lie now."""
        both_round = self.circumference_mm and other.circumference_mm
        wider = self._turn_mm / other._turn_mm if both_round else 1
        longer = self._tip_mm / other._tip_mm if self.has_end and other.has_end else 1
        return np.asarray(positions, float) * (wider, longer)

    def carried(self, patch: Patch, other: "Limb") -> Patch:
        """An area of `other` on this limb, never smaller than it was.

        A changed length may be a changed limb or a changed measurement, and x on a flat patch may
        have been measured round any ring. The area grows to hold each reading.
        """
        x_mm, y_mm = self.carried_mm(patch[:2], other).tolist()
        width_mm, height_mm = patch.width_mm, patch.height_mm + 2 * abs(y_mm - patch.y_mm)
        if not other.circumference_mm:
            width_mm += 2 * abs(x_mm * (1 - float(self.scale(y_mm))))
        elif self.circumference_mm:
            swelling = float((self.girth_mm(y_mm) + 1e-9) / (other.girth_mm(patch.y_mm) + 1e-9))
            width_mm *= min(max(1, swelling), max(1.5, self._turn_mm / other._turn_mm))
        return Patch(*(round(value, 3) for value in (x_mm, y_mm, width_mm, height_mm)))

    def mismatch(self, other: "Limb") -> str | None:
        """Why positions on `other` cannot be carried here, as the end of a sentence; else None."""
        if {self.side, other.side} == {"left", "right"}:
            return f"one is of a {other.side} arm and the other of a {self.side} arm"
        if self.landmark and other.landmark and plain(self.landmark) != plain(other.landmark):
            return f"one is measured from {other.landmark!r} and the other from {self.landmark!r}"
        if self.scan != other.scan and not (self.anchored and other.anchored):
            return "one is a scan on which the landmark was not given"
        return None

    # Words

    def aspects_mm(self) -> dict[Aspect, float]:
        """The x of each aspect. Empty unless the side and the landmark's aspect are known."""
        if not (self.circumference_mm and self.facing and self.anchored and self.side != "unknown"):
            return {}
        quarter_mm = self.circumference_mm / (4 if self.side == "right" else -4)
        first = ASPECTS.index(self.facing)
        return {name: self.wrapped((i - first) * quarter_mm) for i, name in enumerate(ASPECTS)}

    def direction(self, x_mm: float) -> str | None:
        """Such as "volar" or "dorsal-ulnar", the nearer first. None if the aspects are unknown."""
        away = {
            name: abs(self.around_mm(x_mm - at_mm)) for name, at_mm in self.aspects_mm().items()
        }
        names = sorted(away, key=away.__getitem__)
        return "-".join(n for n in names if away[n] <= 3 / 16 * self._turn_mm) or None

    def describe(self, position: ArrayLike) -> str:
        """How to find a position with a tape measure."""
        x_mm, y_mm = np.asarray(position, float)[:2].tolist()
        if self._tip_mm - y_mm < 2:
            return "the tip of the limb"
        x_mm = self.around_mm(x_mm)
        hand, across_mm = "right" if x_mm >= 0 else "left", abs(x_mm) * float(self.scale(y_mm))
        down = f"{abs(y_mm):.0f} mm {'down' if y_mm >= 0 else 'up'} from the landmark"
        if self.has_end and self._tip_mm - y_mm < min(y_mm, self._turn_mm / 4):
            down = f"{self._tip_mm - y_mm:.0f} mm up from the tip"
        if not self.circumference_mm:
            return f"{down}, {across_mm:.0f} mm to the {hand}"
        turn = [f"{360 * abs(x_mm) / self._turn_mm:.0f}°", *filter(None, [self.direction(x_mm)])]
        return f"{down}, {across_mm:.0f} mm {hand} of the landmark's line ({', '.join(turn)})"


def _turned(patch: Patch, size_mm: tuple[float, float], angle_deg: float) -> Patch:
    # Contacts are small, so a turned one stays upright and only swaps its sides past 45 degrees.
    cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    x_mm, y_mm = patch.x_mm - size_mm[0] / 2, patch.y_mm - size_mm[1] / 2
    sides = (patch.width_mm, patch.height_mm)
    return Patch(
        round(size_mm[0] / 2 + x_mm * cos - y_mm * sin, 6),
        round(size_mm[1] / 2 + x_mm * sin + y_mm * cos, 6),
        *(sides[::-1] if abs(sin) > abs(cos) else sides),
    )
