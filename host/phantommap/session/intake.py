"""Starting a visit: whose limb it is, its shape, and what it inherits from the visits before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from phantommap.errors import PhantomMapError
from phantommap.fitting.keep_out import parse_keep_out, read_keep_out
from phantommap.maps.geometry import Patch
from phantommap.maps.limb import Aspect, Limb, Side, plain
from phantommap.session.areas import keep_out_lines
from phantommap.session.events import Comfort, Described, KeepOut
from phantommap.session.history import history_of
from phantommap.session.journal import is_new
from phantommap.session.manual import grid_of
from phantommap.session.person import Field, Person
from phantommap.session.record import Session, read_session
from phantommap.session.wearer import headers_beside, new_header

MAX_TEXT_CHARS = 500
SIDES: tuple[Side, ...] = ("left", "right", "unknown")


@dataclass(frozen=True)
class Intake:
    """What is said of the limb at this visit. What is left out is inherited. Millimetres."""

    wearer: str | None = None  # a pseudonym
    side: Side | None = None
    landmark: str | None = None
    facing: Aspect | None = None  # the aspect on which the landmark lies
    circumference: int | None = None
    length: float | None = None  # from the landmark to the end
    girths: Mapping[float, float] | Sequence[tuple[float, float]] | None = None
    scan: Path | str | None = None
    scan_landmark: tuple[float, ...] | None = None  # a point in the scan's own units
    limb: Limb | None = None  # in place of the five above
    examiner: str | None = None
    amputation: str | None = None
    keep_out: Sequence[str | tuple[str, Patch]] = ()  # as typed, or a name and a patch
    keep_out_files: Sequence[Path] = ()


def draft_session(
    path: Path | str, intake: Intake | None = None, person: Person | None = None
) -> Session:
    """The session at `path` with what is now said of it, in memory until a sitting opens it."""
    path, intake = Path(path), intake or Intake()
    for name in "landmark", "examiner", "amputation":
        text = getattr(intake, name) or ""
        if len(text) > MAX_TEXT_CHARS or not " ".join(text.split()).isprintable():
            raise PhantomMapError(
                f"The {name} takes at most {MAX_TEXT_CHARS} printable characters.", option=name
            )
    if limb := intake.limb:
        side = intake.side or (None if limb.side == "unknown" else limb.side)
        landmark, facing = intake.landmark or limb.landmark or None, intake.facing or limb.facing
        intake = replace(intake, side=side, landmark=landmark, facing=facing)
    session = _started(path, intake, person or Person()) if is_new(path) else _resumed(path, intake)
    square = grid_of(session).square_named
    areas = [
        parse_keep_out(each, session.limb, square) if isinstance(each, str) else each
        for each in intake.keep_out
    ]
    for table in intake.keep_out_files:
        areas += read_keep_out(Path(table), session.limb, square)
    if areas:
        session.draft(*keep_out_lines(history_of(session), areas))
    return session


def _started(path: Path, intake: Intake, person: Person) -> Session:
    intake = _identified(path, intake, person)
    probe = Session(path, new_header(path, intake.wearer, intake.side))
    visits = [each for each in history_of(probe).sessions if each is not probe]
    # An arm's own visits come before those that may be of either arm.
    visits.sort(key=lambda each: each.header.side != "unknown")
    landmark = intake.landmark
    if landmark is None:
        landmark = next((v.limb.landmark for v in reversed(visits) if v.limb.landmark), "")
    if intake.landmark is None and not landmark and not visits:
        question = (
            "The landmark that positions are measured from, at every visit, such as olecranon or "
            "lateral epicondyle"
        )
        landmark = (person.fill_in([Field("landmark", question)]) or {}).get("landmark", "")
    alike = [v.limb for v in visits if plain(v.limb.landmark) in ("", plain(landmark))]
    before = alike[-1] if alike else Limb.cylinder(probe.header.circumference_mm)
    if before.length_mm is None:
        lengths_mm = (limb.length_mm for limb in reversed(alike) if limb.length_mm)
        before = replace(before, length_mm=next(lengths_mm, None))
    side, landmark = probe.header.side, " ".join(landmark.split())
    limb = _shape(intake, before).named(side, landmark, intake.facing or before.facing)
    header = msgspec.structs.replace(
        probe.header, landmark=landmark, circumference_mm=limb.circumference_mm
    )
    session = Session(path, header)
    amputation = next((v.amputation for v in reversed(visits) if v.amputation), "")
    session.draft(Described(limb, intake.examiner or "", intake.amputation or amputation))
    return session


def _identified(path: Path, intake: Intake, person: Person) -> Intake:
    form = []
    if intake.wearer is None:
        known = sorted({header.pseudonym for header in headers_beside(path) if header.named})
        hint = f"in this folder: {', '.join(known[:20])}" if known else "such as P01"
        form.append(Field("wearer", f"The wearer's pseudonym, never their name ({hint})"))
    if intake.side is None:
        form.append(Field("side", "Which arm", SIDES, "unknown"))
    said = (person.fill_in(form) if form else None) or {}
    side = next((side for side in SIDES[:2] if side == said.get("side")), intake.side)
    return replace(intake, wearer=said.get("wearer", "").strip() or intake.wearer, side=side)


def _resumed(path: Path, intake: Intake) -> Session:
    session = read_session(path)
    header, before = session.header, session.limb
    kept = {"wearer": header.pseudonym, "side": header.side, "landmark": before.landmark}
    for name, stored in kept.items():
        given = getattr(intake, name)
        if given is not None and stored and plain(given) != plain(stored):
            raise _started_otherwise(path, name, stored, given)
    landmark = before.landmark or " ".join((intake.landmark or "").split())
    limb = _shape(intake, before).named(header.side, landmark, intake.facing or before.facing)
    if _frame(limb) != _frame(before) and _has_positions(session):
        if limb.has_end or before.has_end:
            option = "scan" if intake.scan else "girths" if intake.girths else "length"
            raise _started_otherwise(path, option, "of another shape", "this one")
        stored_mm = before.circumference_mm or "not given"
        raise _started_otherwise(path, "circumference", stored_mm, limb.circumference_mm)
    details = intake.examiner or session.examiner, intake.amputation or session.amputation
    if (limb, *details) != (before, session.examiner, session.amputation):
        session.draft(Described(limb, *details))
    return session


def _frame(limb: Limb) -> object:
    """All that a position's meaning depends on."""
    return limb.circumference_mm, limb.girths, limb.axial_mm, limb.scan


