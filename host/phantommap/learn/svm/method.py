"""The paper's methods, for a live session."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phantommap.errors import PhantomMapError
from phantommap.learn.coverage import even_points, nearest_mm
from phantommap.learn.names import FUZZY, SVM_METHODS
from phantommap.learn.questions import Estimate, Observation, Probe, Surface
from phantommap.learn.svm.active import query_sites
from phantommap.learn.svm.answers import samples_of
from phantommap.learn.svm.estimators import DecompositionSVM
from phantommap.learn.svm.model import Parameters, classify, classify_in_space, train
from phantommap.learn.svm.pooling import Sample
from phantommap.learn.svm.sampling import Windows, even_cells, random_sites
from phantommap.learn.svm.settings import SvmSettings, read_settings
from phantommap.maps.fingers import NOTHING, UNKNOWN
from phantommap.maps.geometry import Site

# What the grid search finds for the paper's best method, with 2×2 windows 10 mm apart. The plain
# SVMs take it too: their own best has a high C, which follows a person's slips.
TUNED = Parameters(penalty=1, width_mm=10, alpha=0.25)
TUNED_CELLS = 4
TUNED_SPACING_MM = 10.0
# The paper's best active learning starts after 80 of its 100 answers, and asks two at a time.
INITIAL_SHARE = 0.8
BATCH = 2
PLAN_CELLS = 10_000


def make_method(name: str, max_answers: int = 100, seed: int = 0, **options: Any) -> "SvmMethod":
    """One of `SVM_METHODS`. The options are the fields of `SvmSettings`."""
    if name not in SVM_METHODS:
        raise PhantomMapError(f"There is no SVM {name!r}. Choose from {', '.join(SVM_METHODS)}.")
    name = FUZZY + "ovo" if name == "paper" else name
    fuzzy = name.startswith(FUZZY)
    settings = read_settings(options, fuzzy)
    return SvmMethod(name.removeprefix(FUZZY), fuzzy, settings, max_answers, seed)


class SvmMethod:
    """Asks at one site at a time, and never twice at the same one."""

    def __init__(
        self, decomposition: str, fuzzy: bool, settings: SvmSettings, max_answers: int, seed: int
    ) -> None:
        self.decomposition = decomposition
        self.alpha = (settings.alpha or TUNED.alpha) if fuzzy else 1.0
        self.settings = settings
        self.max_answers = max_answers
        self.seed = seed

    def propose(self, surface: Surface, observations: Sequence[Observation]) -> Probe | None:
        windows = Windows(surface, self.settings.pool)
        reachable = windows.free.copy()
        asked = _sites(observations)
        for site in asked:
            windows.take(site)
        if len(observations) >= self.max_answers or not windows.free.any():
            return None

        planned = self.max_answers
        if self.settings.query:
            share = INITIAL_SHARE * min(planned, int(reachable.sum()))
            initial = self.settings.initial or math.ceil(share)
            if len(observations) < initial:
                planned = min(initial, planned)
            elif sites := self._query(surface, observations, initial, windows):
                return Probe(tuple(sites))
        rng = np.random.default_rng([self.seed % 2**64, len(observations)])
        if self.settings.sampling == "random":
            return Probe(tuple(random_sites(windows, 1, rng)))
        # Answers from under an earlier placement leave fewer questions for this one.
        count = planned - len(observations) + sum(reachable[windows.middle(s)] for s in asked)
        plan = _plan(surface, reachable.tobytes(), int(count))
        return Probe((_loneliest(surface, windows, plan, asked, rng),))

    def estimate(self, surface: Surface, observations: Sequence[Observation]) -> Estimate:
        samples = samples_of(surface.grid, observations)
        doubt = None
        if all(sample.label == NOTHING for sample in samples):
            labels = np.full(surface.grid.shape, NOTHING, np.int8)
            doubt = "No touch was felt in a finger, so there is no map to draw."
        elif surface.limb.has_end:
            parameters = self._parameters(surface, samples)
            labels = classify_in_space(self.decomposition, parameters, surface, samples)
        else:
            labels = classify(surface.grid, self._train(surface, samples))
        labels[~surface.mapped_cells] = UNKNOWN
        return Estimate(labels, grid=surface.grid, doubt=doubt)

    def _query(
        self, surface: Surface, observations: Sequence[Observation], initial: int, windows: Windows
    ) -> list[Site]:
        """The next site of the current batch; none while there is no boundary to ask about."""
        assert self.settings.query
        start = len(observations) - (len(observations) - initial) % (self.settings.batch or BATCH)
        samples = samples_of(surface.grid, observations[:start])
        if len({sample.label for sample in samples}) < 2:
            return []
        svm, batch = self._train(surface, samples), _sites(observations[start:])
        return query_sites(svm, windows, 1, self.settings.query, self.settings.diversity, batch)

    def _train(self, surface: Surface, samples: list[Sample]) -> DecompositionSVM:
        return train(self.decomposition, self._parameters(surface, samples), surface.grid, samples)

    def _parameters(self, surface: Surface, samples: list[Sample]) -> Parameters:
        sites = {sample.site for sample in samples}
        mapped_mm2 = surface.limb.cell_areas_mm2(surface.grid)[surface.mapped_cells].sum()
        spacing_mm = max(math.sqrt(mapped_mm2 / len(sites)), surface.grid.cell_mm)
        cells = sum(site.height * site.width for site in sites) / len(sites)
        return Parameters(
            self.settings.penalty or TUNED.penalty * TUNED_CELLS / cells,
            # The best width follows both the sites' spacing and the regions' size, which is fixed.
            self.settings.width_mm or TUNED.width_mm * math.sqrt(spacing_mm / TUNED_SPACING_MM),
            self.alpha,
        )


def _sites(observations: Sequence[Observation]) -> list[Site]:
    return [site for observation in observations for site in observation.probe.sites]


@lru_cache(maxsize=2)
def _plan(surface: Surface, reachable: bytes, count: int) -> NDArray[np.intp]:
    free = np.frombuffer(reachable, bool).reshape(surface.grid.shape)
    if not surface.limb.has_end:
        return even_cells(free, count)
    cells = np.random.default_rng(0).permutation(np.flatnonzero(free))[:PLAN_CELLS]
    areas_mm2 = surface.limb.cell_areas_mm2(surface.grid).flat[cells]
    if surface.sites is not None:  # these are evenly spread on the skin already
        areas_mm2 = np.ones(len(cells))
    return cells[even_points(surface.cell_points_mm.reshape(-1, 3)[cells], areas_mm2, count)]


def _loneliest(
    surface: Surface,
    windows: Windows,
    plan: NDArray[np.intp],
    asked: list[Site],
    rng: np.random.Generator,
) -> Site:
    """The planned site farthest from those asked.

    So the next touch cannot be foreseen, a session that stops early is still spread evenly, and a
    plan that changes halfway fills the gaps.
    """
    cells = plan[windows.free.flat[plan]]
    cells = rng.permutation(cells if len(cells) else np.flatnonzero(windows.free))
    if not asked:
        return windows.site(cells[0])
    gaps_mm = nearest_mm(surface.cell_points_mm.reshape(-1, 3)[cells], surface.points_mm(asked))
    return windows.site(cells[gaps_mm.argmax()])
