"""Fingertip forces as people record them: a column per finger, and perhaps one for the time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from phantommap.errors import PhantomMapError
from phantommap.maps.fingers import FINGERS, NAMES
from phantommap.maps.tables import Row, read_rows, to_number

LARGEST_N = 500  # more than a finger can press, so the unit must be wrong
LARGEST_MN = 65_000  # on the wire; far above any full scale
LONGEST_GAP_S = 600

TIME = "time"
_FINGERS = tuple(NAMES[finger] for finger in FINGERS)
_COLUMNS = {
    **{word: TIME for word in ("time", "t", "timestamp", "elapsed", "seconds", "s", "ms")},
    **{word: NAMES[f] for f in FINGERS for word in (NAMES[f], f"f{f}", f"finger{f}", f"d{f}")},
    "pinky": "little",
    "pinkie": "little",
}
_FILLERS = {"force", "finger", "in"}
_SECONDS = {"": 1.0, "s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6}
_NEWTONS = {"": 1.0, "n": 1.0, "newton": 1.0, "newtons": 1.0, "mn": 1e-3}
_HEADINGS = "time_s, " + ", ".join(_FINGERS)


class Sample(NamedTuple):
    time_s: float | None
    forces_mn: tuple[int, ...]  # from the thumb


@dataclass
class SampleReader:
    """Takes rows one by one. Those of words before the first sample are titles or the headings."""

    source: str
    _columns: dict[str, tuple[int, float]] | None = None  # place, and factor to seconds or newtons
    _width = 0
    _header: Sequence[str] = ()
    _last_words: Row | None = None

    def take(self, row: Row) -> Sample | None:
        numbers = [to_number(cell) for cell in row.cells]
        if self._columns is None:
            if 2 * numbers.count(None) >= len(numbers):
                self._last_words = row
                if _fingers_named(row) > 1:  # a title may name one
                    self._take_headings(row)
                return None
            if self._last_words and _fingers_named(self._last_words):
                self._take_headings(self._last_words)
            else:
                self._assume_headings(row)
        assert self._columns
        if numbers.count(None) == len(numbers) and self._take_units(row):
            return None
        remark = len(row.cells) == 1 and (row.cells[0][0].isalpha() or row.cells[0][0] == "#")
        if row.cells == self._header or (remark and self._width > 1):
            return None
        if any(number is not None for number in numbers[self._width :]):
            raise self._problem(
                row, "has more numbers than there are columns. Check its separators"
            )
        values = {name: self._value(row, name, numbers) for name in self._columns}
        newtons = [values.get(name, 0.0) for name in _FINGERS]
        if max(map(abs, newtons)) > LARGEST_N:
            raise self._problem(
                row, f"has a force over {LARGEST_N} N. Give newtons, or headings such as thumb_mN"
            )
        # A little below zero is a sensor's offset.
        forces_mn = tuple(min(max(round(force * 1000), 0), LARGEST_MN) for force in newtons)
        return Sample(values.get(TIME), forces_mn)

    def _value(self, row: Row, name: str, numbers: list[float | None]) -> float:
        assert self._columns
        place, factor = self._columns[name]
        if place >= len(numbers) or (number := numbers[place]) is None:
            found = "".join(row.cells[place : place + 1])[:40]
            what = f'"{found}"' if found else "nothing"
            raise self._problem(row, f"has {what} for {name}. Put a plain number there")
        return number * factor

    def _take_headings(self, row: Row) -> None:
        headings = [_heading(cell) for cell in row.cells]
        columns = {}
        for place, (cell, (name, unit)) in enumerate(zip(row.cells, headings, strict=True)):
            units = _SECONDS if name == TIME else _NEWTONS
            if name in columns:
                raise self._problem(row, f"has two columns for {name}. Delete one")
            if name and unit in units:
                columns[name] = place, units[unit]
            # With fingers missing, an unknown heading may be one of them, misspelt.
            elif name or (cell and _fingers_named(row) < len(FINGERS)):
                raise self._problem(
                    row,
                    f'has the unknown heading or unit "{cell[:40]}". Use {_HEADINGS}, in newtons',
                )
        self._columns, self._header, self._width = columns, row.cells, len(row.cells)

    def _take_units(self, row: Row) -> bool:
        """Loggers often put the units in a row of their own, under the headings."""
        assert self._columns
        columns = {}
        for name, (place, _) in self._columns.items():
            unit = "".join(row.cells[place : place + 1]).strip("()[]").casefold()
            if not unit or unit not in (units := _SECONDS if name == TIME else _NEWTONS):
                return False
            columns[name] = place, units[unit]
        self._columns = columns
        return True

    def _assume_headings(self, row: Row) -> None:
        count = len(row.cells)
        if self._last_words and len(self._last_words.cells) == count:
            raise self._problem(self._last_words, f"names no finger. Use the headings {_HEADINGS}")
        if count not in (len(FINGERS), len(FINGERS) + 1):
            raise self._problem(row, f"has no headings above it. Put {_HEADINGS} there")
        names = (TIME, *_FINGERS)[-count:]
        self._columns = {name: (place, 1.0) for place, name in enumerate(names)}
        self._width = count

    def _problem(self, row: Row, text: str) -> PhantomMapError:
        return PhantomMapError(f"Line {row.line} of {self.source} {text}.")


def _fingers_named(row: Row) -> int:
    return sum(name in _FINGERS and unit in _NEWTONS for name, unit in map(_heading, row.cells))


def _heading(cell: str) -> tuple[str, str]:
    """The column that a heading names, if any, and the words after the name."""
    text = re.sub(r"finger[\W_]*(?=\d)", "finger", cell[:100].casefold())
    words = [word for word in re.findall(r"[^\W_]+", text) if word not in _FILLERS] or [""]
    unit = "ms" if words == ["ms"] else " ".join(words[1:])
    return _COLUMNS.get(words[0], ""), unit


def read_recording(path: Path, rate_hz: float | None) -> list[tuple[float, tuple[int, ...]]]:
    """Each row's seconds since the first, and its forces. A rate overrules a time column."""
    reader = SampleReader(str(path))
    recording: list[tuple[float, tuple[int, ...]]] = []
    for row in read_rows(path):
        if not (sample := reader.take(row)):
            continue
        time_s = len(recording) / rate_hz if rate_hz else sample.time_s
        if time_s is None:
            raise PhantomMapError(
                f"{path} has no time column. Add one headed time_s, or give its rows per second "
                "with --rate."
            )
        if recording and not 0 <= time_s - recording[-1][0] <= LONGEST_GAP_S:
            raise PhantomMapError(
                f"Line {row.line} of {path}: the time goes from {recording[-1][0]:g} s to "
                f"{time_s:g} s. It must rise, by at most {LONGEST_GAP_S} s a row. Check the order "
                "of the rows, and the unit: time_s or time_ms."
            )
        recording.append((time_s, sample.forces_mn))
    if not recording:
        raise PhantomMapError(
            f"{path} holds no forces. It needs rows of numbers under {_HEADINGS}."
        )
    return [(time_s - recording[0][0], forces_mn) for time_s, forces_mn in recording]
