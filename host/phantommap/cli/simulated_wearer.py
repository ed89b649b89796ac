"""A simulated participant as the one who answers."""

from collections.abc import Callable

from phantommap.maps.geometry import Placement
from phantommap.session.events import Answer
from phantommap.session.person import Person, Progress, Question, Rating
from phantommap.sim.contact import Contact
from phantommap.sim.control import Control
from phantommap.sim.participant import Participant

LINGER_S = 0.3  # a servo is still on its way back when its stimulus ends
_RATINGS = {"unfelt": Rating.UNFELT, "fine": Rating.COMFORTABLE, "too strong": Rating.TOO_STRONG}


class SimulatedWearer(Person):
    """A `Person` who knows only what the simulated chips put on the skin, or a hand pressed."""

    def __init__(
        self,
        participant: Participant,
        control: Control | None,
        size_mm: tuple[float, float],
        placement: Placement,
        show: Callable[[Progress], None] = lambda progress: None,
    ) -> None:
        self._participant = participant
        self.simulated = participant.style
        self._control = control
        self._size_mm = size_mm
        self._placement = placement
        self._show = show
        self._felt_over(0.0)

    def get_ready(self, progress: Progress, seconds: float) -> None:
        self._show(progress)
        self._felt_over(seconds)

    def answer(self, question: Question) -> Answer:
        if self._control:
            contacts = self._felt_over(question.duration_s + LINGER_S)
            fingers = self._participant.feel(contacts, self._size_mm, self._placement)
            touched = self._participant.intensity(contacts) != "unfelt"
        else:
            fingers = self._participant.feel_patches(question.pressed)
            touched = bool(question.pressed)
        return Answer("fingers", fingers) if fingers else Answer("stump" if touched else "nothing")

    def rate(self, title: str, duration_s: float) -> Rating:
        return _RATINGS[self._participant.intensity(self._felt_over(duration_s + LINGER_S))]

    def rest(self, text: str) -> bool:
        return True

    def say(self, text: str) -> None:
        """Messages are for an operator, and there is none."""

    def _felt_over(self, seconds: float) -> list[Contact]:
        if self._control is None:
            return []
        self._control.clock.sleep(seconds)
        return self._control.take_contacts()
