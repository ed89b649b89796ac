"""The printed grid that an operator presses by hand."""

from dataclasses import dataclass
from string import ascii_uppercase

from phantommap.maps.geometry import Patch

DEFAULT_SPACING_MM = 10
PROBE_MM = 4.0  # the tip of a blunt pen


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

    def name(self, point: Patch) -> str:
        """Columns are lettered as in a spreadsheet, and rows numbered from 1."""
        first, last = divmod(int(point.x_mm // self.spacing_mm), len(ascii_uppercase))
        letters = (ascii_uppercase[first - 1] if first else "") + ascii_uppercase[last]
        return f"{letters}{int(point.y_mm // self.spacing_mm) + 1}"
