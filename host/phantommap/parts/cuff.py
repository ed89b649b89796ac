"""The cuff and the drill guide: a shell round the limb, with a mount at each site."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from manifold3d import CrossSection, Manifold
from numpy.typing import NDArray

from phantommap.errors import PhantomMapError
from phantommap.maps.geometry import Patch
from phantommap.maps.limb import Limb
from phantommap.maps.limb_rings import Floats
from phantommap.maps.seats import CLEARANCE_MM, EDGE_MM, Seat, collide, seat_frames
from phantommap.parts.mounts import BUSH_MM, Mount, bush, mount
from phantommap.parts.solids import column, embossed, joined, lettering, placed, swollen, through

GUIDE_WALL_MM = 2.0
GUIDE_PLAY_MM = 0.3
OPENING_MM = 8.0
SLOT_MM = (3.5, 22.0)  # takes a 20 mm hook-and-loop strap
SLOT_FROM_OPENING_MM = 14.0  # between their middles
STRAP_PITCH_MM = 45.0
MARK_MM = 8.0
TEXT_MM = 6.0
MOST_ARRANGEMENTS = 2000
SHRINKING = (1, 0.75, 0.55)  # of marks and strap slots, on a crowded cuff
FEWER = "Use fewer actuators, or fewer keep-out areas."


class Site(NamedTuple):
    actuator: int
    finger: int
    position: tuple[float, float]


class NoRoomError(PhantomMapError):
    """This part cannot be made for these sites. Others still may be."""


class _Plan:
    """The shell's surface, and what already takes room on it."""

    def __init__(self, limb: Limb, outside_mm: float, taken: Sequence[Patch]) -> None:
        self.limb, self.outside_mm, self.taken = limb, outside_mm, list(taken)
        self.added: list[Manifold] = []
        self.cut: list[Manifold] = []
        self.length_mm = limb.length_mm or 0
        # Below this the limb closes in, and the shell stays whole to hold its shape.
        y_mm = np.arange(0, self.length_mm)
        self.dome_mm = float(y_mm[-np.gradient(limb.girth_mm(y_mm)) < np.pi][-1])

    def free(
        self, centres: Floats, size_mm: tuple[float, float], gap_mm: float = EDGE_MM
    ) -> NDArray[np.bool_]:
        free = np.ones(centres.shape[:-1], bool)
        for area in self.taken:
            level = np.abs(centres[..., 1] - area.y_mm) < sum(area[2:]) + sum(size_mm) + EDGE_MM
            level &= free
            free[level] = self.limb.gaps_mm(centres[level], size_mm, area) >= gap_mm
        return free

    def lattice(self, from_mm: float, to_mm: float) -> Floats:
        """(rows, cols, 2): positions 2 mm apart, with the landmark's line in the first column."""
        x_mm = np.arange(0, self.limb.circumference_mm or 0, 2.0)
        return np.stack(np.meshgrid(x_mm, np.arange(from_mm, max(to_mm, from_mm + 1), 2.0)), -1)

    def emboss(self, shape: CrossSection, on_line: bool = False) -> None:
        """As large as there is room: on the landmark's line, or else as near to it as can be."""
        for share in SHRINKING:
            shrunk = shape.scale((share, share))
            left, bottom, right, top = shrunk.bounds()
            size_mm = right - left, top - bottom
            places = self.lattice(size_mm[1] / 2 + 1, self.length_mm - size_mm[0] / 2)
            places = places[:, :1] if on_line else places
            if len(places := places[self.free(places, size_mm, EDGE_MM * share**2)]):
                x_mm, y_mm = places[self.limb.distance_mm((0, 0), places).argmin()].tolist()
                self.taken.append(Patch(x_mm, y_mm, *size_mm))
                self.added.append(embossed(self.limb, shrunk, (x_mm, y_mm), self.outside_mm))
                return
        raise NoRoomError(f"its windows and seats leave no room for its marks. {FEWER}")

    def mark_landmark(self) -> None:
        half_mm = MARK_MM / 2
        arrow = CrossSection([[(-half_mm, -half_mm), (half_mm, -half_mm), (0, half_mm)]])
        self.emboss(arrow, on_line=True)

    def open_side(self, straps: bool) -> None:
        """A slit from the rim, where it can run furthest with a strap across it."""
        places = self.lattice(0, self.dome_mm)
        runs_mm = 2.0 * np.cumprod(self.free(places, (OPENING_MM, 2)), axis=0).sum(axis=0) - 2
        slots = np.stack([self.limb.moved(places, s * SLOT_FROM_OPENING_MM, 0) for s in (-1, 1)])
        y_mm = places[..., 1]
        for share in SHRINKING:
            slot_mm = SLOT_MM[0], SLOT_MM[1] * share
            strapped = self.free(slots, slot_mm).all(axis=0) & (y_mm <= runs_mm - slot_mm[1] / 4)
            strapped &= y_mm >= slot_mm[1] / 2 + EDGE_MM + 1
            if (usable := strapped.any(axis=0) if straps else runs_mm > 0).any():
                break
        else:
            raise NoRoomError(f"its seats and windows leave no room for an opening. {FEWER}")
        behind_mm = np.abs(self.limb.around_mm(places[0, :, 0]))
        col = int(np.where(usable, runs_mm + behind_mm / 1000, -1).argmax())

        x_mm = places[0, col, 0]
        for top_mm in np.arange(0, runs_mm[col], 8.0):
            piece = Patch(x_mm, top_mm, OPENING_MM, 8.0)
            piece = piece._replace(y_mm=min(top_mm + 3, runs_mm[col] - 4))
            self.cut.append(through(self.limb, piece.grown(0.6), self.outside_mm + 6))
            self.taken.append(piece)
        next_mm = 0.0
        for row in np.flatnonzero(strapped[:, col] & straps):
            if y_mm[row, col] >= next_mm:
                next_mm = y_mm[row, col] + STRAP_PITCH_MM
                for centre in slots[:, row, col].tolist():
                    self.window(Patch(centre[0], centre[1], *slot_mm))

    def window(self, area: Patch) -> None:
        self.cut.append(through(self.limb, area, self.outside_mm + 6))
        self.taken.append(area)

    def build(self, inside_mm: float, mounts: Sequence[Mount], reach_mm: float) -> Manifold:
        """The shell, with mounts that come as near to the skin as `reach_mm`."""
        shell = swollen(self.limb, self.outside_mm) + joined(self.added) - joined(self.cut)
        bodies = joined(each.body for each in mounts)
        hollow = swollen(self.limb, inside_mm, open_top=True)
        if reach_mm < inside_mm:
            hollow = hollow - bodies + swollen(self.limb, reach_mm, open_top=True)
        solid = shell + bodies - hollow - joined(each.holes for each in mounts)
        # A window can cut off an island, which is dropped unless a mount stands on it.
        main = max(solid.decompose(), key=Manifold.volume)
        for each in mounts:
            whole = (each.body - hollow - each.holes).volume()
            if (each.body ^ main).volume() < 0.8 * whole:
                raise NoRoomError("a window cuts a seat off from the rest. Make that area smaller.")
        return main


