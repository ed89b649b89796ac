"""What the answers say about the person: how often they slip, and whether they can tell apart
sites that are touched together. The first is fixed for a session; the second may change in it."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from phantommap.learn.adaptive.answers import (
    SET_COUNT,
    SLOTS,
    Floats,
    Slips,
    answer_table,
    merged,
    touched_chances,
)

# Each level of slips with its prior chance, and each way of sharing it out among misses,
# confusions and imagined fingers. All are assumptions: nobody has measured them.
LEVELS = {0.001: 0.4, 0.02: 0.15, 0.05: 0.3, 0.1: 0.11, 0.18: 0.04}
MIXES = {(1, 1, 0.4): 0.55, (1.7, 0.3, 0.2): 0.15, (0.3, 1.7, 0.2): 0.15, (1, 1, 2): 0.15}
KINDS = [Slips(*(level * share for share in mix)) for level in LEVELS for mix in MIXES]
KIND_PRIOR = np.outer(list(LEVELS.values()), list(MIXES.values())).ravel()
# Detail finer than the network can draw looks like slips. This offsets that, in log odds a site.
RESOLUTION_OFFSET = 0.025

# With several sites a person is clear, sometimes feels only one, always does, or is muddled.
MERGING = (0.0, 0.3, 1.0)
MUDDLED = Slips(0.2, 0.18, 0.3)
STATE_PRIOR = np.array([0.55, 0.07, 0.33, 0.05])
ABLE = np.array([1, 1, 0, 0])
CHANGE_CHANCE = 0.004  # at each question with several sites, as when someone tires
_CHANGES = (1 - CHANGE_CHANCE) * np.eye(len(STATE_PRIOR)) + CHANGE_CHANCE * STATE_PRIOR


@dataclass(frozen=True)
class SlipPosterior:
    chances: Floats  # (kind, state), now
    # (question, kind, state) at each question, as the other answers have it.
    chances_then: Floats

    @property
    def slips(self) -> Slips:
        return Slips(*(self.chances.sum(axis=1) @ np.array(KINDS)).tolist())

    @property
    def exact_chance(self) -> float:
        """That the person hardly ever slips."""
        return float(self.chances[: len(MIXES)].sum())

    @property
    def able_chance(self) -> float:
        """That the person can now name the fingers of several sites."""
        return float(self.chances.sum(axis=0) @ ABLE)

    def table(self, site_count: int) -> Floats:
        """As `answer_table`, for the next question."""
        return np.einsum("ks,aksf->fa", self.chances, _tables()[site_count])

    def likelihoods(self, site_counts: NDArray[np.intp], answers: NDArray[np.intp]) -> Floats:
        """(question, set of touched fingers). Questions may have been added since."""
        chances = np.empty((len(answers), *self.chances.shape), np.float32)
        chances[:] = self.chances
        chances[: len(self.chances_then)] = self.chances_then
        return np.einsum("qks,qksf->qf", chances, _tables()[site_counts, answers])


SLIP_PRIOR = SlipPosterior(
    np.outer(KIND_PRIOR, STATE_PRIOR), np.empty((0, len(KINDS), len(STATE_PRIOR)))
)


def infer_slips(
    site_counts: NDArray[np.intp], answers: NDArray[np.intp], cavities: Floats
) -> SlipPosterior:
    """Weighs each answer against what the others say of its sites (state, question, slot)."""
    touched = touched_chances(cavities)
    fits = np.einsum("qf,qksf->qks", touched, _tables()[site_counts, answers])

    # Forward and backward through the questions with several sites, for each kind of person.
    several = np.flatnonzero(site_counts > 1)
    states = np.broadcast_to(STATE_PRIOR, fits.shape).copy()
    now = np.tile(STATE_PRIOR, (len(KINDS), 1))
    for index in several:
        states[index] = now
        now = now * fits[index] @ _CHANGES
        now /= now.sum(axis=1, keepdims=True)
    log_kinds = np.log(KIND_PRIOR) + np.log((states * fits).sum(axis=2)).sum(axis=0)
    log_kinds[: len(MIXES)] += RESOLUTION_OFFSET * site_counts.sum()
    kinds = np.exp(log_kinds - log_kinds.max())
    kinds /= kinds.sum()
    later = np.ones_like(now)
    for index in several[::-1]:
        states[index] *= later
        later = later * fits[index] @ _CHANGES.T
        later /= later.sum(axis=1, keepdims=True)

    then = kinds[:, None] * states / (states * fits).sum(axis=2, keepdims=True)
    return SlipPosterior(kinds[:, None] * now, then / then.sum(axis=(1, 2), keepdims=True))


@cache
def _tables() -> Floats:
    """(number of sites, answer, kind, state, set of touched fingers)"""
    tables = np.empty((SLOTS + 1, len(KINDS), len(STATE_PRIOR), SET_COUNT, SET_COUNT))
    for count in range(SLOTS + 1):
        muddled = answer_table(MUDDLED, count)
        for kind, slips in enumerate(KINDS):
            table = answer_table(slips, count)
            several = [*(merged(table, share) for share in MERGING), muddled]
            tables[count, kind] = several if count > 1 else table
    return np.ascontiguousarray(np.moveaxis(tables, -1, 1), np.float32)
