"""Sets each servo's rest and maximum, off the limb: by moving it, or from a saved table."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, Protocol

from phantommap.errors import PhantomMapError
from phantommap.link.builder import Builder, confirm_off_limb
from phantommap.link.device import Device
from phantommap.maps.board import Board
from phantommap.maps.board_wiring import actuator_wiring, chip_of

HOLD_S = 20  # after the last move; a servo that is held against its stop overheats
LEAST_STROKE_US = 60  # what the firmware asks for, and two counts for its rounding
MAX_LINES = 1000

Trim = tuple[int, int]  # rest and maximum, in microseconds
Choice = Literal["accept", "back", "skip", "quit"]


class Trimmer(Builder, Protocol):
    def say(self, text: str) -> None: ...

    def move(self, end: str, pulse_us: int, timeout_s: float) -> int | Choice | None:
        """Show which end is being set. Returns microseconds to add, a choice, or None in time."""


def stored_trims(device: Device) -> list[Trim | None]:
    if "pressure" not in device.board.modalities:
        raise PhantomMapError(f"{device.name} has no servos. Go on with `phantommap selftest`.")
    return device.trims()


def trim_problem(board: Board, servo: int, rest_us: int, maximum_us: int) -> str | None:
    low_us, high_us = board.limits.pulse_us
    if not (low_us <= rest_us <= high_us and low_us <= maximum_us <= high_us):
        return f"Pulses must be {low_us}–{high_us} µs."
    margin_us = maximum_us * board.limits.oscillator_percent // 100
    if abs(maximum_us - rest_us) < margin_us + LEAST_STROKE_US:
        return f"The maximum must be at least {margin_us + LEAST_STROKE_US} µs from rest."
    if maximum_us < rest_us and chip_of(board, "pressure", servo).pins:
        return "On the Pico's own pins, the maximum must be the longer pulse. Turn the servo round."
    return None


def restore_trims(device: Device, builder: Builder, lines: Iterable[str]) -> None:
    """Each line is SERVO REST_US MAXIMUM_US, and all are checked before any is stored."""
    confirm_off_limb(device, builder)
    trims = _read_trims(device.board, lines)
    device.begin_bench()
    for servo, trim in trims.items():
        device.set_trim(servo, *trim)


def _read_trims(board: Board, lines: Iterable[str]) -> dict[int, Trim]:
    trims: dict[int, Trim] = {}
    for number, line in enumerate(lines, 2):  # the first was the confirmation
        if number > MAX_LINES:
            raise PhantomMapError(f"The input has over {MAX_LINES} lines. Give one line per servo.")
        cells = re.split(r"[\s,;]+", line.replace('"', "").strip(",; \t"))
        if not any(map(str.isdigit, line)) or cells[1:] == ["-", "-"]:
            continue  # headings, or a servo that was saved untrimmed
        problem: str | None
        if len(cells) != 3 or not all(map(str.isdecimal, cells)):
            problem = "Give SERVO REST_US MAXIMUM_US as three whole numbers."
        else:
            servo, rest_us, maximum_us = map(int, cells)
            if servo >= board.count or servo in trims:
                problem = f"Name each of the servos 0–{board.count - 1} at most once."
            else:
                problem = trim_problem(board, servo, rest_us, maximum_us)
            trims[servo] = rest_us, maximum_us
        if problem:
            raise PhantomMapError(f"Line {number} is {line!r:.40}. {problem} Nothing was stored.")
    if not trims:
        raise PhantomMapError("No trim was given. After yes, give SERVO REST_US MAXIMUM_US lines.")
    return trims


def trim_servos(device: Device, trimmer: Trimmer, servos: Sequence[int]) -> None:
    """Move each in turn as the trimmer says. Each is stored once its maximum is accepted."""
    stored = stored_trims(device)
    if not all(0 <= servo < len(stored) for servo in servos):
        raise PhantomMapError(f"{device.name} has servos 0–{len(stored) - 1}. Name one.")
    confirm_off_limb(device, trimmer)
    device.begin_bench()
    for servo in servos:
        trimmer.say(f"\nServo {servo}, {actuator_wiring(device.board, 'pressure', servo)}")
        if _trim_one(device, trimmer, servo, stored[servo]) == "quit":
            return


def _trim_one(device: Device, trimmer: Trimmer, servo: int, stored: Trim | None) -> Choice:
    limits = device.board.limits
    # The middle of its range is the pulse least likely to drive a servo into its stop.
    rest_us = stored[0] if stored else sum(limits.pulse_us) // 20 * 10
    while True:
        choice, rest_us = _adjust(device, trimmer, servo, "rest", rest_us)
        maximum_us = stored[1] if stored and stored[0] == rest_us else rest_us
        while choice == "accept":
            choice, maximum_us = _adjust(device, trimmer, servo, "maximum", maximum_us)
            problem = trim_problem(device.board, servo, rest_us, maximum_us)
            if choice != "accept" or not problem:
                break
            trimmer.say(f"  {problem}")
        # An untrimmed servo has no rest to return to, and would stay where it is.
        device.jog(servo, rest_us if choice == "accept" or not stored else stored[0])
        device.clock.sleep(limits.travel_ms / 1000)
        if choice == "accept":
            device.set_trim(servo, rest_us, maximum_us)
        if choice != "back":
            return choice


def _adjust(
    device: Device, trimmer: Trimmer, servo: int, end: str, pulse_us: int
) -> tuple[Choice, int]:
    low_us, high_us = device.board.limits.pulse_us
    renew_s, idle_s = device.board.limits.longest_stimulus_ms / 3000, 0.0
    while True:
        if idle_s < HOLD_S:
            device.jog(servo, pulse_us)
        move = trimmer.move(end, pulse_us, renew_s)
        if isinstance(move, str):
            return move, pulse_us
        idle_s = idle_s + renew_s if move is None else 0.0
        pulse_us = min(max(pulse_us + (move or 0), low_us), high_us)
