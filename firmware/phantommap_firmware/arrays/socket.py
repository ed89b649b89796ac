"""A socket: a servo, a vibrator or both at each site, on PCA9685s."""

from phantommap_firmware.arrays.channels import Channels
from phantommap_firmware.chips import pca9685
from phantommap_protocol.codes import MODALITIES, PRESSURE, Cause
from phantommap_protocol.viper import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from machine import Pin

    from phantommap_firmware.chips.i2c_bus import I2cBus

_SHORTEST_STROKE = 10  # counts, or 50 microseconds


class Socket:
    """Drives `levels`. A chip that fails is switched off, and restarted when it answers again."""

    largest_site = (1, 1)
    period_us = 5000

    def __init__(
        self,
        board: "dict[str, Any]",
        bus: "I2cBus",
        enables: "list[Pin]",
        trims: "list[tuple[int, int] | None]",
    ) -> None:
        """Starts to release. An empty `trims` leaves every servo untrimmed."""
        geometry = board["array"]
        shape: list[int] = geometry.get("shape") or [1, len(geometry["centres_mm"])]
        self.rows, self.cols = shape
        self.count = self.rows * self.cols
        self._limits = board["limits"]
        self._bus = bus
        sizes = [pca9685.burst_size(len(chip["actuators"])) for chip in board["chips"]]
        registers = self._registers = bytearray(sum(sizes))
        self._channels = Channels(board, self.count, registers)
        self.levels = self._channels.levels
        self._chips: list[pca9685.Pca9685] = []
        self._vibration_chips = 0
        for index, chip in enumerate(board["chips"]):
            modality, start = MODALITIES.index(chip["modality"]), sum(sizes[:index])
            prescale = pca9685.SERVO_PRESCALE if modality == PRESSURE else pca9685.MOTOR_PRESCALE
            burst = memoryview(registers)[start : start + sizes[index]]
            self._chips.append(
                pca9685.Pca9685(bus, chip["address"], enables[index], prescale, burst)
            )
            self._vibration_chips |= modality << index
            for output, actuator in enumerate(chip["actuators"]):
                if actuator >= 0:
                    register = start + pca9685.off_register(output)
                    self._channels.wire(modality * self.count + actuator, index, register)

        self.untrimmed = self.count if "pressure" in geometry["modalities"] else 0
        self.trims: list[tuple[int, int] | None] = [None] * self.untrimmed
        for servo, trim in enumerate(trims[: self.untrimmed]):
            if trim and self.stroke(*trim):
                self.set_trim(servo, trim)

        self.failed_chips = 0
        self.fault = Cause.NONE  # the first since the owner cleared it
        self.fault_address = 0
        self._checked = 0
        self.released = False
        for index in range(len(self._chips)):
            self._start(index)
        self.update(0)

    def stroke(self, rest_us: int, maximum_us: int) -> "tuple[int, int] | None":
        """A trim's ends in counts, or None if it is out of range or leaves no room to move.

        The maximum is drawn in, so that the oscillator's error cannot carry a pulse past it.
        """
        shortest_us, longest_us = self._limits["pulse_us"]
        if min(rest_us, maximum_us) < shortest_us or max(rest_us, maximum_us) > longest_us:
            return None
        margin_us = (maximum_us * self._limits["oscillator_percent"] + 99) // 100
        rest = pca9685.servo_counts(rest_us)
        if maximum_us > rest_us:
            maximum = pca9685.servo_counts(maximum_us - margin_us)
            return (rest, maximum) if maximum - rest >= _SHORTEST_STROKE else None
        maximum = pca9685.servo_counts(maximum_us + margin_us) + 1
        return (rest, maximum) if rest - maximum >= _SHORTEST_STROKE else None

    def set_trim(self, servo: int, trim: "tuple[int, int]") -> None:
        """The trim must have a `stroke`."""
        self._channels.trim(servo, *(self.stroke(*trim) or (0, 0)))
        self.untrimmed -= self.trims[servo] is None
        self.trims[servo] = trim

    def rest_needed_ms(self, modality: int, actuator: int, duration_ms: int) -> int:
        return self._channels.rest_needed_ms(modality * self.count + actuator, duration_ms)

    def drive(self, sites: "list[list[int]]") -> None:
        self._channels.clear()
        for modality, row, col, _, _, level in sites:
            self.levels[modality * self.count + row * self.cols + col] = level
        before, start = memoryview(bytes(self._registers)), 0
        changed = self._channels.update(0) & ~self.failed_chips
        self.released = self._channels.released
        for index, chip in enumerate(self._chips):
            if changed >> index & 1:
                try:
                    chip.write_changes(before[start : start + chip.size])
                except OSError:
                    self._fail(index, Cause.CHIP_SILENT)
            start += chip.size

    def jog(self, servo: int, pulse_us: int) -> None:
        self._channels.clear()
        self._channels.jog(servo, pca9685.servo_counts(pulse_us))
        self.update(0)

    def release(self) -> None:
        """Stop the vibrators and send the first servos back. Later updates do the rest."""
        self._channels.clear()
        for index in range(len(self._chips)):
            if (self._vibration_chips & ~self.failed_chips) >> index & 1:
                try:
                    self._chips[index].stop_all()
                except OSError:
                    self._fail(index, Cause.CHIP_SILENT)
        self.update(0, self._vibration_chips)

    @micropython.native
    def update(self, elapsed_ms: int, written_chips: int = 0) -> None:
        changed = self._channels.update(elapsed_ms) & ~(self.failed_chips | written_chips)
        self.released = self._channels.released
        index = 0
        while changed:
            if changed & 1:
                try:
                    self._chips[index].write()
                except OSError:
                    self._fail(index, Cause.CHIP_SILENT)
            changed >>= 1
            index += 1

    def check(self, every_chip: bool) -> None:
        """Ask the next chip, or each one, whether it still has its registers."""
        for _ in range(len(self._chips) if every_chip else 1):
            index = self._checked = (self._checked + 1) % len(self._chips)
            if not self.failed_chips >> index & 1:
                try:
                    if self._chips[index].is_configured():
                        continue
                    self._fail(index, Cause.CHIP_RESET)
                except OSError:
                    self._fail(index, Cause.CHIP_SILENT)
            self._bus.recover()
            self._start(index)
            self.update(0)

    def _start(self, index: int) -> None:
        try:
            self._chips[index].start()
        except OSError:
            self._fail(index, Cause.CHIP_SILENT)
        else:
            self.failed_chips &= ~(1 << index)
            self._channels.forget(index)

    def _fail(self, index: int, cause: int) -> None:
        self._chips[index].disable()
        self.failed_chips |= 1 << index
        self._channels.clear()
        if not self.fault:
            self.fault = cause
            self.fault_address = self._chips[index].address

    def outputs(self) -> bytes:
        return bytes(self.levels)
