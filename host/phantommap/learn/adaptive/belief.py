"""What is believed about the map and the wearer, given all the answers."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from phantommap.learn.adaptive.answers import HOLDS, SLOTS, Floats, as_set, label_chances
from phantommap.learn.adaptive.earlier import earlier_map, refuted
from phantommap.learn.adaptive.evidence import Answered, Evidence, gather
from phantommap.learn.adaptive.lattice import VIEWS, Lattice
from phantommap.learn.adaptive.network import trained_network
from phantommap.learn.adaptive.slips import SlipPosterior, infer_slips
from phantommap.learn.questions import Estimate, Observation, Probe, Surface
from phantommap.maps.fingers import PALM
from phantommap.maps.geometry import Grid, Site

FIRST_NAMED_ODDS = 2.0  # when one of two fingers named was imagined, it was seldom the first
PALM_AS = 1  # the finger that stands in for the palm: the thumb, which is usually the largest
# Among dense, exact answers the network is too modest, unless the map is so ragged that the sites'
# own labels stay in doubt. Its chances are raised to a power up to this far above 1.
SHARPENING, DENSE_SITES_PER_CELL, RAGGED_DOUBT = 0.2, 0.5, 0.015  # fitted on made-up maps
SITES_STEP = 20  # the lattice is sized for a multiple of so many sites, so that it seldom changes


class Belief:
    """Reads the answers with the `assumed` slips, and then says what the slips are."""

    def __init__(
        self,
        surface: Surface,
        observations: Sequence[Observation],
        prior: Estimate | None,
        assumed: SlipPosterior,
    ) -> None:
        self.surface, self._prior, self._assumed = surface, prior, assumed
        usable = [part for each in observations for part in _usable(each, surface.grid)]
        self._answered = [(sites, [f for f in felt if f != PALM]) for sites, felt in usable]
        self._usable = usable
        self.sites = list(dict.fromkeys(site for sites, _ in usable for site in sites))
        # Questions seek out the network's quirks, unless it gets another view each time.
        views = _views(surface, len(self.sites) // SITES_STEP * SITES_STEP)
        self._views = views[len(usable) % VIEWS :] + views[: len(usable) % VIEWS]
        self.lattice = self._views[0]

        self._site_counts = np.array([len(sites) for sites, _ in usable], np.intp)
        self._answers = np.array([as_set(felt) for _, felt in usable], np.intp)
        self._likelihoods = assumed.likelihoods(self._site_counts, self._answers)
        for likelihood, (sites, fingers) in zip(self._likelihoods, self._answered, strict=True):
            if len(sites) == 1 < len(fingers):
                likelihood[as_set(fingers[:1])] *= FIRST_NAMED_ODDS
        if prior and refuted(self._evidence(views[0])):
            self._prior = None
        self.output = trained_network()(self._evidence(self.lattice))

    @cached_property
    def slips(self) -> SlipPosterior:
        return infer_slips(self._site_counts, self._answers, self.output.cavities)

    @cached_property
    def palm(self) -> "Belief | None":
        """Once the palm has been named, the same network maps it, as if it were a lone finger."""
        if not any(sites and PALM in felt for sites, felt in self._usable):
            return None
        answers = [
            Observation(Probe(tuple(sites)), (PALM_AS,) * (PALM in felt))
            for sites, felt in self._usable
        ]
        return Belief(self.surface, answers, None, self._assumed)

    def on_grid(self, views: int = VIEWS) -> tuple[Floats, Floats]:
        """`Estimate.probabilities` and `Estimate.felt`, as the mean over so many views."""
        network = trained_network()
        outputs = [self.output, *(network(self._evidence(view)) for view in self._views[1:views])]
        logits = [
            view.onto_grid(output.logits[-1][:, 0])
            for view, output in zip(self._views, outputs, strict=False)
        ]
        states = sum(np.exp(network.log_states(each)) for each in logits)
        sharpened = np.power(states, self._sharpening())
        sharpened /= sharpened.sum(axis=0)
        felt = np.zeros_like(sharpened[:6])
        felt[:5] = np.tensordot(HOLDS[1:], sharpened, 1).clip(0, 1)
        if self.palm:
            felt[5] = self.palm.on_grid(views)[1][PALM_AS - 1]
        return label_chances(sharpened, np.divide(sum(logits), views)), felt

    def _sharpening(self) -> float:
        density = len(self.sites) / (DENSE_SITES_PER_CELL * self.lattice.rows * self.lattice.cols)
        doubts = 1 - np.exp(self.output.site_beliefs[-1].max(axis=0))
        smooth = math.exp(-doubts.sum() / max(len(doubts), 1) / RAGGED_DOUBT)
        return 1 + SHARPENING * self._assumed.exact_chance * min(density, 1) ** 2 * smooth

    def _evidence(self, lattice: Lattice) -> Evidence:
        earlier = earlier_map(self._prior, lattice) if self._prior else None
        level = self._assumed.slips.level
        return gather(lattice, self._answered, self._likelihoods, level, earlier)


@lru_cache(maxsize=2)
def _views(surface: Surface, site_count: int) -> list[Lattice]:
    share = float(surface.mapped_cells.mean())
    lattice = Lattice.over(surface.grid, surface.limb, site_count, share)
    return [lattice.view(number) for number in range(VIEWS)]


def _usable(observation: Observation, grid: Grid) -> list[Answered]:
    """The sites and fingers if the network can read them, or what is plain of single sites."""
    sites, fingers = observation.probe.sites, observation.fingers
    if fingers is None:
        return []
    inside = [site for site in sites if _on_grid(site, grid)]
    if len(inside) == len(sites) <= SLOTS:
        return [(sites, fingers)]
    return [] if fingers else [((site,), ()) for site in inside]


def _on_grid(site: Site, grid: Grid) -> bool:
    across = grid.wraps or -site.width < site.col < grid.cols
    return across and -site.height < site.row < grid.rows
