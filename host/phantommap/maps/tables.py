"""The one reader of people's tables: CSV, TSV and XLSX, as they are really saved and typed."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import webencodings

from phantommap.errors import PhantomMapError

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
MAX_BYTES = 32_000_000  # of text, or of a workbook once unpacked
MAX_ROWS = 500_000
MAX_CELLS = 3_000_000

_SEPARATORS = "\t;,| "  # a tie goes to the earlier, since a comma may also be a decimal mark
_SAMPLE_CHARACTERS = 20_000
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d+)?|\.\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_SAVE_AGAIN = "Save it again as CSV or XLSX."


class Row(NamedTuple):
    line: int  # from 1, as an editor or a spreadsheet program shows it
    cells: list[str]  # without surrounding space, and without the empty cells at the end


def to_number(text: str) -> float | None:
    """A cell's value, with a decimal point or comma. Neither ever groups thousands."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    return float(text.replace(",", ".")) if len(text) < 40 and _NUMBER.fullmatch(text) else None


def read_rows(path: Path) -> list[Row]:
    """The rows that hold anything, titles and headers included. There is at least one."""
    sheets = read_sheets(path)
    if len(sheets) > 1:
        raise PhantomMapError(
            f"{path} has several sheets ({', '.join(sheets)}). Save the one you mean by itself."
        )
    return next(iter(sheets.values()))


def read_sheets(path: Path, max_used_rows: int = MAX_ROWS) -> dict[str, list[Row]]:
    """As `read_rows`, for each sheet that is in use. A text file is one sheet with no name."""
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        raise PhantomMapError(f"phantommap cannot read {path.suffix} files. {_SAVE_AGAIN}")
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    _check_size(path, size_bytes=len(content))
    if path.suffix.lower() == ".xlsx":
        sheets = _read_workbook(path, content, max_used_rows)
    else:
        sheets = {"": _used(path, _read_text(path, content), max_used_rows)}
    if not any(sheets.values()):
        raise PhantomMapError(f"{path} is empty. Check that it is the right file, and was saved.")
    return {name: rows for name, rows in sheets.items() if rows}


def _check_size(path: Path, size_bytes: int = 0, rows: int = 0, cells: int = 0) -> None:
    if size_bytes > MAX_BYTES or rows > MAX_ROWS or cells > MAX_CELLS:
        raise PhantomMapError(
            f"{path} is too large: a table may have {MAX_BYTES // 10**6} MB, {MAX_ROWS:,} rows and "
            f"{MAX_CELLS:,} cells. Copy the part that you need into a new file."
        )


def _used(path: Path, rows: Iterable[Row], most: int) -> list[Row]:
    used = []
    for line, cells in rows:
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            used.append(Row(line, cells))
        if len(used) > most:
            raise PhantomMapError(
                f"{path} has more than the {most:,} rows that such a table may have. Copy the "
                "part that you need into a new file."
            )
    return used


def _read_text(path: Path, content: bytes) -> Iterator[Row]:
    # UTF-8, or UTF-16 by its mark. The values are ASCII, so other encodings garble only remarks.
    text, _ = webencodings.decode(content, "utf-8")
    if "\0" in text:
        raise PhantomMapError(f"{path} is not a text table. {_SAVE_AGAIN}")
    lines = io.StringIO(text, newline=None)
    sample = lines.read(_SAMPLE_CHARACTERS).split("\n")
    separator = max(_SEPARATORS, key=lambda each: _yield_of(each, sample))
    line_count = lines.getvalue().count("\n")
    _check_size(path, rows=line_count, cells=line_count + text.count(separator))

    lines.seek(0)
    # Strict, or a quotation mark that is never closed would swallow the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            if not (line == 1 and cells and cells[0].startswith("sep=")):  # a hint for Excel
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise PhantomMapError(
            f"Line {line} of {path} has a stray quotation mark or an overlong cell. Mend it."
        ) from error


def _yield_of(separator: str, lines: list[str]) -> tuple[int, int]:
    """How many numbers a separator sets free, and how many lines it splits."""
    # All our tables hold numbers, whereas `csv.Sniffer` is misled by titles and decimal commas.
    # Counting two a row keeps one wordy title from deciding.
    rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]
    numbers = (sum(to_number(cell.strip()) is not None for cell in cells) for cells in rows)
    split = sum(len(cells) > 1 for cells in rows) if separator != " " else 0
    return sum(min(2, count) for count in numbers), split


def _read_workbook(path: Path, content: bytes, max_used_rows: int) -> dict[str, list[Row]]:
    import openpyxl

    row_count = cell_count = 0

    def rows_of(sheet: Any) -> Iterator[Row]:
        nonlocal row_count, cell_count
        sheet.reset_dimensions()  # some programs state them wrongly, which hides rows
        for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
            row_count, cell_count = row_count + 1, cell_count + len(values)
            _check_size(path, rows=row_count, cells=cell_count)
            yield Row(line, ["" if value is None else str(value) for value in values])

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_size(path, size_bytes=sum(member.file_size for member in archive.infolist()))
        # openpyxl warns of styles and extensions that it drops, and only values matter here.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return {
                sheet.title: _used(path, rows_of(sheet), max_used_rows)
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            }
    except PhantomMapError:
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise PhantomMapError(
            f"{path} is damaged, has a password, or is not an XLSX workbook. {_SAVE_AGAIN}"
        ) from error
