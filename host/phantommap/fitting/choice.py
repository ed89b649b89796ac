"""Which actuators are worth using, and for which finger: greedy choice by expected utility.

A socket's utility is 1 for each finger that at least one actuator gets right. Each actuator adds a
little for strength, and has a cost for being felt as nothing or, far worse, as anything else. All
of it is averaged over the map's uncertainty and the socket's shift.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phantommap.fitting.skin import MIXED, Bools, ContactMap, Floats
from phantommap.maps.fingers import LABEL_COUNT, NOTHING

STRENGTH_UTILITY = 0.025
STRENGTH_DECAY = 0.9  # per actuator that the finger already has, so that fingers share alike
VIVID_UTILITY = 0.01  # so small that it decides only between places that are as safe
MISS_COST = 0.5
WRONG_COST = 2.0
# However badly a finger needs an actuator, it gets none that would probably mislead.
LEAST_RIGHT = 0.35
MOST_WRONG = 0.25
BATCH = 10_000  # centres at a time, or a whole arm's shifts would take a gigabyte


class Appraisal(NamedTuple):
    """Places for an actuator, each with the finger that it would most often be felt as."""

    fingers: NDArray[np.intp]  # 0 where it is unusable
    right: Floats  # (..., shifts): the chance of that finger alone
    cost: Floats  # infinite where it is unusable

    def subset(self, index: NDArray) -> "Appraisal":
        return Appraisal(self.fingers[index], self.right[index], self.cost[index])

    @classmethod
    def joined(cls, parts: Iterable["Appraisal"]) -> "Appraisal":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


def appraise(felt: Floats, allowed: Bools) -> Appraisal:
    """`felt` is (..., shifts, 7)."""
    mean = felt.mean(axis=-2)
    fingers = 1 + mean[..., 1:MIXED].argmax(axis=-1)
    right = np.take_along_axis(felt, fingers[..., None, None], axis=-1)[..., 0]
    chance = right.mean(axis=-1)
    wrong = 1 - chance - mean[..., NOTHING]
    usable = allowed & (chance >= LEAST_RIGHT) & (wrong <= MOST_WRONG)
    cost = MISS_COST * mean[..., NOTHING] + WRONG_COST * wrong
    return Appraisal(np.where(usable, fingers, NOTHING), right, np.where(usable, cost, np.inf))


def appraise_at(contacts: ContactMap, centres_mm: Floats) -> Appraisal:
    """On an ordinary day."""
    plain = appraise(contacts.felt_shifted(centres_mm), contacts.allowed(centres_mm))
    vividness = contacts.vividness(centres_mm, plain.fingers)
    return plain._replace(cost=plain.cost - VIVID_UTILITY * vividness)


def usable_places(contacts: ContactMap, centres_mm: Floats) -> tuple[Floats, Appraisal]:
    """Those of many centres that could be of use."""
    centres_mm = centres_mm[contacts.felt(centres_mm)[:, 1:MIXED].sum(axis=-1) > 0.2]
    batches = np.array_split(centres_mm, 1 + len(centres_mm) // BATCH)
    places = Appraisal.joined(appraise_at(contacts, batch) for batch in batches)
    usable = places.fingers != NOTHING
    return centres_mm[usable], places.subset(usable)


class Selection:
    """Some of the places, and their utility together."""

    def __init__(self, places: Appraisal, chosen: Iterable[int] = ()) -> None:
        self._places = places
        self._unserved = np.ones((LABEL_COUNT, places.right.shape[-1]), np.float32)
        self._strength = np.full(LABEL_COUNT, STRENGTH_UTILITY)
        self.chosen: list[int] = []
        self.utility = 0.0
        for index in chosen:
            self.add(index)

    def gains(self, some: Appraisal) -> Floats:
        """The marginal utility of each of these."""
        serves = np.einsum("...s,...s", self._unserved[some.fingers], some.right)
        return serves / some.right.shape[-1] + self._strength[some.fingers] - some.cost

    def add(self, index: int) -> None:
        one = self._places.subset(np.array(index))
        self.utility += float(self.gains(one))
        self._unserved[one.fingers] *= 1 - one.right
        self._strength[one.fingers] *= STRENGTH_DECAY
        self.chosen.append(index)


def select(places: Appraisal) -> Selection:
    """The actuators of a fixed socket that are worth using."""
    selection = Selection(places)
    while True:
        gains = selection.gains(places)
        gains[selection.chosen] = 0
        if gains.max() <= 0:
            return selection
        selection.add(int(gains.argmax()))


def chosen_fingers(places: Appraisal) -> NDArray[np.intp]:
    """The finger of each actuator of a fixed socket; 0 leaves it unused."""
    used = np.isin(np.arange(len(places.fingers)), select(places).chosen)
    return np.where(used, places.fingers, NOTHING)
