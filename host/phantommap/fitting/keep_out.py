"""Keep-out areas, as people type them."""

from pathlib import Path

from phantommap.maps.geometry import Patch


def parse_area(text: str) -> Patch:
    return Patch(*map(float, text.split(",")))


def read_areas(path: Path) -> list[Patch]:
    return [parse_area(line) for line in path.read_text().splitlines()[1:]]
