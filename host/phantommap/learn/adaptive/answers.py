"""How a person's answer follows from the fingers that were touched.

A set of fingers is a number from 0 to 31, with the thumb in the lowest bit. A site's state is the
set that it evokes: nothing, one finger or two.
"""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phantommap.maps.fingers import FINGERS

Floats = NDArray[np.floating]

SET_COUNT = 32
SLOTS = 3  # the most sites in one question
LABEL_SETS = np.array([0, 1, 2, 4, 8, 16])
STATE_SETS = np.r_[LABEL_SETS, [a | b for a, b in itertools.combinations(LABEL_SETS[1:], 2)]]
STATE_COUNT = len(STATE_SETS)
MEMBERS = np.arange(SET_COUNT)[:, None] & LABEL_SETS[1:] > 0  # (set, finger)
# (label, state): whether the state has nothing, or that finger.
HOLDS = np.vstack([STATE_SETS == 0, MEMBERS[STATE_SETS].T]).astype(np.float32)
IS_PAIR = HOLDS.sum(axis=0) - 1
WITH_STATE = np.arange(SET_COUNT)[:, None] | STATE_SETS  # (set, state): their union
# (two states, set): the set that two sites make.
UNIONS = np.eye(SET_COUNT, dtype=np.float32)[WITH_STATE[STATE_SETS].ravel()]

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
    """The palm is left out."""
    return sum(1 << finger for finger in set(fingers)) // 2 % SET_COUNT


def touched_chances(states: Floats) -> Floats:
    """From each site's chances (state, question, slot) to those of each set (question, 32)."""
    sets = _SETS[np.zeros(states.shape[1], int)]
    for slot in states.T:
        joint = sets[:, :, None] * slot[:, None]
        sets = joint.reshape(-1, WITH_STATE.size) @ _SETS[WITH_STATE.ravel()]
    return sets


def label_chances(states: Floats, logits: Floats) -> Floats:
    """(6, ...), summing to 1: nothing, or that each finger is the one felt most strongly."""
    labels = states[:6].copy()
    for (a, b), pair in zip(itertools.combinations(range(5), 2), states[6:], strict=True):
        first = pair * (1 + np.tanh((logits[a] - logits[b]) / 2)) / 2
        labels[1 + a] += first
        labels[1 + b] += pair - first
    return labels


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
