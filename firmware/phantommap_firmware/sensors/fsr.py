"""Force-sensing resistors, each in a divider."""

from array import array
from time import sleep_us, ticks_diff, ticks_us

from phantommap_firmware.sensors.source import FAILED, LARGEST_MN, ForceSource
from phantommap_protocol.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from machine import ADC, Pin

_SHORTED = const(4000)  # of 4096; no fingertip brings an FSR this low
# A grip never swings this far and back between samples. Noise does, and scores each time.
_SWING = const(100)
_SWING_SCORE = const(32)
_NOISY_SCORE = const(128)

_LAST = const(0)
_CHANGE = const(1)
_SCORE = const(2)
_ROW = const(3)


class Fsrs(ForceSource):
    """One on each ADC pin, from the thumb. The other fingers are never touched."""

    def __init__(self, wiring: "dict[str, Any]", adcs: "list[ADC]") -> None:
        super().__init__()
        self._adcs = adcs
        self._mn_at_half_scale = wiring["ohms_at_1_n"] * 1000 // wiring["divider_ohms"]
        self._history = array("i", [0] * (_ROW * len(self.readings_mn)))

    def sample(self, elapsed_ms: int) -> bool:
        for finger in range(len(self._adcs)):
            self.readings_mn[finger] = self._adcs[finger].read_u16()
        self._convert()
        return True

    @micropython.viper
    def _convert(self) -> int:
        """From ADC values to forces, in place. An FSR's conductance follows the force."""
        readings = ptr16(self.readings_mn)
        history = ptr32(self._history)
        scale = int(self._mn_at_half_scale)
        largest = int(LARGEST_MN)
        for finger in range(5):
            row = finger * _ROW
            raw = readings[finger] >> 4
            change = raw - history[row + _LAST]
            before = history[row + _CHANGE]
            score = history[row + _SCORE]
            if (change > _SWING and before < -_SWING) or (change < -_SWING and before > _SWING):
                if score < 2 * _NOISY_SCORE:
                    score += _SWING_SCORE
            elif score:
                score -= 1
            history[row + _LAST] = raw
            history[row + _CHANGE] = change
            history[row + _SCORE] = score
            if raw >= _SHORTED or score >= _NOISY_SCORE:
                readings[finger] = int(FAILED)
            else:
                force = scale * raw // (4096 - raw)
                readings[finger] = force if force < largest else largest
        return 0


class FsrBank(Fsrs):
    """Five behind a 4067 multiplexer."""

    def __init__(self, wiring: "dict[str, Any]", adc: "ADC", selects: "list[Pin]") -> None:
        super().__init__(wiring, [])
        self._read = adc.read_u16
        self._connect = selects[0]  # low picks the grounded input beside a finger's
        self._settle_us = wiring["settle_us"]
        # After each finger, the select lines that change on the way to the next, and their values.
        channels = wiring["channels"]
        self._moves = []
        for finger, here in enumerate(channels):
            there = channels[(finger + 1) % len(channels)]
            lines = [line for line in (1, 2, 3) if (here ^ there) >> line & 1]
            self._moves.append([(selects[line], there >> line & 1) for line in lines])
        for line in (3, 2, 1, 0):
            selects[line](channels[0] >> line & 1)
        sleep_us(self._settle_us)
        self._thumb = -1  # its ADC value, between `prepare` and `sample`
        self._selected_us = 0

    @micropython.native
    def prepare(self) -> None:
        """Read the thumb, which has settled since the last sample."""
        if self._thumb < 0:
            self._thumb = self._read_and_move_on(0)
            self._selected_us = ticks_us()

    @micropython.native
    def sample(self, elapsed_ms: int) -> bool:
        if self._thumb < 0:
            self.prepare()
        readings, settle_us = self.readings_mn, self._settle_us
        readings[0] = self._thumb
        self._thumb = -1
        settled_us = ticks_diff(ticks_us(), self._selected_us)
        if 0 <= settled_us < settle_us:
            sleep_us(settle_us - settled_us)
        readings[1] = self._read_and_move_on(1)
        for finger in range(2, 5):
            sleep_us(settle_us)
            readings[finger] = self._read_and_move_on(finger)
        self._convert()
        return True

    @micropython.viper
    def _read_and_move_on(self, finger: int) -> int:
        value = int(self._read())
        # By way of ground, so that a slow or broken sensor reads low, not as its neighbour.
        self._connect(0)
        for pin, level in self._moves[finger]:
            pin(level)
        self._connect(1)
        return value
