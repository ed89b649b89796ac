"""What every source of forces offers."""

from array import array

from phantommap_protocol.codes import FINGER_COUNT

FAILED = 0xFFFF  # in place of a reading
LARGEST_MN = 60_000


class ForceSource:
    """On its own, it stands for a board with no sensors: nothing is ever touched."""

    answers_late = False  # if so, `refresh` has to wait for it

    def __init__(self) -> None:
        self.readings_mn = array("H", [0] * FINGER_COUNT)

    def prepare(self) -> None:
        """Optional: start a sample, so that the caller's other work hides some of its wait."""

    def sample(self, elapsed_ms: int) -> bool:
        """Refresh the readings. False if they are stale."""
        return True

    def refresh(self) -> bool:
        """As `sample`, for one reading outside the run of ticks."""
        return self.sample(0)
