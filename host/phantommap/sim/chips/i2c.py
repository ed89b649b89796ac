"""An I2C bus, byte by byte, and TI's TCA9548A switch."""

import operator
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Protocol

CLOCKS_TO_FREE = 8  # the most that a chip caught at the start of a byte can need


class Target(Protocol):
    """A chip on the bus. `start` and `write` return whether it acknowledged."""

    address: int

    def start(self, address: int) -> bool: ...

    def write(self, data: bytes) -> bool: ...

    def read(self, count: int) -> bytes: ...

    def stop(self) -> None: ...

    def reset(self) -> None:
        """As at power-on."""


class Segment:
    """The chips that have acknowledged an address. Any of them can pull a bit low."""

    _selected: Iterable[Target] = ()

    def _select(self, chips: Iterable[Target], address: int) -> bool:
        self._selected = [chip for chip in chips if chip.start(address)]
        return bool(self._selected)

    def write(self, data: bytes) -> bool:
        return sum(chip.write(data) for chip in self._selected) > 0

    def read(self, count: int) -> bytes:
        answers = [int.from_bytes(chip.read(count)) for chip in self._selected]
        return reduce(operator.and_, answers, (1 << 8 * count) - 1).to_bytes(count)

    def stop(self) -> None:
        for chip in self._selected:
            chip.stop()
        self._selected = ()


class I2cBus(Segment):
    def __init__(self, chips: Iterable[Target] = ()):
        self.chips = {chip.address: chip for chip in chips}
        self.deaf: set[int] = set()  # chips that acknowledge nothing
        self.stuck = 0  # SCL pulses still needed before a chip lets go of SDA

    def start(self, address: int) -> bool:
        return self._select([c for c in self.chips.values() if c.address not in self.deaf], address)

    def pulse_clock(self) -> None:
        self.stuck = max(0, self.stuck - 1)


class Tca9548a(Segment):
    """Its one register has a bit for each channel that it joins to the bus, from the next STOP."""

    def __init__(self, address: int, chips: Mapping[int, Target]):
        self.address = address
        self.closed = self._written = 0
        self._chips = chips
        self._addressed = False

    def reset(self) -> None:
        """The chips behind it share its supply."""
        self.closed = self._written = 0
        for chip in self._chips.values():
            chip.reset()

    def start(self, address: int) -> bool:
        self._addressed = address == self.address
        joined = [chip for channel, chip in self._chips.items() if self.closed >> channel & 1]
        return self._select(joined, address) or self._addressed

    def write(self, data: bytes) -> bool:
        if self._addressed and data:
            self._written = data[-1]
        return self._addressed or super().write(data)

    def read(self, count: int) -> bytes:
        return bytes([self.closed]) * count if self._addressed else super().read(count)

    def stop(self) -> None:
        super().stop()
        self.closed = self._written
