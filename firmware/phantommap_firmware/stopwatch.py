"""Every timer counts down by laps, so the wrap of the clock is harmless."""

from time import ticks_diff, ticks_ms

from phantommap_protocol.viper import const, micropython

_LONGEST_MS = const(500)  # no watchdog allows more, so a longer lap is the clock's own jump


class Stopwatch:
    def __init__(self) -> None:
        self._last_ms = ticks_ms()

    @micropython.native
    def lap_ms(self) -> int:
        now_ms = ticks_ms()
        elapsed_ms = ticks_diff(now_ms, self._last_ms)
        self._last_ms = now_ms
        return elapsed_ms if 0 <= elapsed_ms <= _LONGEST_MS else _LONGEST_MS
