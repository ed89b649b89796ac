"""What a run of `calibrate` adds to the journal before its first question."""

from pathlib import Path

from msgspec.structs import replace

from phantommap.errors import PhantomMapError
from phantommap.learn.calibration import Calibration
from phantommap.link.device import Device
from phantommap.maps.geometry import Grid, Placement
from phantommap.session.events import AnyEvent, Coverage, Prior, Settings
from phantommap.session.manual import DEFAULT_SPACING_MM
from phantommap.session.mapping import as_prior
from phantommap.session.masks import is_fine
from phantommap.session.record import Session, read_session
from phantommap.session.surface import grid_around
from phantommap.session.wearer import same_limb

ANSWERS_PER_PLACEMENT = 100


def check_settings(settings: Settings, stops_early: bool, has_prior: bool) -> None:
    """Raise now what would otherwise be raised after the settings were stored."""
    if settings.method != "adaptive" and (stops_early or has_prior or settings.max_sites > 1):
        raise PhantomMapError(
            f"--until, --from and --sites need the adaptive method, not {settings.method}. "
            "Use --method adaptive, or leave them out and give --sites 1."
        )
    Calibration(settings.method, settings.max_sites, **settings.options)


def prior_from(path: Path, session: Session) -> Prior | None:
    """None if the session already starts from that map, as when the same command resumes."""
    if session.prior and session.prior.source == path.name:
        return None
    if session.path.exists() and path.samefile(session.path):
        raise PhantomMapError("A session cannot start from itself. To go on, leave --from out.")
    earlier = read_session(path)
    if not same_limb(earlier.header, session.header):
        raise PhantomMapError(
            f"{path} is of another wearer or arm ({earlier.header.pseudonym}, side "
            f"{earlier.header.side}). Give the same --wearer and --side, or leave --from out."
        )
    if earlier.path.resolve().parent != session.path.resolve().parent and earlier.pain:
        raise PhantomMapError(
            f"{path} has painful areas, which follow the wearer only within a folder. "
            f"Put the new session in {path.parent}."
        )
    return as_prior(earlier)


def by_hand(session: Session, length_mm: int | None, spacing_mm: int | None) -> Coverage:
    """The printed grid: the one last used, with whatever is now given."""
    last = next((c for c in reversed(session.coverages) if c.spacing_mm), None)
    width_mm = session.header.circumference_mm or Grid().width_mm
    height_mm = length_mm or (last.size_mm[1] if last else Grid().height_mm)
    spacing_mm = spacing_mm or (last.spacing_mm if last else DEFAULT_SPACING_MM)
    return Coverage(Placement(), (width_mm, height_mm), spacing_mm=spacing_mm)


def on_array(
    session: Session, device: Device, place: tuple[float, ...] | None, settings: Settings
) -> Coverage:
    board = device.board
    session.check_fits_round(board)
    pool = settings.options.get("pool")
    if pool and is_fine(board) and max(pool) > min(board.largest_site):
        raise PhantomMapError(
            f"{board.name} drives at most {min(board.largest_site)} cells each way. "
            "Use a smaller --pool."
        )
    placement = Placement(*place) if place else session.placement_of(board)
    return Coverage(placement, board.size_mm, board, firmware_version=device.firmware)


def changes(
    session: Session,
    settings: Settings,
    coverage: Coverage,
    prior: Prior | None,
    answers: int | None,
    modality: str | None,
) -> list[AnyEvent]:
    """Nothing, if the same command is run again."""
    if prior and prior.simulated and not session.simulated:
        raise PhantomMapError(f"{prior.source} is simulated, and this is not. Leave --from out.")
    events: list[AnyEvent] = [prior] if prior else []
    max_answers = settings.max_answers
    if not session.coverages or _where(session.coverages[-1]) != _where(coverage):
        grid_around([*session.coverages, coverage], session.header.circumference_mm)  # or refuse
        events.append(coverage)
        max_answers = len(session.trials_for("map")) + ANSWERS_PER_PLACEMENT
    settings = replace(settings, max_answers=answers or max_answers, modality=modality)
    if events or settings != session.settings:
        events.append(replace(settings, time=coverage.time))
    return events


def _where(coverage: Coverage) -> object:
    board_hash = coverage.board.hash if coverage.board else None
    return coverage.placement, coverage.size_mm, coverage.spacing_mm, board_hash
