"""Whether answers depend on where the skin was touched.

Each answer is predicted from the earlier ones twice: from what was felt nearby, and as a guesser
would give it, whatever the place. The ratio of the two is a sequential likelihood ratio, which
stays honest however the questions were chosen.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phantommap.learn.coverage import Floats, apart_mm

PARTS = 6  # five fingers and the palm
# Equally likely kinds of map and wearer: how far an answer tells, and how much it is trusted.
REACHES_MM, TRUSTS = (10.0, 18.0, 32.0), (0.6, 0.88)
NEAREST_MM = 3.0  # closer touches than this all count about the same
# Some guessers tend to give their last answer again. The chance that they do, and how many such.
HABITS = {0.0: 0.8, 0.4: 0.1, 0.75: 0.1}
HABIT_MM = 25.0

_HOLDS = (np.arange(2**PARTS)[:, None] >> np.arange(PARTS) & 1).astype(float)  # (answer, part)


class Coherence(NamedTuple):
    log_odds: float  # for a map, against guessing
    power: float  # how far below 0 a guesser's log odds would be expected


def coherence(
    points: Floats, questions: NDArray[np.intp], answers: NDArray[np.intp], unordered: int
) -> Coherence:
    """`points` (site, 3) were touched in these `questions`. Answers have a bit for each part.

    So many questions at the start are in no order, and can show no habit.
    """
    count, numbers = len(answers), np.arange(len(answers))
    if count < 2:
        return Coherence(0.0, 0.0)
    sites = np.bincount(questions)
    in_question = (questions == numbers[:, None]).astype(np.float32)
    # A guesser's answers come at their own rates, which are learnt as the session goes on.
    given = np.eye(len(_HOLDS))[answers]
    start = 0.1 ** _HOLDS.sum(axis=1) * 1.5
    guessed = given.cumsum(axis=0) - given + start
    guessed /= guessed.sum(axis=1, keepdims=True)
    rates = (guessed @ _HOLDS).clip(1e-3, 1 - 1e-3)
    usual = (1 - (1 - rates) ** (1 / sites[:, None]))[questions]
    named = _HOLDS[answers][questions]

    squares = apart_mm(points, points).astype(np.float32) ** 2 + NEAREST_MM**2
    earlier = questions[:, None] > questions
    totals, powers = [], []
    for reach_mm in REACHES_MM:
        weights = (
            earlier * np.exp(-np.minimum(squares / reach_mm**2 / 2, 30)) * reach_mm**2 / squares
        )
        mass, felt = 1 + weights.sum(axis=1, keepdims=True), named / sites[questions, None]
        nearby = (usual + weights @ felt) / mass
        if sites.max() > 1:  # a finger is put down to the sites where it was likeliest
            felt = named * nearby / (1 - np.exp(in_question @ np.log1p(-nearby)))[questions]
            nearby = (usual + weights @ felt) / mass
        for trust in TRUSTS:
            absent = in_question @ np.log1p(-(trust * nearby + (1 - trust) * usual))
            tilt = np.log(np.expm1(-absent)) - np.log(rates / (1 - rates))
            # Parts that exclude one another would be counted twice at the full tilt.
            mapped = guessed * np.exp(0.8 * tilt @ _HOLDS.T)
            ratios = np.log(mapped / mapped.sum(axis=1, keepdims=True) / guessed)
            totals.append(ratios[numbers, answers].sum())
            powers.append(-(guessed * ratios).sum())
    log_odds = np.logaddexp.reduce(totals) - np.log(len(totals))
    starts = sites.cumsum() - sites
    far = squares[starts[1:], starts[:-1]] > HABIT_MM**2
    again = (answers[1:] == answers[:-1]) / guessed[numbers, answers][1:]
    return Coherence(
        float(log_odds) - _habit_gain(again[unordered:], far[unordered:]), float(min(powers))
    )


def _habit_gain(again: Floats, far: NDArray[np.bool_]) -> float:
    """How much better a guesser explains the answers if they tend to give the last one again.

    A map repeats itself between neighbouring touches too, so only far ones can show the habit.
    """
    gains = {chance: np.log(1 - chance + chance * again) for chance in HABITS}
    habit = max(HABITS, key=lambda chance: np.log(HABITS[chance]) + gains[chance][far].sum())
    return max(float(np.log(HABITS[habit]) + gains[habit].sum()), 0)
