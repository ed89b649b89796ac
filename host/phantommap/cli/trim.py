"""`phantommap trim`."""

import re
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from phantommap.cli.bench import confirm_off_limb, read_line
from phantommap.cli.common import json_option, next_step, print_json
from phantommap.cli.ports import open_device, port_option
from phantommap.errors import PhantomMapError

if TYPE_CHECKING:
    from phantommap.link.device import Device

# The arrows as terminals send them, in both of their modes, and as Windows does.
STEPS_US = {
    **dict.fromkeys(("-", "\x1b[D", "\x1bOD", "\x1bK"), -10),
    **dict.fromkeys(("+", "=", "\x1b[C", "\x1bOC", "\x1bM"), 10),
    **dict.fromkeys(("[", "\x1b[B", "\x1bOB", "\x1bP"), -50),
    **dict.fromkeys(("]", "\x1b[A", "\x1bOA", "\x1bH"), 50),
}
LEGEND = """\
Rest: well clear of the skin. Maximum: the deepest that it may ever press.
left/right or - +  10 µs     down/up or [ ]  50 µs
Enter accept     b back to rest     s skip this servo     q quit"""
HOLD_S = 20  # after the last key; a servo that is held against its stop overheats
LEAST_STROKE_US = 60  # what the firmware asks for, and two counts for its rounding
MAX_LINES = 1000


@click.command()
@port_option
@click.option(
    "--servo",
    "servos",
    type=click.IntRange(min=0),
    metavar="N",
    multiple=True,
    help="Trim this servo, counting from 0. Can be repeated.  [default: those with no trim]",
)
@click.option("--all", "every", is_flag=True, help="Trim every servo again.")
@click.option("--show", is_flag=True, help="Only print the stored trim.")
@json_option
def command(
    port: str | None, servos: Sequence[int], every: bool, show: bool, as_json: bool
) -> None:
    """Set each servo's rest and maximum, off the limb.

    At a terminal, the arrow keys move the servo. From a pipe, the first line is "yes", and each
    other line is SERVO REST_US MAXIMUM_US, as --show prints them. Each servo is stored at once.

    \b
    Examples:
      phantommap trim
      phantommap trim --show --port sim:hybrid-3x5
    """
    from phantommap.link.summary import advise

    with open_device(port) as connection:
        device = connection.device
        if "pressure" not in device.board.modalities:
            raise PhantomMapError(f"{device.name} has no servos. Go on with `phantommap selftest`.")
        if any(servo >= device.board.count for servo in servos):
            raise PhantomMapError(f"{device.name} has servos 0–{device.board.count - 1}. Name one.")
        before = device.trims()
        if not show and not sys.stdin.isatty():
            if servos or every:
                raise click.UsageError("From a pipe, each line names its servo.")
            confirm_off_limb(device)
            _store_piped(device)
        elif not show and (chosen := servos or [i for i, t in enumerate(before) if every or not t]):
            confirm_off_limb(device)
            with connection.real_time():
                _walk(device, chosen, before)
        trims, advice = device.trims(), advise(device, device.status())

    if as_json:
        pairs = [trim and {"rest_us": trim[0], "maximum_us": trim[1]} for trim in trims]
        print_json({"array": device.name, "trims": pairs})
    else:
        click.echo("servo  rest_us  maximum_us")
        for servo, trim in enumerate(trims):
            click.echo("{:5}  {:>7}  {:>10}".format(servo, *trim or ("-", "-")))
    if any(old and old != new for old, new in zip(before, trims, strict=True)):
        next_step("run `phantommap comfort SESSION` and `upload` again: a new trim voids comfort.")
    elif None in trims or show:
        next_step(advice)
    elif trims == before:
        next_step("nothing has changed. Use --servo N or --all to trim again.")
    else:
        next_step("check the wiring with `phantommap selftest`.")


def _problem(device: "Device", rest_us: int, maximum_us: int) -> str | None:
    limits = device.board.limits
    low_us, high_us = limits["pulse_us"]
    if not (low_us <= rest_us <= high_us and low_us <= maximum_us <= high_us):
        return f"Pulses must be {low_us}–{high_us} µs."
    margin_us = maximum_us * limits["oscillator_percent"] // 100
    if abs(maximum_us - rest_us) < margin_us + LEAST_STROKE_US:
        return f"The maximum must be at least {margin_us + LEAST_STROKE_US} µs from rest."
    return None


