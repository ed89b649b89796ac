"""Forces that a host sends."""

from phantommap_firmware.sensors.source import LARGEST_MN, ForceSource
from phantommap_protocol.framing import HEADER_SIZE
from phantommap_protocol.viper import micropython, ptr8, ptr16


class ForceStream(ForceSource):
    def __init__(self, stale_ms: int) -> None:
        super().__init__()
        self._stale_ms = stale_ms
        self.fresh_ms = 0  # how much longer the last forces count

    @micropython.viper
    def take(self, frame: ptr8) -> int:
        """Read a FORCES frame where it lies, since unpacking it would allocate."""
        readings = ptr16(self.readings_mn)
        largest = int(LARGEST_MN)
        at = int(HEADER_SIZE)
        for finger in range(5):
            force = frame[at] | frame[at + 1] << 8
            readings[finger] = force if force < largest else largest
            at += 2
        self.fresh_ms = self._stale_ms
        return 0

    def age(self, elapsed_ms: int) -> bool:
        """False once they are stale."""
        self.fresh_ms = max(0, self.fresh_ms - elapsed_ms)
        return self.fresh_ms > 0
