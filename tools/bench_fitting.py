"""How often a fitted socket is felt right when it sits crooked, and how well `recheck` notices.

    python tools/bench_fitting.py MAPS.npz --json

MAPS.npz holds an array called `maps` of true label maps in 1 mm cells. Each is calibrated with 100
exact one-site answers, and only the estimate is fitted. A contact is felt as the majority of the
true map under it, and skin beyond the map as nothing. All shares are in percent, found for each
map and then averaged.
"""

import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from phantommap import Calibration
from phantommap.cli.common import EXISTING_FILE, json_option, print_table, progress
from phantommap.errors import PhantomMapError
from phantommap.fitting.assign import assign
from phantommap.fitting.layout import layout
from phantommap.fitting.needs import ORDINARY
from phantommap.fitting.result import Fitting
from phantommap.fitting.shift import LARGEST_SHIFT_MM, Reply, ShiftTest
from phantommap.learn.questions import Estimate, Surface
from phantommap.maps.board import load_board
from phantommap.maps.geometry import Grid, Patch, Placement

Labels = NDArray[np.integer]
Shift = tuple[float, float]
Figures = dict[str, float]

ANSWERS = 100
SHIFTS_MM = [(5 * math.cos(k * math.pi / 4), 5 * math.sin(k * math.pi / 4)) for k in range(8)]
MOVE_MM = 10.0
RECHECKS = 10  # per socket, both shifted and not
SLIP_CHANCE = 0.1  # of the wearer who errs
SOCKET = load_board("servo-4x6")


def majority(labels: Labels, patch: Patch, shift_mm: Shift = (0, 0)) -> int:
    grid = Grid(*labels.shape)
    site = grid.site(patch._replace(x_mm=patch.x_mm + shift_mm[0], y_mm=patch.y_mm + shift_mm[1]))
    under = labels[grid.cells(site)].ravel()
    counts = np.bincount(under, minlength=1)
    counts[0] += site.height * site.width - len(under)
    return int(counts.argmax())


def calibrate(truth: Labels, method: str, seed: int) -> Estimate:
    grid = Grid(*truth.shape)
    calibration = Calibration(method, 1, ANSWERS, seed, surface=Surface(grid))
    while (probe := calibration.ask()) is not None:
        calibration.tell({majority(truth, grid.patch(site)) for site in probe.sites} - {0})
    return calibration.estimate()


def paper_fitting(estimate: Estimate) -> Fitting:
    fingers = tuple(majority(estimate.labels, SOCKET.contact(a)) for a in range(SOCKET.count))
    return Fitting(SOCKET, Placement(), fingers, (0.0,) * SOCKET.count)


def score(
    truth: Labels, fitting: Fitting | None, shifts_mm: Sequence[Shift] = SHIFTS_MM
) -> Figures:
    """A socket that could not be fitted serves no finger, and has no share of actuators."""
    if fitting is None or not fitting.active:
        return {"served": 0.0, "actuators": 0}
    meant = np.array([fitting.fingers[a] for a in fitting.active])
    felt = np.array(
        [
            [majority(truth, fitting.contact(a), shift) for a in fitting.active]
            for shift in shifts_mm
        ]
    )
    right = felt == meant
    served = [right[:, meant == finger].any(axis=1) for finger in np.unique(truth[truth > 0])]
    return {
        "right": 100 * right.mean(),
        "wrong": 100 * (~right & (felt > 0)).mean(),
        "served": 100 * float(np.mean(served)),
        "actuators": len(meant),
    }


