"""A clinic's spreadsheet as the lines of a journal."""

import math
from pathlib import Path

from phantommap.maps.geometry import Grid, Placement
from phantommap.maps.spreadsheet import read_answers
from phantommap.session.events import Answer, AnyEvent, Coverage, Pain, Simulated, Trial
from phantommap.session.wearer import sore_around

SPACING_MM = 20  # the coarsest usual distance between points
MARGIN_MM = 5  # skin further out than this was not examined


def sheet_events(path: Path) -> list[AnyEvent]:
    records = read_answers(path)
    sites = [site for record in records for site in record.sites]
    default = Grid()
    left_mm, width_mm = _span_mm([site.x_mm for site in sites], default.width_mm)
    top_mm, height_mm = _span_mm([site.y_mm for site in sites], default.height_mm)
    events: list[AnyEvent] = [Coverage(Placement(left_mm, top_mm), (width_mm, height_mm))]
    if any(record.simulated for record in records):
        events.append(Simulated(path.name))
    for record in records:
        if record.kind == "pain":
            events.append(Pain(tuple(map(sore_around, record.sites))))
        events.append(Trial("map", record.trial, record.sites, Answer(record.kind, record.fingers)))
    return events


def _span_mm(positions_mm: list[float], default_mm: float) -> tuple[float, float]:
    """The start and length to map: the default, if the points lie in it and nearly fill it."""
    gaps_mm = min(positions_mm), default_mm - max(positions_mm)
    if all(0 <= gap_mm <= SPACING_MM for gap_mm in gaps_mm):
        return 0.0, default_mm
    start_mm = math.floor(min(positions_mm)) - MARGIN_MM
    return float(start_mm), float(math.ceil(max(positions_mm)) + MARGIN_MM - start_mm)
