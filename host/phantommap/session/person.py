"""Whoever answers: an operator at the keyboard, or a simulated participant."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

from phantommap.errors import PhantomMapError
from phantommap.maps.geometry import Patch
from phantommap.session.events import Answer, Note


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


Reply = Answer | Note | Request


@dataclass(frozen=True)
class Progress:
    title: str
    done: int
    total: int
    previous: Answer | None = None


@dataclass(frozen=True)
class Question:
    """A stimulus that has just begun. It does not tell whether it is a blank, unless by hand."""

    duration_s: float = 0.0
    instruction: str | None = None  # what the operator must do, if pressing by hand
    pressed: tuple[Patch, ...] = ()  # where, if by hand


class StoppedError(PhantomMapError):
    """The operator ended a procedure early. Nothing is lost."""


class Person(Protocol):
    def get_ready(self, progress: Progress, seconds: float) -> Reply | None:
        """Let the time before a stimulus pass. Returns early with anything but a fresh answer."""

    def answer(self, question: Question) -> Reply: ...

    def rate(self, title: str, duration_s: float) -> Rating:
        """Rate the comfort step that has just begun."""

    def rest(self, text: str) -> bool:
        """Wait until the person is ready. False if they would rather stop."""

    def say(self, text: str) -> None: ...
