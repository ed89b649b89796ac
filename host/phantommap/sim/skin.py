"""The skin under the array: which touches are going on, and which have ended."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from phantommap.maps.geometry import Patch
from phantommap.sim.contact import Contact
from phantommap.sim.timeline import Timeline

REMEMBERED = 10_000  # touches that nobody has taken


@dataclass(eq=False, slots=True)
class Touch:
    """A contact in the making. Its actuator keeps it up to date."""

    patch: Patch
    modality: str
    actuator: int | None
    start_us: float
    end_us: float = 0
    level: float = 0
    peak: float = 0  # since the contacts were last taken
    demand: tuple[float, str] | None = None  # by when the monitor wants it ended, and why

    def reach(self, level: float, time_us: float) -> None:
        self.level, self.peak, self.end_us = level, max(self.peak, level), time_us

    def contact(self, level: float, since_us: float = 0) -> Contact:
        start_us = max(self.start_us, since_us)
        duration_s = (self.end_us - start_us) / 1e6
        return Contact(
            self.patch, self.modality, round(level), duration_s, start_us / 1e6, self.actuator
        )


class Skin:
    def __init__(self, time: Timeline):
        self.movers: list[Callable[[], None]] = []  # each brings its touches up to the present
        self.on_end: Callable[[Touch], None] = lambda touch: None
        self._time = time
        self._going_on: list[Touch] = []
        self._ended: deque[Touch] = deque(maxlen=REMEMBERED)
        self._taken_us = 0

    def begin(self, patch: Patch, modality: str, actuator: int | None, time_us: float) -> Touch:
        self._going_on.append(Touch(patch, modality, actuator, time_us, time_us))
        return self._going_on[-1]

    def end(self, touch: Touch) -> None:
        self._going_on.remove(touch)
        self._ended.append(touch)
        self.on_end(touch)

    def going_on(self) -> list[Touch]:
        for advance in self.movers:
            advance()
        return self._going_on

    def touching(self) -> list[Contact]:
        return [touch.contact(touch.level) for touch in self.going_on()]

    def take(self) -> list[Contact]:
        touches = sorted([*self.going_on(), *self._ended], key=lambda touch: touch.start_us)
        contacts = [t.contact(t.peak, self._taken_us) for t in touches if t.end_us > self._taken_us]
        self._ended.clear()
        self._taken_us = self._time.now_us
        for touch in self._going_on:
            touch.peak = touch.level
        return contacts
