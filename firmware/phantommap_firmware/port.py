"""The USB serial port, used so that it can never block."""

from phantommap_protocol.viper import const, micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from select import poll
    from typing import Any

    from phantommap_protocol.framing import Decoder, Encoder

# Per call, so that neither a flood nor a long reply holds up the tick.
_MOST_READ = const(48)
_MOST_WRITTEN = const(16)


class Port:
    """Moves single bytes: a poll promises no more, and asking for more can stall half a second."""

    def __init__(
        self,
        reader: "Any",
        writer: "Any",
        readable: "poll",
        writable: "poll",
        decoder: "Decoder",
        answer: "Callable[[bool], Encoder | None]",
    ) -> None:
        """`answer` acts on the frame in the decoder, and is told whether more input waits."""
        self._read = reader.readinto
        self._write = writer.write
        self._readable = readable.ipoll
        self._writable = writable.ipoll
        self._answer = answer
        self._push = decoder.push
        self._byte = bytearray(1)
        self._reply = bytearray()
        self._size = 0
        self._sent = 0

    def serve(self, wait_ms: int) -> None:
        """Receive, then send. With nothing to send, wait this long for a byte."""
        self.receive(0 if self._sent < self._size else wait_ms)
        if self._sent < self._size:
            self._send()

    @micropython.native
    def receive(self, wait_ms: int) -> None:
        readable = self._readable
        for _ in readable(wait_ms):
            break
        else:
            return
        read, push, byte = self._read, self._push, self._byte
        for _ in range(_MOST_READ):
            read(byte)
            more = False
            for _ in readable(0):
                more = True
            if push(byte[0]):
                reply = self._answer(more)
                if reply is not None:
                    # The host has given up on any earlier one. This frame's first zero ends it.
                    self._reply = reply.frame
                    self._size = reply.size
                    self._sent = 0
                if not more:
                    for _ in readable(0):  # a stop may have come meanwhile
                        more = True
            if not more:
                return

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
