"""A chain of 74HC595 and TPIC6B595 shift registers, with PWM on its output enable."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import PWM, SPI, Pin


class ShiftRegisters:
    def __init__(self, spi: "SPI", latch: "Pin", enable: "PWM", size: int) -> None:
        self._spi = spi
        self._latch = latch
        self._enable = enable
        self.size = size
        self.show(bytearray(size), 0)  # their contents at power-on are arbitrary

    def pattern(self, outputs: "list[int]") -> bytearray:
        """The bytes that turn these outputs on. Output 0 is nearest the Pico, so is sent last."""
        pattern = bytearray(self.size)
        for output in outputs:
            pattern[-1 - output // 8] |= 1 << output % 8
        return pattern

    def show(self, pattern: bytearray, duty_u16: int) -> None:
        """Blanking first keeps one pattern's rows from meeting the next one's columns."""
        self._enable.duty_u16(0)
        self._spi.write(pattern)
        self._latch(1)
        self._latch(0)
        self._enable.duty_u16(duty_u16)
