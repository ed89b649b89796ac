"""Whether a session's answers can be believed, whichever method asked the questions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phantommap.learn.adaptive.answers import as_set
from phantommap.learn.distances import centres_mm, distances_mm
from phantommap.learn.questions import Observation
from phantommap.maps.geometry import Grid, Site

# Someone with a map is compared with someone who guesses. Each tuple lists equally likely kinds of
# person. The rates are assumptions, and wide ones.
HONEST_FALSE_ALARMS = (0.01, 0.1, 0.3)
GUESSED_FALSE_ALARMS = (0.05, 0.5, 0.9)
HONEST_AGREEMENT = (0.35, 0.55, 0.8)  # beyond chance, between two touches of the same place
NEAR_MM = 25.0  # agreement has faded to a third at this distance
SEVERAL_SITES_AGREEMENT = 0.15  # a share of that: the finger may have come from another site
GUESSING_ODDS = 30.0
STRAY_SHARE = 0.08  # of touches: so few fingers, if none is confirmed, may all be imagined
CONFIRMING_MM = 15.0
MOST_COMPARED = 500  # answers; more would not change the verdict


@dataclass(frozen=True)
class Reliability:
    """Counts of answered questions. An unsure answer counts only as `unsure`."""

    touches: int
    named: int  # touches at which a finger was named
    unsure: int
    blanks: int
    false_alarms: int  # blanks at which a finger was named
    repeats: int  # questions that had been answered before
    consistent: int  # repeats that got the same answer as the time before
    guessing_log_odds: float
    confirmed: bool  # some finger was named twice at about the same place

    @property
    def false_alarm_percent(self) -> float | None:
        return 100 * self.false_alarms / self.blanks if self.blanks else None

    @property
    def consistency_percent(self) -> float | None:
        return 100 * self.consistent / self.repeats if self.repeats else None

    @property
    def doubt(self) -> str | None:
        """Why no map should be drawn, for the operator."""
        if not self.touches:
            return "No touch has been answered. Go on with the session."
        if self.guessing_log_odds > math.log(GUESSING_ODDS):
            return (
                "The answers look like guessing: touches close together do not name the same "
                f"finger, {self.false_alarms} of {self.blanks} blanks were felt as a finger, and "
                f"{self.consistent} of {self.repeats} repeats got the same answer. Explain that "
                "'no finger' is a good answer, let the wearer rest, and start a new session."
            )
        if not self.confirmed and self.named <= STRAY_SHARE * self.touches:
            return self.no_map
        return None

    @property
    def no_map(self) -> str:
        return (
            f"No map was found: {self.named} of {self.touches} touches were felt as a finger, and "
            "they mark no region. Try other skin or the other modality; not everyone has a map."
        )

    def findings(self) -> dict[str, int | float | None]:
        names = (
            "blanks false_alarms false_alarm_percent repeats consistent consistency_percent unsure"
        )
        return {name: getattr(self, name) for name in names.split()}


def assess(observations: Sequence[Observation], grid: Grid) -> Reliability:
    answered = [(o.probe.sites, as_set(o.fingers)) for o in observations if o.fingers is not None]
    blanks = [felt for sites, felt in answered if not sites]
    touches = [(sites, felt) for sites, felt in answered if sites]
    named = [(sites, felt) for sites, felt in touches if felt]

    latest: dict[frozenset[Site], int] = {}
    repeats = []
    for sites, felt in touches:
        if (key := frozenset(sites)) in latest:
            repeats.append(latest[key] == felt)
        latest[key] = felt

    false_alarms = sum(map(bool, blanks))
    guessed, honest = (
        _log_mean(
            [false_alarms * math.log(p / (1 - p)) + len(blanks) * math.log(1 - p) for p in ps]
        )
        for ps in (GUESSED_FALSE_ALARMS, HONEST_FALSE_ALARMS)
    )
    coherence, confirmed = _coherence(named[-MOST_COMPARED:], grid)
    return Reliability(
        touches=len(touches),
        named=len(named),
        unsure=len(observations) - len(answered),
        blanks=len(blanks),
        false_alarms=false_alarms,
        repeats=len(repeats),
        consistent=sum(repeats),
        guessing_log_odds=guessed - honest - coherence,
        confirmed=confirmed,
    )


def _coherence(named: Sequence[tuple[tuple[Site, ...], int]], grid: Grid) -> tuple[float, bool]:
    """Compares each answer that names a finger with the nearest earlier one; a repeat is nearest.

    Gives the log of how much better a map explains them than chance does, and whether any two
    close ones agree.
    """
    if len(named) < 2:
        return 0.0, False
    counts = np.array([len(sites) for sites, _ in named])
    starts = counts.cumsum() - counts
    centres = centres_mm([site for sites, _ in named for site in sites], grid)
    apart_mm = distances_mm(centres, centres, grid)
    apart_mm = np.minimum.reduceat(np.minimum.reduceat(apart_mm, starts), starts, axis=1)
    apart_mm[np.triu_indices(len(named))] = np.inf
    nearest, gaps_mm = apart_mm[1:].argmin(axis=1), apart_mm[1:].min(axis=1)

    felt = np.array([felt for _, felt in named])
    shares = felt[:, None] & felt > 0
    agree = shares[np.arange(1, len(named)), nearest]
    # How often any other answer agrees with that neighbour, counting in one round of all fingers.
    chance = shares[nearest].sum(axis=1) / (len(named) + 4)
    single = (counts[1:] == 1) & (counts[nearest] == 1)
    closeness = np.exp(-((gaps_mm / NEAR_MM) ** 2)) * np.where(single, 1, SEVERAL_SITES_AGREEMENT)
    excess = np.outer(HONEST_AGREEMENT, closeness)
    ratios = 1 - excess + excess * agree / chance
    return _log_mean(np.log(ratios).sum(axis=1)), bool((agree & (gaps_mm <= CONFIRMING_MM)).any())


def _log_mean(logs: Sequence[float] | NDArray[np.floating]) -> float:
    return float(np.logaddexp.reduce(logs)) - math.log(len(logs))
