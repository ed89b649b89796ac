"""A simulated wearer, who feels only what reached the skin."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from phantommap.errors import PhantomMapError
from phantommap.maps.fingers import FINGERS, NOTHING
from phantommap.maps.geometry import Grid, Patch, Placement
from phantommap.sim.contact import Contact
from phantommap.sim.styles import STYLES

__all__ = ["STYLES", "Participant"]

# Assumptions, not measurements: none was found for any of them.
SHORTEST_FELT_S = 0.05
MISPLACEMENT_MM = 1.0
SLIP_CHANCE = 0.05  # of missing a finger, and again of naming its neighbour
IMAGINING_CHANCE = 0.02


class Participant:
    """Someone whose phantom map is `labels`, laid on the limb as `grid` says.

    Levels under `faintest` are not felt, and those over `strongest` are uncomfortable.
    """

    def __init__(
        self,
        labels: NDArray[np.integer],
        style: str = "exact",
        seed: int = 0,
        *,
        grid: Grid | None = None,
        faintest: int = 150,
        strongest: int = 700,
    ):
        if style not in STYLES:
            raise PhantomMapError(f"No participant is {style!r}. Use one of: {', '.join(STYLES)}.")
        self.labels = np.maximum(labels, NOTHING)
        self.style = style
        self.grid = grid or Grid(*labels.shape)
        self.faintest = faintest
        self.strongest = strongest
        self.shift_mm = (0.0, 0.0)  # how far the socket sits from where it should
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
        on_limb = [placement.to_limb(patch, size_mm) for patch in patches]
        return self.feel_patches([_moved(patch, *self.shift_mm) for patch in on_limb])

    def feel_patches(self, patches: Sequence[Patch]) -> tuple[int, ...]:
        """The fingers felt when these patches of the limb are touched together."""
        if self.style == "guessing":
            return (guess,) if (guess := int(self._random.integers(len(FINGERS) + 1))) else ()
        if self.style == "unsure":
            patches = [_moved(p, *self._random.normal(0, MISPLACEMENT_MM, 2)) for p in patches]
        touched = Counter(finger for patch in patches if (finger := self._majority(patch)))
        fingers = [finger for finger, _ in touched.most_common()]
        if self.style == "one-at-a-time" and fingers:
            return (int(self._random.choice(fingers)),)
        return self._slip(fingers, len(patches)) if self.style == "unsure" else tuple(fingers)

    def _noticed(self, contacts: Sequence[Contact]) -> list[Contact]:
        felt = [c for c in contacts if c.level >= self.faintest and c.duration_s >= SHORTEST_FELT_S]
        return sorted(felt, key=lambda contact: -contact.level)

    def _majority(self, patch: Patch) -> int:
        """Skin beyond the map counts as evoking nothing."""
        site = self.grid.site(patch)
        under = self.labels[self.grid.cells(site)].ravel()
        counts = np.bincount(under, minlength=1)
        counts[NOTHING] += site.height * site.width - under.size
        return int(counts.argmax())

    def _slip(self, fingers: list[int], sites: int) -> tuple[int, ...]:
        chance = SLIP_CHANCE * (1 + (sites - 1) / 2)
        named = []
        for finger in fingers:
            draw = self._random.random()
            if draw >= 2 * chance:
                named.append(finger)
            elif draw >= chance:
                named.append(int(self._random.choice([f for f in FINGERS if abs(f - finger) == 1])))
        if self._random.random() < IMAGINING_CHANCE:
            named.append(int(self._random.choice(FINGERS)))
        return tuple(dict.fromkeys(named))


def _moved(patch: Patch, across_mm: float, along_mm: float) -> Patch:
    return patch._replace(x_mm=patch.x_mm + across_mm, y_mm=patch.y_mm + along_mm)
