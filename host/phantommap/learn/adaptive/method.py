"""The adaptive method behind `Calibration`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from phantommap.learn.adaptive.belief import Belief
from phantommap.learn.adaptive.candidates import FixedSites, FreeSites
from phantommap.learn.adaptive.checks import Checks, screen_due, several_sites
from phantommap.learn.adaptive.choice import best_sites, screening_pair
from phantommap.learn.adaptive.person import ANYONE, Person
from phantommap.learn.questions import Estimate, Observation, Probe, Surface
from phantommap.learn.reliability import Reliability, assess
from phantommap.maps.fingers import NOTHING, UNKNOWN
from phantommap.maps.geometry import Site

LONE_FINGER_ANSWERS = 10
PERSON_EVERY = 5  # answers; judging the person takes a pass of the network of its own

# On matrices this small, more threads gain nothing, are ten times slower on a busy computer, and
# change the last digits, which could change a question.
_one_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


class AdaptiveMethod:
    """Asks whatever is expected to remove the most error. `prior` is an earlier map."""

    def __init__(
        self,
        max_sites: int = 1,
        max_answers: int = 100,
        seed: int = 0,
        prior: Estimate | None = None,
    ) -> None:
        self._max_sites, self._max_answers = max_sites, max_answers
        self._checks = Checks(max_answers, seed)
        self._judging, self._mapping = _Latest(prior), _Latest(prior)
        self._sites: tuple[Surface, FreeSites | FixedSites] | None = None

    @_one_thread
    def propose(self, surface: Surface, observations: Sequence[Observation]) -> Probe | None:
        grid, belief = surface.grid, self._belief(surface, observations)
        if self._sites is None or self._sites[0] is not surface:
            self._sites = surface, (FreeSites if surface.sites is None else FixedSites)(surface)
        sites = self._sites[1]
        candidates = sites.rate(
            belief, observations, max(1 - len(observations) / self._max_answers, 0)
        )
        if not len(candidates.boxes):
            return None

        reliability = assess(observations, grid)
        if self._checks.blank_due(observations, reliability):
            return Probe((), "blank")
        count = self._site_count(observations, belief, reliability)

        def allows(again: Sequence[Site]) -> bool:
            return 0 < len(again) <= count and all(map(sites.allows, again))

        if repeat := self._checks.repeat(observations, reliability, allows):
            return repeat

        pair = []
        if self._max_sites > 1 and screen_due(observations, belief.person.able_chance):
            pair = screening_pair(candidates, grid)
            count = max(count, len(pair))
        chosen = best_sites(candidates, belief.person.table(count), count, grid, pair)
        return Probe(tuple(map(candidates.site, chosen)), "screen" if pair else "map")

    @_one_thread
    def estimate(self, surface: Surface, observations: Sequence[Observation]) -> Estimate:
        belief = self._belief(surface, observations)
        probabilities = belief.probabilities()
        mapped = np.ones(surface.grid.shape, bool) if surface.mapped is None else surface.mapped
        labels = np.where(mapped, probabilities.argmax(axis=0), UNKNOWN).astype(np.int8)
        doubts = 1 - probabilities.max(axis=0)[mapped]
        reliability = assess(observations, surface.grid)
        return Estimate(
            labels,
            probabilities,
            surface.grid,
            100 * float(doubts.mean()) if doubts.size else None,
            reliability.doubt or (None if (labels > NOTHING).any() else reliability.no_map),
            self._findings(observations, belief, reliability),
        )

    def _belief(self, surface: Surface, observations: Sequence[Observation]) -> Belief:
        # The person is judged afresh, with nothing assumed, so that no first impression sticks.
        judged = observations[: len(observations) // PERSON_EVERY * PERSON_EVERY]
        person = self._judging.belief(surface, judged, ANYONE).person if judged else ANYONE
        return self._mapping.belief(surface, observations, person)

    def _site_count(
        self, observations: Sequence[Observation], belief: Belief, reliability: Reliability
    ) -> int:
        trusted = several_sites(observations, belief.person.able_chance, reliability)
        # Sites on one finger mask each other, and no other finger is in sight to pair them with.
        named = [each.fingers for each in observations if each.fingers]
        lone = len(named) >= LONE_FINGER_ANSWERS and len(set().union(*named)) == 1
        return self._max_sites if trusted and not lone else 1

    def _findings(
        self, observations: Sequence[Observation], belief: Belief, reliability: Reliability
    ) -> dict[str, Any]:
        slips = belief.person.slips
        tried = any(len(each.probe.sites) > 1 for each in observations)
        trusted = several_sites(observations, belief.person.able_chance, reliability)
        return {
            **reliability.findings(),
            "slip_percent": round(100 * (slips.miss + slips.confuse), 1),
            "several_sites": trusted if tried else None,
        }


class _Latest:
    """Keeps a belief for as long as it is asked about the same answers."""

    def __init__(self, prior: Estimate | None) -> None:
        self._prior = prior
        self._kept: tuple[tuple[object, ...], Belief] | None = None

    def belief(
        self, surface: Surface, observations: Sequence[Observation], assumed: Person
    ) -> Belief:
        key = (surface, *observations)
        if self._kept is None or self._kept[0] != key:
            self._kept = key, Belief(surface, observations, self._prior, assumed)
        return self._kept[1]
