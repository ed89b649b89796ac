"""A socket fitted to a map."""

from dataclasses import dataclass

from phantommap.maps.board import Board
from phantommap.maps.geometry import Patch, Placement


@dataclass(frozen=True)
class Fitting:
    """Which socket goes where on the limb, and which finger each actuator stands for."""

    board: Board
    placement: Placement
    fingers: tuple[int, ...]  # per actuator; 0 leaves it unused
    chances: tuple[float, ...]  # per actuator: of being felt as that finger, shift included
    substitutes: tuple[int, ...] = ()  # actuators on map-free skin, which the wearer must learn
    keep_out: tuple[Patch, ...] = ()
    emg_areas: tuple[Patch, ...] = ()  # map-free skin suggested for electrodes

    def contact(self, actuator: int) -> Patch:
        """The skin that an actuator touches, in limb coordinates."""
        return self.placement.to_limb(self.board.contact(actuator), self.board.size_mm)
