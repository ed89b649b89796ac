"""Learning a map from answers that are already there: a session's, or a clinic's sheet's."""

import math
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from phantommap.errors import PhantomMapError
from phantommap.learn.questions import Method
from phantommap.learn.validation import cross_validate
from phantommap.maps.files import check_map_path, write_map
from phantommap.maps.geometry import Grid, Patch, Placement
from phantommap.maps.limb import Limb
from phantommap.maps.spreadsheet import read_answers
from phantommap.session.events import AnyEvent, Coverage, Pain, Simulated, Trial
from phantommap.session.intake import Intake, draft_session
from phantommap.session.journal import is_new, open_journal
from phantommap.session.mapping import FoundMap, answered_calibration, trusted_settings
from phantommap.session.plan import settings_with
from phantommap.session.record import Session, read_header
from phantommap.session.wearer import SUFFIX, sore_around

SPACING_MM = 20  # the coarsest usual distance between points
MARGIN_MM = 5  # skin further out than this was not examined


def fit(
    source: Path | str,
    intake: Intake | None = None,
    *,
    method: str | Method | None = None,
    options: dict[str, Any] | None = None,
    out: Path | str | None = None,
    save: Path | str | None = None,
    date: datetime | None = None,
) -> FoundMap:
    """Learn and cross-validate the map of a session or a sheet. Answers that give none raise.

    `out` is replaced by the map. A sheet becomes the new session `save`, of the day `date`.
    """
    source, out, save = Path(source), Path(out) if out else None, Path(save) if save else None
    if out:
        check_map_path(out)
        if out.exists() and out.samefile(source):
            raise PhantomMapError(f"The map would replace the answers in {out}. Use another name.")
    session = _session_from(source, intake or Intake(), save, date)
    settings = settings_with(trusted_settings(session), method, options or {})
    calibration = answered_calibration(
        session, settings, None if isinstance(method, str) else method
    )
    estimate = calibration.estimate()
    if save:
        session.draft(settings)
        with open_journal(session) as journal:
            session = journal.session
    if estimate.doubt:
        saved = f" The answers are saved in {save}." if save else ""
        raise PhantomMapError(f"No map is drawn from {source}. {estimate.doubt}{saved}")
    try:
        if out:
            write_map(out, estimate.labels)
    except BaseException:
        if save:  # it holds only what the sheet does, and would stop the same call from rerunning
            save.unlink()
        raise
    validation = cross_validate(calibration.method, calibration.surface, calibration.observations)
    return FoundMap(session, settings.method, estimate, validation=validation)


def is_sheet(source: Path) -> bool:
    if source.suffix.lower() == SUFFIX:
        return False
    with source.open("rb") as file:  # a session under another name, such as a backup
        return b'{"type":"session"' not in file.read(32)


def _session_from(
    source: Path, intake: Intake, save: Path | None, date: datetime | None
) -> Session:
    if date and not save:
        raise PhantomMapError("A date is for a saved session. Name one.", option="save")
    if not is_sheet(source):
        if save:
            raise PhantomMapError(
                f"{source} is a session already. Only a sheet is saved as one.", option="save"
            )
        if intake.keep_out or intake.keep_out_files:
            raise PhantomMapError(
                f"Fitting leaves {source} as it is. Add keep-out areas with `phantommap limb`."
            )
        read_header(source)  # or say that it is none
        return draft_session(source, intake)
    if (intake.keep_out or intake.keep_out_files) and not save:
        raise PhantomMapError("Keep-out areas last only in a session. Save one.", option="save")
    if save and not is_new(save):
        raise PhantomMapError(f"{save} exists, and a session is never replaced. Use another name.")
    # Unless saved, the session is only in memory, under a name that no file has.
    session = draft_session(save or source.with_name(f"{source.name}.unsaved{SUFFIX}"), intake)
    if date:
        session.header = replace(session.header, time=date.astimezone(UTC))
    session.draft(*_sheet_events(source, session.limb))
    return session


def _sheet_events(path: Path, limb: Limb) -> list[AnyEvent]:
    records = read_answers(path, limb)
    sites = [site for record in records for site in record.sites]
    default = Grid()
    left_mm, width_mm = _span_mm([site.x_mm for site in sites], default.width_mm)
    top_mm, height_mm = _span_mm([site.y_mm for site in sites], default.height_mm)
    if limb.has_end:
        tip_mm, lowest_mm = limb.grid().height_mm, max(site.y_mm for site in sites)
        if lowest_mm > tip_mm + MARGIN_MM:
            raise PhantomMapError(
                f"{path} has a point {lowest_mm:g} mm down a limb whose tip is {tip_mm:g} mm along "
                "the skin. Check the point, and the limb's measures."
            )
        height_mm = tip_mm - top_mm if tip_mm - lowest_mm <= SPACING_MM else height_mm
    events: list[AnyEvent] = [Coverage(Placement(left_mm, top_mm), (width_mm, height_mm))]
    if any(record.simulated for record in records):
        events.append(Simulated(path.name))
    touched: tuple[Patch, ...] = ()
    for record in records:
        touched = record.sites or touched  # pain at a blank is from the touch before
        if record.answer.kind == "pain":
            events.append(Pain(tuple(map(sore_around, touched))))
        events.append(Trial("map", record.trial, record.sites, record.answer))
    return events


def _span_mm(positions_mm: list[float], default_mm: float) -> tuple[float, float]:
    """The start and length to map: the default, if the points lie in it and nearly fill it."""
    gaps_mm = min(positions_mm), default_mm - max(positions_mm)
    if all(0 <= gap_mm <= SPACING_MM for gap_mm in gaps_mm):
        return 0.0, default_mm
    start_mm = math.floor(min(positions_mm)) - MARGIN_MM
    return float(start_mm), float(math.ceil(max(positions_mm)) + MARGIN_MM - start_mm)
