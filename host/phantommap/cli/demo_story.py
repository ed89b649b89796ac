"""The demo's steps. Each goes through a serial port to the real firmware, as a session would."""

from collections.abc import Callable
from pathlib import Path

from phantommap.cli.simulated import Simulation
from phantommap.cli.sitting import sitting
from phantommap.fitting.result import Fitting
from phantommap.learn.questions import Estimate
from phantommap.maps.board import load_board
from phantommap.maps.files import write_map
from phantommap.maps.fingers import FINGERS
from phantommap.maps.generator import generate_map
from phantommap.maps.metrics import score
from phantommap.report.page import write_report
from phantommap.session import plan
from phantommap.session.calibrate import Mapping
from phantommap.session.events import Fitted, Settings
from phantommap.session.fitting import assign_socket, needs_of
from phantommap.session.profile import upload
from phantommap.session.record import read_session
from phantommap.session.verify import verify
from phantommap.session.wearer import new_header
from phantommap.sim.server import SimulatedBoard

SOCKET = "servo-4x6"
BOOT_S, ARMING_S, PRESS_S = 1.0, 2.0, 0.8
PRESS_NEWTONS = 5.0


class Demo:
    def __init__(self, folder: Path, seed: int, say: Callable[[str], None]) -> None:
        self.report = folder / "report.html"
        self._session = folder / "session.jsonl"
        self._paper_session = folder / "paper.jsonl"
        self._wearer = Simulation(folder / "true-map.png")
        self.files = self._session, self._paper_session, self._wearer.map_path, self.report
        self._truth = generate_map(seed)
        self._say = say

    def run(self) -> tuple[dict[str, float], dict[int, tuple[int, ...]]]:
        """Each method's error in percent, and the fingers felt for each fingertip pressed."""
        self.report.parent.mkdir(parents=True, exist_ok=True)
        write_map(self._wearer.map_path, self._truth)
        self._say("Everything here is simulated: the boards, the skin and the wearer.")
        paper, paper_percent = self._map(self._paper_session, "demo-paper", "paper")
        estimate, percent = self._map(self._session, "demo", "adaptive")
        with SimulatedBoard(load_board(SOCKET), real_time=True) as socket:
            fitting = self._fit(socket, estimate)
            felt = self._wear(socket, fitting)
        session = read_session(self._session)
        write_report(self.report, session, estimate, truth=self._truth, others={"paper": paper})
        return {"paper": paper_percent, "adaptive": percent}, felt

    def _map(self, path: Path, pseudonym: str, method: str) -> tuple[Estimate, float]:
        header = new_header(path, pseudonym, "left", "elbow")
        with sitting(path, "sim:dense", self._wearer, header) as sit:
            session, settings = sit.journal.session, Settings(method)
            coverage = plan.on_array(session, sit.device, None, settings)
            sit.journal.append(*plan.changes(session, settings, coverage, None, None, "vibration"))
            with sit.questions(["vibration"]) as examiner:
                mapping = Mapping(examiner)
                mapping.run()
        estimate = mapping.estimate()
        percent = score(self._truth, estimate.labels).E_A
        answers = len(session.trials)
        self._say(
            f"Dense rig, {method} method: {answers} answers, {percent:.1f}% of the map wrong."
        )
        return estimate, percent

    def _fit(self, socket: SimulatedBoard, estimate: Estimate) -> Fitting:
        with sitting(self._session, socket.port, self._wearer) as sit:
            session = sit.journal.session
            needs = needs_of(session, estimate.grid)
            fitting = assign_socket(session, estimate, socket.board, needs)
            sit.journal.append(Fitted(fitting, "assign"))
            with sit.questions(["pressure"]) as examiner:
                verify(examiner, fitting, ["pressure"])
            upload(sit.journal, sit.device)
        self._say(
            f"Socket {SOCKET}: {len(fitting.active)} actuators assigned, tested and uploaded."
        )
        return fitting

    def _wear(self, socket: SimulatedBoard, fitting: Fitting) -> dict[int, tuple[int, ...]]:
        control, wearer = socket.control, self._wearer.participant(None, seed=0)
        control.power_cycle()
        control.sleep(BOOT_S)
        control.press_button("arm", ARMING_S)
        self._say("Host detached, power cycled, button held: the socket now runs alone.")
        felt = {}
        for finger in FINGERS:
            control.take_contacts()
            for newtons in PRESS_NEWTONS, 0.0:
                control.set_force(finger, newtons)
                control.sleep(PRESS_S)
            contacts = control.take_contacts()
            felt[finger] = wearer.feel(contacts, socket.board.size_mm, fitting.placement)
        return felt
