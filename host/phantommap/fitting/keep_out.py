"""Keep-out areas, as people type them. A round area is kept out as the square around it."""

import re
from pathlib import Path

from phantommap.errors import PhantomMapError
from phantommap.maps.columns import MAX_LENGTH_MM, Entry, read_entries
from phantommap.maps.geometry import Patch
from phantommap.maps.tables import to_number

MAX_AREAS = 500


def parse_area(text: str) -> Patch:
    """Millimetres such as "30,60,20x10". Between semicolons, a comma is a decimal mark."""
    separators = r"[\s;x×]+" if ";" in text else r"[\s,x×]+"
    words = re.split(separators, text.lower().replace("mm", " ").strip(" ()"))
    numbers = [n for n in map(to_number, words) if n is not None and abs(n) <= MAX_LENGTH_MM]
    if len(numbers) != len(words) or len(numbers) not in (3, 4) or min(numbers[2:]) <= 0:
        raise PhantomMapError(
            f"{text!r} is not an area. Give its centre and size in millimetres, as "
            "X,Y,WIDTH,HEIGHT or X,Y,DIAMETER: for example 30,60,20,10."
        )
    return Patch(numbers[0], numbers[1], numbers[2], numbers[-1])


def read_areas(path: Path) -> list[Patch]:
    """A table with a row per area: x_mm, y_mm, and width_mm and height_mm or diameter_mm."""
    sizes = ("width_mm", "height_mm", "diameter_mm")
    synonyms = {"w": "width_mm", "h": "height_mm", "length": "height_mm"}
    entries = read_entries(path, ("x_mm", "y_mm"), sizes, synonyms)
    if len(entries) > MAX_AREAS:
        raise PhantomMapError(
            f"{path} lists {len(entries)} areas, and the limit is {MAX_AREAS}. Merge neighbours."
        )
    return [
        Patch(e.length_mm("x_mm"), e.length_mm("y_mm"), _side(e, "width_mm"), _side(e, "height_mm"))
        for e in entries
    ]


def _side(entry: Entry, column: str) -> float:
    given = [name for name in (column, "diameter_mm") if entry.cells.get(name, "") not in ("", "-")]
    side_mm = max(map(entry.length_mm, given), default=0)
    if side_mm <= 0:
        raise entry.problem(
            given[0] if given else column, "Give a width and a height, or a diameter, above 0."
        )
    return side_mm
