"""Majority pooling: one answer labels every cell of its window."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phantommap.maps.geometry import Grid, Site

# The kernel is much wider than a window, so a few points stand in for the cells of a large one.
POINTS_PER_SIDE = 3


class Sample(NamedTuple):
    """A site with its label. It is mixed if the label does not hold for all of its cells."""

    site: Site
    label: int
    mixed: bool = False


class TrainingSet(NamedTuple):
    """Points for an SVM, with the features that `axes` describes."""

    points: NDArray[np.float64]
    labels: NDArray[np.int8]
    mixed: NDArray[np.bool_]
    cells_per_point: float


def pool(truth: NDArray[np.integer], sites: Iterable[Site]) -> list[Sample]:
    """Answer as the paper's simulated person does: each window's commonest label (Eq. 2)."""
    samples = []
    for site in sites:
        counts = np.bincount(_window(truth, site).ravel())
        samples.append(Sample(site, int(counts.argmax()), int(np.count_nonzero(counts)) > 1))
    return samples


def pooling_error_percent(truth: NDArray[np.integer], samples: Sequence[Sample]) -> float:
    """E_MP (Eq. 3): the share of the pooled cells that got a wrong label."""
    wrong = [(_window(truth, sample.site) != sample.label).ravel() for sample in samples]
    return 100 * float(np.concatenate(wrong).mean())


def training_set(
    grid: Grid, samples: Sequence[Sample], points_per_side: int = POINTS_PER_SIDE
) -> TrainingSet:
    """Each sample's cells as points: all of them, up to `points_per_side` each way."""
    offsets = [_offsets(s.site.height, s.site.width, points_per_side) for s in samples]
    counts = [len(each) for each in offsets]
    sites = np.array([sample.site for sample in samples])
    cells = np.repeat(sites[:, :2], counts, axis=0) + np.concatenate(offsets)
    return TrainingSet(
        positions(grid, cells[:, 0], cells[:, 1]),
        np.repeat([sample.label for sample in samples], counts).astype(np.int8),
        np.repeat([sample.mixed for sample in samples], counts),
        float(sites[:, 2] @ sites[:, 3] / len(cells)),
    )


def positions(grid: Grid, rows: ArrayLike, cols: ArrayLike) -> NDArray[np.float64]:
    """The features of cells, in millimetres. A grid that wraps is rolled into a cylinder."""
    along_mm, around_mm = np.multiply(rows, grid.cell_mm), np.multiply(cols, grid.cell_mm)
    if not grid.wraps:
        return np.column_stack([along_mm, around_mm])
    radius_mm = grid.width_mm / (2 * np.pi)
    angles = around_mm / radius_mm
    return np.column_stack([along_mm, radius_mm * np.cos(angles), radius_mm * np.sin(angles)])


def centres(grid: Grid, sites: Sequence[Site]) -> NDArray[np.float64]:
    """The features of each site's centre."""
    rows, cols, heights, widths = np.reshape(sites, (-1, 4)).T
    return positions(grid, rows + (heights - 1) / 2, cols + (widths - 1) / 2)


@cache
def axes(grid: Grid) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The features of each row and of each column, for `predict_grid`."""
    return (
        positions(grid, np.arange(grid.rows), np.zeros(grid.rows))[:, :1],
        positions(grid, np.zeros(grid.cols), np.arange(grid.cols))[:, 1:],
    )


def _window(truth: NDArray[np.integer], site: Site) -> NDArray[np.integer]:
    return truth[site.row : site.row + site.height, site.col : site.col + site.width]


@cache
def _offsets(height: int, width: int, points_per_side: int) -> NDArray[np.float64]:
    down, across = (np.linspace(0, n - 1, min(n, points_per_side)) for n in (height, width))
    return np.array([(row, col) for row in down for col in across])
