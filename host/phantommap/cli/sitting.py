"""A sitting: a session, a board or the operator's hand, and whoever answers."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from phantommap.cli.common import progress_bar
from phantommap.cli.piped import PipedOperator
from phantommap.cli.ports import Connection, open_device, real_time
from phantommap.cli.simulated import Simulation
from phantommap.errors import PhantomMapError
from phantommap.link.device import Device
from phantommap.maps.geometry import Placement
from phantommap.session.comfort import Staircase
from phantommap.session.events import Header, Simulated
from phantommap.session.examiner import Examiner
from phantommap.session.journal import Journal, is_new, open_journal
from phantommap.session.manual import Hand, ManualGrid
from phantommap.session.person import Person, Progress, StoppedError
from phantommap.session.record import read_header, read_session
from phantommap.session.rig import Rig
from phantommap.sim.participant import Participant

COMFORT_NOTICE = (
    "Comfort comes first. One site is driven in small steps, from too faint to feel. Ask after "
    "each step how it felt. Any key that is not listed releases everything."
)


@dataclass
class Sitting:
    journal: Journal
    connection: Connection | None  # None: the operator presses by hand
    participant: Participant | None  # None: a person answers

    @property
    def device(self) -> Device:
        assert self.connection
        return self.connection.device

    def admit_answers(self) -> None:
        """Keep simulated and real answers in separate sessions. Call before recording either."""
        session = self.journal.session
        on_simulator = self.connection is not None and self.device.simulated
        if self.participant is None and not on_simulator:
            if session.simulated:
                raise PhantomMapError(
                    f"{session.path} is simulated, and cannot take a real wearer's answers. "
                    "Name a new session file."
                )
        elif not session.simulated:
            if session.trials:
                raise PhantomMapError(
                    f"{session.path} holds a real wearer's answers, and cannot take simulated "
                    "ones. Name a new session file."
                )
            self.journal.append(Simulated(self.participant.style if self.participant else "typed"))

    @contextmanager
    def questions(self, modalities: Sequence[str]) -> Iterator[Examiner]:
        """An examiner on the board, once the wearer has comfort levels for these modalities."""
        self.admit_answers()
        with self.on_board() as (examiner, rig):
            staircase = Staircase(examiner, rig)
            if lacking := [m for m in modalities if not staircase.has_levels(m)]:
                examiner.rest(COMFORT_NOTICE)
                for modality in lacking:
                    staircase.for_array(modality)
            examiner.rest("After each touch, ask what was felt.")
            yield examiner

    @contextmanager
    def on_board(self) -> Iterator[tuple[Examiner, Rig]]:
        rig = Rig(self.device, self.journal.session)
        with self._person(rig.board.size_mm, rig.placement) as person:
            yield Examiner(self.journal, rig, person), rig

    @contextmanager
    def by_hand(self, grid: ManualGrid) -> Iterator[Examiner]:
        self.admit_answers()
        with self._person((grid.width_mm, grid.height_mm), Placement()) as person:
            yield Examiner(self.journal, Hand(grid), person)

    @contextmanager
    def _person(self, size_mm: tuple[float, float], placement: Placement) -> Iterator[Person]:
        control = self.connection.control if self.connection else None
        if self.participant:
            from phantommap.cli.simulated_wearer import SimulatedWearer

            with progress_bar() as update:

                def show(progress: Progress) -> None:
                    update(progress.title, progress.done, progress.total)

                yield SimulatedWearer(self.participant, control, size_mm, placement, show)
        elif sys.stdin.isatty():
            from phantommap.cli.screen import open_screen

            with real_time(control), open_screen() as screen:
                yield screen
        else:
            yield PipedOperator(self.device.clock.sleep if self.connection else time.sleep)


@contextmanager
def sitting(
    path: Path,
    port: str | None,
    simulation: Simulation | None,
    header: Header | None = None,
    manual: bool = False,
) -> Iterator[Sitting]:
    """Open the board and then the session, so that a wrong port leaves no new file behind."""
    circumference_mm = (header or read_header(path)).circumference_mm
    participant = None
    if simulation:
        # A simulated wearer who is unsure must not slip in the same places at every sitting.
        seed = 0 if is_new(path) else len(read_session(path).trials)
        participant = simulation.participant(circumference_mm, seed)
    with ExitStack() as stack:
        connection = None if manual else stack.enter_context(open_device(port))
        if participant and connection and not connection.control:
            raise PhantomMapError(
                f"A simulated wearer feels only a simulated board, and {connection.device.port} "
                "is none. Use --port sim:dense, or leave --participant out."
            )
        journal = stack.enter_context(open_journal(path, header))
        try:
            yield Sitting(journal, connection, participant)
        except StoppedError as stop:  # the operator's own choice, so not called an error
            click.echo(stop, err=True)
            raise click.exceptions.Exit(1) from None
        except KeyboardInterrupt:
            click.echo(f"Every answer is saved in {path}. The same command goes on.", err=True)
            raise
