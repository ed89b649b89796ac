"""Which actuators are worth using, and for which finger.

A socket earns 1 for each finger that at least one actuator gets right. Each actuator earns a
little more for adding strength, and pays for being felt as nothing or, far worse, as another
finger. All of it is averaged over the map's uncertainty and the socket's shift.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phantommap.fitting.skin import Bools, Floats, Skin
from phantommap.maps.fingers import LABEL_COUNT, NOTHING

STRENGTH_REWARD = 0.025
STRENGTH_DECAY = 0.9  # per actuator that the finger already has, so that fingers share alike
MISS_COST = 0.5
WRONG_COST = 2.0
# However badly a finger needs an actuator, it gets none that would probably mislead.
LEAST_RIGHT = 0.35
MOST_WRONG = 0.25


class Candidates(NamedTuple):
    """Places for an actuator, each with the finger that it would most often be felt as."""

    fingers: NDArray[np.intp]  # 0 where it is unusable
    right: Floats  # (..., shifts): the chance of that finger
    cost: Floats  # of its errors; infinite where it is unusable

    def subset(self, index: NDArray) -> "Candidates":
        return Candidates(self.fingers[index], self.right[index], self.cost[index])


def appraise(felt: Floats, allowed: Bools) -> Candidates:
    """`felt` is (..., shifts, 6)."""
    mean = felt.mean(axis=-2)
    fingers = 1 + mean[..., 1:].argmax(axis=-1)
    right = np.take_along_axis(felt, fingers[..., None, None], axis=-1)[..., 0]
    chance = right.mean(axis=-1)
    wrong = 1 - chance - mean[..., NOTHING]
    usable = allowed & (chance >= LEAST_RIGHT) & (wrong <= MOST_WRONG)
    cost = MISS_COST * mean[..., NOTHING] + WRONG_COST * wrong
    return Candidates(np.where(usable, fingers, NOTHING), right, np.where(usable, cost, np.inf))


def survey(skin: Skin, centres_mm: Floats) -> tuple[NDArray[np.intp], Candidates]:
    """Which of many centres could be of use, and those as candidates."""
    hopeful = np.flatnonzero(skin.felt(centres_mm)[:, NOTHING] < 0.8)
    hopeful = hopeful[skin.allowed(centres_mm[hopeful])]
    # In batches, or a whole arm's shifts would take a gigabyte.
    batches = np.array_split(centres_mm[hopeful], 1 + len(hopeful) // 10_000)
    parts = [appraise(skin.felt_shifted(each), np.ones(len(each), bool)) for each in batches]
    candidates = Candidates(*map(np.concatenate, zip(*parts, strict=True)))
    usable = candidates.fingers != NOTHING
    return hopeful[usable], candidates.subset(usable)


class Choice:
    """Some of the candidates, and what they earn together."""

    def __init__(self, candidates: Candidates, chosen: Iterable[int] = ()) -> None:
        self._candidates = candidates
        self._unserved = np.ones((LABEL_COUNT, candidates.right.shape[-1]), np.float32)
        self._strength = np.full(LABEL_COUNT, STRENGTH_REWARD)
        self.chosen: list[int] = []
        self.earned = 0.0
        for index in chosen:
            self.add(index)

    def gains(self, some: Candidates) -> Floats:
        """What each of these would add."""
        serves = np.einsum("...s,...s", self._unserved[some.fingers], some.right)
        return serves / some.right.shape[-1] + self._strength[some.fingers] - some.cost

    def add(self, index: int) -> None:
        one = self._candidates.subset(np.array(index))
        self.earned += float(self.gains(one))
        self._unserved[one.fingers] *= 1 - one.right
        self._strength[one.fingers] *= STRENGTH_DECAY
        self.chosen.append(index)


def choose(candidates: Candidates) -> Choice:
    """The actuators of a fixed socket that are worth using."""
    choice = Choice(candidates)
    while True:
        gains = choice.gains(candidates)
        gains[choice.chosen] = 0
        if gains.max() <= 0:
            return choice
        choice.add(int(gains.argmax()))


def chosen_fingers(candidates: Candidates) -> NDArray[np.intp]:
    """The finger of each actuator of a fixed socket; 0 leaves it unused."""
    used = np.isin(np.arange(len(candidates.fingers)), choose(candidates).chosen)
    return np.where(used, candidates.fingers, NOTHING)
