"""Design a socket for one map: each actuator goes where it will be felt right."""

import math
from dataclasses import dataclass

import numpy as np

from phantommap.errors import PhantomMapError
from phantommap.fitting.assign import finish, nothing_fits
from phantommap.fitting.choice import STRENGTH_REWARD, Candidates, Choice, survey
from phantommap.fitting.needs import ORDINARY, Needs
from phantommap.fitting.result import WALL_MM, Fitting
from phantommap.fitting.skin import Bools, Floats, Skin
from phantommap.fitting.spare_skin import substitute_site
from phantommap.learn.questions import Estimate
from phantommap.maps.board import socket_board
from phantommap.maps.fingers import FINGERS
from phantommap.maps.geometry import Placement

MOST_PLACES = 12_000  # on a larger map the places tried are more than 1 mm apart
ROUNDS = 150
ROUGH_PERCENT = 25  # an expected error that is little better than "nothing" everywhere
SIZE_RANGE_MM = (3, 60)


@dataclass(frozen=True)
class Parts:
    """The actuators to build with."""

    count: int = 24  # at most
    contact_mm: tuple[float, float] = (10.0, 10.0)  # the footprint: width and height
    spacing_mm: float = 14.0  # the least distance between centres
    modalities: tuple[str, ...] = ("pressure",)

    def __post_init__(self) -> None:
        least_mm, most_mm = SIZE_RANGE_MM
        if not all(
            least_mm <= size_mm <= most_mm for size_mm in (*self.contact_mm, self.spacing_mm)
        ):
            raise PhantomMapError(
                f"The footprint and the spacing must be from {least_mm} to {most_mm} mm. Check "
                "that they are in millimetres."
            )


SERVOS = Parts()


def layout(estimate: Estimate, needs: Needs = ORDINARY, parts: Parts = SERVOS) -> Fitting:
    """A new socket, with its actuators numbered finger by finger. The same map gives the same."""
    skin = Skin(estimate, parts.contact_mm, needs)
    centres_mm, candidates = _places(skin)
    unserved = len(set(FINGERS) - set(candidates.fingers.tolist()))
    # Substitutes get their share of the actuators, but never a real finger's only one.
    count = parts.count - unserved * needs.substitute
    count = max(count, min(parts.count, len(FINGERS) - unserved))
    chosen = _Search(skin, parts, centres_mm, candidates, count).best() if len(centres_mm) else []
    sites = [(int(candidates.fingers[i]), *centres_mm[i].tolist(), False) for i in chosen]

    if needs.substitute:
        free_mm = skin.lattice_mm(2.0)
        for finger in sorted(set(FINGERS) - {site[0] for site in sites})[
            : parts.count - len(sites)
        ]:
            taken_mm = np.array([site[1:3] for site in sites]).reshape(-1, 2)
            for other_mm in taken_mm:
                free_mm = free_mm[_clear_of(skin, parts, free_mm, other_mm)]
            if (index := substitute_site(skin, free_mm, taken_mm)) is not None:
                sites.append((finger, *free_mm[index].tolist(), True))
    if not sites:
        raise nothing_fits(skin)

    sites.sort(key=lambda site: (site[0], site[2], site[1]))
    centres_mm = _unrolled(np.array([site[1:3] for site in sites]), skin.circumference_mm)
    half_mm = np.array(parts.contact_mm) / 2
    corner_mm = np.floor(centres_mm.min(axis=0) - half_mm)
    size_mm = np.ceil(centres_mm.max(axis=0) + half_mm) - corner_mm
    on_board_mm = [(x_mm, y_mm) for x_mm, y_mm in (centres_mm - corner_mm).tolist()]
    width_mm, height_mm = size_mm.tolist()
    board = socket_board(
        f"custom-{len(sites)}",
        on_board_mm,
        parts.contact_mm,
        (width_mm, height_mm),
        parts.modalities,
    )
    fingers = [site[0] for site in sites]
    substitutes = [actuator for actuator, site in enumerate(sites) if site[3]]
    return finish(skin, board, Placement(*corner_mm.tolist()), centres_mm, fingers, substitutes)


