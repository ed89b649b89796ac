"""An experiment's result: means over maps, each beside the published figure."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from phantommap.research.published import Published
from phantommap.research.trials import Row

PUBLISHED = "_published"  # ends the name of the column beside one of ours


@dataclass(frozen=True)
class Table:
    """`keys` name a row and `values` are its figures. Every row also has a `baseline`."""

    title: str
    keys: tuple[str, ...]
    values: tuple[str, ...]
    rows: list[Row]
    per_map: list[Row] = field(default_factory=list)
    note: str = ""

    @property
    def baseline(self) -> float:
        """E_A of answering "nothing" everywhere."""
        return fmean(row["baseline"] for row in self.rows)


def summarise(
    title: str,
    per_map: list[Row],
    keys: Sequence[str],
    values: Sequence[str],
    published: Published | None = None,
    note: str = "",
) -> Table:
    rows = []
    for key, group in grouped(per_map, keys).items():
        row: Row = dict(zip(keys, key, strict=True))
        for name in values:
            row[name] = mean(group, name)
            if published and any(name in figures for figures in published.values()):
                row[name + PUBLISHED] = published.get(key, {}).get(name)
        maps = len({each["map"] for each in group})
        rows.append(row | {"baseline": mean(group, "baseline"), "maps": maps})
    return Table(title, tuple(keys), tuple(values), rows, per_map, note)


def grouped(rows: Iterable[Row], keys: Sequence[str]) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def mean(rows: Iterable[Row], name: str) -> float | None:
    """The mean over the rows that have this figure; None if none has."""
    values = [row[name] for row in rows if row.get(name) is not None]
    return fmean(values) if values else None


def csv_bytes(rows: list[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    for row in rows:
        writer.writerow({k: f"{v:.5g}" if isinstance(v, float) else v for k, v in row.items()})
    # Plain ASCII, which every spreadsheet reads alike.
    return text.getvalue().replace("×", "x").encode()
