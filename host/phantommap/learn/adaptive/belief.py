"""What is believed about the map and the person, given all the answers."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phantommap.learn.adaptive.answers import SLOTS, Floats, as_set
from phantommap.learn.adaptive.earlier import earlier_map, refuted
from phantommap.learn.adaptive.evidence import Evidence, gather
from phantommap.learn.adaptive.lattice import Lattice
from phantommap.learn.adaptive.network import Output, trained_network
from phantommap.learn.adaptive.person import Person, infer_person
from phantommap.learn.questions import Estimate, Observation, Surface
from phantommap.maps.geometry import Grid, Site

USUAL_CELLS = 24 * 24  # of the lattice that the network was mostly trained on
MOST_CELLS = 96 * 96
FEWEST_CELLS = 8  # along one side
LEAST_SIDE = 1.0  # of a lattice cell, in map cells
CELLS_PER_SITE = 1.7  # keeps many sites about as far apart on the lattice as they were in training
MIRRORS = ((1, 1), (-1, -1), (1, -1), (-1, 1))
FIRST_NAMED_ODDS = 2.0  # when one site is felt as several fingers, the first was the strongest
# Among dense, exact answers the network is too modest, unless the map is so ragged that the sites'
# own labels stay in doubt. Its chances are raised to a power up to this far above 1.
SHARPENING, DENSE_SITES_PER_CELL, RAGGED_DOUBT = 0.2, 0.5, 0.015  # fitted on made-up maps


class Belief:
    """Reads the answers as those of the `assumed` person, and then says who the person is."""

    def __init__(
        self,
        surface: Surface,
        observations: Sequence[Observation],
        prior: Estimate | None,
        assumed: Person,
    ) -> None:
        grid, self._shape = surface.grid, surface.grid.shape
        usable = [part for each in observations for part in _usable(each, grid)]
        self._questions = [sites for sites, _ in usable]
        self.sites = list(dict.fromkeys(site for sites in self._questions for site in sites))
        upright = _lattice_for(surface, len(self.sites))
        self._earlier = earlier_map(prior, grid, upright) if prior else None
        # Questions seek out the network's quirks, unless it sees another mirror image each time.
        self._mirrors = [replace(upright, steps=steps) for steps in MIRRORS]
        self.lattice = self._mirrors[len(usable) % len(MIRRORS)]

        site_counts = np.array([len(sites) for sites in self._questions], np.intp)
        answers = np.array([as_set(fingers) for _, fingers in usable], np.intp)
        self._slip_level, self._exact_chance = assumed.slips.level, assumed.exact_chance
        self._likelihoods = assumed.likelihoods(site_counts, answers)
        for likelihood, (sites, fingers) in zip(self._likelihoods, usable, strict=True):
            if len(sites) == 1 < len(fingers):
                likelihood[as_set(fingers[:1])] *= FIRST_NAMED_ODDS
        if prior and refuted(self._evidence(upright)):
            self._earlier = None
        self.output = self._look(self.lattice)
        self.person = infer_person(site_counts, answers, self.output.cavities)

    def probabilities(self) -> Floats:
        """(6, rows, cols): the mean over the map's four mirror images."""
        total = 0
        for lattice in self._mirrors:
            output = self.output if lattice is self.lattice else self._look(lattice)
            down, across = (
                lattice.spread(axis, np.arange(side)) for axis, side in enumerate(self._shape)
            )
            logits = down @ output.logits[-1][:, 0] @ across.T
            total = total + np.exp(trained_network().log_chances(logits))
        sharpened = np.power(total, self._sharpening())
        return sharpened / sharpened.sum(axis=0)

    def _sharpening(self) -> float:
        density = len(self.sites) / (DENSE_SITES_PER_CELL * self.lattice.rows * self.lattice.cols)
        doubts = 1 - np.exp(self.output.site_beliefs[-1].max(axis=0))
        smooth = math.exp(-doubts.sum() / max(len(doubts), 1) / RAGGED_DOUBT)
        return 1 + SHARPENING * self._exact_chance * min(density, 1) ** 2 * smooth

    def _look(self, lattice: Lattice) -> Output:
        return trained_network()(self._evidence(lattice))

    def _evidence(self, lattice: Lattice) -> Evidence:
        row_step, col_step = lattice.steps
        earlier = None if self._earlier is None else self._earlier[:, ::row_step, ::col_step]
        return gather(lattice, self._questions, self._likelihoods, self._slip_level, earlier)


def _usable(observation: Observation, grid: Grid) -> list[tuple[Sequence[Site], Sequence[int]]]:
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


def _lattice_for(surface: Surface, site_count: int) -> Lattice:
    """Stretches the usual lattice over the mapped skin, or a finer one if there are many sites."""
    grid = surface.grid
    mapped_share = 1.0 if surface.mapped is None else float(surface.mapped.mean())
    cells = max(USUAL_CELLS, CELLS_PER_SITE * site_count) / max(mapped_share, 1 / 3)
    side = max(math.sqrt(grid.rows * grid.cols / min(cells, MOST_CELLS)), LEAST_SIDE)
    # A narrow strip takes up a part of the lattice, so that the cells stay square.
    least = round(FEWEST_CELLS * side)
    shape = max(grid.rows, least), grid.cols if grid.wraps else max(grid.cols, least)
    rows, cols = (4 * max(round(length / side / 4), 1) for length in shape)
    return Lattice(rows, cols, shape, grid.wraps)
