"""The timing of the Pico's own PWM. The duty of a pin travels as its level."""

from phantommap.sim.timeline import Timeline

SLICES = 8


class PwmSlices:
    """GP2n and GP2n+1 share a counter, and so do the two pins sixteen higher."""

    def __init__(self, time: Timeline):
        self._time = time
        self._timings_us = [(1000.0, 0)] * SLICES

    def set_frequency(self, pin: int, hertz: float) -> None:
        index = pin // 2 % SLICES
        if self._timings_us[index][0] != 1e6 / hertz:
            self._timings_us[index] = 1e6 / hertz, self._time.now_us

    def timing_us(self, pin: int) -> tuple[float, int]:
        """The period, and a moment at which one began."""
        return self._timings_us[pin // 2 % SLICES]
