"""An operator whose answers come through a pipe, one to a line."""

import sys
from collections.abc import Callable

import click

from phantommap.cli.replies import RATING_KEYS, parse_reply
from phantommap.errors import PhantomMapError
from phantommap.session.person import Person, Progress, Question, Rating, Reply, Request

MAX_LINE_CHARS = 10_000


class PipedOperator(Person):
    """Each prompt is a whole line on standard error, so that a program can take turns with it."""

    def __init__(self, sleep: Callable[[float], None]) -> None:
        self._sleep = sleep
        self._heading = ""

    def get_ready(self, progress: Progress, seconds: float) -> None:
        self._heading = f"{progress.title}, {progress.done + 1} of {progress.total}."
        self._sleep(seconds)

    def answer(self, question: Question) -> Reply:
        self._sleep(question.duration_s)
        line = self._read(f"{self._heading} {question.instruction or 'What was felt?'}")
        reply = Request.QUIT if line is None else parse_reply(line)
        if reply is None:
            # Skipping the line would pair every later answer with the wrong stimulus.
            raise PhantomMapError(
                f"{line!r:.40} is no answer. Give fingers 1-5, nothing, stump, palm, unsure, pain, "
                "repeat, undo or quit. Earlier answers are saved; run the same command to go on."
            )
        return reply

    def rate(self, title: str, duration_s: float) -> Rating:
        self._sleep(duration_s)
        line = self._read(f"{title} n not felt, y comfortable, e enough, t too strong, p pain")
        key = (line or "").casefold()
        return RATING_KEYS.get({"no": "n", "yes": "y", "pain": "p"}.get(key, key), Rating.ABORT)

    def rest(self, text: str) -> bool:
        self.say(text)
        return True

    def say(self, text: str) -> None:
        click.echo(text, err=True)

    def _read(self, prompt: str) -> str | None:
        self.say(prompt)
        while line := sys.stdin.buffer.readline(MAX_LINE_CHARS):
            if text := line.decode("utf-8-sig", "replace").strip():
                return text
        return None
