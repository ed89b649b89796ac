"""The builder at the terminal, for `trim` and `selftest`."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import click

from phantommap.cli.keys import END, ENTER, ESCAPE, read_key, single_keys
from phantommap.maps.fingers import NAMES

if TYPE_CHECKING:
    from phantommap.link.trimming import Choice
    from phantommap.sim.control import Control

MAX_LINE_BYTES = 1000
SIMULATED_PRESS_N = 5.0
# The arrows as terminals send them, in both of their modes, and as Windows does.
STEPS_US = {
    **dict.fromkeys(("-", "\x1b[D", "\x1bOD", "\x1bK"), -10),
    **dict.fromkeys(("+", "=", "\x1b[C", "\x1bOC", "\x1bM"), 10),
    **dict.fromkeys(("[", "\x1b[B", "\x1bOB", "\x1bP"), -50),
    **dict.fromkeys(("]", "\x1b[A", "\x1bOA", "\x1bH"), 50),
}
CHOICES: dict[str, "Choice"] = {ENTER: "accept", "b": "back", "s": "skip", "q": "quit"}
CHOICES |= {END: "quit", ESCAPE: "quit"}
LEGEND = """\
Rest: well clear of the skin. Maximum: the deepest that it may ever press.
left/right or - +  10 µs     down/up or [ ]  50 µs
Enter accept     b back to rest     s skip this servo     q quit"""


def read_line() -> str | None:
    """A line that was typed or piped, or None at the end of the input."""
    line = sys.stdin.buffer.readline(MAX_LINE_BYTES)
    return line.decode("utf-8-sig", "replace").strip() if line else None


class TerminalBuilder:
    """With the `control` of a simulated board, the pressing and the noticing are simulated too."""

    def __init__(self, control: "Control | None" = None):
        self._control = control

    def say(self, text: str) -> None:
        click.echo(text, err=True)

    def confirms(self, question: str) -> bool:
        return self._answer(f"{question} [y/N]") in ("y", "yes")

    def noticed(self, question: str) -> bool | None:
        if self._control:
            return bool(self._control.take_contacts())
        while (answer := self._answer(f"{question} [y/n]")) is not None:
            if answer in ("y", "yes", "n", "no"):
                return answer.startswith("y")
        return None

    @contextmanager
    def pressing(self, what: int | str) -> Iterator[None]:
        name = f"{what} button" if isinstance(what, str) else f"{NAMES[what]} fingertip"
        self.say(f"Press the {name}, then let go.")
        self._simulate_press(what, True)
        try:
            yield
        finally:
            self._simulate_press(what, False)

    def _simulate_press(self, what: int | str, down: bool) -> None:
        if self._control and isinstance(what, str):
            self._control.set_button(what, down)
        elif self._control:
            self._control.set_force(int(what), SIMULATED_PRESS_N * down)

    def _answer(self, question: str) -> str | None:
        click.echo(f"{question} ", err=True, nl=not sys.stdin.isatty())
        line = read_line()
        return line and line.casefold()


class KeyTrimmer(TerminalBuilder):
    """Takes the confirmation as a line, and single keys from then on, until the `stack` ends."""

    def __init__(self, stack: ExitStack):
        super().__init__()
        self._stack = stack

    def confirms(self, question: str) -> bool:
        if confirmed := super().confirms(question):
            self.say(LEGEND)
            self._stack.enter_context(single_keys())
        return confirmed

    def move(self, end: str, pulse_us: int, timeout_s: float) -> "int | Choice | None":
        click.echo(f"\r  {end:8}{pulse_us:5} µs", err=True, nl=False)
        if (key := read_key(timeout_s)) is None:
            return None
        if choice := CHOICES.get(key.lower()):
            click.echo(err=True)
        return choice or STEPS_US.get(key, 0)