def cuff(
    limb: Limb,
    sites: Sequence[Site],
    seat: Seat,
    windows: Sequence[Patch],
    clearance_mm: float,
    wall_mm: float,
) -> Manifold:
    """A cup that slides on over the end, and closes with straps."""
    positions = np.array([site.position for site in sites])
    _check_on_limb(limb, sites, seat.size_mm[0] / 2)
    origins, axes = _arranged(limb, positions, seat)
    outside_mm = clearance_mm + wall_mm
    plan = _Plan(limb, outside_mm, [Patch(*site.position, *seat.size_mm) for site in sites])
    for area in [*windows, *_slivers(limb, windows)]:
        plan.window(area)
    plan.mark_landmark()
    plan.open_side(straps=True)
    plan.emboss(lettering("NO LOAD", TEXT_MM))
    mounts = [mount(seat, site.actuator, site.finger, outside_mm) for site in sites]
    return plan.build(clearance_mm, _stood(mounts, origins, axes), min(clearance_mm, CLEARANCE_MM))


def drill_guide(limb: Limb, sites: Sequence[Site], socket_wall_mm: float) -> Manifold:
    """A shell for the outside of a socket. It is open at the end unless a site lies there."""
    _check_on_limb(limb, sites, BUSH_MM / 2)
    inside_mm = socket_wall_mm + GUIDE_PLAY_MM
    outside_mm = inside_mm + GUIDE_WALL_MM
    plan = _Plan(limb, outside_mm, [Patch(*site.position, BUSH_MM, BUSH_MM) for site in sites])
    lowest_mm = max(45, *(site.position[1] + BUSH_MM + EDGE_MM for site in sites))
    if lowest_mm < plan.dome_mm:
        # Its lower rim, and all beyond it.
        rim = plan.lattice(lowest_mm, plan.length_mm).reshape(-1, 2)
        plan.cut.append(column(limb, rim, outside_mm - 4, outside_mm + 6))
        plan.length_mm, plan.dome_mm = lowest_mm + TEXT_MM * 3, lowest_mm + 8
    plan.mark_landmark()
    plan.open_side(straps=False)
    plan.emboss(lettering("GUIDE", TEXT_MM))
    mounts = [bush(site.actuator, site.finger, outside_mm) for site in sites]
    frames = seat_frames(limb, [site.position for site in sites])
    return plan.build(inside_mm, _stood(mounts, *frames), inside_mm)


