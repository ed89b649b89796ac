"""The session screen: an operator with one hand on the keyboard."""

import itertools
import math
import statistics
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

from phantommap.cli import keys
from phantommap.cli.replies import (
    FINGER_KEYS,
    RATING_KEYS,
    RATING_LEGEND,
    REPLY_KEYS,
    REPLY_LEGEND,
    describe,
)
from phantommap.cli.text_map import text_map
from phantommap.learn.questions import Estimate
from phantommap.session.events import Answer, Note
from phantommap.session.person import Person, Progress, Question, Rating, Reply, Request

COLUMNS = 79
BAR_COLUMNS = 30
USUAL_ANSWER_S = 20.0  # until this sitting's own pace is known
REST_AFTER_S = 600.0
PAIN = REPLY_KEYS["p"]


class Screen(Person):
    """A `Person` at a terminal."""

    def __init__(self, console: Console) -> None:
        self.live_map: Callable[[], Estimate] | None = None
        self.several_expected = False  # then digits gather until Enter, without a + first
        self._console = console
        self._map_shown = False  # hidden at first, so that it biases nobody
        self._heading: list[str] = []
        self._message = ""
        self._rested_s = time.monotonic()
        self._asked_s: list[float] = []

    def get_ready(self, progress: Progress, seconds: float) -> Reply | None:
        self._asked_s.append(time.monotonic())
        self._heading = self._describe(progress)
        deadline_s = time.monotonic() + seconds
        while True:
            self._draw_question("Get ready ...")
            key = keys.read_key(max(0.0, deadline_s - time.monotonic()))
            if key is None:
                return None
            reply = self._command(key)
            # An answer typed before the touch is a key bounce or a guess. Pain always counts.
            if reply == PAIN or not (reply is None or isinstance(reply, Answer)):
                return reply

    def answer(self, question: Question) -> Reply:
        gathered: list[int] | None = [] if self.several_expected else None
        while True:
            prompt = f"{question.instruction or 'Now.'} What was felt?"
            if gathered is not None:
                named = describe(Answer("fingers", tuple(gathered))) if gathered else ""
                prompt += f"\nFingers, strongest first, then Enter: {named}"
            self._draw_question(prompt)
            key = keys.read_key() or keys.END
            reply: Reply | None = None
            if key in FINGER_KEYS and gathered is None:
                reply = Answer("fingers", (FINGER_KEYS[key],))
            elif key in FINGER_KEYS and gathered is not None:
                gathered = list(dict.fromkeys([*gathered, FINGER_KEYS[key]]))
            elif key == "+":
                gathered = gathered or []
            elif key == keys.BACKSPACE and gathered:
                gathered.pop()
            elif key == keys.ENTER and gathered:
                reply = Answer("fingers", tuple(gathered))
            else:
                reply = self._command(key)
            if reply is not None:
                self._message = "Note saved." if isinstance(reply, Note) else ""
                return reply

    def rate(self, title: str, duration_s: float) -> Rating:
        self._draw([title, "", "How does it feel?"], RATING_LEGEND)
        # A held or bouncing key must not climb the staircase, so "stronger" waits for the end.
        deadline_s = time.monotonic() + duration_s
        while True:
            rating = RATING_KEYS.get((keys.read_key() or keys.END).lower(), Rating.ABORT)
            if rating not in (Rating.UNFELT, Rating.COMFORTABLE) or time.monotonic() >= deadline_s:
                self._message = ""
                return rating

    def rest(self, text: str) -> bool:
        self._draw([*self._heading, "", text], "Enter or space: go on   q: quit")
        while (key := (keys.read_key() or keys.END).lower()) not in (keys.ENTER, " "):
            if key in ("q", keys.END):
                return False
        self._rested_s, self._message = time.monotonic(), ""
        return True

    def pause(self, text: str) -> Reply | None:
        return None if self.rest(text) else Request.QUIT

    def say(self, text: str) -> None:
        self._message = f"{self._message}\n{text}".strip("\n")

    def _command(self, key: str) -> Reply | None:
        key = key.lower()
        if key == "m":
            self._map_shown = not self._map_shown
        if key == "n":
            return self._note()
        return Request.QUIT if key == keys.END else REPLY_KEYS.get(key)

    def _note(self) -> Note | None:
        text = ""
        while True:
            self._draw([*self._heading, "", f"Note: {text}"], "Enter: save   Esc: drop it")
            key = keys.read_key() or keys.END
            if key in (keys.ESCAPE, keys.END):
                return None
            if key == keys.ENTER:
                return Note(text) if text.strip() else None
            text = text[:-1] if key == keys.BACKSPACE else text + key * key.isprintable()

    def _describe(self, progress: Progress) -> list[str]:
        times_s = self._asked_s[-21:]
        paces_s = [after - before for before, after in itertools.pairwise(times_s)]
        pace_s = statistics.median([*paces_s, *[USUAL_ANSWER_S] * (6 - len(paces_s))])
        minutes = math.ceil(pace_s * (progress.total - progress.done) / 60)
        bar = ("#" * (BAR_COLUMNS * progress.done // progress.total)).ljust(BAR_COLUMNS, "-")
        lines = [
            progress.title,
            f"[{bar}] {progress.done + 1} of {progress.total}, about {minutes} min left",
            f"Last answer: {describe(progress.previous)}" if progress.previous else "",
        ]
        if time.monotonic() - self._rested_s > REST_AFTER_S:
            lines.append(f"{REST_AFTER_S / 60:.0f} minutes without a rest. Press space to pause.")
        return lines

    def _draw_question(self, prompt: str) -> None:
        several = "Enter after the last" if self.several_expected else "+ several, then Enter"
        used = self._draw([*self._heading, "", prompt], REPLY_LEGEND.format(several=several))
        if self._map_shown and self.live_map:
            lines = max(6, self._console.height - used - 2)
            self._console.print(text_map(self.live_map(), lines), end="")

    def _draw(self, lines: list[str], legend: str) -> int:
        text = "\n".join([*lines, self._message, legend, ""])
        wrapped = [textwrap.fill(line, COLUMNS) for line in text.split("\n")]
        self._console.clear()
        self._console.print("\n".join(wrapped))
        return sum(line.count("\n") + 1 for line in wrapped)


@contextmanager
def open_screen() -> Iterator[Screen]:
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    with keys.single_keys():
        console.set_alt_screen(True)
        try:
            yield Screen(console)
        finally:
            console.set_alt_screen(False)
