"""A socket fitted to a map."""

from dataclasses import dataclass

from phantommap.maps.board import Board
from phantommap.maps.fingers import FINGERS
from phantommap.maps.geometry import Patch, Placement

WALL_MM = 2.0  # the least socket wall between two holes


@dataclass(frozen=True)
class Fitting:
    """Which socket goes where on the limb, and which finger each actuator stands for."""

    board: Board
    placement: Placement
    fingers: tuple[int, ...]  # per actuator; 0 leaves it unused
    chances: tuple[float, ...]  # per actuator: of being felt as that finger, shift included
    substitutes: tuple[int, ...] = ()  # actuators on map-free skin, which the wearer must learn
    keep_out: tuple[Patch, ...] = ()  # scars, numb or painful skin, and electrodes
    emg_areas: tuple[Patch, ...] = ()  # map-free skin suggested for electrodes
    absent: tuple[int, ...] = ()  # fingers that the map does not have
    shift_mm: float = 5.0  # how crooked the socket was expected to sit
    found_shift_mm: tuple[float, float] = (0.0, 0.0)  # from `placement`, as `recheck` found it

    @property
    def active(self) -> tuple[int, ...]:
        """The actuators in use, substitutes included."""
        return tuple(actuator for actuator, finger in enumerate(self.fingers) if finger)

    @property
    def unserved(self) -> tuple[int, ...]:
        """The fingers that no actuator stands for."""
        return tuple(finger for finger in FINGERS if finger not in self.fingers)

    @property
    def under_electrodes(self) -> tuple[int, ...]:
        """Unused actuators that must be taken out to make room in `emg_areas`."""
        return tuple(
            actuator
            for actuator in range(self.board.count)
            if any(self.contact(actuator).gap_mm(area) < WALL_MM for area in self.emg_areas)
        )

    def contact(self, actuator: int) -> Patch:
        """The skin that an actuator touches, in limb coordinates."""
        return self.placement.to_limb(self.board.contact(actuator), self.board.size_mm)
