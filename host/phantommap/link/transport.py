"""Bytes to and from a serial port. No call here blocks for long, whatever the other end does."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import serial

from phantommap.link.errors import Disconnected, LinkError, PortBusy

BAUD_RATE = 115200  # USB ignores it
READ_BYTES = 4096
WRITE_TIMEOUT_S = 1.0  # longer than the board stands still to erase flash

# After a hang-up pyserial raises SerialException, plain OSError or termios.error, by the call.
_PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
if sys.platform != "win32":
    import termios

    _PORT_ERRORS += (termios.error,)


class Transport:
    """An open port, locked against other programs that ask for the lock."""

    def __init__(self, port: str):
        self.port = port
        with _explaining_open(port):
            self._serial = _open(port)

    def read(self) -> bytes:
        """Whatever has arrived. `in_waiting` is no guide to that: a socket's is 0 or 1."""
        with self._watching():
            return self._serial.read(READ_BYTES)

    def write(self, data: bytes) -> None:
        """A write that times out may leave half a frame, which the board drops like any noise."""
        with self._watching(), suppress(serial.SerialTimeoutException):
            self._serial.write(data)

    def close(self) -> None:
        with suppress(*_PORT_ERRORS):
            self._serial.close()

    @contextmanager
    def _watching(self) -> Iterator[None]:
        """Close a port that fails at once: while it is open, its board returns under a new name."""
        try:
            yield
        except _PORT_ERRORS as error:
            self.close()
            raise Disconnected(f"{self.port} has gone.") from error


def write_past_lock(port: str, data: bytes) -> bool:
    """Send bytes through a port that another program holds. Returns whether that was possible.

    pyserial would discard the holder's unread input on opening. The kernel keeps one write whole,
    so these bytes cannot land inside one of the holder's frames. Windows shares no port.
    """
    if sys.platform == "win32":
        return False
    try:
        descriptor = os.open(port, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            return os.write(descriptor, data) == len(data)
        finally:
            os.close(descriptor)
    except OSError:
        return False


def _open(port: str) -> serial.Serial:
    settings = {"timeout": 0, "write_timeout": WRITE_TIMEOUT_S, "exclusive": True}
    if not port.lower().startswith("socket://"):
        return serial.serial_for_url(port, BAUD_RATE, **settings)  # type: ignore[arg-type]
    from phantommap.link.socket_port import SocketPort

    return SocketPort(port, BAUD_RATE, **settings)  # type: ignore[arg-type, return-value]


@contextmanager
def _explaining_open(port: str) -> Iterator[None]:
    refusals: tuple[type[Exception], ...] = (*_PORT_ERRORS, ValueError)  # the last for a bad URL
    see_devices = "`phantommap devices` lists the boards that are attached."
    try:
        yield
    except refusals as error:
        code = getattr(error, "errno", None)
        # On Windows pyserial keeps only the text of the error, and a held port is "denied".
        if code in (errno.EAGAIN, errno.EBUSY) or "PermissionError" in str(error):
            raise PortBusy(
                f"Another program is using {port}. End it (another phantommap command, Thonny or "
                "a serial terminal), then run the command again."
            ) from error
        if code == errno.EACCES:
            raise LinkError(
                f"You may not open {port}. Join the group that owns it, as in `sudo usermod -aG "
                "dialout $USER`, then log in again."
            ) from error
        if code == errno.ENOENT or "FileNotFoundError" in str(error):
            raise Disconnected(
                f"There is no port {port}. A board can come back under another name after it was "
                f"unplugged. {see_devices}"
            ) from error
        raise Disconnected(
            f"{port} is not a serial port that can be opened. {see_devices}"
        ) from error
