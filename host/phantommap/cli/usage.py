"""`phantommap usage`."""

from dataclasses import asdict

import click

from phantommap.cli.common import json_option, next_step, print_json, print_table
from phantommap.cli.ports import open_device, port_option


@click.command()
@port_option
@json_option
def command(port: str | None, as_json: bool) -> None:
    """Show what a socket has delivered.

    For each finger: its contacts, and its time pressed at each level, in thousandths of the
    actuator's maximum. Also the time armed, and why feedback stopped. Feedback goes on meanwhile.

    \b
    Example:
      phantommap usage --port sim:cuff-5
    """
    from phantommap.link.summary import advise
    from phantommap.link.usage import BANDS, read_usage

    with open_device(port) as (device, _):
        usage, advice = read_usage(device), advise(device, device.status())
    if as_json:
        print_json(asdict(usage))
    elif not usage.armings:
        click.echo(f"{usage.array} has not given feedback yet.")
    else:
        limb = ", ".join(filter(None, [usage.wearer and repr(usage.wearer), usage.side]))
        click.echo(
            f"{usage.array} ({limb or 'no profile'}) was armed {_times(usage.armings)}, "
            f"for {_duration(usage.armed_s)} in all.\n"
        )
        rows = [
            (
                name,
                each.contacts,
                *map(_duration, (each.pressed_s, *each.seconds_by_level.values())),
            )
            for name, each in usage.fingers.items()
        ]
        print_table(("Finger", "Contacts", "Pressed", *BANDS), rows)
        click.echo()
        for stop in usage.stops:
            last = " (the last stop)" * (stop == usage.last_stop)
            click.echo(f"Stopped {_times(stop.count)} because {stop.why}{last}.")
    next_step(advice)


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count:,} times"


def _duration(seconds: float) -> str:
    for unit, size_s in ("h", 3600), ("min", 60), ("s", 1):
        if seconds >= 2 * size_s or (seconds and size_s == 1):
            return f"{seconds / size_s:.{int(seconds < 100 * size_s)}f} {unit}"
    return "-"
