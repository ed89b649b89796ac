"""How a person's answer follows from the fingers that were touched.

A set of fingers is a number from 0 to 31, with the thumb in the lowest bit.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phantommap.maps.fingers import FINGERS

Floats = NDArray[np.floating]

SET_COUNT = 32
SLOTS = 3  # the most sites in one question
LABEL_SETS = np.array([0, 1, 2, 4, 8, 16])
# The set that three sites make, by their labels.
TOUCHED = LABEL_SETS[:, None, None] | LABEL_SETS[:, None] | LABEL_SETS
MEMBERS = np.arange(SET_COUNT)[:, None] & LABEL_SETS[1:] > 0  # (set, finger)

SLIP_GROWTH = 0.5  # with each further site
WILD_SHARE = 0.05  # of the chance of a slip: any answer at all, such as a wrong key gives

_SETS = np.eye(SET_COUNT)
_ADD = _SETS[np.arange(SET_COUNT) | LABEL_SETS[1:, None]]  # (finger, set before, set after)
_NEXT_TO = np.eye(5, k=1) + np.eye(5, k=-1)
_ADD_NEIGHBOUR = np.tensordot(_NEXT_TO / _NEXT_TO.sum(axis=1, keepdims=True), _ADD, 1)
_KEEP_ONE = MEMBERS @ _SETS[LABEL_SETS[1:]] / np.maximum(MEMBERS.sum(axis=1, keepdims=True), 1)
_KEEP_ONE[0, 0] = 1


class Slips(NamedTuple):
    """A person's chances of going wrong when one site is touched."""

    miss: float
    confuse: float  # names a neighbouring finger
    imagine: float

    @property
    def level(self) -> float:
        return (self.miss + self.confuse) / 2


def as_set(fingers: Iterable[int]) -> int:
    return sum(1 << finger for finger in set(fingers)) >> 1


def touched_chances(labels: Floats) -> Floats:
    """From each site's chances (6, question, slot) to those of each set (question, 32)."""
    first, second, third = labels.T
    joint = first[:, :, None, None] * second[:, None, :, None] * third[:, None, None, :]
    return joint.reshape(-1, TOUCHED.size) @ _SETS[TOUCHED.ravel()]


def answer_table(slips: Slips, site_count: int) -> Floats:
    """The chance of each answer (columns) for each set of touched fingers (rows)."""
    growth = 1 + SLIP_GROWTH * max(site_count - 1, 0)
    miss, confuse = growth * slips.miss, growth * slips.confuse
    table = np.tile(_SETS[0], (SET_COUNT, 1))
    for index in range(len(FINGERS)):
        felt = miss * _SETS + confuse * _ADD_NEIGHBOUR[index] + (1 - miss - confuse) * _ADD[index]
        table[MEMBERS[:, index]] = table[MEMBERS[:, index]] @ felt
    table = table @ ((1 - slips.imagine) * _SETS + slips.imagine * _ADD.mean(axis=0))
    wild = WILD_SHARE * slips.level
    return (1 - wild) * table + wild / SET_COUNT


def merged(table: Floats, share: float) -> Floats:
    """The table of someone who, in this share of questions, feels only one of several fingers."""
    return (1 - share) * table + share * _KEEP_ONE @ table
