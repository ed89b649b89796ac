"""An SVM trained on pooled samples, and applied to a whole grid."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phantommap.learn.questions import Surface
from phantommap.learn.svm.estimators import ESTIMATORS, DecompositionSVM, Floats
from phantommap.learn.svm.pooling import POINTS_PER_SIDE, Sample, axes, training_set
from phantommap.maps.geometry import Grid


class Parameters(NamedTuple):
    """The paper's C, γ and α. `penalty` is per cell, and an `alpha` of 1 gives a plain SVM."""

    penalty: float
    width_mm: float
    alpha: float = 1.0


def train(
    decomposition: str,
    parameters: Parameters,
    grid: Grid,
    samples: Sequence[Sample],
    points_per_side: int = POINTS_PER_SIDE,
) -> DecompositionSVM:
    points, labels, mixed, cells_per_point = training_set(grid, samples, points_per_side)
    penalty, width_mm, alpha = parameters
    svm = ESTIMATORS[decomposition](penalty * cells_per_point, width_mm, alpha)
    return svm.fit(points, labels, mixed)


def margins_on(grid: Grid, svm: DecompositionSVM) -> Floats:
    return svm.grid_margins(*axes(grid))


def classify(grid: Grid, svm: DecompositionSVM) -> NDArray[np.int8]:
    return svm.predict_grid(*axes(grid))


def classify_in_space(
    decomposition: str, parameters: Parameters, surface: Surface, samples: Sequence[Sample]
) -> NDArray[np.int8]:
    """Trains and classifies by true distances, which a limb that tapers to an end needs."""
    sites, labels, mixed = zip(*samples, strict=True)
    cells = float(np.mean([site.height * site.width for site in sites]))
    penalty, width_mm, alpha = parameters
    svm = ESTIMATORS[decomposition](penalty * cells, width_mm, alpha)
    svm.fit(surface.points_mm(sites), labels, mixed)
    bands = np.array_split(surface.cell_points_mm, -(-surface.grid.rows // 16))
    found = np.concatenate([svm.predict(band.reshape(-1, 3)) for band in bands])
    return found.reshape(surface.grid.shape).astype(np.int8)