def rechecks(
    truth: Labels, estimate: Estimate, fitting: Fitting, slip: float, seed: int
) -> list[Figures]:
    """Runs of `recheck` on a verified socket: in place, and shifted by up to 10 mm."""
    random = np.random.default_rng(seed)

    def answer(actuator: int, shift_mm: Shift) -> int:
        felt = majority(truth, fitting.contact(actuator), shift_mm)
        if felt and random.random() < slip:  # half are missed, half named as the next finger
            return int(random.choice([0, 0, felt - 1 or 2, felt + 1 if felt < 5 else 4]))
        return felt

    verified = [(a, answer(a, (0, 0))) for a in fitting.active * 2]
    in_place = [majority(truth, fitting.contact(a)) for a in range(fitting.board.count)]
    # What `verify` does for an actuator that is not felt right even in place.
    fingers = tuple(
        f if f == felt else 0 for f, felt in zip(fitting.fingers, in_place, strict=True)
    )
    fitting = Fitting(fitting.board, fitting.placement, fingers, fitting.chances)
    test = ShiftTest(estimate, fitting, ORDINARY, verified)

    runs = []
    for length_mm in [0.0] * RECHECKS + list(random.uniform(0, LARGEST_SHIFT_MM, RECHECKS)):
        angle = random.uniform(0, 2 * np.pi)
        shift_mm = (length_mm * math.cos(angle), length_mm * math.sin(angle))
        replies: list[Reply] = []
        while (actuator := test.ask(replies)) is not None:
            replies.append((actuator, answer(actuator, shift_mm)))
        finding = test.conclude(replies)
        run = {"questions": float(len(replies))}
        if not length_mm:
            run["false_alarms"] = 100 * finding.alarm
        elif (before := score(truth, fitting, [shift_mm]))["right"] == 100:
            run["harmless_shift_alarms"] = 100 * finding.alarm
        else:
            run["detected"] = 100 * finding.alarm
            run["right_before"], run["served_before"] = before["right"], before["served"]
            after = score(truth, finding.corrected or fitting, [shift_mm])
            run["right_after"], run["served_after"] = after["right"], after["served"]
        runs.append(run)
    return runs


def attempt(fit: Callable[[], Fitting]) -> Fitting | None:
    try:
        return fit()
    except PhantomMapError:
        return None


def measure(truth: Labels, seed: int) -> dict[str, list[Figures]]:
    estimate = calibrate(truth, "adaptive", seed)
    fittings = {
        "paper": paper_fitting(calibrate(truth, "paper", seed)),
        "fixed": attempt(lambda: assign(estimate, SOCKET, placement=Placement(), move_mm=MOVE_MM)),
        "custom": attempt(lambda: layout(estimate)),
    }
    figures = {name: [score(truth, fitting)] for name, fitting in fittings.items()}
    for name in "fixed", "custom":
        if fitting := fittings[name]:
            figures[f"recheck_{name}"] = rechecks(truth, estimate, fitting, 0, seed)
            figures["recheck"] = figures.get("recheck", []) + figures[f"recheck_{name}"]
            slipping = rechecks(truth, estimate, fitting, SLIP_CHANCE, seed)
            figures["recheck_slips"] = figures.get("recheck_slips", []) + slipping
    return figures


def means(runs: list[Figures]) -> Figures:
    keys = dict.fromkeys(key for run in runs for key in run)
    return {key: round(float(np.mean([r[key] for r in runs if key in r])), 2) for key in keys}


@click.command(help=__doc__)
@click.argument("maps_path", metavar="MAPS.npz", type=EXISTING_FILE)
@click.option("--limit", type=click.IntRange(1), help="Use only the first maps.")
@click.option("--seed", default=0, show_default=True)
@click.option("--jobs", default=-1, help="Processes to use; by default one per core.")
@json_option
def main(maps_path: Path, limit: int | None, seed: int, jobs: int, as_json: bool) -> None:
    maps = np.load(maps_path)["maps"][:limit].astype(int)
    work = (delayed(measure)(truth, seed + index) for index, truth in enumerate(maps))
    runs: dict[str, list[Figures]] = {}
    for figures in progress(Parallel(jobs, return_as="generator")(work), "Fitting", len(maps)):
        for name, more in figures.items():
            runs.setdefault(name, []).extend(more)
    result: dict[str, Any] = {name: means(each) for name, each in runs.items()}
    if as_json:
        click.echo(json.dumps(result | {"maps": len(maps)}))
        return
    for names in ("paper", "fixed", "custom"), [name for name in result if "recheck" in name]:
        keys = list(dict.fromkeys(key for name in names for key in result[name]))
        print_table(["", *names], [[k, *(result[n].get(k, "") for n in names)] for k in keys])
        click.echo()


if __name__ == "__main__":
    main()
