"""A table's columns, found by their headings under any title."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from phantommap.errors import PhantomMapError
from phantommap.maps.tables import Row, read_sheets, to_number

MAX_LENGTH_MM = 1000  # further than any skin is from a landmark on the same limb
MAX_ENTRIES = 20_000
MAX_TITLE_ROWS = 100
MAX_COLUMNS = 200  # that are searched for headings

_UNITS_MM = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4, "inch": 25.4, "inches": 25.4}
_SUMMARIES = ("total", "totals", "sum", "mean", "average")
_FILLERS = {"pos", "position", "coord", "coordinate", "s"}  # "x position", "finger(s)"


@dataclass(frozen=True)
class Entry:
    """One row under the headings."""

    where: str  # such as "Line 7 of visit.csv"
    line: int
    cells: dict[str, str]  # by column name, for the columns that the table has
    units: dict[str, str]  # by column name, where a heading states one

    def problem(self, column: str, advice: str) -> PhantomMapError:
        text = self.cells.get(column, "")
        found = f"{column} is {text[:40]!r}" if text else f"{column} is empty"
        return PhantomMapError(f"{self.where}: {found}. {advice}")

    def length_mm(self, column: str) -> float:
        """In millimetres, unless the cell or its heading names another unit."""
        text, unit = self.cells[column].casefold(), self.units.get(column, "mm")
        if text.endswith(("mm", "cm")):
            text, unit = text[:-2].rstrip(), text[-2:]
        number = to_number(text)
        if number is None:
            raise self.problem(column, "Type one number of millimetres, such as 12.5.")
        if abs(length_mm := number * _UNITS_MM[unit]) > MAX_LENGTH_MM:
            raise self.problem(column, f"That is over {MAX_LENGTH_MM} mm. Check it and its unit.")
        return length_mm


def read_entries(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    synonyms: Mapping[str, str] | None = None,
    is_value: Callable[[str], bool] = lambda text: False,
) -> list[Entry]:
    """The rows under the headings, without remarks and repeated headings.

    Names are lower case, such as "x_mm", which the headings "X", "x (cm)" and "X mm" all match.
    `synonyms` maps other headings to names. Numbers, and whatever `is_value` accepts, are refused
    past the last heading, since they show that a row has slipped.
    """
    names = {_heading(name)[0]: name for name in (*required, *optional)} | dict(synonyms or {})
    tables = {}
    nearest: set[str] = set()
    for sheet, rows in read_sheets(path, MAX_ENTRIES).items():
        for index, row in enumerate(rows[:MAX_TITLE_ROWS]):
            found = {names.get(_heading(cell)[0], "") for cell in row.cells[:MAX_COLUMNS]}
            found &= set(required)
            nearest = max(nearest, found, key=len)
            if len(found) == len(required):
                tables[sheet] = rows[index:]
                break
    if not tables:
        missing = " or ".join(name for name in required if name not in nearest)
        raise PhantomMapError(
            f"{path} has no column headed {missing}. Put a row with the headings "
            f"{', '.join(required)} above the values."
        )
    filled = [sheet for sheet, rows in tables.items() if len(rows) > 1]
    if len(filled) > 1:
        raise PhantomMapError(
            f"{path} has such a table on several sheets ({', '.join(filled)}). Save the one you "
            "mean by itself."
        )
    entries = _entries(path, tables[filled[0]], names, required, is_value) if filled else []
    if not entries:
        raise PhantomMapError(f"{path} has nothing under its headings. Fill it in and save it.")
    return entries


def _heading(text: str) -> tuple[str, str | None]:
    """A heading's words, and its unit."""
    words = [w for w in re.findall(r"[^\W_]+", text[:100].casefold()) if w not in _FILLERS]
    if len(words) < 2 or words[-1] not in _UNITS_MM:
        return " ".join(words), None
    return " ".join(word for word in words[:-1] if word != "in"), words[-1]


def _entries(
    path: Path,
    rows: list[Row],
    names: Mapping[str, str],
    required: Sequence[str],
    is_value: Callable[[str], bool],
) -> list[Entry]:
    header, *body = rows
    columns: dict[str, int] = {}
    units = {}
    for index, cell in enumerate(header.cells[:MAX_COLUMNS]):
        words, unit = _heading(cell)
        if name := names.get(words):
            if name in columns:
                raise PhantomMapError(
                    f'Line {header.line} of {path}: "{header.cells[columns[name]]}" and "{cell}" '
                    f"could both be {name}. Rename or delete one of these columns."
                )
            columns[name] = index
            if unit:
                units[name] = unit

    entries: list[Entry] = []
    for line, cells in body:
        named = {name: cells[i] if i < len(cells) else "" for name, i in columns.items()}
        filled = [named[name] for name in required if named[name]]
        stated = {name: text.strip("([])").casefold() for name, text in named.items()}
        stated = {name: unit for name, unit in stated.items() if unit in _UNITS_MM}
        if stated and not entries and all(to_number(cell) is None for cell in cells):
            units |= stated  # a row of units under the headings
            continue
        # Words by themselves are a remark, such as "after the break" or "Signed: ...".
        lone = len(filled) == 1 and filled[0] == next(filter(None, cells))
        remark = lone and (filled[0][0].isalpha() or filled[0][0] == "#")
        if not filled or cells == header.cells or (remark and not is_value(filled[0])):
            continue
        if next(filter(None, cells)).casefold().rstrip(":") in _SUMMARIES:
            continue  # a sum of positions is no place on the limb
        where = f"Line {line} of {path}"
        for cell in cells[len(header.cells) :][:3]:
            if to_number(cell) is not None or is_value(cell):
                raise PhantomMapError(
                    f"{where}: {cell[:40]!r} is under no heading. Give its column one, or put "
                    'quotation marks round any value that holds the separator, as in "12,5".'
                )
        entries.append(Entry(where, line, named, units))
    return entries
