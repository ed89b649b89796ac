"""An array of vibrators scanned by row and column."""

from phantommap_protocol.codes import FULL_LEVEL, MAX_SITES
from phantommap_protocol.messages import SITE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from phantommap_firmware.chips.shift_registers import ShiftRegisters


class Matrix:
    """Shows one rectangle at a time, as two at once would also fire where their lines cross.

    Each has one slot in three even when it is alone, so company does not change how it feels.
    """

    # Shift registers cannot be read back, and need no trim.
    failed_chips = 0
    fault = 0
    fault_address = 0
    untrimmed = 0

    def __init__(self, board: "dict[str, Any]", registers: "ShiftRegisters") -> None:
        self.rows, self.cols = board["array"]["shape"]
        self.largest_site = board["matrix"]["largest_site"]
        self.period_us = board["matrix"]["slot_us"]
        self._registers = registers
        self._dark = (bytearray(registers.size), 0)
        self._slots = [self._dark] * MAX_SITES
        self._slot = 0
        self._sites: list[list[int]] = []
        self.released = True

    def drive(self, sites: "list[list[int]]") -> None:
        self.release()
        first_column = (self.rows + 7) // 8 * 8
        for slot, (_, row, col, height, width, level) in enumerate(sites):
            lines = list(range(row, row + height))
            lines.extend(range(first_column + col, first_column + col + width))
            self._slots[slot] = (self._registers.pattern(lines), level * 0xFFFF // FULL_LEVEL)
        self._sites = sites
        self._slot = 0
        self.released = False

    def release(self) -> None:
        self._registers.show(*self._dark)
        self._slots = [self._dark] * MAX_SITES
        self._sites = []
        self.released = True

    def update(self, elapsed_ms: int) -> None:
        """Move on to the next slot. Its latch also restarts the hardware time-out."""
        if not self.released:
            pattern, duty_u16 = self._slots[self._slot]
            self._registers.show(pattern, duty_u16)
            self._slot = (self._slot + 1) % MAX_SITES

    def check(self, every_chip: bool) -> None:
        """There is nothing to ask."""

    def outputs(self) -> bytes:
        return b"".join([SITE.pack(site) for site in self._sites])
