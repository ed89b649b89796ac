"""Plays the wearer of a simulated board from the keyboard, and shows what reaches the skin."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from math import ceil
from textwrap import shorten

import click
from rich.live import Live
from rich.text import Text

from phantommap.cli.keys import END, read_key, single_keys
from phantommap.connection import connect
from phantommap.errors import PhantomMapError
from phantommap.link.practice import load_practice_profile
from phantommap.maps.board import Board
from phantommap.maps.board_wiring import actuator_name, button_pins, sensor_wiring
from phantommap.maps.fingers import FINGERS, NAMES
from phantommap.maps.geometry import Patch
from phantommap.sim.control import Contact
from phantommap.sim.server import SimulatedBoard

FRAME_S = 0.05
ARM_S, TAP_S, PAUSE_S = 2.0, 0.15, 1.0
SKIN_COLUMNS, SKIN_ROWS = 72, 9
LINE_CHARS = 79
MOST_DOTS = 256
MARKS = {"pressure": "#", "vibration": "~"}


class Player:
    """Keys take effect one after another, in the board's own time."""

    def __init__(self, simulated: SimulatedBoard):
        self._simulated, self._board = simulated, simulated.board
        self._control = simulated.control
        self._pressed: set[int] = set()
        self._force_n = 5
        self._held: str | None = None
        self._until_s = 0.0
        self.news = ""

    def is_busy(self) -> bool:
        """Lets go of a button whose time is up."""
        if self._held and self._now_s() >= self._until_s:
            self._control.set_button(self._held, False)
            self._held, self._until_s = None, self._now_s() + TAP_S
        return self._now_s() < self._until_s

    def press(self, key: str) -> None:
        self.news = ""
        if key in ("a", "b"):
            self._hold("arm", ARM_S if key == "a" else TAP_S)
        elif key == "s" and "strength" in button_pins(self._board):
            self._hold("strength", TAP_S)
        elif key == ".":
            self._until_s = self._now_s() + PAUSE_S
        elif key == "p" and not self._board.is_matrix:
            self._load_practice_profile()
        elif key in ("+", "=", "-"):
            self._force_n = min(max(self._force_n + (-1 if key == "-" else 1), 1), 20)
        elif key in map(str, FINGERS):
            self._pressed ^= {int(key)}
        elif key == "0":
            self._pressed.clear()
        self._control.set_forces([self._force_n * (f in self._pressed) for f in FINGERS])

    def touches(self) -> list[Contact]:
        return self._control.touching()

    def screen(self) -> Iterator[str]:
        board, touches = self._board, self.touches()
        held = f"   {self._held} button down" if self._held else ""
        led = "(*)" if self._control.led() else "( )"
        yield f"{board.name}   LED {led}   # presses  ~ vibrates{held}"
        yield from draw_skin(board, touches)
        yield shorten(describe(touches), LINE_CHARS, placeholder=" ...")
        if sensors := sensor_wiring(board):
            forces = (f"{NAMES[f]} {self._force_n * (f in self._pressed)} N" for f in sensors)
            yield "   ".join(forces)
        yield self.news
        if board.is_matrix:
            yield "b stop button   q quit"
            return
        strength = "   s strength" * ("strength" in button_pins(board))
        yield f"p load a practice profile   a hold to arm   b stop{strength}   q quit"
        if sensors:
            yield f"1-{len(sensors)} press or lift a fingertip   0 lift all   + - force"

    def _now_s(self) -> float:
        # Not by the control's clock, which stands still for whoever reads it.
        return self._simulated.bench.time.now_us / 1e6

    def _hold(self, button: str, seconds: float) -> None:
        self._control.set_button(button, True)
        self._held, self._until_s = button, self._now_s() + seconds

    def _load_practice_profile(self) -> None:
        try:
            with connect(self._simulated.port) as (device, _):
                load_practice_profile(device)
            self._until_s = self._now_s() + PAUSE_S / 2  # a button must first be seen to be up
            self.news = "Loaded: actuator 0 is the thumb, 1 the index, and so on. Now arm it."
        except PhantomMapError as error:
            self.news = str(error)


