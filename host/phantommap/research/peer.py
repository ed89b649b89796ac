"""An outside peer: scikit-activeml chooses the sites, and the paper's SVM draws the map."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from skactiveml import pool as strategies
from skactiveml.classifier import ParzenWindowClassifier, SklearnClassifier

from phantommap.learn.questions import Surface
from phantommap.learn.svm.estimators import OneVsOneSVM
from phantommap.learn.svm.pooling import centres, pool
from phantommap.learn.svm.sampling import Windows, systematic_sites
from phantommap.maps.fingers import LABEL_COUNT
from phantommap.maps.geometry import Site
from phantommap.research.trials import GRID

LATTICE = 33 * 33  # the windows that it chooses from, 3 mm apart
CLASSES = list(range(LABEL_COUNT))


class SoftSVM(OneVsOneSVM):
    """scikit-activeml needs class probabilities."""

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        if len(self.classes_) == 1:
            return np.ones((np.shape(X)[0], 1))
        return softmax(self.confidences(self.margins(X)), axis=0).T


def _svm(spacing_mm: float) -> Any:
    return SklearnClassifier(SoftSVM(C=5, width=spacing_mm), classes=CLASSES)


def _parzen(spacing_mm: float) -> Any:
    return ParzenWindowClassifier(classes=CLASSES, metric_dict={"gamma": 2 / spacing_mm**2})


# Each strategy's class, its arguments, and the classifier that guides it.
STRATEGIES: dict[str, tuple[str, dict[str, Any], Callable[[float], Any] | None]] = {
    "margin, SVM": ("UncertaintySampling", {"method": "margin_sampling"}, _svm),
    "entropy, SVM": ("UncertaintySampling", {"method": "entropy"}, _svm),
    "least confident, SVM": ("UncertaintySampling", {"method": "least_confident"}, _svm),
    "BADGE, SVM": ("Badge", {}, _svm),
    "FALCUN, SVM": ("Falcun", {}, _svm),
    "margin, Parzen": ("UncertaintySampling", {"method": "margin_sampling"}, _parzen),
    "entropy, Parzen": ("UncertaintySampling", {"method": "entropy"}, _parzen),
    "probabilistic, Parzen": ("ProbabilisticAL", {"prior": 0.1}, _parzen),
    "core set": ("CoreSet", {}, None),
}
# The winner of tools/bench_peer.py on the tuning maps.
BEST_STRATEGY, BEST_GRID_SHARE = "probabilistic, Parzen", 0.6


def peer_sites(
    truth: NDArray[np.int8],
    answers: int,
    seed: int,
    name: str = BEST_STRATEGY,
    grid_share: float = BEST_GRID_SHARE,
) -> list[Site]:
    """The sites asked: a share of them on an even grid, then one at a time by the strategy."""
    windows = Windows(Surface(), (2, 2))
    sites = systematic_sites(windows, round(grid_share * answers))
    asked = list(range(len(sites)))
    sites += systematic_sites(windows, LATTICE)
    points = centres(GRID, sites)
    labels = np.full(len(sites), np.nan)
    labels[asked] = [sample.label for sample in pool(truth, sites[: len(asked)])]
    kind, arguments, classifier = STRATEGIES[name]
    strategy = getattr(strategies, kind)(random_state=seed, **arguments)
    guide = {"clf": classifier(GRID.width_mm / answers**0.5)} if classifier else {}
    while len(asked) < answers:
        (index,) = strategy.query(points, labels, **guide)
        labels[index] = pool(truth, [sites[index]])[0].label
        asked.append(index)
    return [sites[index] for index in asked]
