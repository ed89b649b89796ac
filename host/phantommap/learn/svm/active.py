"""Active learning: ask where the SVM is least sure."""

from collections.abc import Sequence

import numpy as np

from phantommap.learn.svm.estimators import DecompositionSVM, Floats, rbf
from phantommap.learn.svm.model import margins_on
from phantommap.learn.svm.pooling import axes, centres
from phantommap.learn.svm.sampling import Windows
from phantommap.maps.geometry import Site

DIVERSITY_TRADE_OFF = 0.5  # λ of the thesis's Table 3.3


def certainty(confidences: Floats, query: str) -> Floats:
    """Margin sampling takes the distance to the nearest boundary; MCLU the best class's lead."""
    if query == "margin":
        return np.abs(confidences).min(axis=0)
    best, second = confidences[0], np.full_like(confidences[0], -np.inf)
    for confidence in confidences[1:]:
        second = np.maximum(second, np.minimum(best, confidence))
        best = np.maximum(best, confidence)
    return best - second


def query_sites(
    svm: DecompositionSVM,
    windows: Windows,
    count: int,
    query: str,
    diversity: bool = False,
    batch: Sequence[Site] = (),
) -> list[Site]:
    """Take `count` more sites for a batch that already holds `batch`; fewer if no more fit.

    With `diversity`, a site also pays for its likeness to the rest of the batch. That is the
    cosine of their angle in feature space, which for an RBF kernel is the kernel itself.
    The SVM must know two classes or more.
    """
    grid = windows.grid
    sureness = certainty(svm.confidences(margins_on(grid, svm)), query)
    rows, cols = axes(grid)
    likeness = np.zeros(grid.shape)
    sites: list[Site] = []
    unseen = list(batch)
    while len(sites) < count and windows.free.any():
        for centre in centres(grid, unseen)[:, None] if diversity else ():
            near = rbf(rows, centre[:, :1], svm.width) * rbf(centre[:, 1:], cols, svm.width)
            likeness = np.maximum(likeness, near)
        cost = DIVERSITY_TRADE_OFF * sureness + (1 - DIVERSITY_TRADE_OFF) * likeness
        unseen = [windows.take(windows.site(int(np.where(windows.free, cost, np.inf).argmin())))]
        sites += unseen
    return sites
