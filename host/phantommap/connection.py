"""Opens a board by its port: a real one, one that is being simulated, or a fresh simulated one."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import NamedTuple

from phantommap.link import discovery
from phantommap.link.clock import WallClock
from phantommap.link.device import Device
from phantommap.link.errors import PortBusy
from phantommap.link.exchange import blind_stop
from phantommap.link.line import Line
from phantommap.link.transport import write_past_lock
from phantommap.sim.control import Control, find_control
from phantommap_protocol.messages import STOP

SIMULATED = "sim:"

Tell = Callable[[str], None]  # hears that the cable was pulled, and that the board is back


class Connection(NamedTuple):
    device: Device
    control: Control | None  # of a simulated board

    def real_time(self) -> AbstractContextManager[None]:
        """While this lasts, a simulated board keeps pace with people and other programs."""
        return self.control.real_time() if self.control else nullcontext()


@contextmanager
def connect(port: str | None = None, tell: Tell | None = None) -> Iterator[Connection]:
    """`port` is a serial port, a pyserial URL or "sim:ARRAY". None finds the only board attached.

    Leaving ends what the caller began, and Ctrl-C releases everything.
    """
    with open_line(port, tell) as (line, control):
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
        except KeyboardInterrupt:
            interrupted = True
            raise
        finally:
            device.close(stop=interrupted)


@contextmanager
def open_line(port: str | None, tell: Tell | None = None) -> Iterator[tuple[Line, Control | None]]:
    """Open the port, whatever runs on the board, and write nothing yet."""
    tell = tell or (lambda text: None)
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


def stop(port: str) -> bool:
    """Release everything, also if another program holds the port. True if the board confirms it."""
    try:
        with open_line(port) as (line, _):
            line.wait_for_return_s = 0
            line.write(blind_stop())  # works even if no reply can get through
            line.greet()  # with a firmware of any version
            line.call(STOP)
    except PortBusy:
        # Any one frame may be damaged, and there is no reply to go by.
        if not write_past_lock(port, blind_stop() * 3):
            raise
        return False
    return True
