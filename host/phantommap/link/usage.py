"""What a socket has delivered to its wearer, by the board's own count."""

from dataclasses import dataclass

from phantommap.link.device import Device
from phantommap.link.errors import LinkError
from phantommap.link.faults import code_name, explain_cause
from phantommap.maps.fingers import FINGERS, NAMES
from phantommap_protocol.codes import FULL_LEVEL, SIDES, Cause
from phantommap_protocol.messages import USAGE_BANDS

_BAND = FULL_LEVEL // USAGE_BANDS
BANDS = [f"{start + 1}-{start + _BAND}" for start in range(0, FULL_LEVEL, _BAND)]


@dataclass(frozen=True)
class FingerUsage:
    contacts: int
    pressed_s: float
    seconds_by_level: dict[str, float]


@dataclass(frozen=True)
class Stop:
    cause: str
    count: int
    why: str  # as a clause about the board


@dataclass(frozen=True)
class Usage:
    """Since a profile for this limb was first uploaded."""

    array: str
    wearer: str | None
    side: str | None
    armed_s: float
    armings: int
    fingers: dict[str, FingerUsage]
    stops: list[Stop]  # the most frequent first
    last_stop: Stop | None


def read_usage(device: Device) -> Usage:
    """It moves nothing, and feedback goes on."""
    if device.is_rig:
        raise LinkError(f"{device.name} is a rig, and gives no feedback to count. Name a socket.")
    totals, profile = device.usage(), device.profile()
    fingers = {}
    for index, finger in enumerate(FINGERS):
        tenths = totals.pressed_ds[index * USAGE_BANDS :][:USAGE_BANDS]
        by_level = {band: each / 10 for band, each in zip(BANDS, tenths, strict=True)}
        fingers[NAMES[finger]] = FingerUsage(totals.contacts[index], sum(tenths) / 10, by_level)
    stops = {
        cause: Stop(code_name(Cause, cause), count, _why(cause))
        for cause, count in enumerate(totals.stops)
        if count
    }
    return Usage(
        device.name,
        profile.wearer if profile else None,
        SIDES[profile.side] if profile else None,
        totals.armed_ds / 10,
        totals.armings,
        fingers,
        sorted(stops.values(), key=lambda stop: -stop.count),
        stops.get(totals.last_cause),
    )


def _why(cause: int) -> str:
    """A board learns that it was switched off only as it starts again."""
    return (
        "it was switched off or lost power" if cause == Cause.POWER_ON else explain_cause(cause)[0]
    )
