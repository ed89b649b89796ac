"""Which sites to touch together, so that the one answer can be read for each of them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from phantommap.learn.adaptive.answers import SET_COUNT, SLOTS, TOUCHED, Floats
from phantommap.learn.adaptive.candidates import Candidates
from phantommap.learn.distances import centres_mm, distances_mm
from phantommap.learn.questions import MIN_SITE_DISTANCE_MM
from phantommap.maps.geometry import Grid

SCREEN_CERTAINTY = 0.8  # that both sites of a screening question are the fingers they seem to be
# Later answers clear up part of what this one leaves in doubt, so a share counts for more.
SHARE_POWER = 0.6
_EMPTY_SLOT = np.eye(6)[0]


def best_sites(
    candidates: Candidates, table: Floats, count: int, grid: Grid, given: Sequence[int] = ()
) -> list[int]:
    """Adds the best site until there are `count`, then lets each give way to a better one."""
    centres = centres_mm(candidates.boxes, grid)
    answers = table[TOUCHED]

    def gains_beside(others: list[int]) -> Floats:
        apart = _apart(centres, centres[others], grid).all(axis=1)
        return _gains(candidates, answers, others) * apart

    chosen, best = list(given), 0.0
    while len(chosen) < count and (gains := gains_beside(chosen)).max() > best:
        chosen.append(int(gains.argmax()))
        best = gains.max()
    for place in range(len(given), len(chosen) - 1):
        chosen[place] = int(gains_beside(chosen[:place] + chosen[place + 1 :]).argmax())
    return chosen


def screening_pair(candidates: Candidates, grid: Grid) -> list[int]:
    """Two sites that are almost surely different fingers, or none if there are no such two."""
    fingers = candidates.chances[:, 1:]
    sure = np.flatnonzero(fingers.max(axis=1) > SCREEN_CERTAINTY)
    certainty, finger = fingers[sure].max(axis=1), fingers[sure].argmax(axis=1)
    centres = centres_mm(candidates.boxes[sure], grid)
    both = (
        np.outer(certainty, certainty)
        * (finger[:, None] != finger)
        * _apart(centres, centres, grid)
    )
    if not (both > SCREEN_CERTAINTY).any():
        return []
    return sure[list(divmod(both.argmax(), len(sure)))].tolist()


def _apart(centres: Floats, others: Floats, grid: Grid) -> NDArray[np.bool_]:
    return distances_mm(centres, others, grid) >= MIN_SITE_DISTANCE_MM


def _gains(candidates: Candidates, answers: Floats, chosen: list[int]) -> Floats:
    """For each candidate, the worth that the answer would yield if it joined the chosen sites."""
    chances = candidates.chances
    held = [*chances[chosen], *[_EMPTY_SLOT] * (SLOTS - 1 - len(chosen))]
    given_new = np.einsum("i,j,ijka->ka", *held, answers)
    total = chances @ given_new
    gains = candidates.worth * _explained(chances, given_new, total)
    for place, index in enumerate(chosen):
        given_both = np.einsum("j,kjia->kia", held[1 - place], answers).reshape(6, -1)
        given_held = (chances @ given_both).reshape(-1, 6, SET_COUNT)
        gains += candidates.worth[index] * _explained(held[place], given_held, total)
    return gains


def _explained(chances: Floats, given: Floats, total: Floats) -> Floats:
    """The credit for the share of a label's variance that the answer removes.

    `given` is the chance of each answer given the label, and `total` its chance over all labels.
    """
    moves = (given - total[:, None]) ** 2 @ (1 / total[:, :, None])
    variance = (chances * (1 - chances)).sum(axis=-1)
    share = (chances**2 * moves[..., 0]).sum(axis=-1) / (variance + 1e-9)
    return (share + 1e-9) ** SHARE_POWER
