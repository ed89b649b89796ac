"""Who answers a command: a simulated wearer, an operator at the terminal, or a pipe."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import click

from phantommap.cli.common import progress_bar
from phantommap.cli.screen import Screen
from phantommap.cli.simulated import Simulation
from phantommap.cli.web import browser_in_use
from phantommap.connection import Connection
from phantommap.errors import PhantomMapError
from phantommap.maps.files import read_map
from phantommap.session.person import Person, Progress, Question, Rating, Reply, Request
from phantommap.session.replies import RATING_KEYS, parse_reply
from phantommap.sim.participant import SimulatedWearer

MAX_LINE_CHARS = 10_000


@contextmanager
def person_for(simulation: Simulation | None, connection: Connection | None) -> Iterator[Person]:
    if simulation:
        layers = [read_map(path) for path in simulation.map_paths]
        if len({layer.shape for layer in layers}) > 1:
            raise PhantomMapError("The maps given with --participant must all have one size.")
        with progress_bar() as update:
            yield SimulatedWearer(
                layers,
                connection.control if connection else None,
                simulation.style,
                simulation.shift_mm,
                show=lambda now: update(now.title, now.done, now.total),
                say=lambda text: click.echo(text, err=True),
            )
    elif browser := browser_in_use():
        browser.real_time = connection.real_time if connection else nullcontext
        yield browser
    elif sys.stdin.isatty():
        yield Screen(connection.real_time if connection else nullcontext)
    else:
        yield PipedOperator()


class PipedOperator(Person):
    """Each prompt is a whole line on standard error, so that a program can take turns with it.

    It confirms nothing and fills in no form: a script says such things in its options.
    """

    _heading = ""

    def get_ready(self, progress: Progress, seconds: float) -> None:
        self._heading = f"{progress.title}, {progress.done + 1} of {progress.total}."
        self.scene.sleep(seconds)

    def answer(self, question: Question) -> Reply:
        self.scene.sleep(question.duration_s)
        line = self._read(f"{self._heading} {question.instruction or 'What was felt?'}")
        try:
            return Request.QUIT if line is None else parse_reply(line, self.scene.session)
        except PhantomMapError as error:
            # Skipping the line would pair every later answer with the wrong stimulus.
            raise PhantomMapError(
                f"{error} Earlier answers are saved; run the same command to go on."
            ) from error

    def rate(self, title: str, duration_s: float) -> Rating:
        self.scene.sleep(duration_s)
        line = self._read(f"{title} n not felt, y comfortable, e enough, t too strong, p pain")
        key = (line or "").casefold()
        return RATING_KEYS.get({"no": "n", "yes": "y", "pain": "p"}.get(key, key), Rating.ABORT)

    def say(self, text: str) -> None:
        click.echo(text, err=True)

    def _read(self, prompt: str) -> str | None:
        self.say(prompt)
        while line := sys.stdin.buffer.readline(MAX_LINE_CHARS):
            if text := line.decode("utf-8-sig", "replace").strip():
                return text
        return None
