"""Whoever answers: an operator at a terminal, pipe or browser, or a simulated wearer.

Every prompt and confirmation of a procedure goes through a `Person`, who shows it and returns
what was meant. What a reply leads to is the procedure's business.
"""

import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

from phantommap.errors import PhantomMapError
from phantommap.maps.geometry import Patch, Placement
from phantommap.session.events import Answer, Note

if TYPE_CHECKING:
    from phantommap.learn.questions import Estimate
    from phantommap.session.record import Session

Position = tuple[float, float]  # x and y on the limb

USUAL_ANSWER_S = 20.0  # until a sitting's own pace is known
REST_AFTER_S = 600.0


class Request(Enum):
    REPEAT = auto()
    UNDO = auto()
    PAUSE = auto()
    QUIT = auto()


class Rating(Enum):
    """How one step of the comfort staircase felt."""

    UNFELT = auto()
    COMFORTABLE = auto()  # and a stronger step is welcome
    ENOUGH = auto()  # comfortable, but no stronger
    TOO_STRONG = auto()
    PAIN = auto()
    REPEAT = auto()
    ABORT = auto()


@dataclass(frozen=True)
class Correction:
    """Another answer to an earlier touch. Later answers stay."""

    number: int  # from 1, in `Progress.answers`
    answer: Answer


@dataclass(frozen=True)
class OwnPoint:
    """Touch here next, in place of the method's point."""

    position: Position


@dataclass(frozen=True)
class KeepOutArea:
    """Never touch this skin, from now on."""

    patch: Patch
    name: str = ""


Reply = Answer | Note | Request | Correction | OwnPoint | KeepOutArea


@dataclass(frozen=True)
class Scene:
    """What lasts through a sitting. The session is always current."""

    session: "Session"
    placement: Placement = field(default_factory=Placement)  # of the array, if there is one
    size_mm: tuple[float, float] | None = None  # of the array; None: touched by hand
    sleep: Callable[[float], None] = time.sleep  # on the clock of whatever touches


@dataclass(frozen=True)
class Progress:
    """Where a procedure stands before a touch."""

    title: str
    done: int
    total: int
    answers: Sequence[Answer] = ()  # so far in this run, oldest first
    several: bool = False  # whether several sites may be touched at once
    # While mapping: the map so far. Only then is an `OwnPoint` taken.
    live_map: "Callable[[], Estimate] | None" = None


class Pace:
    """How fast the answers come, for a front end to show."""

    def __init__(self, now_s: Callable[[], float] = time.monotonic) -> None:
        self._now_s = now_s
        self._rested_s = now_s()
        self._asked_s: dict[int, float] = {}

    def minutes_left(self, progress: Progress) -> int:
        """Call it before each touch."""
        self._asked_s.setdefault(progress.done, self._now_s())
        times_s = list(self._asked_s.values())[-21:]
        paces_s = [after - before for before, after in itertools.pairwise(times_s)]
        pace_s = statistics.median([*paces_s, *[USUAL_ANSWER_S] * (6 - len(paces_s))])
        return math.ceil(pace_s * (progress.total - progress.done) / 60)

    def rested(self) -> None:
        self._rested_s = self._now_s()

    @property
    def needs_rest(self) -> bool:
        return self._now_s() - self._rested_s > REST_AFTER_S


@dataclass(frozen=True)
class Question:
    """A stimulus that has just begun. It does not tell whether it is a blank, unless by hand."""

    duration_s: float = 0.0
    instruction: str | None = None  # what the operator must do, if pressing by hand
    pressed: tuple[Patch, ...] = ()  # where, if by hand


@dataclass(frozen=True)
class Field:
    """One line of a form."""

    name: str
    question: str
    choices: tuple[str, ...] = ()  # none: any text
    default: str = ""
    optional: bool = False  # a front end that asks one line at a time leaves it at its default


class StoppedError(PhantomMapError):
    """The operator ended a procedure early. Nothing is lost."""


class Person:
    """A subclass need only `answer`. Whatever it leaves out is declined."""

    simulated: str | None = None  # the style of a simulated wearer; None for a real one
    scene: Scene  # while attending

    @contextmanager
    def attending(self, scene: Scene) -> Iterator[None]:
        """Lasts while the skin may be touched. Forms and confirmations may come outside it."""
        self.scene = scene
        yield

    def get_ready(self, progress: Progress, seconds: float) -> Reply | None:
        """Let the time before a stimulus pass. Returns early with pain, or what is no answer."""
        self.scene.sleep(seconds)
        return None

    def answer(self, question: Question) -> Reply:
        return Request.QUIT

    def rate(self, title: str, duration_s: float) -> Rating:
        """Rate the comfort step that has just begun."""
        return Rating.ABORT

    def pause(self, text: str) -> Reply | None:
        """Wait until the person is ready. Returns early as `get_ready` does."""
        self.say(text)
        return None

    def say(self, text: str) -> None:
        """A message that needs no reply."""

    def confirm(self, question: str) -> bool:
        """True only for a deliberate yes."""
        return False

    def fill_in(self, form: Sequence[Field]) -> dict[str, str] | None:
        """The text of each field by its name, or None if there is nobody to ask."""
        return None
