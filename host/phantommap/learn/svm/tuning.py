"""The paper's grid search for C and γ."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray

from phantommap.learn.svm.model import Parameters, classify, train
from phantommap.learn.svm.pooling import Sample
from phantommap.maps.geometry import Grid

PAPER_VALUES = (0.001, 0.01, 0.1, 1, 5, 10, 20, 30, 40, 50)  # for C and γ alike
FIRST_ALPHA = 0.5
ALPHAS = (0.1, 0.25, FIRST_ALPHA, 0.75)
# After this many maps, only this many pairs stay in. Most of the grid is hopeless at a glance.
HEATS = ((2, 30), (4, 12))
ALPHA_FINALISTS = 3


def grid_search(
    decomposition: str,
    cases: Sequence[tuple[NDArray[np.int8], Sequence[Sample]]],
    fuzzy: bool = False,
    penalties: Sequence[float] = PAPER_VALUES,
    widths_mm: Sequence[float] = PAPER_VALUES,
    heats: Sequence[tuple[int, int]] = HEATS,
) -> tuple[Parameters, float]:
    """The parameters with the least mean E_A over (true map, its samples), and that E_A.

    With no `heats`, every pair is tried on every map. A fuzzy SVM's α is searched last.
    """

    @cache
    def error_percent(parameters: Parameters, case: int) -> float:
        truth, samples = cases[case]
        grid = Grid(truth.shape[0], truth.shape[1])
        labels = classify(grid, train(decomposition, parameters, grid, samples))
        return 100 * float(np.mean(labels != truth))

    def ranked(entrants: list[Parameters], maps: int) -> list[tuple[float, Parameters]]:
        used = range(min(maps, len(cases)))
        return sorted((sum(error_percent(p, c) for c in used) / len(used), p) for p in entrants)

    alpha = FIRST_ALPHA if fuzzy else 1.0
    entrants = [Parameters(*pair, alpha) for pair in product(penalties, widths_mm)]
    for maps, places in heats:
        entrants = [parameters for _, parameters in ranked(entrants, maps)[:places]]
    if fuzzy:
        finalists = ranked(entrants, len(cases))[:ALPHA_FINALISTS]
        entrants = [p._replace(alpha=alpha) for _, p in finalists for alpha in ALPHAS]
    error, best = ranked(entrants, len(cases))[0]
    return best, error
