"""What stands at one site, in the seat's frame: material to add, and holes to take out."""

import math
from typing import NamedTuple

from manifold3d import Manifold

from phantommap.maps import seats
from phantommap.maps.fingers import NAMES
from phantommap.maps.seats import PLAY_MM, SEAT_WALL_MM, Seat
from phantommap.parts.solids import RELIEF_MM, box, joined, lettering, rod

ROOT_MM = -6.0  # a foot starts inside the limb, to reach a shell that curves away, and is trimmed
WIRE_MM = 2.6
SCREW_MM = 1.8  # an M2 screw cuts its own thread
PILOT_MM = 3.2  # for a 3 mm drill
BUSH_MM = 12.0  # across a drill guide's bush
STROKE_MM = 4.0  # into the skin with the horn straight down, past which it cannot press
HEAD_MM = 2.0
LETTER_MM = 3.0


class Mount(NamedTuple):
    body: Manifold
    holes: Manifold


def _label(actuator: int, finger: int, apart_mm: float) -> Manifold:
    """The number over the finger's first two letters, standing out of the plane z = 0."""
    number = lettering(str(actuator), LETTER_MM).translate((0, apart_mm / 2))
    name = lettering(NAMES[finger][:2].upper(), LETTER_MM).translate((0, -apart_mm / 2))
    return (number + name).extrude(2 * RELIEF_MM).translate((0, 0, -RELIEF_MM))


def mount(seat: Seat, actuator: int, finger: int, outside_mm: float) -> Mount:
    """The seat on a cuff whose outer surface is `outside_mm` above the skin."""
    label = _label(actuator, finger, LETTER_MM + 1)
    return _servo(seat, label) if seat.servo else _coin(seat, label, outside_mm)


def _coin(seat: Seat, label: Manifold, outside_mm: float) -> Mount:
    half_mm = seat.outer_mm / 2
    top_mm = max(outside_mm, seats.COIN_MM + SEAT_WALL_MM) + 0.5
    body = box((-half_mm, -half_mm, ROOT_MM), (half_mm, half_mm, top_mm))
    # The wires leave by a corner, where the square seat has wall to spare.
    corner_mm = min(half_mm - SEAT_WALL_MM - WIRE_MM / 2, seat.bore_mm / 2 / math.sqrt(2) + 0.3)
    wires = rod(WIRE_MM, ROOT_MM - 1, top_mm + 2).translate((corner_mm, corner_mm, 0))
    pocket = rod(seat.bore_mm, ROOT_MM - 1, seats.COIN_MM)
    # Without this, the two round holes would meet in knife edges.
    throat = box(
        (0, -WIRE_MM / 2 - 0.01, ROOT_MM - 1), (1, WIRE_MM / 2 + 0.01, seats.COIN_MM - 0.01)
    )
    throat = throat.scale((corner_mm * math.sqrt(2), 1, 1)).rotate((0, 0, 45))
    return Mount(body + label.translate((-0.8, -0.6, top_mm)), joined([pocket, wires, throat]))


def _servo(seat: Seat, label: Manifold) -> Mount:
    (left, near, _), (right, far, top) = seat.boxes[0]
    (side, _, low), (_, _, high) = seat.boxes[1]
    face = far - seats.PLATE_MM
    foot = box((left, near, ROOT_MM), (right, far, seats.GUIDE_MM))
    body = foot + box((left, face, 0), (right, far, top))
    window = box(
        (side - PLAY_MM, face - 1, low - PLAY_MM), (PLAY_MM - side, far + 1, high + PLAY_MM)
    )
    screw = rod(SCREW_MM, face - 1, far + 1).rotate((-90, 0, 0))
    middle, apart = (low + high) / 2, seats.SERVO_SCREWS_MM / 2
    screws = [screw.translate((0, 0, middle + away)) for away in (-apart, apart)]
    bore = rod(seat.bore_mm, ROOT_MM - 1, seats.SERVO_SHAFT_MM)
    on_back = label.rotate((90, 0, 180)).translate((0, far, seats.GUIDE_MM + LETTER_MM + 2.5))
    return Mount(body + on_back, joined([bore, window, *screws]))


def bush(actuator: int, finger: int, outside_mm: float) -> Mount:
    """Holds a drill square to the skin."""
    half_mm, top_mm = BUSH_MM / 2, outside_mm + 8
    body = box((-half_mm, -half_mm, ROOT_MM), (half_mm, half_mm, top_mm))
    label = _label(actuator, finger, LETTER_MM + PILOT_MM + 1.2).translate((0, 0, top_mm))
    return Mount(body + label, rod(PILOT_MM, ROOT_MM - 1, top_mm + 2))


def pusher(seat: Seat, carries_motor: bool) -> Manifold:
    """Standing on its head, under which the return spring goes. A coin motor may be its face."""
    diameter_mm = seat.bore_mm - 2 * PLAY_MM
    length_mm = seats.SERVO_SHAFT_MM - seats.SERVO_HORN_MM + STROKE_MM
    length_mm -= seats.COIN_MM * carries_motor
    edge_mm = min(1.0, diameter_mm / 4)  # chamfered, since it meets skin
    stem = rod(diameter_mm, 0, length_mm - edge_mm) + rod(diameter_mm - 2 * edge_mm, 0, length_mm)
    return stem.hull() + rod(seat.outer_mm, 0, HEAD_MM)
