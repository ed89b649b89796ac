"""An I2C bus, byte by byte."""

from collections.abc import Iterable

from phantommap.sim.chips.pca9685 import Pca9685

CLOCKS_TO_FREE = 8  # the most that a chip caught at the start of a byte can need


class I2cBus:
    def __init__(self, chips: Iterable[Pca9685] = ()):
        self.chips = {chip.address: chip for chip in chips}
        self.deaf: set[int] = set()  # chips that acknowledge nothing
        self.stuck = 0  # SCL pulses still needed before a chip lets go of SDA
        self._selected: list[Pca9685] = []

    def start(self, address: int) -> bool:
        listening = [chip for chip in self.chips.values() if chip.address not in self.deaf]
        self._selected = [chip for chip in listening if chip.start(address)]
        return bool(self._selected)

    def write(self, data: bytes) -> bool:
        return sum(chip.write(data) for chip in self._selected) > 0

    def read(self, count: int) -> bytes:
        return self._selected[0].read(count) if self._selected else b"\xff" * count

    def stop(self) -> None:
        for chip in self._selected:
            chip.stop()
        self._selected = []

    def pulse_clock(self) -> None:
        self.stuck = max(0, self.stuck - 1)
