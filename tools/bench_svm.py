"""Time training plus classifying a grid, beside scikit-learn's SVC on the same samples."""

import argparse
import json
import time
from statistics import fmean

import numpy as np
from sklearn.svm import SVC

from phantommap.learn.questions import Surface
from phantommap.learn.svm.estimators import OneVsOneSVM
from phantommap.learn.svm.method import TUNED
from phantommap.learn.svm.pooling import axes, pool, training_set
from phantommap.learn.svm.sampling import Windows, random_sites, systematic_sites
from phantommap.maps.generator import KINDS, generate_map
from phantommap.maps.geometry import Grid

SEED = 2  # neither the scored maps nor the tuning maps
# The map's side in cells, the number of answers, and whether the windows are placed at random.
CASES = {
    "paper": (100, 100, False),
    "random windows": (100, 100, True),
    "10× the answers and cells": (316, 1000, False),
}


def measure(side: int, answers: int, at_random: bool, maps: int) -> dict[str, float]:
    grid, rng = Grid(side, side), np.random.default_rng(SEED)
    cells = np.argwhere(np.ones(grid.shape)).astype(float)
    penalty, width_mm, alpha = TUNED
    ours_s, theirs_s, differing = [], [], 0
    for index in range(maps):
        truth = generate_map((SEED, index), *KINDS[index % len(KINDS)], shape=grid.shape)
        windows = Windows(Surface(grid), (2, 2))
        sites = (
            random_sites(windows, answers, rng) if at_random else systematic_sites(windows, answers)
        )
        points, labels, mixed, _ = training_set(grid, pool(truth, sites))

        started_s = time.perf_counter()
        svm = OneVsOneSVM(penalty, width_mm, alpha).fit(points, labels, mixed)
        ours = svm.predict_grid(*axes(grid))
        ours_s.append(time.perf_counter() - started_s)

        started_s = time.perf_counter()
        svc = SVC(C=penalty, gamma=0.5 / width_mm**2)
        theirs = svc.fit(points, labels, np.where(mixed, alpha, 1)).predict(cells)
        theirs_s.append(time.perf_counter() - started_s)
        differing += int(np.sum(ours.ravel() != theirs))
    return {
        "ours_ms": 1000 * fmean(ours_s),
        "svc_ms": 1000 * fmean(theirs_s),
        "speedup": fmean(theirs_s) / fmean(ours_s),
        "differing_cells": differing,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--maps", type=int, default=20, help="the large case takes a fifth of them")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    results = {
        name: measure(side, answers, at_random, args.maps if side == 100 else -(-args.maps // 5))
        for name, (side, answers, at_random) in CASES.items()
    }
    if args.json:
        print(json.dumps(results))
        return
    print(f"{'Case':26} Ours (ms)  SVC (ms)  Speedup  Differing cells")
    for name, figures in results.items():
        print("{:26} {:9.1f} {:9.1f} {:8.1f} {:16}".format(name, *figures.values()))


if __name__ == "__main__":
    main()
