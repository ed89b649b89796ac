"""The `--port` option, and the board behind it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING, NamedTuple

import click

if TYPE_CHECKING:
    from phantommap.link.device import Device
    from phantommap.link.line import Line
    from phantommap.sim.control import Control

SIMULATED = "sim:"

port_option = click.option(
    "--port",
    metavar="PORT",
    help="A serial port, a pyserial URL, or sim:ARRAY for a fresh simulated board. "
    "[default: the only board attached]",
)


class Connection(NamedTuple):
    device: "Device"
    control: "Control | None"  # of a simulated board

    def real_time(self) -> AbstractContextManager[None]:
        return real_time(self.control)


def real_time(control: "Control | None") -> AbstractContextManager[None]:
    """While this lasts, a simulated board keeps pace with people and other programs."""
    return control.real_time() if control else nullcontext()


@contextmanager
def open_device(port: str | None) -> Iterator[Connection]:
    """Connect. Leaving ends what the command began, and Ctrl-C releases everything."""
    from phantommap.link import discovery
    from phantommap.link.device import Device
    from phantommap.link.exchange import blind_stop

    with open_line(port) as (line, control):
        try:
            device = Device(line)
        except KeyboardInterrupt:
            line.wait_for_return_s = 0
            line.write(blind_stop())
            raise
        discovery.remember(device.unique_id, device.name)
        interrupted = False
        try:
            yield Connection(device, control)
        except (KeyboardInterrupt, click.Abort):
            interrupted = True
            raise
        finally:
            device.close(stop=interrupted)


@contextmanager
def open_line(port: str | None) -> Iterator[tuple["Line", "Control | None"]]:
    """Open the port, whatever runs on the board, and write nothing yet."""
    from phantommap.link import discovery
    from phantommap.link.clock import WallClock
    from phantommap.link.line import Line
    from phantommap.sim.control import find_control

    def tell(text: str) -> None:
        click.echo(text, err=True)

    with ExitStack() as stack:
        port = discovery.only_board() if port is None else port
        control: Control | None
        if port.startswith(SIMULATED):
            from phantommap.maps.board import load_board
            from phantommap.sim.server import SimulatedBoard

            board = stack.enter_context(SimulatedBoard(load_board(port.removeprefix(SIMULATED))))
            port, control = board.port, board.control
        elif control := find_control(port):
            stack.enter_context(control)
        if control:
            line = Line(port, control.clock, control.port, tell)
        else:
            line = Line(port, WallClock(), discovery.follow(port), tell)
        stack.callback(line.close)
        yield line, control
