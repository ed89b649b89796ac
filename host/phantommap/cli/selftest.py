"""`phantommap selftest`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from phantommap.cli.bench import confirm_off_limb
from phantommap.cli.common import json_option, next_step, print_json
from phantommap.cli.ports import Connection, open_device, port_option
from phantommap.errors import PhantomMapError
from phantommap.maps.fingers import NAMES

if TYPE_CHECKING:
    from phantommap.link.selftest import Check

PARTS = ("actuators", "sensors", "buttons")
SIMULATED_PRESS_N = 5.0


@click.command()
@port_option
@click.option("--only", type=click.Choice(PARTS), help="Test nothing else.")
@click.option(
    "--wait",
    "wait_s",
    type=click.IntRange(min=1),
    metavar="SECONDS",
    default=10,
    show_default=True,
    help="How long to wait for each fingertip and button to be pressed.",
)
@json_option
def command(port: str | None, only: str | None, wait_s: int, as_json: bool) -> None:
    """Find the miswired channel, off the limb.

    Each actuator moves in turn, row by row: watch for one out of order. You are then asked to press
    each fingertip and button. From a pipe, the first line is "yes". It fails if any part does.

    \b
    Examples:
      phantommap selftest
      echo yes | phantommap selftest --port sim:hybrid-3x5
    """
    checks = []
    with open_device(port) as connection:
        confirm_off_limb(connection.device)
        for check in _walk(connection, [only] if only else list(PARTS), wait_s):
            checks.append(check)
            if not as_json:
                verdict = "FAULT" if check.problem else "ok"
                click.echo(f"{verdict:7}{check.part:17}{check.measured:>7}  {check.wiring}")
    faults = [check for check in checks if check.problem]
    if as_json:
        print_json({"passed": not faults, "checks": [check._asdict() for check in checks]})
    if faults:
        lines = [f"{check.part} ({check.wiring})\n    {check.problem}" for check in faults]
        summary = f"{len(faults)} of {len(checks)} checks failed. Mend these, then run it again:"
        raise PhantomMapError("\n  ".join([summary, *lines]))
    if not as_json:
        click.echo(f"All {len(checks)} checks passed.")
    next_step("with the wearer, run `phantommap comfort SESSION`.")


def _walk(connection: Connection, parts: list[str], wait_s: int) -> Iterator["Check"]:
    from phantommap.link import selftest

    device, control = connection

    @contextmanager
    def ask(what: int | str) -> Iterator[None]:
        """On a simulated board, the pressing is simulated too."""

        def press(down: bool) -> None:
            if control and isinstance(what, str):
                control.set_button(what, down)
            elif control:
                control.set_force(int(what), SIMULATED_PRESS_N * down)

        name = f"{what} button" if isinstance(what, str) else f"{NAMES[what]} fingertip"
        click.echo(f"Press the {name}, then let go.", err=True)
        press(True)
        try:
            yield
        finally:
            press(False)

    supply = list(selftest.check_supply(device))
    yield from supply
    if any(check.problem for check in supply):
        return  # the board refuses the bench
    device.begin_bench()
    if "actuators" in parts:
        results = {}
        for key in selftest.actuators_to_test(device):
            results[key] = selftest.check_actuator(device, *key)
            yield results[key]
        yield from selftest.shared_causes(device, results)
    if "sensors" in parts:
        yield from selftest.check_sensors(device, ask, wait_s)
    if "buttons" in parts:
        yield from selftest.check_buttons(device, ask, wait_s)
