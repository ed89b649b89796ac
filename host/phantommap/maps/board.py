"""Board files: an array's geometry, wiring and limits."""

import hashlib
import json
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from phantommap.errors import PhantomMapError
from phantommap.maps import board_checks
from phantommap.maps.geometry import Patch

BUILT_IN = Path(__file__).with_name("boards")
MAX_FILE_BYTES = 100_000
_CHANNELS = 16  # of a PCA9685
# What trim, comfort and a profile depend on. A new button or force sensor should not void them.
_HASHED = ("array", "chips", "matrix")


class BoardError(PhantomMapError):
    """A board file that cannot be used."""


@dataclass(frozen=True)
class Board:
    """A checked board file, with its defaults filled in. A bad one raises BoardError.

    Positions are millimetres from the array's top left corner.
    """

    document: dict[str, Any]

    def __post_init__(self) -> None:
        try:
            document = board_checks.with_defaults(self.document)
        except ValueError as error:
            raise BoardError(str(error)) from None
        if problem := next(board_checks.problems(document), None):
            raise BoardError(problem)
        object.__setattr__(self, "document", document)

    @cached_property
    def hash(self) -> str:
        """Sixteen hex digits that stand for the geometry and the wiring of the actuators."""
        parts = json.dumps([self.document.get(section) for section in _HASHED], sort_keys=True)
        return hashlib.sha256(parts.encode()).hexdigest()[:16]

    @property
    def limits(self) -> dict[str, Any]:
        return self.document["limits"]

    @property
    def largest_site(self) -> tuple[int, int]:
        """The most rows and columns that one site may span."""
        return tuple(self.document["matrix"]["largest_site"]) if self.is_matrix else (1, 1)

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


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def load_board(name_or_path: str | Path) -> Board:
    """A built-in board by name, or a board file."""
    name = str(name_or_path)
    path = BUILT_IN / f"{name.lower()}.toml" if name.lower() in built_in_names() else Path(name)
    if not path.is_file():
        raise BoardError(
            f"There is no array or board file called {name}. "
            f"Name a TOML file, or one of {', '.join(built_in_names())}."
        )
    if path.stat().st_size > MAX_FILE_BYTES:
        raise BoardError(f"{path} is over {MAX_FILE_BYTES // 1000} kB, so it is no board file.")
    try:
        return Board(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise BoardError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except RecursionError:
        raise BoardError(f"{path} nests its lists too deeply, so it is no board file.") from None
    except (tomllib.TOMLDecodeError, BoardError) as error:
        raise BoardError(
            f"{path}: {error}. Correct it, with {BUILT_IN / 'hybrid-3x5.toml'} as an example."
        ) from None


def socket_board(
    name: str,
    centres_mm: Sequence[tuple[float, float]],
    contact_mm: tuple[float, float],
    size_mm: tuple[float, float],
    modalities: Sequence[str],
) -> Board:
    """A socket with a contact at each centre, wired and limited like the built-in ones."""
    document = load_board("hybrid-3x5").document
    first = document["chips"][0]
    actuators = list(range(len(centres_mm)))
    groups = [
        (modality, actuators[start : start + _CHANNELS])
        for modality in modalities
        for start in actuators[::_CHANNELS]
    ]
    chips = [
        {
            "address": first["address"] + index,
            "enable_pin": first["enable_pin"] + index,
            "modality": modality,
            "actuators": group,
        }
        for index, (modality, group) in enumerate(groups)
    ]
    array = {
        "kind": "socket",
        "modalities": list(modalities),
        "size_mm": [float(side) for side in size_mm],
        "contact_mm": [float(side) for side in contact_mm],
        "centres_mm": [[float(x_mm), float(y_mm)] for x_mm, y_mm in centres_mm],
    }
    return Board(document | {"name": name, "array": array, "chips": chips})


def board_text(board: Board) -> str:
    """The board as a file that `load_board` reads back."""
    import tomli_w

    notice = "# Pins are the Pico's GP numbers. The limits are NOT clinically validated.\n"
    return notice + tomli_w.dumps(board.document)
