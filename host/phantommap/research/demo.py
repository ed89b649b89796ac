"""The whole path on a made-up limb: from its map, through a cuff, to a fingertip that is felt."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phantommap.connection import connect
from phantommap.errors import PhantomMapError
from phantommap.fitting.needs import Design
from phantommap.fitting.result import Fitting
from phantommap.learn.questions import Estimate
from phantommap.maps.files import write_map
from phantommap.maps.fingers import FINGERS
from phantommap.maps.limb import Limb
from phantommap.maps.metrics import felt_error_percent, felt_masks, score
from phantommap.maps.stumps import generate_limb_map
from phantommap.report.page import write_report
from phantommap.report.socket_files import FittedSocket, layout_socket
from phantommap.session.calibrate import calibrate
from phantommap.session.intake import Intake, draft_session
from phantommap.session.person import Person
from phantommap.session.plan import Plan
from phantommap.session.profile import upload
from phantommap.session.record import read_session
from phantommap.session.sitting import sitting
from phantommap.session.verify import verify
from phantommap.sim.contact import Contact
from phantommap.sim.participant import Participant, SimulatedWearer
from phantommap.sim.server import SimulatedBoard

GIRTHS_MM, LENGTH_MM = {0.0: 260, 60.0: 235, 110.0: 190}, 140
FINGER_MM2 = (500, 2500)  # each finger's skin, so that each has room for an actuator
CUFF = Design("vibrator", "pwm")
BOOT_S, ARMING_S, PRESS_S = 1.0, 2.0, 0.8
PRESS_NEWTONS = 5.0

# Presses a fingertip. Gives what then reached the skin, and what the wearer felt.
Press = Callable[[int], tuple[Sequence[Contact], tuple[int, ...]]]


class Outcome(NamedTuple):
    """Errors are by method."""

    error_percent: dict[str, float]  # of the map's cells
    finger_error_percent: dict[str, float]  # of the fingers' area
    felt: dict[int, tuple[int, ...]]  # for each fingertip that was pressed
    socket: FittedSocket


class Demo:
    """`limb` and its hidden map `truth` are there from the start. `run` takes every step."""

    def __init__(self, folder: Path, seed: int = 0, say: Callable[[str], None] = print) -> None:
        self.session, self.paper_session = folder / "session.jsonl", folder / "paper.jsonl"
        self.true_map, self.report = folder / "true-map.png", folder / "report.html"
        for path in self.session, self.paper_session, self.true_map, self.report:
            if path.exists():
                raise PhantomMapError(
                    f"{path} already exists, and is never replaced. Use another folder.",
                    option="out",
                )
        self.limb = Limb.from_girths(GIRTHS_MM, LENGTH_MM).named("left", "elbow crease")
        self._seed, self._say = seed, say
        rng, grid = np.random.default_rng(seed), self.limb.grid()
        while True:
            self.truth = generate_limb_map(rng, self.limb, grid, "repeated")[0]
            areas_mm2 = (felt_masks(self.truth) * self.limb.cell_areas_mm2(grid)).sum(axis=(1, 2))
            if FINGER_MM2[0] <= areas_mm2.min() and areas_mm2.max() <= FINGER_MM2[1]:
                break

    def run(self, person: Person | None = None) -> Outcome:
        """`person` answers the adaptive method's questions, by default the simulated wearer."""
        self.report.parent.mkdir(parents=True, exist_ok=True)
        write_map(self.true_map, self.truth)
        self._say("Everything here is simulated: the limb, the wearer and the cuff's board.")
        maps = {
            "paper": self.map(self.paper_session, "paper"),
            "adaptive": self.map(self.session, "adaptive", person),
        }
        socket = self.design()
        with self.worn(socket.fitting) as press:
            felt = {finger: press(finger)[1] for finger in FINGERS}
        session, others = read_session(self.session), {"paper": maps["paper"]}
        write_report(self.report, session, maps["adaptive"], truth=self.truth, others=others)
        return Outcome(
            {name: score(self.truth, each.labels).E_A for name, each in maps.items()},
            {name: self.finger_error_percent(each) for name, each in maps.items()},
            felt,
            socket,
        )

    def map(self, path: Path, method: str, person: Person | None = None) -> Estimate:
        """One session by hand. Each has its own pseudonym, so that neither is an earlier visit."""
        intake = Intake("demo" if method == "adaptive" else f"demo-{method}", limb=self.limb)
        with sitting(draft_session(path, intake), person or SimulatedWearer(self.truth)) as sit:
            estimate = calibrate(sit, Plan(method=method, seed=self._seed)).estimate
        self._say(
            f"Whole forearm, {method} method: {len(sit.session.trials)} answers, error "
            f"{self.finger_error_percent(estimate):.0f}% of the fingers' area."
        )
        return estimate

    def finger_error_percent(self, estimate: Estimate) -> float:
        assert estimate.felt is not None
        areas_mm2 = self.limb.cell_areas_mm2(estimate.grid)
        return felt_error_percent(self.truth, estimate.felt, areas_mm2)

    def design(self) -> FittedSocket:
        """A cuff for the adaptive session's map, with its files."""
        out = self.report.with_name("cuff")
        socket = layout_socket(self.session, len(FINGERS), design=CUFF, out=out)
        self._say(f"Cuff: {len(socket.fitting.active)} vibrators placed, ready to print.")
        return socket

    @contextmanager
    def worn(self, fitting: Fitting) -> Iterator[Press]:
        """Fits the cuff's board, which runs the real firmware, and leaves it to run alone."""
        with SimulatedBoard(fitting.board, real_time=True) as board:
            with (
                connect(board.port) as (device, control),
                sitting(self.session, SimulatedWearer(self.truth, control), device) as sit,
            ):
                verify(sit)
                upload(sit)
            self._say("Comfort set, sites tested blind, profile uploaded.")
            bench, wearer = board.control, Participant(self.truth, limb=self.limb)
            bench.power_cycle()
            bench.sleep(BOOT_S)
            bench.press_button("arm", ARMING_S)
            self._say("Host detached, power cycled, button held: the cuff now runs alone.")

            def press(finger: int) -> tuple[Sequence[Contact], tuple[int, ...]]:
                bench.take_contacts()
                for newtons in PRESS_NEWTONS, 0.0:
                    bench.set_force(finger, newtons)
                    bench.sleep(PRESS_S)
                contacts = bench.take_contacts()
                return contacts, wearer.feel(contacts, fitting.board.size_mm, fitting.placement)

            yield press