def _store_piped(device: "Device") -> None:
    """Every line is checked before any is stored."""
    trims: dict[int, tuple[int, int]] = {}
    for number in range(2, MAX_LINES):
        if (line := read_line()) is None:
            break
        cells = re.split(r"[\s,;]+", line.replace('"', "").strip(",; \t"))
        if not any(map(str.isdigit, line)) or cells[1:] == ["-", "-"]:
            continue  # headings, or a servo that --show found untrimmed
        problem: str | None
        if len(cells) != 3 or not all(map(str.isdecimal, cells)):
            problem = "Give SERVO REST_US MAXIMUM_US as three whole numbers."
        else:
            servo, rest_us, maximum_us = map(int, cells)
            if servo >= device.board.count or servo in trims:
                problem = f"Name each of the servos 0–{device.board.count - 1} at most once."
            else:
                problem = _problem(device, rest_us, maximum_us)
            trims[servo] = rest_us, maximum_us
        if problem:
            raise PhantomMapError(f"Line {number} is {line!r:.40}. {problem} Nothing was stored.")
    else:
        raise PhantomMapError(f"The input has over {MAX_LINES} lines. Give one line per servo.")
    if not trims:
        raise PhantomMapError("No trim was given. After yes, give SERVO REST_US MAXIMUM_US lines.")
    device.begin_bench()
    for servo, trim in trims.items():
        device.set_trim(servo, *trim)


def _walk(
    device: "Device", servos: Sequence[int], stored: Sequence[tuple[int, int] | None]
) -> None:
    from phantommap.cli.keys import single_keys
    from phantommap.link.wiring import actuator_wiring

    click.echo(LEGEND, err=True)
    device.begin_bench()
    with single_keys():
        for servo in servos:
            click.echo(
                f"\nServo {servo}, {actuator_wiring(device.board, 'pressure', servo)}", err=True
            )
            if not _trim_one(device, servo, stored[servo]):
                break
    click.echo(err=True)


def _trim_one(device: "Device", servo: int, stored: tuple[int, int] | None) -> bool:
    """False if the builder quits."""
    # The middle of its range is the pulse least likely to drive a servo into its stop.
    rest_us = stored[0] if stored else sum(device.board.limits["pulse_us"]) // 20 * 10
    while True:
        key, rest_us = _adjust(device, servo, "rest", rest_us)
        maximum_us = stored[1] if stored and stored[0] == rest_us else rest_us
        while key == "\n":
            key, maximum_us = _adjust(device, servo, "maximum", maximum_us)
            if key != "\n" or not (problem := _problem(device, rest_us, maximum_us)):
                break
            click.echo(f"  {problem}", err=True)
        # An untrimmed servo has no rest to return to, and would stay where it is.
        device.jog(servo, rest_us if key == "\n" or not stored else stored[0])
        device.clock.sleep(device.board.limits["travel_ms"] / 1000)
        if key == "\n":
            device.set_trim(servo, rest_us, maximum_us)
        if key != "b":
            return key != "q"


def _adjust(device: "Device", servo: int, name: str, pulse_us: int) -> tuple[str, int]:
    """Follow the keys. Returns the one that ended it (Enter, b, s or q), and the pulse."""
    from phantommap.cli.keys import END, ESCAPE, read_key

    low_us, high_us = device.board.limits["pulse_us"]
    renew_s, idle_s = device.board.limits["longest_stimulus_ms"] / 3000, 0.0
    while True:
        if idle_s < HOLD_S:
            device.jog(servo, pulse_us)
        click.echo(f"\r  {name:8}{pulse_us:5} µs", err=True, nl=False)
        key = read_key(renew_s)
        idle_s = 0.0 if key else idle_s + renew_s
        if key in STEPS_US:
            pulse_us = min(max(pulse_us + STEPS_US[key], low_us), high_us)
        elif (key := "q" if key in (END, ESCAPE) else (key or "").lower()) in ("\n", "b", "s", "q"):
            click.echo(err=True)
            return key, pulse_us
