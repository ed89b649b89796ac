"""A simulated wearer, who feels only what reached the skin."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phantommap.errors import PhantomMapError
from phantommap.maps.answers import STYLES, Answer
from phantommap.maps.fingers import FINGERS, NOTHING, PALM
from phantommap.maps.geometry import Grid, Patch, Placement
from phantommap.maps.limb import Limb
from phantommap.session.person import Person, Progress, Question, Rating, Scene
from phantommap.sim.contact import Contact
from phantommap.sim.control import Control

# Assumptions, not measurements: none was found for any of them.
SHORTEST_FELT_S = 0.05
MISPLACEMENT_MM = 1.0
SLIP_CHANCE = 0.05  # of missing a finger, and again of naming its neighbour
IMAGINING_CHANCE = 0.02

LINGER_S = 0.3  # a servo is still on its way back when its stimulus ends
_RATINGS = {"unfelt": Rating.UNFELT, "fine": Rating.COMFORTABLE, "too strong": Rating.TOO_STRONG}


class Participant:
    """Someone whose phantom map is `labels`, laid on the limb as `grid` says.

    A stack of maps, (layers, rows, cols), gives skin that is felt as several parts of the hand,
    the first layer most strongly. A label may be `PALM`.
    Levels under `faintest` are not felt, and those over `strongest` are uncomfortable.
    """

    def __init__(
        self,
        labels: NDArray[np.integer],
        style: str = "exact",
        seed: int = 0,
        *,
        grid: Grid | None = None,
        limb: Limb | None = None,
        faintest: int = 150,
        strongest: int = 700,
    ):
        if style not in STYLES:
            raise PhantomMapError(f"No participant is {style!r}. Use one of: {', '.join(STYLES)}.")
        self.labels = np.maximum(labels, NOTHING)
        self.style = style
        self.grid = grid or Grid(*labels.shape[-2:])
        self.limb = limb or Limb()
        self.faintest = faintest
        self.strongest = strongest
        self.shift_mm = (0.0, 0.0)  # how far the socket is twisted and slid from its place
        self._random = np.random.default_rng(seed)

    def intensity(self, contacts: Sequence[Contact]) -> Literal["unfelt", "fine", "too strong"]:
        if not (noticed := self._noticed(contacts)):
            return "unfelt"
        return "too strong" if noticed[0].level > self.strongest else "fine"

    def feel(
        self,
        contacts: Sequence[Contact],
        size_mm: tuple[float, float],
        placement: Placement | None = None,
    ) -> tuple[int, ...]:
        """The fingers felt, strongest first, from an array of that size at that placement."""
        placement = placement or Placement()
        # A site that both presses and vibrates is still one site.
        patches = dict.fromkeys(contact.patch for contact in self._noticed(contacts))
        x_mm, y_mm = np.add((placement.x_mm, placement.y_mm), self.shift_mm).tolist()
        worn = Placement(x_mm, y_mm, placement.rotation_deg)
        return self.feel_patches([self.limb.place(worn, size_mm, patch) for patch in patches])

    def feel_patches(self, patches: Sequence[Patch]) -> tuple[int, ...]:
        """The fingers felt when these patches of the limb are touched together."""
        if self.style == "guessing":
            return (guess,) if (guess := int(self._random.integers(len(FINGERS) + 1))) else ()
        touched = Counter(finger for patch in patches for finger in self._majorities(patch))
        fingers = [finger for finger, _ in touched.most_common()]
        if self.style == "one-at-a-time" and fingers:
            return (int(self._random.choice(fingers)),)
        return self._slip(fingers, len(patches)) if self.style == "unsure" else tuple(fingers)

    def _noticed(self, contacts: Sequence[Contact]) -> list[Contact]:
        felt = [c for c in contacts if c.level >= self.faintest and c.duration_s >= SHORTEST_FELT_S]
        return sorted(felt, key=lambda contact: -contact.level)

    def _majorities(self, patch: Patch) -> list[int]:
        """What most of a patch evokes in each layer. Skin beyond the map evokes nothing."""
        limb, grid = self.limb, self.grid
        off_mm = self._random.normal(0, MISPLACEMENT_MM, 2) if self.style == "unsure" else (0, 0)
        counts = (max(1, round(side_mm)) for side_mm in patch[2:])
        across_mm, along_mm = np.meshgrid(*(np.arange(n) + 0.5 - n / 2 for n in counts))
        skin = limb.moved(patch[:2], across_mm.ravel() + off_mm[0], along_mm.ravel() + off_mm[1])
        x_mm, y_mm = limb.wrapped(skin[:, 0] - grid.left_mm), skin[:, 1] - grid.top_mm
        rows, cols = (np.array([y_mm, x_mm]) // grid.cell_mm).astype(int)
        cols = cols % grid.cols if grid.wraps else cols
        on_map = (rows >= 0) & (rows < grid.rows) & (cols >= 0) & (cols < grid.cols)
        layers = self.labels.reshape(-1, *self.labels.shape[-2:])
        under = layers[:, rows * on_map, cols * on_map] * on_map
        return [part for layer in under if (part := int(np.bincount(layer).argmax()))]

    def _slip(self, fingers: list[int], sites: int) -> tuple[int, ...]:
        chance = SLIP_CHANCE * (1 + (sites - 1) / 2)
        named = []
        for finger in fingers:
            draw = self._random.random()
            if draw >= 2 * chance:
                named.append(finger)
            elif draw >= chance and finger != PALM:
                named.append(int(self._random.choice([f for f in FINGERS if abs(f - finger) == 1])))
        if self._random.random() < IMAGINING_CHANCE:
            named.append(int(self._random.choice(FINGERS)))
        return tuple(dict.fromkeys(named))


class SimulatedWearer(Person):
    """Knows only what a simulated board's chips put on the skin, or else where a hand pressed.

    `labels` is a `Participant`'s map or stack of maps, whose cells are millimetres of x and y.
    """

    participant: Participant  # from the first sitting on

    def __init__(
        self,
        labels: ArrayLike,
        control: Control | None = None,
        style: str = "exact",
        shift_mm: tuple[float, float] = (0.0, 0.0),
        show: Callable[[Progress], None] = lambda progress: None,
        say: Callable[[str], None] = lambda text: None,
    ) -> None:
        self.simulated = style
        self._labels = np.asarray(labels)
        self._control = control
        self._style = style
        self._shift_mm = shift_mm
        self._show = show
        self._say = say

    @contextmanager
    def attending(self, scene: Scene) -> Iterator[None]:
        if scene.size_mm and not self._control:
            raise PhantomMapError(
                "A simulated wearer feels only a simulated board. Use one, such as sim:dense.",
                option="port",
            )
        self.scene, session = scene, scene.session
        # One who is unsure must not slip in the same places at every sitting.
        seed = len(session.trials)
        self.participant = Participant(self._labels, self._style, seed, limb=session.limb)
        self.participant.shift_mm = self._shift_mm
        self._felt_over(0.0)
        yield

    def get_ready(self, progress: Progress, seconds: float) -> None:
        self._show(progress)
        self._felt_over(seconds)

    def answer(self, question: Question) -> Answer:
        if size_mm := self.scene.size_mm:
            contacts = self._felt_over(question.duration_s + LINGER_S)
            parts = self.participant.feel(contacts, size_mm, self.scene.placement)
            touched = self.participant.intensity(contacts) != "unfelt"
        else:
            parts = self.participant.feel_patches(question.pressed)
            touched = bool(question.pressed)
        return Answer.of(parts) if parts or touched else Answer("nothing")

    def rate(self, title: str, duration_s: float) -> Rating:
        return _RATINGS[self.participant.intensity(self._felt_over(duration_s + LINGER_S))]

    def pause(self, text: str) -> None:
        """Those are instructions for an operator's hands, which have nothing to do."""

    def say(self, text: str) -> None:
        self._say(text)

    def _felt_over(self, seconds: float) -> list[Contact]:
        if self._control is None:
            return []
        self._control.clock.sleep(seconds)
        return self._control.take_contacts()
