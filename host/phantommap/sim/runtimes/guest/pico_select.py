"""`select`, for standard input and output."""

import _pico

POLLIN = 1
POLLOUT = 4
POLLERR = 8
POLLHUP = 16

_FOR_EVER_US = 1 << 60


class poll:
    def __init__(self) -> None:
        self._masks: dict[object, int] = {}

    def register(self, stream: object, mask: int = POLLIN | POLLOUT) -> None:
        self._masks[stream] = mask

    def poll(self, timeout_ms: int = -1) -> list[tuple[object, int]]:
        # An empty poll takes a moment too, so that a loop of them cannot stop time.
        timeout_us = _FOR_EVER_US if timeout_ms < 0 else timeout_ms * 1000 or 10
        for mask in self._masks.values():
            if mask & POLLOUT:
                timeout_us = 10
        ready = _pico.poll_usb(timeout_us)
        return [(stream, mask & ready) for stream, mask in self._masks.items() if mask & ready]

    ipoll = poll
