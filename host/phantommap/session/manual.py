"""The printed grid that an operator presses by hand."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from phantommap.maps.answers import PROBE_MM
from phantommap.maps.geometry import Patch
from phantommap.session.examiner import Delivery
from phantommap.session.person import Question

DEFAULT_SPACING_MM = 10


@dataclass(frozen=True)
class ManualGrid:
    """Points at the centres of squares, from the landmark at the top left: A1, B1, and so on."""

    width_mm: float
    height_mm: float
    spacing_mm: int = DEFAULT_SPACING_MM

    @property
    def rows(self) -> int:
        return int(self.height_mm // self.spacing_mm)

    @property
    def cols(self) -> int:
        return int(self.width_mm // self.spacing_mm)

    def point(self, row: int, col: int) -> Patch:
        return Patch(
            (col + 0.5) * self.spacing_mm, (row + 0.5) * self.spacing_mm, PROBE_MM, PROBE_MM
        )

    def points(self) -> list[Patch]:
        return [self.point(row, col) for row in range(self.rows) for col in range(self.cols)]

    def square(self, patch: Patch) -> tuple[int, int]:
        """The row and column that a patch's centre is in."""
        return int(patch.y_mm // self.spacing_mm), int(patch.x_mm // self.spacing_mm)

    def name(self, point: Patch) -> str:
        """Columns are lettered as in a spreadsheet, and rows numbered from 1."""
        row, col = self.square(point)
        first, last = divmod(col, len(ascii_uppercase))
        letters = (ascii_uppercase[first - 1] if first else "") + ascii_uppercase[last]
        return f"{letters}{row + 1}"


class Hand:
    """The operator as the stimulator: told where to press, by the name on the printed grid."""

    def __init__(self, grid: ManualGrid) -> None:
        self._grid = grid

    def present(self, patches: Sequence[Patch], modality: str) -> Delivery:
        points = tuple(self._grid.point(*self._grid.square(patch)) for patch in patches)
        names = " and ".join(map(self._grid.name, points))
        instruction = (
            f"Press {names}{' together' if len(points) > 1 else ''} for a second."
            if points
            else "Move your hand as usual, but do not touch the skin."
        )
        return Delivery(Question(instruction=instruction, pressed=points), points)

    def wait_before_s(self, gap_s: float) -> float:
        return 0.0  # finding the point takes a varying time by itself

    def release(self) -> None:
        """The operator has lifted the pen before reaching for a key."""

    def mask(self, areas: Sequence[Patch]) -> None:
        """There is no board to tell. The examiner never names a masked point."""