def _places(skin: Skin) -> tuple[Floats, Candidates]:
    """The centres at which an actuator could be of use."""
    area_mm2 = (skin.estimate.labels > 0).sum() * skin.grid.cell_mm**2
    centres_mm = skin.lattice_mm(max(1, math.ceil(math.sqrt(area_mm2 / MOST_PLACES))))
    usable, candidates = survey(skin, centres_mm)
    return centres_mm[usable], candidates


def _clear_of(skin: Skin, parts: Parts, centres_mm: Floats, other_mm: Floats) -> Bools:
    across, along = skin.offsets_mm(centres_mm, other_mm)
    apart = np.maximum(across - parts.contact_mm[0], along - parts.contact_mm[1]) >= WALL_MM
    return apart & (across**2 + along**2 >= parts.spacing_mm**2)


class _Search:
    """Takes out a few neighbouring actuators, fills the gap again, and keeps what earns more."""

    def __init__(
        self, skin: Skin, parts: Parts, centres_mm: Floats, candidates: Candidates, count: int
    ) -> None:
        self._skin, self._parts, self._count = skin, parts, count
        self._centres_mm, self._candidates = centres_mm, candidates
        self._clear: dict[int, Bools] = {}
        self._random = np.random.default_rng(0)

    def best(self) -> list[int]:
        best = self._fill([], np.zeros(len(self._centres_mm)))
        for _ in range(ROUNDS if best.chosen else 0):
            # Around any place, so that a finger which was crowded out gets its turn too.
            finger = self._random.choice(np.unique(self._candidates.fingers))
            middle_mm = self._random.choice(self._centres_mm[self._candidates.fingers == finger])
            distances_mm = np.hypot(
                *self._skin.offsets_mm(self._centres_mm[best.chosen], middle_mm)
            )
            kept = distances_mm.argsort()[self._random.integers(1, 5) :]
            trial = self._fill([best.chosen[i] for i in kept], self._lean())
            if trial.earned > best.earned:
                best = trial
        return best.chosen

    def _lean(self) -> Floats:
        # Left alone, the first actuator takes the middle of a patch that had room for two.
        # Leaning towards one side packs them.
        slope = STRENGTH_REWARD * 10 ** self._random.uniform(-3, 0) / self._parts.spacing_mm
        return self._centres_mm @ self._random.normal(0, slope, 2)

    def _fill(self, kept: list[int], lean: Floats) -> Choice:
        choice = Choice(self._candidates, kept)
        free = np.ones(len(lean), bool)
        for index in kept:
            free &= self._clear_of(index)
        places = np.flatnonzero(free)
        while len(choice.chosen) < self._count:
            gains = choice.gains(self._candidates.subset(places))
            places, gains = places[gains > 0], gains[gains > 0]
            if not len(places):
                break
            choice.add(int(places[(gains + lean[places]).argmax()]))
            places = places[self._clear_of(choice.chosen[-1])[places]]
        return choice

    def _clear_of(self, index: int) -> Bools:
        if index not in self._clear:
            centres_mm = self._centres_mm
            self._clear[index] = _clear_of(self._skin, self._parts, centres_mm, centres_mm[index])
        return self._clear[index]


def _unrolled(centres_mm: Floats, circumference_mm: float | None) -> Floats:
    """The same places, with the socket's seam in the widest strip that has no actuator."""
    if not circumference_mm:
        return centres_mm
    x_mm = np.sort(centres_mm[:, 0])
    first_mm = x_mm[np.diff(x_mm, prepend=x_mm[-1] - circumference_mm).argmax()]
    return centres_mm + np.outer(centres_mm[:, 0] < first_mm, (circumference_mm, 0))
