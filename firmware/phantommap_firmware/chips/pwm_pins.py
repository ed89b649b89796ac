"""The Pico's own PWM. It runs on through a hang, and a reset stops it at once, even in a pulse."""

from phantommap_firmware.chips.driver import Driver
from phantommap_protocol.viper import micropython, ptr8, ptr16

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array

    from machine import PWM

FREQUENCIES_HZ = (50, 20_000)  # by modality; motors do not whine at this


class PwmPins(Driver):
    period_us = 2000
    reset_cuts_pulses = True

    def __init__(
        self, modality: int, channels: bytes, counts: "array[int]", outputs: "list[PWM]"
    ) -> None:
        """The outputs must be at a duty of 0."""
        super().__init__(modality, channels, counts)
        self._size = len(outputs)
        self._setters = [output.duty_u16 for output in outputs]

    @micropython.viper
    def write(self) -> int:  # type: ignore[override]
        """The hardware takes up a new duty at the end of its period, so no pulse is cut."""
        channels = ptr8(self._channels)
        counts = ptr16(self._counts)
        sent = ptr16(self._sent)
        for output in range(int(self._size)):
            count = counts[channels[output]]
            if count != sent[output]:
                sent[output] = count
                self._setters[output]((count & 0xFFF) << 4)
        return 0
