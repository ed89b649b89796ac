"""What a socket must allow for, and what it is built of, apart from the map."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from phantommap.errors import PhantomMapError
from phantommap.maps.board import Board, most_actuators
from phantommap.maps.geometry import Patch
from phantommap.maps.seats import CLEARANCE_MM, SOCKET_WALL_MM, WALL_MM

KINDS = {"servo": ("pressure",), "vibrator": ("vibration",), "hybrid": ("pressure", "vibration")}


class Vividness(NamedTuple):
    """How a touch was described."""

    site: Patch
    finger: int
    value: float  # from -1 for the base of a finger, felt weakly, to 1 for its tip, felt strongly


@dataclass(frozen=True)
class Needs:
    """Areas are in limb coordinates. No shift, twist or slide brings a contact onto `keep_out`."""

    keep_out: tuple[Patch, ...] = ()  # scars, numb or painful skin, and electrodes
    shift_mm: float = 5.0  # how far off the socket sits on an ordinary day, in any direction
    twist_deg: float = 8.0  # how far it turns round the limb, where that is further
    slide_mm: float = 0.0  # how far it slides along the limb, where that is further
    substitute: bool = False  # give each unserved finger a site to learn
    unlearnable: tuple[Patch, ...] = ()  # no place for such a site: numb, or felt as the hand
    failed: tuple[Patch, ...] = ()  # planned sites that were not felt as their finger
    described: tuple[Vividness, ...] = ()

    def __post_init__(self) -> None:
        _check_range("shift", self.shift_mm, 0, 20, "millimetres")
        _check_range("twist", self.twist_deg, 0, 45, "degrees")
        _check_range("slide", self.slide_mm, 0, 30, "millimetres")
        areas = tuple(Patch(*area) for area in self.keep_out)
        if not all(min(area[2:]) > 0 and math.isfinite(sum(area)) for area in areas):
            raise PhantomMapError(
                "A keep-out area is its centre, then a width and a height above 0, in millimetres.",
                option="keep_out",
            )
        object.__setattr__(self, "keep_out", areas)


@dataclass(frozen=True)
class Design:
    """The actuators to build with."""

    kind: str | None = None  # one of `KINDS`; by default servos on a PCA9685, and else vibrators
    driver: str = "pca9685"
    footprint_mm: tuple[float, float] = (10.0, 10.0)  # the skin that one touches: width and height
    spacing_mm: float = 14.0  # the least distance between centres

    def __post_init__(self) -> None:
        if self.kind is not None and self.kind not in KINDS:
            raise PhantomMapError(
                f"There is no kind called {self.kind}. Name one of {', '.join(KINDS)}.",
                option="kind",
            )
        most_actuators(self.driver, self.modalities)
        for side_mm in self.footprint_mm:
            _check_range("footprint", side_mm, 3, 60, "millimetres")
        _check_range("spacing", self.spacing_mm, 3, 60, "millimetres")

    @classmethod
    def of(cls, board: Board) -> "Design":
        """The design that a socket's board file implies."""
        kind = next(name for name, each in KINDS.items() if set(each) == set(board.modalities))
        return cls(kind, board.chips[-1].driver, board.array.contact_mm)

    @property
    def modalities(self) -> tuple[str, ...]:
        return KINDS[self.kind or ("servo" if self.driver == "pca9685" else "vibrator")]


@dataclass(frozen=True)
class Cuff:
    """The sizes of the printed parts."""

    clearance_mm: float = CLEARANCE_MM  # between the skin and the cuff
    wall_mm: float = WALL_MM
    socket_wall_mm: float = SOCKET_WALL_MM  # on which the drill guide lies


def _check_range(option: str, value: float, least: float, most: float, unit: str) -> None:
    if not least <= value <= most:
        raise PhantomMapError(
            f"The {option} must be from {least} to {most} {unit}, not {value:g}.", option=option
        )


ORDINARY = Needs()
SERVOS = Design()
USUAL_CUFF = Cuff()
