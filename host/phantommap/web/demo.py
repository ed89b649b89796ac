"""The demo in a browser: the visitor is the operator of a simulated wearer."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from phantommap.learn.questions import Estimate
from phantommap.maps.answers import Answer
from phantommap.maps.fingers import FINGERS, NAMES
from phantommap.report.plot import limb_picture
from phantommap.research.demo import Demo
from phantommap.research.limbs import Stump
from phantommap.session.person import Progress, Question, Reply, Scene
from phantommap.sim.participant import SimulatedWearer
from phantommap.web.browser import Browser
from phantommap.web.desk import Action, Desk
from phantommap.web.limb_view import ROOM_MM

REDRAW_ANSWERS = 5  # while the rest runs


class Visitor(Browser):
    """Hears what the simulated wearer says, and enters it or lets the wearer go on alone."""

    with_answers = False  # so that both maps are drawn alike

    def __init__(self, desk: Desk, demo: Demo) -> None:
        super().__init__(desk, map_shown=True)
        self._demo, self._wearer = demo, SimulatedWearer(demo.truth)
        self.simulated = self._wearer.simulated
        self._running = False

    @contextmanager
    def attending(self, scene: Scene) -> Iterator[None]:
        self.desk.show(offers=["run"], captions=[])
        with self._wearer.attending(scene), super().attending(scene):
            yield

    def get_ready(self, progress: Progress, seconds: float) -> Reply | None:
        return super().get_ready(progress, 0)

    def pause(self, text: str) -> Reply | None:
        return None if self._running else super().pause(text)

    def answer(self, question: Question) -> Reply:
        said = self._wearer.answer(question)
        if not self._running:
            self.desk.show(says=f"The simulated wearer says: {said}.")
            reply = super().answer(question)
            if not self._running:
                return reply
            self.desk.begin("running", prompt="The simulated wearer answers the rest.", says="")
        if self.progress.done % REDRAW_ANSWERS == 0:
            self.refresh_map()
        return said

    def answer_in(self, action: Action) -> Answer | None:
        self._running = action.do == "run"
        return Answer("unsure") if self._running else super().answer_in(action)

    def done(self, keep_messages: bool = False) -> None:
        super().done(keep_messages)
        self.desk.show(says="")

    def refresh_map(self) -> None:
        super().refresh_map()
        if self.estimate and self.progress.done:
            self.desk.show(**self.beside_paper(self.estimate, self.progress.done))

    def beside_paper(self, estimate: Estimate, answers: int) -> dict[str, Any]:
        """The paper's method plans its touches for the budget, so it starts afresh with each."""
        demo, limb = self._demo, self._demo.limb
        stump = Stump(limb, demo.truth[None])
        paper = stump.mapped("exact", 0, method="paper", max_answers=answers).estimate()
        maps = {"Adaptive method": estimate, "The paper's method": paper}
        captions = [
            f"{name}, {answers} answers: error {demo.finger_error_percent(each):.0f}% of the "
            "fingers' area"
            for name, each in maps.items()
        ]
        rival = limb_picture(limb, ROOM_MM, estimate=replace(paper, doubt=None))
        return {"rival": rival.svg("The paper's map"), "captions": captions}


def play(desk: Desk, demo: Demo) -> None:
    """Returns once the visitor has closed the session."""
    visitor = Visitor(desk, demo)
    demo.session.parent.mkdir(parents=True, exist_ok=True)
    estimate = demo.map(demo.session, "adaptive", visitor)
    if visitor.progress.done + 1 < visitor.progress.total:
        return  # the visitor quit
    desk.show(**visitor.beside_paper(estimate, visitor.progress.done + 1))
    desk.begin("running", prompt="Fitting a cuff to that map, on a simulated board ...")
    socket = demo.design()
    fitting = socket.fitting
    seats = {fitting.contact(a)[:2]: str(a) for a in fitting.active}
    desk.downloads |= {path.name: path for path in socket.paths}

    def show(says: str = "", touched: tuple[int, ...] = ()) -> None:
        contacts = [fitting.contact(actuator) for actuator in touched]
        plot = limb_picture(demo.limb, ROOM_MM, estimate=estimate, pins=seats, highlighted=contacts)
        desk.show(picture=plot.svg("The cuff's actuators on the map"), says=says)

    with demo.worn(fitting) as press, suppress(KeyboardInterrupt):
        show()
        desk.begin(
            "socket",
            title="The cuff runs by itself",
            prompt="Press a prosthetic fingertip.",
            files=sorted(desk.downloads),
            offers=[],
        )
        while (action := desk.take(wanted=("press", "close"))) and action.do == "press":
            for finger in (each for each in FINGERS if str(each) == action.text):
                contacts, felt = press(finger)
                words = Answer.of(felt) if contacts else "nothing"
                touched = tuple({c.actuator for c in contacts if c.actuator is not None})
                show(f"Pressed: {NAMES[finger]}. The simulated wearer feels: {words}.", touched)
