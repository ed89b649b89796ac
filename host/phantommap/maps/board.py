"""Board files: an array's geometry, wiring and limits."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phantommap.maps.geometry import Patch

BUILT_IN = Path(__file__).with_name("boards")


@dataclass(frozen=True)
class Board:
    """A parsed board file. Positions are millimetres from the array's top left corner."""

    document: dict[str, Any]

    @property
    def name(self) -> str:
        return self.document["name"]

    @property
    def is_matrix(self) -> bool:
        """A rig scanned by row and column, as opposed to a socket with a channel per actuator."""
        return self.document["array"]["kind"] == "matrix"

    @property
    def modalities(self) -> tuple[str, ...]:
        return tuple(self.document["array"]["modalities"])

    @property
    def size_mm(self) -> tuple[float, float]:
        """Width and height."""
        return tuple(self.document["array"]["size_mm"])

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns. A freely laid out socket is one row."""
        array = self.document["array"]
        return (1, len(array["centres_mm"])) if "centres_mm" in array else tuple(array["shape"])

    @property
    def count(self) -> int:
        return self.shape[0] * self.shape[1]

    def contact(self, actuator: int) -> Patch:
        """What an actuator touches. They count from 0, row by row; a regular array is centred."""
        array = self.document["array"]
        if "centres_mm" in array:
            x_mm, y_mm = array["centres_mm"][actuator]
        else:
            rows, cols = self.shape
            row, col = divmod(actuator, cols)
            x_mm = self.size_mm[0] / 2 + (col - (cols - 1) / 2) * array["pitch_mm"][0]
            y_mm = self.size_mm[1] / 2 + (row - (rows - 1) / 2) * array["pitch_mm"][1]
        return Patch(x_mm, y_mm, *array["contact_mm"])


def load_board(name_or_path: str | Path) -> Board:
    """A built-in board by name, or a board file."""
    built_in = BUILT_IN / f"{name_or_path}.toml"
    path = built_in if built_in.is_file() else Path(name_or_path)
    return Board(tomllib.loads(path.read_text(encoding="utf-8-sig")))
