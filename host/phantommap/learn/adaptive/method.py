"""The adaptive method behind `Calibration`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from phantommap.learn.adaptive.belief import Belief
from phantommap.learn.adaptive.candidates import FixedSites, FreeSites
from phantommap.learn.adaptive.checks import REPEAT_GAP, Checks, screen_due, several_sites
from phantommap.learn.adaptive.choice import best_sites, screening_pair
from phantommap.learn.questions import Estimate, Observation, Probe, Surface
from phantommap.learn.reliability import Reliability, assess
from phantommap.maps.fingers import NOTHING, UNKNOWN


class AdaptiveMethod:
    """Asks whatever is expected to remove the most error. `prior` is an earlier map."""

    def __init__(
        self,
        max_sites: int = 1,
        max_answers: int = 100,
        seed: int = 0,
        prior: Estimate | None = None,
    ) -> None:
        self._max_sites, self._prior = max_sites, prior
        self._checks = Checks(max_answers, seed)
        self._last: tuple[Surface, list[Observation], Belief] | None = None
        self._sites: tuple[Surface, FreeSites | FixedSites] | None = None

    def propose(self, surface: Surface, observations: Sequence[Observation]) -> Probe | None:
        grid, belief = surface.grid, self._belief(surface, observations)
        if self._sites is None or self._sites[0] is not surface:
            self._sites = surface, (FreeSites if surface.sites is None else FixedSites)(surface)
        sites = self._sites[1]
        candidates = sites.rate(belief, observations)
        if not len(candidates.boxes):
            return None

        reliability = assess(observations, grid)
        if self._checks.blank_due(observations, reliability):
            return Probe((), "blank")
        count = self._site_count(observations, belief, reliability)
        earlier = [
            each.probe
            for each in observations[:-REPEAT_GAP]
            if each.fingers
            and each.probe.kind == "map"
            and 0 < len(each.probe.sites) <= count
            and all(map(sites.allows, each.probe.sites))
        ]
        if repeat := self._checks.repeat(observations, reliability, earlier):
            return repeat

        pair = []
        if self._max_sites > 1 and screen_due(observations, belief.person.able_chance):
            pair = screening_pair(candidates, grid)
            count = max(count, len(pair))
        chosen = best_sites(candidates, belief.person.table(count), count, grid, pair)
        return Probe(tuple(map(candidates.site, chosen)), "screen" if pair else "map")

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
        heard = list(observations)
        if self._last is None or self._last[0] is not surface or self._last[1] != heard:
            self._last = surface, heard, Belief(surface, heard, self._prior)
        return self._last[2]

    def _site_count(
        self, observations: Sequence[Observation], belief: Belief, reliability: Reliability
    ) -> int:
        trusted = several_sites(observations, belief.person.able_chance, reliability)
        return self._max_sites if trusted else 1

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
