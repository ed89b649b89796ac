"""A clinic's spreadsheet as the lines of a journal."""

import math
from pathlib import Path

from phantommap.maps.geometry import Grid, Placement
from phantommap.maps.spreadsheet import read_answers
from phantommap.session.events import Answer, AnyEvent, Coverage, Pain, Trial
from phantommap.session.wearer import sore_around

MARGIN_MM = 5  # half the usual distance between points: skin further out was not examined


def sheet_events(path: Path) -> list[AnyEvent]:
    records = read_answers(path)
    sites = [site for record in records for site in record.sites]
    default = Grid()
    left_mm, width_mm = _span_mm([site.x_mm for site in sites], default.width_mm)
    top_mm, height_mm = _span_mm([site.y_mm for site in sites], default.height_mm)
    events: list[AnyEvent] = [Coverage(Placement(left_mm, top_mm), (width_mm, height_mm))]
    for record in records:
        if record.kind == "pain":
            events.append(Pain(tuple(map(sore_around, record.sites))))
        events.append(Trial("map", record.trial, record.sites, Answer(record.kind, record.fingers)))
    return events


def _span_mm(positions_mm: list[float], default_mm: float) -> tuple[float, float]:
    """The start and length to map: the default, where that holds every point."""
    if min(positions_mm) >= 0 and max(positions_mm) <= default_mm:
        return 0.0, default_mm
    start_mm = math.floor(min(positions_mm)) - MARGIN_MM
    return float(start_mm), float(math.ceil(max(positions_mm)) + MARGIN_MM - start_mm)