def _stood(mounts: Sequence[Mount], origins: Floats, axes: Floats) -> list[Mount]:
    return [
        Mount(placed(each.body, origin, frame), placed(each.holes, origin, frame))
        for each, origin, frame in zip(mounts, origins, axes, strict=True)
    ]


def _check_on_limb(limb: Limb, sites: Sequence[Site], half_mm: float) -> None:
    for site in sites:
        if not half_mm / 2 <= site.position[1] <= (limb.length_mm or 0) + 0.5:
            raise NoRoomError(f"actuator {site.actuator} lies off the measured part of the limb.")


def _arranged(limb: Limb, positions: Floats, seat: Seat) -> tuple[Floats, Floats]:
    """The seats' frames. `layout` leaves room, but a ready-made array may need servos turned."""
    origins, upright = seat_frames(limb, positions)
    ways = upright, upright * [[-1], [-1], [1]]
    tries = iter(range(MOST_ARRANGEMENTS))

    def extend(chosen: list[Floats]) -> list[Floats] | None:
        count = len(chosen)
        if count == len(origins):
            return chosen
        before = origins[:count], np.reshape(chosen, (-1, 3, 3))
        for way in ways:
            if next(tries, None) is None:
                return None
            clear = not collide(seat, before, (origins[count], way[count])).any()
            if clear and (found := extend([*chosen, way[count]])):
                return found
        return None

    if (axes := extend([])) is None:
        raise NoRoomError("this array's actuators lie too close for seats. `layout` leaves room.")
    return origins, np.array(axes)


def _slivers(limb: Limb, windows: Sequence[Patch]) -> list[Patch]:
    """Small windows that take out the shell where it would be a thin strip between edges."""
    outlines = [
        np.vstack(
            [edge for at in limb.lattices(area, 2) for edge in (at[0], at[-1], at[:, 0], at[:, -1])]
        )
        for area in windows
    ]
    near = [each[(each[:, 1] > -1) & (each[:, 1] < EDGE_MM)] for each in outlines]
    for first, second in combinations(range(len(windows)), 2):
        if limb.gaps_mm(outlines[first], (0, 0), windows[second]).min() < EDGE_MM + 1:
            apart_mm = limb.distance_mm(outlines[first][:, None], outlines[second])
            near.append(outlines[first][apart_mm.min(axis=1) < EDGE_MM])
    return [Patch(x, y, 2 * EDGE_MM, 2 * EDGE_MM) for each in near for x, y in each.tolist()]
