"""A board's state in plain words, and what to do next."""

from typing import Any

from phantommap.link.device import Device
from phantommap.link.faults import explain_cause, explain_profile
from phantommap.link.replies import MODE_NAMES, Status, set_bits
from phantommap.maps.fingers import NAMES
from phantommap_firmware import VERSION
from phantommap_protocol.codes import Cause, Mode, ProfileState


def describe_mode(status: Status) -> str:
    if status.mode == Mode.IDLE:
        return f"idle, because {explain_cause(status.cause, status.detail)[0]}"
    if status.mode == Mode.FEEDBACK:
        source = ", from the host's forces" if status.streaming else ""
        return f"giving feedback at {status.strength_percent}% strength{source}"
    return "in a session" if status.mode == Mode.SESSION else "on the bench"


def failed_fingers(status: Status) -> list[str]:
    return [NAMES[index + 1] for index in set_bits(status.failed_sensors)]


def failed_chips(device: Device, status: Status) -> list[str]:
    indices = set_bits(status.failed_chips)
    return [f"{device.board.document['chips'][index]['address']:#04x}" for index in indices]


def link_counters(device: Device, status: Status) -> dict[str, int]:
    """The board counts since it started, and the host since it connected."""
    host = device.line.exchange.counters
    return {
        "frames": status.frames,
        "corrupt": status.corrupt,
        "stale": status.stale,
        "repeated": status.repeated,
        "host_retries": host.retries,
        "host_corrupt": host.corrupt,
        "host_reconnections": host.reconnections,
    }


def describe_link(counters: dict[str, int]) -> list[str]:
    return [
        "board: {frames} frames, {corrupt} corrupt, {stale} stale, {repeated} repeated".format_map(
            counters
        ),
        "host: {host_retries} retries, {host_corrupt} corrupt, {host_reconnections} "
        "reconnections".format_map(counters),
    ]


def summarise(device: Device, status: Status) -> dict[str, Any]:
    """Plain data, which `status --json` prints as it is."""
    profile = None if device.is_rig else device.profile()
    return {
        "port": device.port,
        "array": device.name,
        "rows": device.hello.rows,
        "columns": device.hello.cols,
        "board_hash": device.hello.board_hash.hex(),
        "unique_id": device.unique_id.hex(),
        "simulated": device.simulated,
        "firmware": device.firmware,
        "mode": MODE_NAMES[status.mode],
        "cause": _name(Cause, status.cause) if status.mode == Mode.IDLE else None,
        "state": describe_mode(status),
        "released": bool(status.released),
        "profile": None if device.is_rig else _name(ProfileState, status.profile),
        "wearer": profile and profile.wearer,
        "fingers": profile and profile.fingers,
        "masked": profile and sorted(profile.masked),
        "strength_percent": status.strength_percent,
        "untrimmed": status.untrimmed,
        "battery_v": status.battery_mv / 1000,
        "failed_sensors": failed_fingers(status),
        "failed_chips": failed_chips(device, status),
        "link": link_counters(device, status),
        "next": advise(device, status),
    }


def advise(device: Device, status: Status) -> str:
    """The most pressing next step, to follow "Next:"."""
    sentence = _most_pressing(device, status)
    return sentence[0].lower() + sentence[1:]


def _most_pressing(device: Device, status: Status) -> str:
    remedy = explain_cause(status.cause, status.detail)[1] if status.mode == Mode.IDLE else ""
    if remedy and status.cause != Cause.PROFILE:
        return remedy
    if device.firmware != VERSION:
        return f"Run `phantommap flash` to install firmware {VERSION}; it keeps the profile."
    if status.failed_sensors or status.failed_chips:
        return "Take the array off the limb and run `phantommap selftest`."
    if status.untrimmed:
        return "With the array off the limb, run `phantommap trim`."
    if device.is_rig:
        return "Run `phantommap calibrate SESSION` with the wearer."
    if status.mode == Mode.FEEDBACK:
        return "Watch it with `phantommap monitor`, or release it with `phantommap stop`."
    return explain_profile(status.profile)[1]


def _name(codes: type, number: int) -> str:
    names = (name for name, value in vars(codes).items() if name.isupper() and value == number)
    return next(names, str(number)).lower()
