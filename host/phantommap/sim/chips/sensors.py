"""The prosthesis' fingertips, and their force-sensing resistors behind a 4067 multiplexer."""

import math
import random
from collections.abc import Sequence

from phantommap.errors import PhantomMapError
from phantommap.maps.fingers import FINGERS
from phantommap.sim.timeline import Timeline

SUPPLY_VOLTS = 3.3
LIGHTEST_N = 0.2  # below this an FSR is an open circuit
PART_SPREAD = 0.06
SETTLING_US = 15  # the time constant at the multiplexer's output
# The faults' sizes are assumptions.
SLOW_SETTLING_US = 300
NOISE_VOLTS = 0.05
DRIFT_N_PER_S = 0.05


class Fingertips:
    def __init__(self, time: Timeline, chance: random.Random):
        self.newtons = [0.0] * len(FINGERS)
        self.faults: list[str | None] = [None] * len(FINGERS)
        self._since_us = [0] * len(FINGERS)
        self._gains = [1 + chance.uniform(-PART_SPREAD, PART_SPREAD) for _ in FINGERS]
        self._time = time
        self._chance = chance

    def press(self, finger: int, newtons: float) -> None:
        self.newtons[_index(finger)] = newtons

    def set_fault(self, finger: int, fault: str | None) -> None:
        self.faults[_index(finger)] = fault
        self._since_us[_index(finger)] = self._time.now_us

    def volts(self, index: int, ohms_at_1_n: float, divider_ohms: float) -> float:
        """Across the resistor between a fingertip's FSR and ground."""
        newtons, fault = self.newtons[index], self.faults[index]
        if fault == "stuck":
            return SUPPLY_VOLTS
        if fault == "drifting":
            newtons += DRIFT_N_PER_S * (self._time.now_us - self._since_us[index]) / 1e6
        volts = 0.0
        if newtons >= LIGHTEST_N and fault != "open":
            ohms = ohms_at_1_n * self._gains[index] / newtons
            volts = SUPPLY_VOLTS * divider_ohms / (divider_ohms + ohms)
        return volts + self._chance.gauss(0, NOISE_VOLTS) if fault == "noisy" else volts


def _index(finger: int) -> int:
    if finger not in FINGERS:
        raise PhantomMapError(f"There is no finger {finger}. They count from 1, the thumb, to 5.")
    return finger - 1


class Multiplexer:
    """Its output keeps the last channel's charge for a while. Unused inputs are grounded."""

    def __init__(
        self, time: Timeline, fingertips: Fingertips, channels: Sequence[int], *ohms: float
    ):
        """`ohms` are an FSR's at 1 N, and its divider's."""
        self._time = time
        self._fingertips = fingertips
        self._ohms = ohms
        self._fingers = {channel: index for index, channel in enumerate(channels)}
        self._channel = 0
        self._volts = 0.0
        self._at_us = 0

    def select(self, line: int, level: float | None) -> None:
        self.volts()
        self._channel = self._channel & ~(1 << line) | bool(level) << line

    def volts(self) -> float:
        elapsed_us, self._at_us = self._time.now_us - self._at_us, self._time.now_us
        if (index := self._fingers.get(self._channel)) is None:
            self._volts = 0.0
        elif elapsed_us:
            source = self._fingertips.volts(index, *self._ohms)
            slow = self._fingertips.faults[index] == "slow"
            left = math.exp(-elapsed_us / (SLOW_SETTLING_US if slow else SETTLING_US))
            self._volts = source + (self._volts - source) * left
        return self._volts
