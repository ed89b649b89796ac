"""Tables of places on the skin, a row for each: a clinic's answers, or keep-out areas."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from phantommap.errors import PhantomMapError
from phantommap.maps.headings import (
    DEGREES,
    MILLIMETRES,
    Header,
    Heading,
    find_header,
    split_unit,
    unit_of,
)
from phantommap.maps.limb import Limb, plain
from phantommap.maps.tables import SUMMARIES, Row, Table, only_table, read_tables, to_number

MAX_LENGTH_MM = 1000  # further than any skin is from a landmark on the same limb
MAX_ENTRIES = 20_000
LEAST_SPAN_MM = 30  # places in a smaller square were probably measured in centimetres

_FILLERS = {"pos", "position", "coord", "coordinate", "centre", "center"}
_WEARER_HEADINGS = ("wearer", "pseudonym", "participant", "patient", "subject")


@dataclass(frozen=True)
class Entry:
    """One row under the headings."""

    where: str  # such as "Line 7 of visit.csv"
    line: int
    cells: dict[str, str]  # by column name, for the columns that the table has
    units: dict[str, str]  # by column name, for the lengths that have one

    def problem(self, column: str, advice: str, option: str | None = None) -> PhantomMapError:
        text = self.cells.get(column, "")
        found = f"{column} is {text[:40]!r}" if text else f"{column} is empty"
        return PhantomMapError(f"{self.where}: {found}. {advice}", option=option)

    def position_mm(self, limb: Limb | None) -> tuple[float, float]:
        """x may be an angle round the limb."""
        if (unit := self.units.get("x_mm")) not in DEGREES:
            return self.length_mm("x_mm"), self.length_mm("y_mm")
        if not (limb and limb.circumference_mm):
            raise self.problem(
                "x_mm",
                "That is an angle, which needs the limb's circumference to become millimetres.",
                option="circumference_mm",
            )
        if abs(turns := self._number("x_mm") * DEGREES[unit] / 360) > 1.001:
            raise self.problem("x_mm", "That is more than a turn. Check it and its unit.")
        return round(turns * limb.circumference_mm, 3), self.length_mm("y_mm")

    def length_mm(self, column: str) -> float:
        """In millimetres, unless the cell or its heading names another unit."""
        number, unit = self._number(column), self.units.get(column)
        name = column.removesuffix("_mm")
        if not unit and (others := set(self.units.values()) & set(MILLIMETRES) - {"mm"}):
            other = others.pop()
            raise self.problem(
                column,
                f"It has no unit, while its neighbours are in {other}. Head it {name}_{other} or "
                f"{name}_mm.",
            )
        if (factor := MILLIMETRES.get(unit or "mm")) is None:
            raise self.problem(
                column, f"Its unit, {unit!r}, is no length. Give it in mm or cm, under {name}_mm."
            )
        if abs(length_mm := round(number * factor, 6)) > MAX_LENGTH_MM:
            raise self.problem(column, f"That is over {MAX_LENGTH_MM} mm. Check it and its unit.")
        return length_mm

    def _number(self, column: str) -> float:
        if (number := to_number(split_unit(self.cells.get(column, ""))[0])) is None:
            raise self.problem(column, "Type one number of millimetres, such as 12.5.")
        return number


def read_entries(
    path: Path,
    required: Sequence[Sequence[str]],
    optional: Sequence[str],
    synonyms: Mapping[str, str],
    is_value: Callable[[str], bool],
    allow_filter: bool = True,
) -> list[Entry]:
    """The rows under the headings. Those that are left out, such as remarks, are logged.

    The table needs all the columns of one set in `required`. Names are lower case, such as "x_mm",
    which the headings "X", "x (cm)" and "X mm" all match. `synonyms` maps other headings to names.
    Whatever `is_value` accepts is never taken for a remark.
    """
    wanted = [name for names in (*required, optional) for name in names]
    names = {" ".join(Heading.of(name).words): name for name in wanted} | dict(synonyms)
    names |= dict.fromkeys(_WEARER_HEADINGS, "wearer") | {"unit": "unit", "units": "unit"}

    def name_of(heading: Heading) -> str:
        return names.get(" ".join(word for word in heading.words if word not in _FILLERS), "")

    def score(found: set[str]) -> float:
        return max(len(found & set(names)) / len(names) for names in required)

    headed, nearest = [], set[str]()
    for table in read_tables(path):
        rows = list(islice(table.rows(), MAX_ENTRIES + 1))
        if header := find_header(rows, name_of, score):
            nearest = max(nearest, found := {name for name, _ in header.columns}, key=score)
            if score(found) == 1 and len(rows) > header.end:
                headed.append((table, header, rows))
    if score(nearest) < 1:
        missing = " or ".join(name for name in required[0] if name not in nearest)
        raise PhantomMapError(
            f"{path} has no column headed {missing}. Put a row with the headings "
            f"{', '.join(required[0])} above the values."
        )
    entries = []
    if headed:
        table, header, rows = headed[0]
        if len(rows) > MAX_ENTRIES:
            raise PhantomMapError(
                f"{path} has more than the {MAX_ENTRIES:,} rows that such a table may have. Copy "
                "the part that you need into a new file."
            )
        if table.filtered and not allow_filter:
            raise PhantomMapError(
                f"A filter hides row {table.filtered[0]} of {path}. Clear it, or copy the rows "
                "that you mean into a new file."
            )
        only_table([table for table, _, _ in headed])
        entries = _entries(table, header, rows, is_value)
    if not entries:
        raise PhantomMapError(f"{path} has nothing under its headings. Fill it in and save it.")
    wearers = dict.fromkeys(plain(entry.cells.get("wearer", "")) for entry in entries)
    if len(named := list(filter(None, wearers))) > 1:
        raise PhantomMapError(
            f"{path} has rows of several wearers ({', '.join(named[:5])}). Keep those of one."
        )
    return entries


def _places(table: Table, header: Header) -> dict[str, int]:
    places: dict[str, int] = {}
    for index, (name, heading) in enumerate(header.columns):
        if name in places and name not in ("unit", "wearer", "name"):
            raise PhantomMapError(
                f'{table.where(header.line)}: "{header.columns[places[name]][1].text}" and '
                f'"{heading.text}" could both be {name}. Rename or delete one of these columns.'
            )
        if name:
            places.setdefault(name, index)
    return places


def _entries(
    table: Table, header: Header, rows: list[Row], is_value: Callable[[str], bool]
) -> list[Entry]:
    places = _places(table, header)
    repeated = [row.cells for row in rows[: header.end] if row.line >= header.line]
    values = [index for name, index in places.items() if name not in ("unit", "wearer", "name")]
    entries, unused = [], []
    for row in rows[header.end :]:
        if row.cells in repeated:
            continue
        first, *others = filter(None, row.cells)
        cells = row.cells + [""] * (len(header.columns) - len(row.cells))
        # Words by themselves are a remark, such as "after the break" or "Signed: ...".
        remark = not others and first[0].isalpha() and not is_value(first)
        placeless = not any(cells[index] for index in values)
        unplaced_name = placeless and "name" in places and is_value(cells[places["name"]])
        summary = first.casefold().rstrip(":") in SUMMARIES
        if row.comment or summary or remark or (placeless and not unplaced_name):
            unused.append(row.line)
            continue
        for cell in cells[len(header.columns) :][:3]:
            if to_number(cell) is not None or ("name" not in places and is_value(cell)):
                raise PhantomMapError(
                    f"{table.where(row.line)}: {cell[:40]!r} is under no heading. Give its column "
                    'one, or put quotation marks round any value that holds the separator: "12,5".'
                )
        beside, units = _unit_cells(header, cells), {}
        for name, index in places.items():
            # A column of units is for the lengths to its left, or else for all.
            typed = beside.get(next((i for i in beside if i > index), max(beside, default=0)), "")
            unit = split_unit(cells[index])[1] or header.columns[index][1].unit or typed
            if name.endswith("_mm") and cells[index] and unit:
                units[name] = unit
        named = {name: cells[index] for name, index in places.items()}
        entries.append(Entry(table.where(row.line), row.line, named, units))
    table.tell_unused(unused, "a remark, a total or no place on the skin")
    return entries


def _unit_cells(header: Header, cells: list[str]) -> dict[int, str]:
    """By place: the units in columns of their own, headed "unit", by a unit, or not at all."""
    units = {}
    for index, cell in enumerate(cells[: len(header.columns) + 1]):
        name, heading = (*header.columns, ("", Heading("", ())))[index]
        if name == "unit":
            units[index] = unit_of(cell) or cell
        elif not heading.words and (unit := unit_of(cell or heading.text)) in MILLIMETRES | DEGREES:
            units[index] = unit
    return units
