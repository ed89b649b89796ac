"""Requests, retries and replies. It owns no port and no clock: bytes and times are arguments.

A retry is the same frame again. The board answers a sequence number that it has seen from its
cache, and refuses a token from before a reset, so no request is carried out twice.
"""

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from phantommap_protocol.framing import NUMBER_MASK, Decoder, encode
from phantommap_protocol.messages import HELLO, NO_TOKEN, REFUSED, REPLY, STOP, Message

RETRY_S = 0.05
# Counted, not timed, so that a host that was suspended does not blame the board.
TRIES = 40

_REPL_BANNER = b"raw REPL; CTRL-B"
_INTERRUPT_AND_RESET = {0x03, 0x04}


class Reply(NamedTuple):
    refused: bool
    payload: bytes


@dataclass
class Counters:
    requests: int = 0
    retries: int = 0
    corrupt: int = 0  # runs of bytes from the board that were no frame
    reconnections: int = 0


class Exchange:
    """One request at a time. Beginning another abandons it."""

    def __init__(self, random: Random):
        self.token = NO_TOKEN
        self.counters = Counters()
        self.sent = 0  # how often the present request has gone out
        self.heard_repl = False  # MicroPython answered it, in place of the firmware
        self._random = random
        self._decoder = Decoder()
        self._sequence = self._kind = self._tries = 0
        self._frame = self._text = b""
        self._due_s: float | None = None

    def begin(self, message: Message, payload: bytes = b"", tries: int = TRIES) -> None:
        if message is HELLO:
            self.token = NO_TOKEN
            self._sequence, self._frame = _greeting(self._random)
        else:
            self._frame = self.next_frame(message, payload)
        self._kind, self._tries, self._due_s = message.kind, tries, None
        self.sent, self.heard_repl, self._text = 0, False, b""
        self.counters.requests += 1

    def next_frame(self, message: Message, payload: bytes) -> bytes:
        """By itself, this sends a value that is better lost than late."""
        self._sequence = (self._sequence + 1) & NUMBER_MASK
        return encode(message.kind, self.token, self._sequence, payload)

    def start_over(self) -> None:
        """After a reconnection. The board may still be starting, so it gets all its tries again."""
        self._tries = self.sent + TRIES

    def to_send(self, now_s: float) -> bytes | None:
        """What to write now, which is often nothing. None once it is time to give up."""
        if self._due_s is not None and now_s < self._due_s:
            return b""
        if self.sent == self._tries:
            return None
        self.counters.retries += self.sent > 0
        self.sent += 1
        self._due_s = now_s + RETRY_S
        return self._frame

    def receive(self, data: bytes) -> Reply | None:
        """Take bytes in any pieces. Replies to anything but the present request are dropped."""
        self._text = self._text[-len(_REPL_BANNER) :] + data
        self.heard_repl |= _REPL_BANNER in self._text
        replies = [
            Reply(kind == REFUSED, payload)
            for kind, token, sequence, payload in self._decoder.feed(data)
            if (token, sequence) == (self.token, self._sequence)
            and kind in (self._kind | REPLY, REFUSED)
        ]
        self.counters.corrupt = self._decoder.corrupt
        return replies[0] if replies else None


def blind_stop() -> bytes:
    """A stop that needs no handshake, and gets no reply."""
    return encode(STOP.kind, NO_TOKEN, 0)


def _greeting(random: Random) -> tuple[int, bytes]:
    """A random sequence number, and a hello that holds neither Ctrl-C nor Ctrl-D.

    Those would end a firmware that is still starting, or another program on a Pico.
    """
    while True:
        sequence = random.randint(0, NUMBER_MASK)
        frame = encode(HELLO.kind, NO_TOKEN, sequence)
        if _INTERRUPT_AND_RESET.isdisjoint(frame):
            return sequence, frame
