"""What every source of forces offers."""

from array import array

from phantommap_protocol.codes import FINGER_COUNT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

FAILED = 0xFFFF  # in place of a reading
LARGEST_MN = 60_000
NO_JOBS = (int,) * 4


class ForceSource:
    """On its own, it stands for a board with no sensors: nothing is ever touched."""

    answers_late = False  # if so, `refresh` has to wait for it

    def __init__(self) -> None:
        self.readings_mn = array("H", [0] * FINGER_COUNT)

    def sample(self, elapsed_ms: int, jobs: "tuple[Callable[[], object], ...]") -> bool:
        """Bring the readings up to date. False if they are stale.

        It also does four jobs, in turn, at moments when it would otherwise wait.
        """
        for job in jobs:
            job()
        return True

    def refresh(self) -> bool:
        """As `sample`, for one reading outside the run of ticks."""
        return self.sample(0, NO_JOBS)
