"""Listens to the cable, to learn what a host has asked for and the board has accepted."""

from collections.abc import Callable
from typing import Any

from phantommap_protocol.framing import Decoder
from phantommap_protocol.messages import BY_KIND, NO_TOKEN, REPLY, STOP, Message

Listener = Callable[[Message, list[Any]], None]
REMEMBERED = 64  # requests that have no reply yet


class Wiretap:
    """Each listener is given a request and its values."""

    def __init__(self, on_asked: Listener, on_accepted: Listener):
        self._on_asked, self._on_accepted = on_asked, on_accepted
        self._requests, self._replies = Decoder(), Decoder()
        self._waiting: dict[tuple[int, int], list[Any]] = {}
        self._answered: tuple[int, int, int] | None = None

    def to_board(self, data: bytes) -> None:
        for kind, token, sequence, payload in self._requests.feed(data):
            try:
                values = BY_KIND[kind].request.unpack(payload)
            except (KeyError, ValueError):
                continue
            if (kind, token, sequence) == self._answered:
                continue  # a retry
            self._on_asked(BY_KIND[kind], values)
            if kind == STOP.kind and token == NO_TOKEN:
                self._on_accepted(STOP, values)
            self._waiting[kind, sequence] = values
            if len(self._waiting) > REMEMBERED:
                del self._waiting[next(iter(self._waiting))]

    def to_host(self, data: bytes) -> None:
        for reply_kind, token, sequence, _ in self._replies.feed(data):
            kind = reply_kind ^ REPLY
            if (values := self._waiting.pop((kind, sequence), None)) is not None:
                self._answered = (kind, token, sequence)
                self._on_accepted(BY_KIND[kind], values)
