"""A chain of 74HC595 shift registers, or their TPIC6B595 cousins."""

import random


class ShiftRegisters:
    """Bit 8n + k of `outputs` is output k of the nth register from the controller."""

    def __init__(self, count: int):
        self._bits = 8 * count
        self._shifted = self.outputs = 0

    def power_on(self, chance: random.Random) -> None:
        """They wake up holding anything."""
        self._shifted = chance.getrandbits(self._bits)
        self.outputs = chance.getrandbits(self._bits)

    def shift(self, data: bytes) -> None:
        """Most significant bit first, so the first byte lands farthest."""
        moved = self._shifted << 8 * len(data) | int.from_bytes(data)
        self._shifted = moved & (1 << self._bits) - 1

    def latch(self) -> None:
        self.outputs = self._shifted
