"""A simulated wearer, who feels only what reached the skin."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from phantommap.errors import PhantomMapError
from phantommap.maps.answers import STYLES
from phantommap.maps.fingers import FINGERS, NOTHING, PALM
from phantommap.maps.geometry import Grid, Patch, Placement
from phantommap.maps.limb import Limb
from phantommap.sim.contact import Contact

# Assumptions, not measurements: none was found for any of them.
SHORTEST_FELT_S = 0.05
MISPLACEMENT_MM = 1.0
SLIP_CHANCE = 0.05  # of missing a finger, and again of naming its neighbour
IMAGINING_CHANCE = 0.02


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
