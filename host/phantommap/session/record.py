"""Reading a journal: its lines, folded into what the session knows."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from phantommap.errors import PhantomMapError
from phantommap.fitting.result import Fitting
from phantommap.maps.board import Board
from phantommap.maps.geometry import Patch, Placement
from phantommap.session import events
from phantommap.session.events import FORMAT_VERSION, AnyEvent

MAX_JOURNAL_BYTES = 16_000_000  # about 50,000 answers
MAX_HEADER_BYTES = 65_536

_decoder = msgspec.json.Decoder(AnyEvent)


@dataclass
class Session:
    """What a journal says, with undone trials left out."""

    path: Path
    header: events.Header
    settings: events.Settings = field(default_factory=events.Settings)
    prior: events.Prior | None = None
    simulated: bool = False
    coverages: list[events.Coverage] = field(default_factory=list)
    comforts: list[events.Comfort] = field(default_factory=list)
    trials: list[events.Trial] = field(default_factory=list)
    pain: list[Patch] = field(default_factory=list)  # this session's; see `wearer.pain_areas`
    notes: list[events.Note] = field(default_factory=list)
    fittings: list[events.Fitted] = field(default_factory=list)
    uploads: list[events.Uploaded] = field(default_factory=list)
    _placements: dict[str, Placement] = field(default_factory=dict)  # by board hash

    def apply(self, event: AnyEvent) -> None:
        match event:
            case events.Settings():
                self.settings = event
            case events.Prior():
                self.prior = event
            case events.Simulated():
                self.simulated = True
            case events.Coverage():
                self.coverages.append(event)
                if event.board:
                    self._placements[event.board.hash] = event.placement
            case events.Comfort():
                self.comforts.append(event)
            case events.Trial():
                self.trials.append(event)
            case events.Undo():
                del self.trials[-1:]
            case events.Pain():
                self.pain += event.areas
            case events.Note():
                self.notes.append(event)
            case events.Fitted():
                self.fittings.append(event)
                self._placements[event.fitting.board.hash] = event.fitting.placement
            case events.Uploaded():
                self.uploads.append(event)
            case events.Header():
                raise PhantomMapError("a second session starts here")

    def trials_for(self, purpose: events.Purpose) -> list[events.Trial]:
        return [trial for trial in self.trials if trial.purpose == purpose]

    def fitting_for(self, board: Board) -> Fitting | None:
        """The latest fitting of a socket with this geometry and wiring."""
        fittings = (event.fitting for event in reversed(self.fittings))
        return next((f for f in fittings if f.board.hash == board.hash), None)

    def check_fits_round(self, board: Board) -> None:
        circumference_mm = self.header.circumference_mm
        if circumference_mm and board.size_mm[0] > circumference_mm:
            raise PhantomMapError(
                f"{board.name} is {board.size_mm[0]:g} mm wide, and the limb only "
                f"{circumference_mm} mm around. Choose a narrower array, or design a socket with "
                "`phantommap layout`."
            )

    def placement_of(self, board: Board) -> Placement:
        """Where a board is on the limb, by the session's latest word on it."""
        return self._placements.get(board.hash, Placement())


def read_session(path: Path) -> Session:
    return read_journal(path)[0]


def read_journal(path: Path) -> tuple[Session, int]:
    """The session, and the length in bytes of the journal without a torn last line."""
    session = Session(path, read_header(path))
    if path.stat().st_size > MAX_JOURNAL_BYTES:
        raise PhantomMapError(
            f"{path} is larger than the {MAX_JOURNAL_BYTES // 10**6} MB that a session may take. "
            "Check that it is the right file, or start a new session."
        )
    with path.open("rb") as file:
        whole_bytes = len(file.readline())
        for number, line in enumerate(file, 2):
            try:
                if line.strip():
                    session.apply(_decoder.decode(line))
            except (ValueError, RecursionError, PhantomMapError) as error:
                if not line.endswith(b"\n"):
                    break  # a write that was cut short, so never a confirmed answer
                raise PhantomMapError(
                    f"Line {number} of {path} is damaged ({error}). Restore the file from a "
                    "backup, or mend that line in a text editor."
                ) from error
            whole_bytes += len(line)
    return session, whole_bytes


class NotASessionError(PhantomMapError):
    """The file's first line is no session header."""


class _Format(msgspec.Struct):
    """The part of a header that every format version has."""

    type: str
    format: int


def read_header(path: Path) -> events.Header:
    with path.open("rb") as file:
        line = file.readline(MAX_HEADER_BYTES)
    try:
        text = line.decode("utf-8-sig")
        start = msgspec.json.decode(text, type=_Format)
        if start.type == "session" and start.format != FORMAT_VERSION:
            raise PhantomMapError(
                f"{path} has session format {start.format}, and this phantommap reads format "
                f"{FORMAT_VERSION}. Install a newer phantommap."
            )
        return msgspec.json.decode(text, type=events.Header)
    except (ValueError, RecursionError) as error:
        raise NotASessionError(
            f"{path} is not a phantommap session. Name the .jsonl file that `calibrate` wrote. "
            "To make one from a spreadsheet, run `phantommap fit SHEET --save NAME.jsonl`."
        ) from error
