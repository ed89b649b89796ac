"""The touch sensors of a PSYONIC Ability Hand, over its byte-stuffed UART."""

from time import sleep_us

from phantommap_firmware.sensors.source import FAILED, ForceSource
from phantommap_protocol.viper import const, micropython, ptr8, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from machine import UART

BAUD_RATE = 460_800
# The only frame ever sent. Any header but a read-only one takes the hand from its wearer.
_POLL = b"\x7e\x50\xa0\x10\x7e"
_HEADER = const(0xA0)
_FLAG = const(0x7E)
_ESCAPE = const(0x7D)
_REPLY_SIZE = const(72)
_TOUCH = const(25)  # where the touch values start: nine bytes a finger, from index to thumb
_CHUNK = const(256)
_POLL_MS = const(4)  # a poll and its answer take about 2 ms
_PATIENCE_MS = const(10)
# The vendor's curve for a site's value v > 0, in millinewtons: _SCALE * v / (4096 + v) + _OFFSET.
_SCALE = const(12_159)
_OFFSET = const(879)
_RAMP = const(32)  # the offset comes in over these first values, or one of noise would be a touch


class AbilityHand(ForceSource):
    """Polled only when a reading is wanted: polls keep a hand in API control, if it is there."""

    answers_late = True

    def __init__(self, uart: "UART", stale_ms: int) -> None:
        super().__init__()
        self._uart = uart
        self._stale_ms = stale_ms
        self._fresh_ms = self._polled_ms = 0
        self._received = bytearray(_CHUNK)
        self._reply = bytearray(_REPLY_SIZE)
        self._size = 0
        self._escape = 0

    def sample(self, elapsed_ms: int, jobs: "Any") -> bool:
        """Take the answer to the last poll, and send the next."""
        for job in jobs:
            job()
        self._take_answer(elapsed_ms)
        self._polled_ms += elapsed_ms
        if self._polled_ms >= _POLL_MS:
            self._polled_ms = 0
            self._uart.write(_POLL)
        return self._is_fresh()

    def refresh(self) -> bool:
        self._take_answer(0)
        self._fresh_ms = self._polled_ms = 0
        self._uart.write(_POLL)
        for _ in range(_PATIENCE_MS):
            sleep_us(1000)
            self._take_answer(0)
            if self._fresh_ms:
                break
        return self._is_fresh()

    def _take_answer(self, elapsed_ms: int) -> None:
        self._fresh_ms = max(0, self._fresh_ms - elapsed_ms)
        waiting = min(self._uart.any(), _CHUNK)
        if waiting and self._unstuff(self._uart.readinto(self._received, waiting) or 0):
            self._fresh_ms = self._stale_ms

    def _is_fresh(self) -> bool:
        if not self._fresh_ms:
            for finger in range(5):
                self.readings_mn[finger] = FAILED
        return self._fresh_ms > 0

    @micropython.viper
    def _unstuff(self, count: int) -> bool:
        """True if the bytes completed a good reply."""
        received = ptr8(self._received)
        reply = ptr8(self._reply)
        size = int(self._size)
        escape = int(self._escape)
        found = False
        for index in range(count):
            byte = received[index]
            if byte == _FLAG:
                if size == _REPLY_SIZE and self._unpack():
                    found = True
                size = 0
                escape = 0
            elif byte == _ESCAPE:
                escape = 0x20
            elif size < _REPLY_SIZE:
                reply[size] = byte ^ escape
                size += 1
                escape = 0
            else:
                size = _REPLY_SIZE + 1
        self._size = size
        self._escape = escape
        return found

    @micropython.viper
    def _unpack(self) -> bool:
        reply = ptr8(self._reply)
        total = 0
        for index in range(_REPLY_SIZE):
            total += reply[index]
        if total & 0xFF or reply[0] != _HEADER:
            return False
        readings = ptr16(self.readings_mn)
        for digit in range(5):
            total = 0
            for site in range(6):
                at = _TOUCH + 9 * digit + (3 * site >> 1)
                value = (reply[at] | reply[at + 1] << 8) >> ((site & 1) << 2) & 0xFFF
                if value:
                    total += _SCALE * value // (4096 + value)
                    total += _OFFSET if value >= _RAMP else _OFFSET * value // _RAMP
            readings[digit + 1 if digit < 4 else 0] = total
        return True
