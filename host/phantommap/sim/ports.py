"""The serial port that a host opens: a pty, or a socket on the loopback interface."""

import os
import select
import socket
from contextlib import suppress
from typing import Protocol

CHUNK_BYTES = 65536


class Port(Protocol):
    """The board's end. No call blocks."""

    name: str

    def fileno(self) -> int:
        """Readable when there is something to do."""

    def read(self) -> bytes: ...

    def write(self, data: bytes) -> int:
        """Returns how many bytes were taken."""

    def close(self) -> None: ...


def raw_pty() -> tuple[int, int]:
    """A master and a slave that pass every byte unchanged."""
    import tty  # absent on Windows

    master, slave = os.openpty()
    tty.setraw(slave)
    return master, slave


class PtyPort:
    def __init__(self) -> None:
        # Holding the slave open lets hosts come and go without hanging the port up.
        self._master, self._slave = raw_pty()
        os.fchmod(self._slave, 0o600)
        os.set_blocking(self._master, False)
        self.name = os.ttyname(self._slave)

    def fileno(self) -> int:
        return self._master

    def read(self) -> bytes:
        data = b""
        with suppress(BlockingIOError):
            while len(data) < CHUNK_BYTES:
                data += os.read(self._master, CHUNK_BYTES)
        return data

    def write(self, data: bytes) -> int:
        try:
            return os.write(self._master, data)
        except BlockingIOError:
            return 0

    def close(self) -> None:
        os.close(self._master)
        os.close(self._slave)


class SocketPort:
    """Serves one host at a time. With none, output is lost, as it is with DTR low."""

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._host: socket.socket | None = None
        self.name = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"

    def fileno(self) -> int:
        return (self._host or self._listener).fileno()

    def read(self) -> bytes:
        while select.select([self], [], [], 0)[0]:
            if not self._host:
                self._host = self._listener.accept()[0]
                self._host.setblocking(False)
                self._host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                continue
            with suppress(ConnectionError):
                if data := self._host.recv(CHUNK_BYTES):
                    return data
            self._host.close()
            self._host = None
        return b""

    def write(self, data: bytes) -> int:
        try:
            return self._host.send(data) if self._host else len(data)
        except BlockingIOError:
            return 0
        except ConnectionError:
            return len(data)

    def close(self) -> None:
        if self._host:
            self._host.close()
        self._listener.close()
