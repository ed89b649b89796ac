"""What `trim` and `selftest` share: they move actuators beyond any wearer's limits."""

import sys
from typing import TYPE_CHECKING

import click

from phantommap.errors import PhantomMapError

if TYPE_CHECKING:
    from phantommap.link.device import Device

MAX_LINE_BYTES = 1000


def read_line() -> str | None:
    """A line that was typed or piped, or None at the end of the input."""
    line = sys.stdin.buffer.readline(MAX_LINE_BYTES)
    return line.decode("utf-8-sig", "replace").strip() if line else None


def confirm_off_limb(device: "Device") -> None:
    click.echo(
        f"This moves the actuators of {device.name} at {device.port} with no regard for comfort "
        "or pain.\nIs the array off the limb? [y/N] ",
        err=True,
        nl=not sys.stdin.isatty(),
    )
    if (read_line() or "").casefold() not in ("y", "yes"):
        raise PhantomMapError(
            "Nothing was moved. Take the array off the limb, run the command again and answer yes."
        )
