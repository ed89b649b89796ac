"""An I2C bus that can be freed when a chip holds it."""

from time import sleep_us

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from machine import I2C, Pin

_HALF_CLOCK_US = 5


class I2cBus:
    def __init__(
        self, take_pins: "Callable[[], tuple[Pin, Pin]]", connect: "Callable[[], I2C]"
    ) -> None:
        """`take_pins` gives SDA and SCL as open-drain pins; `connect` hands them back to I2C."""
        self._take_pins = take_pins
        self._connect = connect
        self.recover()  # a reset may have cut a transfer short

    def recover(self) -> None:
        """Nine clocks let a chip finish its byte, and a STOP resets it (NXP UM10204, 3.1.16)."""
        sda, scl = self._take_pins()
        for pin, value in ((scl, 0), (scl, 1)) * 9 + ((scl, 0), (sda, 0), (scl, 1), (sda, 1)):
            pin(value)
            sleep_us(_HALF_CLOCK_US)
        self.i2c = self._connect()
