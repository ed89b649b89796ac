"""One of the paper's methods on one map, with the paper's faultless person."""

import time
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phantommap.learn.names import FUZZY
from phantommap.learn.questions import Surface
from phantommap.learn.svm.active import query_sites
from phantommap.learn.svm.model import Parameters, margins_on, train
from phantommap.learn.svm.pooling import POINTS_PER_SIDE, pool, pooling_error_percent
from phantommap.learn.svm.sampling import Windows, random_sites, systematic_sites
from phantommap.learn.svm.tuning import grid_search
from phantommap.maps.fingers import NOTHING
from phantommap.maps.generator import set_member
from phantommap.maps.geometry import Grid, Site
from phantommap.maps.metrics import MEANINGS, coverage_percent, score
from phantommap.maps.transforms import transform

ANSWERS = 100
GRID = Grid()
# The paper's model of each coarse array: its rows and columns, and the window of each contact.
COARSE_ARRAYS = {"hybrid-3x5": ((3, 5), (15, 9)), "servo-4x6": ((4, 6), (7, 7))}

Row = dict[str, Any]


class Subject(NamedTuple):
    """A true map. It is made where it is needed, so a job is small and a resumed run is quick."""

    name: str
    seed: tuple[int, int]  # for its random sites
    truth: Callable[[], NDArray[np.int8]]


class Active(NamedTuple):
    query: str
    initial: int
    batch: int
    diversity: bool = False


class Setup(NamedTuple):
    """A way to find a map. `sampling` is "random", "systematic" or a coarse array."""

    sampling: str
    side: int  # of the pooling window, on the dense array
    decomposition: str
    fuzzy: bool = False
    active: Active | None = None

    @property
    def passive(self) -> "Setup":
        return self._replace(active=None)

    @property
    def names(self) -> Row:
        pooled = "" if self.sampling in COARSE_ARRAYS else f" {self.side}×{self.side}"
        svm = FUZZY * self.fuzzy + self.decomposition
        if self.active:
            svm += f" {self.active.query}{'+abd' * self.active.diversity}"
        return {"sampling": self.sampling + pooled, "svm": svm}


def run_setups(
    subject: Subject,
    setups: Sequence[tuple[Setup, Parameters]],
    shifts_percent: Sequence[int] = (0,),
    points_per_side: int = POINTS_PER_SIDE,
) -> list[Row]:
    """A row of measures for each setup and each sideways shift of the socket."""
    truth = subject.truth()
    felt = np.maximum(truth, NOTHING)  # unknown skin is not scored, and answers as nothing
    rows = []
    for setup, parameters in setups:
        active = setup.active
        sites = _sites(
            setup.sampling, setup.side, active.initial if active else ANSWERS, subject.seed
        )
        samples = pool(felt, sites)
        started_s = time.process_time()
        svm = train(setup.decomposition, parameters, GRID, samples, points_per_side)
        if active:
            windows = Windows(Surface(), (setup.side, setup.side))
            for site in sites:
                windows.take(site)
            while len(samples) < ANSWERS:
                count = min(active.batch, ANSWERS - len(samples))
                if len(svm.classes_) > 1:
                    batch = query_sites(svm, windows, count, active.query, active.diversity)
                else:
                    batch = random_sites(windows, count, np.random.default_rng(subject.seed))
                samples += pool(felt, batch)
                svm = train(setup.decomposition, parameters, GRID, samples, points_per_side)
        trained_s = time.process_time()
        margins = margins_on(GRID, svm)
        labels = svm.labels(margins)
        classified_s = time.process_time()
        row = {
            "map": subject.name,
            **setup.names,
            **({"initial": active.initial, "batch": active.batch} if active else {}),
            "E_MP": pooling_error_percent(felt, samples),
            "unclassified": 100 * float(svm.unclassified(margins).mean()),
            "train_ms": 1000 * (trained_s - started_s),
            "classify_ms": 1000 * (classified_s - trained_s),
        }
        for shift in shifts_percent:
            moved = transform(labels, shift=(shift * GRID.cols / 100, 0)) if shift else labels
            rows.append(row | {"shift": shift} | measures(truth, moved))
    return rows


def measures(truth: NDArray[np.int8], labels: NDArray[np.int8]) -> Row:
    result = score(truth, labels)
    return {name: getattr(result, name) for name in MEANINGS}


def tune(setup: Setup, seed: int, maps: int, values: dict[str, Any]) -> list[Row]:
    """The grid search for one setup, on the first maps of the set with this seed."""
    truths = [_tuning_map(index, seed) for index in range(maps)]
    cases = [
        (truth, pool(truth, _sites(setup.sampling, setup.side, ANSWERS, (seed, index))))
        for index, truth in enumerate(truths)
    ]
    best, error_percent = grid_search(setup.decomposition, cases, setup.fuzzy, **values)
    baseline = float(np.mean([coverage_percent(truth) for truth in truths]))
    return [setup.names | best._asdict() | {"E_A": error_percent, "baseline": baseline}]


_tuning_map = cache(set_member)


@lru_cache(maxsize=256)
def _sites(sampling: str, side: int, count: int, seed: tuple[int, int]) -> list[Site]:
    if sampling in COARSE_ARRAYS:
        (rows, cols), (height, width) = COARSE_ARRAYS[sampling]
        return [
            Site(_start(row, rows, height), _start(col, cols, width), height, width)
            for row in range(rows)
            for col in range(cols)
        ]
    windows = Windows(Surface(), (side, side))
    if sampling == "random":
        return random_sites(windows, count, np.random.default_rng([*seed, side]))
    return systematic_sites(windows, count)


def _start(index: int, count: int, side: int) -> int:
    """Where a window begins if it is centred in its equal share of the map's side."""
    return round((index + 0.5) * GRID.rows / count - side / 2)
