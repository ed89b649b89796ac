"""The result of a blind identification test, and what to do about actuators that fail it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from phantommap.fitting.result import Fitting
from phantommap.maps.fingers import LABEL_COUNT, NOTHING

Z_95 = 1.959964
DECIDING_ANSWERS = 3
REASSIGN_SHARE = 0.75  # of an actuator's answers that must name the same other finger


class Identification(NamedTuple):
    """One touch on the worn socket, and the finger that the wearer named."""

    actuator: int | None  # None for a blank
    modality: str
    meant: int  # 0 for a blank
    felt: int  # the strongest finger; 0 for none, or if the wearer could not say
    follow_up: bool = False  # asked because of an earlier miss, so left out of the score
    alone: bool = True  # False if another finger, or the palm, was felt too


@dataclass(frozen=True)
class Accuracy:
    """How well one modality was identified."""

    modality: str
    confusion: tuple[tuple[int, ...], ...]  # [meant][felt], 6×6; row 0 holds the blanks

    @property
    def trials(self) -> int:
        return sum(map(sum, self.confusion[1:]))

    @property
    def right(self) -> int:
        return sum(self.confusion[finger][finger] for finger in range(1, LABEL_COUNT))

    @property
    def right_percent(self) -> float:
        return 100 * self.right / max(self.trials, 1)

    @property
    def interval_percent(self) -> tuple[float, float]:
        """Wilson's 95% interval for `right_percent`."""
        total = self.trials + Z_95**2
        centre = (self.right + Z_95**2 / 2) / total
        spread = self.right * (self.trials - self.right) / max(self.trials, 1) + Z_95**2 / 4
        half = Z_95 * math.sqrt(spread) / total
        return 100 * max(centre - half, 0.0), 100 * min(centre + half, 1.0)

    @property
    def guess_percent(self) -> float:
        """What always naming the most often tested finger would score."""
        return 100 * max(map(sum, self.confusion[1:])) / max(self.trials, 1)

    @property
    def blanks(self) -> int:
        return sum(self.confusion[NOTHING])

    @property
    def false_alarms(self) -> int:
        return sum(self.confusion[NOTHING][1:])


class Failure(NamedTuple):
    """An actuator that was not felt as its finger."""

    actuator: int
    meant: int
    felt: tuple[int, ...]  # every answer, over all modalities
    remedy: int  # the finger to give it instead; 0 to drop it


@dataclass(frozen=True)
class Verification:
    """Every answer of one test."""

    time: datetime  # of the last answer
    answers: tuple[Identification, ...]
    substitutes: tuple[int, ...] = ()  # actuators that the wearer is still learning

    @property
    def scores(self) -> tuple[Accuracy, ...]:
        scores = []
        for modality in sorted({answer.modality for answer in self.answers}):
            counts = Counter(
                (answer.meant, answer.felt)
                for answer in self.answers
                if answer.modality == modality and not answer.follow_up
            )
            labels = range(LABEL_COUNT)
            scores.append(
                Accuracy(modality, tuple(tuple(counts[m, f] for f in labels) for m in labels))
            )
        return tuple(scores)

    @property
    def doubt(self) -> str | None:
        """Why these answers should not change a profile, if they should not."""
        blanks = sum(score.blanks for score in self.scores)
        named = sum(score.false_alarms for score in self.scores)
        if named > 1 and 2 * named > blanks:
            return (
                f"A finger was named at {named} of {blanks} blanks, which never touched the skin. "
                "The answers look like guessing."
            )
        return None

    @property
    def failures(self) -> tuple[Failure, ...]:
        """Actuators that were right at most half of the time in any modality."""
        by_actuator: dict[int, list[Identification]] = {}
        for answer in self.answers:
            if answer.actuator is not None:
                by_actuator.setdefault(answer.actuator, []).append(answer)
        return tuple(
            Failure(actuator, answers[0].meant, tuple(a.felt for a in answers), _remedy(answers))
            for actuator, answers in sorted(by_actuator.items())
            if _fails(answers, learning=actuator in self.substitutes)
        )


def undecided(answers: Sequence[Identification], learning: bool) -> bool:
    """Whether to ask again about one actuator in one modality. A miss makes it best of five."""
    passes, misses = _tally(answers, learning)
    return misses > 0 and (max(passes, misses) < DECIDING_ANSWERS or passes == misses)


def _tally(answers: Sequence[Identification], learning: bool) -> tuple[int, int]:
    # A substitute that is not learnt yet is felt as no finger, which misleads nobody.
    passes = sum(a.alone and a.felt in (a.meant, NOTHING if learning else None) for a in answers)
    return passes, len(answers) - passes


def _fails(answers: Sequence[Identification], learning: bool) -> bool:
    modalities = {answer.modality for answer in answers}
    tallies = (_tally([a for a in answers if a.modality == m], learning) for m in modalities)
    return any(passes <= misses for passes, misses in tallies)


def _remedy(answers: Sequence[Identification]) -> int:
    finger, count = Counter(a.felt if a.alone else NOTHING for a in answers).most_common(1)[0]
    agreed = count >= max(DECIDING_ANSWERS, REASSIGN_SHARE * len(answers))
    return finger if agreed and finger != answers[0].meant else NOTHING


def mend(fitting: Fitting, failures: Sequence[Failure]) -> Fitting:
    """The fitting with each of these actuators dropped or reassigned."""
    fingers, chances = list(fitting.fingers), list(fitting.chances)
    for failure in failures:
        fingers[failure.actuator] = failure.remedy
        # Laplace's rule: the wearer's own answers now stand in for the map.
        chance = (failure.felt.count(failure.remedy) + 1) / (len(failure.felt) + 2)
        chances[failure.actuator] = round(chance, 3) if failure.remedy else 0.0
    mended = {failure.actuator for failure in failures}
    return replace(
        fitting,
        fingers=tuple(fingers),
        chances=tuple(chances),
        substitutes=tuple(a for a in fitting.substitutes if a not in mended),
    )
