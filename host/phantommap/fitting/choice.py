"""Which actuators are worth using, and for which finger.

A socket earns 1 for each finger that at least one actuator gets right. Each actuator earns a
little more for adding strength, and pays for being felt as nothing or, far worse, as another
finger. All of it is averaged over the map's uncertainty and the socket's shift.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phantommap.fitting.skin import Bools, Floats
from phantommap.maps.fingers import LABEL_COUNT, NOTHING

STRENGTH_REWARD = 0.02
MISS_COST = 0.3
WRONG_COST = 1.0
# However badly a finger needs an actuator, it gets none that would probably mislead.
LEAST_RIGHT = 0.35
MOST_WRONG = 0.25


class Candidates(NamedTuple):
    """Places for an actuator, each with the finger that it would most often be felt as."""

    fingers: NDArray[np.intp]  # 0 where it is unusable
    right: Floats  # (..., shifts): the chance of that finger
    worth: Floats  # what it earns, before counting the finger that it serves


def appraise(felt: Floats, allowed: Bools) -> Candidates:
    """`felt` is (..., shifts, 6)."""
    mean = felt.mean(axis=-2)
    fingers = 1 + mean[..., 1:].argmax(axis=-1)
    right = np.take_along_axis(felt, fingers[..., None, None], axis=-1)[..., 0]
    chance = right.mean(axis=-1)
    wrong = 1 - chance - mean[..., NOTHING]
    usable = allowed & (chance >= LEAST_RIGHT) & (wrong <= MOST_WRONG)
    worth = STRENGTH_REWARD - MISS_COST * mean[..., NOTHING] - WRONG_COST * wrong
    return Candidates(np.where(usable, fingers, NOTHING), right, np.where(usable, worth, -np.inf))


def gains(candidates: Candidates, unserved: Floats) -> Floats:
    """What each candidate would add. `unserved` is (6, shifts): the chance of no right actuator."""
    return candidates.worth + (unserved[candidates.fingers] * candidates.right).mean(axis=-1)


def choose(candidates: Candidates) -> tuple[NDArray[np.intp], float]:
    """The finger of each actuator of a fixed socket, 0 if unused, and what the socket earns."""
    chosen = np.zeros_like(candidates.fingers)
    unserved = np.ones((LABEL_COUNT, candidates.right.shape[-1]))
    earned = 0.0
    while True:
        gain = np.where(chosen == NOTHING, gains(candidates, unserved), -np.inf)
        best = int(gain.argmax())
        if gain[best] <= 0:
            return chosen, earned
        chosen[best] = candidates.fingers[best]
        unserved[chosen[best]] *= 1 - candidates.right[best]
        earned += float(gain[best])
