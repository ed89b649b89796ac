"""The lines of a journal. Changing a field changes the stored format: see `FORMAT_VERSION`."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from phantommap.fitting.result import Fitting
from phantommap.maps.answers import AnswerKind, TrialKind
from phantommap.maps.board import Board
from phantommap.maps.geometry import Grid, Patch, Placement

FORMAT_VERSION = 1

Finger = Annotated[int, Meta(ge=1, le=5)]
Level = Annotated[int, Meta(ge=0, le=1000)]  # thousandths of the actuator's maximum
Side = Literal["left", "right", "unknown"]
Purpose = Literal["map", "verify", "recheck"]


class Answer(Struct, frozen=True, omit_defaults=True):
    kind: AnswerKind
    fingers: tuple[Finger, ...] = ()  # strongest first

    @property
    def felt(self) -> tuple[int, ...] | None:
        """The fingers felt, or None if the answer says nothing about the map."""
        return None if self.kind in ("unsure", "pain") else self.fingers


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Event(Struct, frozen=True, kw_only=True, tag=str.lower):
    time: datetime = field(default_factory=_now)


class Header(Event, frozen=True, tag="session"):
    """The first line."""

    format: int
    pseudonym: str
    named: bool = True  # False if the pseudonym was made up because nobody gave one
    side: Side = "unknown"
    landmark: str = ""
    circumference_mm: Annotated[int, Meta(gt=0)] | None = None
    versions: dict[str, str] = {}


class Settings(Event, frozen=True):
    """How the map is found from here on."""

    method: str = "adaptive"
    max_sites: int = 1
    max_answers: int = 100
    seed: int = 0
    until_error_percent: float | None = None
    modality: str | None = None
    options: dict[str, Any] = {}


class Prior(Event, frozen=True):
    """An earlier map to start from, copied here so that the journal stands alone."""

    source: str
    grid: Grid
    # zlib of (6, rows, cols) bytes, each a probability times 255; all zero for unknown skin.
    probabilities: bytes
    simulated: bool = False


class Coverage(Event, frozen=True):
    """The skin that is mapped from here on: an array's placement, or an area pressed by hand."""

    placement: Placement
    size_mm: tuple[float, float]
    board: Board | None = None
    spacing_mm: int | None = None  # of the printed grid, if pressed by hand
    firmware_version: str | None = None


class Simulated(Event, frozen=True):
    """A simulated participant answered. From here on the whole session counts as simulated."""

    participant: str


class Comfort(Event, frozen=True):
    """The faintest and the strongest comfortable level, on one board."""

    board_id: str  # the chip's unique id and the hash of geometry and wiring
    modality: str
    faintest: Level
    strongest: Level  # both are 0 if no level was both felt and comfortable
    seal: bytes  # the board's proof that this wearer confirmed `strongest` on it
    actuator: int | None = None  # None: for every actuator without levels of its own


class Trial(Event, frozen=True):
    """A stimulus as it was delivered, and the answer."""

    purpose: Purpose
    kind: TrialKind
    sites: tuple[Patch, ...]  # on the limb; none for a blank
    answer: Answer
    modality: str = "manual"
    # Per site. Row, column, height and width on the array; a socket's actuators are 1 by 1.
    cells: tuple[tuple[int, int, int, int], ...] = ()
    levels: tuple[Level, ...] = ()
    duration_ms: int | None = None
    presentations: int = 1
    # For `verify` and `recheck`: the actuator, the finger it stands for, and which run this was.
    actuator: int | None = None
    expected: int | None = None
    run: int | None = None


class Undo(Event, frozen=True):
    """Takes back the last trial. Pain stays."""


class Pain(Event, frozen=True):
    """Skin that is never touched again, margin included."""

    areas: tuple[Patch, ...]


class Note(Event, frozen=True):
    text: str


class Fitted(Event, frozen=True):
    """A socket fitted to the map. The latest one for a board is what `upload` sends."""

    fitting: Fitting
    by: str  # the command that made it


class Uploaded(Event, frozen=True):
    """A profile reached a board."""

    board_id: str
    rollback: bool = False


AnyEvent = (
    Header
    | Settings
    | Prior
    | Coverage
    | Simulated
    | Comfort
    | Trial
    | Undo
    | Pain
    | Note
    | Fitted
    | Uploaded
)
