"""When to spend a question on the person instead of the map: blanks, repeats and screening."""

from collections.abc import Callable, Sequence

import numpy as np

from phantommap.learn.questions import Observation, Probe
from phantommap.learn.reliability import Reliability
from phantommap.maps.geometry import Site

BLANK_SHARE = 0.03
FIRST_BLANK = (3, 15)  # the range of questions in which it falls
FEWEST_FOR_BLANK = 4  # answers
ANSWERS_PER_REPEAT = 50
FEWEST_FOR_REPEAT = 40  # answers of each 50
REPEAT_GAP = 4  # questions, so that the person does not simply remember
MOST_CHECKS_SHARE = 0.15  # of the questions so far, for blanks and for repeats each
SUSPICIOUS_LOG_ODDS = 2.0

TRUSTED, GIVEN_UP = 0.85, 0.03  # chances that the person can tell several sites apart
FIRST_SCREENS, ANSWERS_PER_SCREEN = 3, 10


class Checks:
    """The moments come from the seed, so a resumed session keeps them."""

    def __init__(self, max_answers: int, seed: int) -> None:
        self._max_answers, self._seed = max_answers, seed

    def blank_due(self, observations: Sequence[Observation], reliability: Reliability) -> bool:
        asked = len(observations)
        done = sum(not each.probe.sites for each in observations)
        if done < BLANK_SHARE * self._max_answers and self._max_answers >= FEWEST_FOR_BLANK:
            # Each comes before the share would drop, so it also holds if the session stops early.
            edges = [*FIRST_BLANK, *(int(n / BLANK_SHARE) + 1 for n in range(1, done + 1))]
            if asked >= self._moment(0, done, *edges[done : done + 2]):
                return True
        wanted = reliability.false_alarms > done / 3 or _suspicious(reliability)
        return wanted and self._spare(1, asked, done)

    def repeat(
        self,
        observations: Sequence[Observation],
        reliability: Reliability,
        allows: Callable[[Sequence[Site]], bool],
    ) -> Probe | None:
        """If a repeat is due, an earlier question that got a finger and can be asked again."""
        asked = len(observations)
        done = sum(each.probe.kind == "repeat" for each in observations)
        start = ANSWERS_PER_REPEAT * done
        planned = start + FEWEST_FOR_REPEAT <= self._max_answers
        due = planned and asked >= self._moment(2, done, start + 12, start + ANSWERS_PER_REPEAT)
        if not (due or (_suspicious(reliability) and self._spare(3, asked, done))):
            return None
        felt = [o.probe for o in observations[:-REPEAT_GAP] if o.fingers and o.probe.kind == "map"]
        allowed = [probe.sites for probe in felt if allows(probe.sites)]
        if not allowed:
            return None
        return Probe(allowed[self._random(4, asked).integers(len(allowed))], "repeat")

    def _moment(self, purpose: int, number: int, first: int, end: int) -> int:
        end = min(end, self._max_answers)
        return int(self._random(purpose, number).integers(min(first, end - 1), end))

    def _spare(self, purpose: int, asked: int, done: int) -> bool:
        return done < 1 + MOST_CHECKS_SHARE * asked and self._random(purpose, asked).random() < 0.25

    def _random(self, purpose: int, number: int) -> np.random.Generator:
        return np.random.default_rng((self._seed % 2**64, purpose, number))


def screen_due(observations: Sequence[Observation], able_chance: float) -> bool:
    """Everyone is screened once, and again whenever their answers leave the matter open."""
    done = sum(each.probe.kind == "screen" for each in observations)
    allowed = FIRST_SCREENS + len(observations) // ANSWERS_PER_SCREEN
    return done == 0 or (GIVEN_UP < able_chance < TRUSTED and done < allowed)


def several_sites(
    observations: Sequence[Observation], able_chance: float, reliability: Reliability
) -> bool:
    """Until a screen is possible they are used on trial, since the model allows for failure."""
    if _suspicious(reliability):
        return False
    on_trial = all(each.probe.kind != "screen" for each in observations)
    return able_chance >= (0.25 if on_trial else 0.7)


def _suspicious(reliability: Reliability) -> bool:
    return reliability.guessing_log_odds > SUSPICIOUS_LOG_ODDS