def describe(touches: list[Contact]) -> str:
    names = (
        f"{'motors' if t.actuator is None else actuator_name(t.modality, t.actuator)} at {t.level}"
        for t in touches
    )
    return f"Skin: {', '.join(names) or 'nothing'}"


def draw_skin(board: Board, touches: list[Contact]) -> list[str]:
    """The array seen from outside: each actuator's number, or a mark where it touches."""
    width_mm, height_mm = board.size_mm
    # A character is twice as high as it is wide.
    rows = min(SKIN_ROWS, max(3, ceil(SKIN_COLUMNS * height_mm / width_mm / 2)))
    if 1 < board.shape[0] <= SKIN_ROWS and board.is_matrix:
        rows = board.shape[0]
    cells = [[" "] * SKIN_COLUMNS for _ in range(rows)]

    def cell(x_mm: float, y_mm: float) -> tuple[int, int]:
        row, col = int(y_mm / height_mm * rows), int(x_mm / width_mm * SKIN_COLUMNS)
        return min(max(row, 0), rows - 1), min(max(col, 0), SKIN_COLUMNS - 1)

    def write(at: Patch, text: str) -> None:
        row, col = cell(at.x_mm, at.y_mm)
        start = min(max(col - len(text) // 2, 0), SKIN_COLUMNS - len(text))
        cells[row][start : start + len(text)] = text

    for actuator in range(board.count if board.count <= MOST_DOTS else 0):
        marks = [MARKS[touch.modality] for touch in touches if touch.actuator == actuator]
        label = f"{marks[0] * 2}{actuator}{marks[-1] * 2}" if marks else str(actuator)
        write(board.contact(actuator), "." if board.is_matrix else label)
    for x_mm, y_mm, across_mm, down_mm in (t.patch for t in touches if t.actuator is None):
        top, left = cell(x_mm - across_mm / 2, y_mm - down_mm / 2)
        bottom, right = cell(x_mm + across_mm / 2, y_mm + down_mm / 2)
        for row in cells[top : bottom + 1]:
            row[left : right + 1] = MARKS["vibration"] * (right + 1 - left)
    edge = f"+{'-' * SKIN_COLUMNS}+"
    return [edge, *(f"|{''.join(row)}|" for row in cells), edge]


def play(simulated: SimulatedBoard) -> None:
    """Until q is pressed. Keys from a pipe get a line for each change on the skin."""
    player = Player(simulated)
    with ExitStack() as stack:
        listening = not sys.stdin.isatty()
        show = _printer(player)
        if _has_terminal():
            listening = True
            stack.enter_context(single_keys())
            live = stack.enter_context(Live(auto_refresh=False))

            def show(played: bool) -> None:
                live.update(Text("\n".join(player.screen())), refresh=True)

        played = False
        while not simulated.failure:
            simulated.violations()  # a touch that never ends is reported too
            show(played)
            if player.is_busy() or not listening:
                time.sleep(FRAME_S)
            elif (key := read_key(FRAME_S)) == END:
                listening = False  # as in the background of a script: the board is still served
            elif key in ("q", "Q"):
                return
            elif key:
                played = True
                player.press(key.lower())
    raise simulated.failure


def _has_terminal() -> bool:
    """Reading a key from the background would suspend the simulator."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        return False
    return sys.platform == "win32" or os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()


def _printer(player: Player) -> Callable[[bool], None]:
    """Silent until a key comes, as a program that only wants the port never reads on."""
    shown: tuple[str, set[tuple[str, int | None]]] = "", set()

    def show(played: bool) -> None:
        nonlocal shown
        if played:
            touches = player.touches()
            touching = {(touch.modality, touch.actuator) for touch in touches}
            if player.news not in ("", shown[0]):
                click.echo(player.news)
            if touching != shown[1]:
                click.echo(describe(touches))
            shown = player.news, touching

    return show
