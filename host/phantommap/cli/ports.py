"""The `--port` option, and the board behind it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING

import click

from phantommap.connection import Connection

if TYPE_CHECKING:
    from phantommap.sim.control import Control

port_option = click.option(
    "--port",
    metavar="PORT",
    help="A serial port, a pyserial URL, or sim:ARRAY for a fresh simulated board. "
    "[default: the only board attached]",
)


@contextmanager
def open_device(port: str | None) -> Iterator["Connection"]:
    """As `connect`, with its news on standard error."""
    from phantommap.connection import connect

    with connect(port, lambda text: click.echo(text, err=True)) as connection:
        try:
            yield connection
        except click.Abort:
            raise KeyboardInterrupt from None  # which a prompt had caught; it must still release


def real_time(control: "Control | None") -> AbstractContextManager[None]:
    return control.real_time() if control else nullcontext()