def _has_positions(session: Session) -> bool:
    """Keep-out areas do not count: each is carried from the shape that it was given on."""
    others = (event for event, _ in session.lasting if not isinstance(event, KeepOut | Comfort))
    return bool(session.trials) or any(others)


def _started_otherwise(path: Path, name: str, stored: object, given: object) -> PhantomMapError:
    return PhantomMapError(
        f"{path} was started with {name} {stored}, not {given}. Leave that out to go on with it, "
        "or name a new session file.",
        option=name,
    )


def _shape(intake: Intake, before: Limb) -> Limb:
    """The shape that was given, with whatever it lacks from the one before."""
    ways = [name for name in ("limb", "scan", "girths", "circumference") if getattr(intake, name)]
    if len(ways) > 1 or (intake.length and ways in (["limb"], ["scan"])):
        first, second = [*ways, "length"][:2]
        raise PhantomMapError(
            f"The {first} and the {second} both give the limb's shape. Give only one.",
            option=second,
        )
    if intake.scan_landmark and not intake.scan:
        raise PhantomMapError("A point on the scan needs the scan too.", option="scan")
    if intake.limb or intake.scan:
        return intake.limb or Limb.from_scan(intake.scan or "", intake.scan_landmark)
    length_mm = intake.length or before.axial_mm or before.length_mm
    girth_mm = intake.circumference or before.circumference_mm
    if not intake.girths:
        if (length_mm, girth_mm) == (before.axial_mm or before.length_mm, before.circumference_mm):
            return before
        if before.scan:
            raise PhantomMapError(
                "This limb's shape is from a scan, which one measure cannot change. Give a new "
                "scan, or its girths and length.",
                option="scan",
            )
        if not before.girths:
            return Limb.cylinder(girth_mm, length_mm)
    if not length_mm:
        raise PhantomMapError("Girths need the limb's length too.", option="length")
    swelling = (girth_mm or 1) / (before.circumference_mm or 1)
    scaled = [(depth_mm, round(mm * swelling, 1)) for depth_mm, mm in before.girths]
    return Limb.from_girths(intake.girths or scaled, length_mm)
