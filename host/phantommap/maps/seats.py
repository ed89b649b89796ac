"""The room that an actuator takes on a cuff, which `layout` keeps free and `parts` fills.

A seat's frame has its origin on the skin. Its axes point across the limb, up the limb and out of
the skin.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phantommap.maps.limb import Limb
from phantommap.maps.limb_rings import Floats

CLEARANCE_MM = 1.0  # between the skin and the cuff, by default
WALL_MM = 3.0  # of the cuff, by default
SOCKET_WALL_MM = 4.0  # under a drill guide, by default
PLAY_MM = 0.2  # round a motor or a pusher, for a printer's error
SEAT_WALL_MM = 1.6  # four lines of a 0.4 mm nozzle
EDGE_MM = 3.0  # of cuff between a seat and an edge

# An SG90 stands on its end with its shaft over the pusher, which its horn presses down.
SERVO_BODY_MM = (12.2, 23.0)  # thickness, and length between the tabs
SERVO_TABS_MM = 32.3
SERVO_SCREWS_MM = 27.8
SERVO_HORN_TO_TABS_MM = 11.0
SERVO_HORN_TO_BASE_MM = 30.0
SERVO_SHAFT_TO_END_MM = 5.9
SERVO_SHAFT_MM = 30.0  # above the skin
SERVO_HORN_MM = 15.0  # from the shaft to its tip
PLATE_MM = 3.0  # that the tabs are screwed to
GUIDE_MM = 9.0  # the top of the pusher's guide, above the skin
COIN_MM = 3.0  # the floor of a coin motor's pocket, above the skin

Box = tuple[tuple[float, float, float], tuple[float, float, float]]  # least and greatest corner


@dataclass(frozen=True)
class Seat:
    """A round pocket for a coin motor or LRA, or a pusher's guide with a servo's mount."""

    bore_mm: float
    servo: bool

    @property
    def outer_mm(self) -> float:
        return self.bore_mm + 2 * SEAT_WALL_MM

    @property
    def boxes(self) -> list[Box]:
        """The seat with its actuator. The first box stands on the cuff."""
        radius = self.outer_mm / 2
        if not self.servo:
            return [((-radius, -radius, 0), (radius, radius, COIN_MM + SEAT_WALL_MM))]
        half = max(radius, SERVO_BODY_MM[0] / 2 + PLAY_MM + SEAT_WALL_MM)
        plate = max(SERVO_HORN_TO_TABS_MM, radius) + PLATE_MM
        low = SERVO_SHAFT_MM - SERVO_SHAFT_TO_END_MM
        top = low + (SERVO_BODY_MM[1] + SERVO_TABS_MM) / 2 + SEAT_WALL_MM
        base = plate - PLATE_MM + SERVO_HORN_TO_BASE_MM - SERVO_HORN_TO_TABS_MM
        side = SERVO_BODY_MM[0] / 2
        return [
            ((-half, -radius, 0), (half, plate, top)),
            ((-side, plate, low), (side, base, low + SERVO_BODY_MM[1])),
        ]

    @property
    def size_mm(self) -> tuple[float, float]:
        """The rectangle of cuff, centred on the contact, that holds the seat's foot."""
        _, (across_mm, up_mm, _) = self.boxes[0]
        return 2 * across_mm, 2 * up_mm

    @property
    def top_mm(self) -> float:
        """The least y of a contact whose seat is clear of the cuff's edge at the landmark."""
        return self.size_mm[1] / 2 + EDGE_MM


def seat_for(modalities: Sequence[str], contact_mm: Sequence[float]) -> Seat:
    """With both modalities, the coin motor is the pusher's face."""
    return Seat(max(contact_mm) + 2 * PLAY_MM, "pressure" in modalities)


def seat_frames(limb: Limb, positions: ArrayLike) -> tuple[Floats, Floats]:
    """Each seat's origin (..., 3), and its three axes as rows (..., 3, 3)."""
    origins, out = limb.points_mm(positions), limb.normals(positions)
    above, below = (limb.points_mm(np.add(positions, (0, step_mm))) for step_mm in (-2, 2))
    across = np.cross(above - below, out)
    across /= np.linalg.norm(across, axis=-1, keepdims=True)
    return origins, np.stack([across, np.cross(out, across), out], axis=-2)


def collide(seat: Seat, frames: tuple[Floats, Floats], other: tuple[Floats, Floats]) -> NDArray:
    """Whether each of many seats meets one other. Both are as `seat_frames` gives them.

    Boxes count as apart if a face of either separates them, which errs towards meeting.
    """
    origins, axes = frames
    reach_mm = 2 * np.linalg.norm(np.abs(seat.boxes).max(axis=(0, 1)))
    near = np.linalg.norm(origins - other[0], axis=-1) < reach_mm
    turns = axes[near] @ other[1].T  # from the other's frame to each seat's
    offsets = np.einsum("nij,nj->ni", axes[near], other[0] - origins[near])
    met = np.zeros(len(turns), bool)
    for own, theirs in product(np.array(seat.boxes), repeat=2):
        own_half, their_half = np.ptp(own, axis=0) / 2, np.ptp(theirs, axis=0) / 2
        between = offsets + turns @ theirs.mean(axis=0) - own.mean(axis=0)
        back = np.einsum("nij,ni->nj", turns, between)
        apart = (np.abs(between) >= own_half + np.abs(turns) @ their_half).any(axis=1)
        met |= ~(apart | (np.abs(back) >= their_half + own_half @ np.abs(turns)).any(axis=1))
    near[near] = met
    return near
