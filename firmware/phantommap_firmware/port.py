"""The USB serial port, used so that it can never block."""

from phantommap_protocol.viper import const, micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from select import poll
    from typing import Any

    from phantommap_firmware.requests import Requests

# Per call, so that neither a flood nor a long reply holds up the tick.
_MOST_READ = const(48)
_MOST_WRITTEN = const(16)


class Port:
    """Moves single bytes: a poll promises no more, and asking for more can stall half a second."""

    def __init__(
        self, reader: "Any", writer: "Any", readable: "poll", writable: "poll", requests: "Requests"
    ) -> None:
        self._read = reader.readinto
        self._write = writer.write
        self._readable = readable.ipoll
        self._writable = writable.ipoll
        self._answer = requests.answer
        self._push = requests.decoder.push
        self._byte = bytearray(1)
        self._reply = bytearray()
        self._size = 0
        self._sent = 0

    @micropython.native
    def serve(self, wait_ms: int) -> None:
        """Send and receive what can be. If there is neither, wait this long for a byte."""
        if self._sent < self._size:
            self._send()
            wait_ms = 0
        readable, byte = self._readable, self._byte
        for _ in range(_MOST_READ):
            for _ in readable(wait_ms):
                break
            else:
                return
            wait_ms = 0
            self._read(byte)
            if self._push(byte[0]):
                reply = self._answer()
                if reply is not None:
                    # The host has given up on any earlier one. This frame's first zero ends it.
                    self._reply = reply.frame
                    self._size = reply.size
                    self._sent = 0

    @micropython.native
    def _send(self) -> None:
        writable, reply, byte = self._writable, self._reply, self._byte
        for index in range(self._sent, min(self._size, self._sent + _MOST_WRITTEN)):
            for _ in writable(0):
                break
            else:
                # The host is not reading. If its cable were pulled, the poll would report room and
                # the write would stall, so nothing is left waiting. A retry gets the reply again.
                self._size = 0
                return
            byte[0] = reply[index]
            self._write(byte)
            self._sent = index + 1
