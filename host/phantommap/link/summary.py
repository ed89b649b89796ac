"""A board's state in plain words, and what to do next."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from phantommap.link.device import Device
from phantommap.link.faults import code_name, explain_cause, explain_profile
from phantommap.link.replies import FAILED_READING, MODE_NAMES, Status, set_bits
from phantommap.maps.fingers import FINGERS, NAMES
from phantommap_firmware import VERSION
from phantommap_protocol.codes import SIDES, Cause, Mode, ProfileState

Sample = dict[str, Any]


def describe_mode(status: Status) -> str:
    if status.mode == Mode.IDLE:
        return f"idle, because {explain_cause(status.cause, status.detail)[0]}"
    if status.mode == Mode.FEEDBACK:
        source = ", from the host's forces" if status.streaming else ""
        return f"giving feedback at {status.strength_percent}% strength{source}"
    return "in a session" if status.mode == Mode.SESSION else "on the bench"


def battery_v(status: Status) -> float | None:
    """None on a board that does not sense its battery."""
    return status.battery_mv / 1000 if status.battery_mv or status.cause == Cause.BATTERY else None


def failed_fingers(status: Status) -> list[str]:
    return [NAMES[index + 1] for index in set_bits(status.failed_sensors)]


def failed_chips(device: Device, status: Status) -> list[str]:
    indices = set_bits(status.failed_chips)
    return [f"{device.board.chips[index].address:#04x}" for index in indices]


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
    """Plain data, ready for JSON."""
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
        "cause": code_name(Cause, status.cause) if status.mode == Mode.IDLE else None,
        "state": describe_mode(status),
        "released": bool(status.released),
        "profile": None if device.is_rig else code_name(ProfileState, status.profile),
        "wearer": profile and profile.wearer,
        "side": profile and SIDES[profile.side],
        "fingers": profile and profile.fingers,
        "masked": profile and sorted(profile.masked),
        "strength_percent": status.strength_percent,
        "untrimmed": status.untrimmed,
        "battery_v": battery_v(status),
        "failed_sensors": failed_fingers(status),
        "failed_chips": failed_chips(device, status),
        "link": link_counters(device, status),
        "next": advise(device, status),
    }


def watch(device: Device, seconds: float | None, rate_hz: float) -> Iterator[Sample]:
    """Forces, outputs and counters, as plain data, for that long or without end."""
    start_s = device.clock.now_s()
    for index in count(1):
        time_s = device.clock.now_s() - start_s
        status, live = device.status(), device.live()
        # Until arming has zeroed the sensors, only their raw readings mean anything.
        armed = status.mode == Mode.FEEDBACK
        forces_mn = live.forces_mn if armed else live.readings_mn
        unread = [
            NAMES[f] for f, mn in zip(FINGERS, forces_mn, strict=True) if mn == FAILED_READING
        ]
        yield {
            "time_s": round(time_s, 3),
            "mode": MODE_NAMES[status.mode],
            "state": describe_mode(status),
            "forces_n": [0.0 if mn == FAILED_READING else mn / 1000 for mn in forces_mn],
            "failed_sensors": sorted({*failed_fingers(status), *unread}),
            "levels": live.levels,
            "sites": live.sites,
            "battery_v": battery_v(status),
            "link": link_counters(device, status),
        }
        if seconds is not None and time_s >= seconds:
            return
        device.clock.sleep(max(0.0, start_s + index / rate_hz - device.clock.now_s()))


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
    if status.profile == ProfileState.MISSING:
        return "Run `phantommap selftest` off the limb; with the wearer, `comfort` and `upload`."
    return explain_profile(status.profile)[1]
