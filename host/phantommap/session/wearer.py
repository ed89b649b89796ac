"""A wearer across the sessions of one folder."""

import platform
import secrets
from importlib.metadata import version
from pathlib import Path

from phantommap.errors import PhantomMapError
from phantommap.maps.geometry import Patch
from phantommap.session.events import FORMAT_VERSION, Header, Side
from phantommap.session.record import NotASessionError, Session, read_header, read_session
from phantommap_protocol.codes import MAX_WEARER_BYTES

SUFFIX = ".jsonl"
PAIN_MARGIN_MM = 10.0  # sore skin reaches past the contact, and a socket sits differently each day


def wearer_key(pseudonym: str) -> str:
    """The same for "P01" and " p01": a slip of the shift key must not lose a pain mask."""
    return " ".join(pseudonym.casefold().split())


def headers_in(folder: Path) -> list[tuple[Path, Header]]:
    """The sessions of a folder, oldest first."""
    found = []
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.suffix.lower() == SUFFIX and path.is_file():
            try:
                found.append((path, read_header(path)))
            except NotASessionError:
                continue
    return sorted(found, key=lambda entry: entry[1].time)


def same_limb(one: Header, other: Header) -> bool:
    """Whether two sessions may be of one limb. Where that is not known, they may."""
    unnamed = not one.named and not other.named
    same_wearer = unnamed or wearer_key(one.pseudonym) == wearer_key(other.pseudonym)
    return same_wearer and {one.side, other.side} != {"left", "right"}


def other_sessions(path: Path, header: Header) -> list[Session]:
    """The folder's other sessions that may be of the same limb, oldest first."""
    return [
        read_session(other_path)
        for other_path, other in headers_in(path.parent)
        if same_limb(header, other) and other_path.resolve() != path.resolve()
    ]


def sore_around(site: Patch) -> Patch:
    """The area to mask when a touch has hurt."""
    return site.grown(PAIN_MARGIN_MM)


def pain_areas(session: Session) -> list[Patch]:
    """All skin that has hurt this wearer, in this session or another in its folder."""
    sessions = [*other_sessions(session.path, session.header), session]
    return list(dict.fromkeys(area for each in sessions for area in each.pain))


def new_header(
    path: Path,
    pseudonym: str | None = None,
    side: Side | None = None,
    landmark: str | None = None,
    circumference_mm: int | None = None,
) -> Header:
    """The header of a new session. What is left out comes from the wearer's last session."""
    if path.suffix.lower() != SUFFIX:
        raise PhantomMapError(
            f"A session's name ends in {SUFFIX}, so that later sessions find its painful areas. "
            f"Use {path.with_suffix(SUFFIX)}."
        )
    if pseudonym is not None:
        pseudonym = " ".join(pseudonym.split())
        fits = 1 <= len(wearer_key(pseudonym).encode(errors="replace")) <= MAX_WEARER_BYTES
        if not (fits and pseudonym.isprintable()):
            raise PhantomMapError(
                f"A pseudonym has 1 to {MAX_WEARER_BYTES} letters or digits, such as P01."
            )
    draft = Header(
        FORMAT_VERSION,
        pseudonym or f"unnamed-{secrets.token_hex(3)}",
        bool(pseudonym),
        side or "unknown",
    )
    earlier = other_sessions(path, draft) if draft.named else []
    if side is None and {"left", "right"} <= {each.header.side for each in earlier}:
        raise PhantomMapError(f"{pseudonym} has sessions of both sides. Add --side.")
    last = earlier[-1].header if earlier else draft
    landmark = last.landmark if landmark is None else landmark
    for each in earlier:
        if each.pain and each.header.landmark.casefold() not in ("", landmark.casefold()):
            raise PhantomMapError(
                f"{each.path} has painful areas measured from {each.header.landmark!r}, and they "
                "would land on the wrong skin from another landmark. Leave --landmark out."
            )
    return Header(
        FORMAT_VERSION,
        draft.pseudonym,
        draft.named,
        side or last.side,
        landmark,
        circumference_mm or last.circumference_mm,
        {
            "python": platform.python_version(),
            **{name: version(name) for name in ("phantommap", "numpy", "scipy", "scikit-learn")},
        },
    )
