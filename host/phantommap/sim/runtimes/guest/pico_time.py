"""`time`, with the Pico's 30-bit ticks."""

import _pico

_PERIOD = 1 << 30
_reads = 0


def ticks_ms() -> int:
    return _pico.uptime_us() // 1000 % _PERIOD


def ticks_us() -> int:
    global _reads
    _reads += 1
    if not _reads % 16:
        _pico.wait(1)  # or a loop that watches the counter would never end
    return _pico.uptime_us() % _PERIOD


def ticks_add(ticks: int, delta: int) -> int:
    if abs(delta) >= _PERIOD // 2:
        raise OverflowError("ticks interval overflow")
    return (ticks + delta) % _PERIOD


def ticks_diff(end: int, start: int) -> int:
    return (end - start + _PERIOD // 2) % _PERIOD - _PERIOD // 2


def sleep_us(duration_us: int) -> None:
    _pico.wait(max(0, duration_us))


def sleep_ms(duration_ms: int) -> None:
    sleep_us(duration_ms * 1000)


def sleep(seconds: float) -> None:
    sleep_us(int(seconds * 1_000_000))
