"""The PCA9685: sixteen PWM channels, which keep running whatever becomes of the controller."""

from time import sleep_us

from phantommap_protocol.viper import const, micropython, ptr8

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import Pin

    from phantommap_firmware.chips.i2c_bus import I2cBus

_MODE1 = const(0x00)
_MODE2 = const(0x01)
_LED0_ON_L = const(0x06)
_PRE_SCALE = const(0xFE)
_AI = const(0x20)
_SLEEP = const(0x10)
_OUTDRV = const(0x04)
_WAKE_US = const(500)
_ALL_LED_FULL_OFF = b"\xfd\x10"

SERVO_PRESCALE = 121  # 50 Hz
MOTOR_PRESCALE = 5  # 1 kHz


def servo_counts(pulse_us: int) -> int:
    """A pulse width in counts of a nominal 25 MHz oscillator, rounded down."""
    return pulse_us * 25 // (SERVO_PRESCALE + 1)


def burst_size(channels: int) -> int:
    return 1 + 4 * channels


def off_register(channel: int) -> int:
    """Where in a burst a channel's OFF_L is. OFF_H follows it."""
    return 3 + 4 * channel


@micropython.viper
def _changed_channels(before: ptr8, after: ptr8, size: int) -> int:
    """A bit for each channel that differs between two bursts."""
    channels = 0
    for at in range(1, size):
        if before[at] != after[at]:
            channels |= 1 << (at - 1 >> 2)
    return channels


class Pca9685:
    """Its methods raise OSError if the chip does not answer."""

    def __init__(
        self, bus: "I2cBus", address: int, enable: "Pin", prescale: int, burst: memoryview
    ) -> None:
        """`burst` is a register address and then the channels' registers, for the owner to fill."""
        self.address = address
        self.size = len(burst)
        self._bus = bus
        self._enable = enable
        self._prescale = prescale
        self._burst = burst
        self._mode = bytearray(1)

    def start(self) -> None:
        """Configure it from any state, with every channel off."""
        self._burst[0] = _LED0_ON_L
        for at in range(1, self.size):
            self._burst[at] = 0 if at % 4 else 0x10
        self.stop_all()
        # The prescaler can only be written during sleep.
        for pair in (
            (_MODE1, _SLEEP),
            (_PRE_SCALE, self._prescale),
            (_MODE2, _OUTDRV),
            (_MODE1, _AI),
        ):
            self._bus.i2c.writeto(self.address, bytes(pair))
        sleep_us(_WAKE_US)
        self._enable(0)

    def write(self) -> None:
        self._bus.i2c.writeto(self.address, self._burst)

    def write_changes(self, before: memoryview) -> None:
        """Quicker than `write` if few channels changed since the burst was `before`. Allocates."""
        channels, at = _changed_channels(before, self._burst, self.size), 1
        while channels:
            if channels & 1:
                register = bytes((_LED0_ON_L + at - 1,))
                self._bus.i2c.writeto(self.address, register + self._burst[at : at + 4])
            channels >>= 1
            at += 4

    def stop_all(self) -> None:
        self._bus.i2c.writeto(self.address, _ALL_LED_FULL_OFF)

    def is_configured(self) -> bool:
        """False after a brown-out, which puts it back to sleep."""
        self._bus.i2c.readfrom_mem_into(self.address, _MODE1, self._mode)
        return self._mode[0] & (_AI | _SLEEP) == _AI

    def disable(self) -> None:
        """Force every output low. This needs no bus, and never fails."""
        self._enable(1)
