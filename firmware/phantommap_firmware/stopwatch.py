"""Every timer counts down by laps, so the wrap of the clock is harmless."""

from time import ticks_ms

from phantommap_protocol.viper import const, micropython, ptr32

_TICKS_MASK = const(0x3FFFFFFF)
_LONGEST_MS = const(500)  # no watchdog allows more, so a longer lap is the clock's own jump


@micropython.viper
def lap_ms(last: ptr32) -> int:
    """The time since the last call. The caller keeps that moment first in an array of its own."""
    now_ms = int(ticks_ms())
    elapsed_ms = (now_ms - last[0]) & _TICKS_MASK
    last[0] = now_ms
    return elapsed_ms if elapsed_ms < _LONGEST_MS else _LONGEST_MS
