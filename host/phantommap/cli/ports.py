"""The `--port` option, and the board behind it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from phantommap.connection import Connection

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
