"""How often a crooked socket is felt right, and how well `recheck` and `compare` notice a change.

    python tools/bench_fitting.py patch
    python tools/bench_fitting.py limb

Each made-up map is calibrated with 100 one-site answers, and only the estimate is fitted. A contact
evokes every finger that covers more than half of it. All shares are in percent, found for each map
and then averaged.
"""

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import click
import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray

from phantommap import Calibration, Limb, PhantomMapError, layout
from phantommap.cli.common import json_option, print_table, progress
from phantommap.fitting.assign import assign
from phantommap.fitting.compare import compare
from phantommap.fitting.needs import ORDINARY, Design
from phantommap.fitting.result import Fitting
from phantommap.fitting.shift import LARGEST_SHIFT_MM, LARGEST_TWIST_DEG, Outcome, ShiftTest
from phantommap.fitting.skin import MIXED, percept_of
from phantommap.learn.questions import Estimate
from phantommap.maps.board import load_board
from phantommap.maps.fingers import FINGERS
from phantommap.maps.generator import generate_map
from phantommap.maps.geometry import Patch, Placement
from phantommap.maps.stumps import generate_limb_map, random_limb
from phantommap.sim.participant import Participant

Figures = dict[str, float]

ANSWERS = 100
SHIFTS_MM = [(5 * math.cos(k * math.pi / 4), 5 * math.sin(k * math.pi / 4)) for k in range(8)]
RECHECKS = 10  # per socket, both shifted and not
SLIP_CHANCE = 0.1  # of the wearer in `recheck`
MAP_SHIFT_MM = 10  # for `compare`
ARRAY = load_board("servo-4x6")


@dataclass(frozen=True)
class Wearer:
    limb: Limb
    layers: NDArray[np.integer]  # (layers, rows, cols), as `Participant` takes them

    @classmethod
    def made_up(cls, world: str, seed: int) -> "Wearer":
        if world == "patch":
            return cls(Limb(), generate_map((77, seed))[None])
        random = np.random.default_rng([77, seed])
        limb = random_limb(random)
        return cls(limb, generate_limb_map(random, limb, limb.grid()))

    def calibrated(self, method: str, style: str, seed: int, **options: Any) -> Estimate:
        grid, options = self.limb.grid(), {"max_answers": ANSWERS} | options
        person = Participant(self.layers, style, seed, grid=grid, limb=self.limb)
        calibration = Calibration(method, seed=seed, limb=self.limb, **options)
        while (probe := calibration.ask()) is not None:
            calibration.tell(person.feel_patches([grid.patch(site) for site in probe.sites]))
        return calibration.estimate()

    def known(self) -> Estimate:
        """The true map, as an estimate with no doubt."""
        labels = self.layers[0].astype(np.int8)
        felt = np.eye(7)[1:, self.layers].max(axis=1)
        return Estimate(labels, np.eye(6)[:, labels], self.limb.grid(), limb=self.limb, felt=felt)

    def felt(self, contact: Patch, across_mm: float = 0, along_mm: float = 0) -> list[int]:
        sides = (np.arange(side_mm) + 0.5 - side_mm / 2 for side_mm in contact[2:])
        middle = self.limb.moved(contact[:2], across_mm, along_mm)
        x_mm, y_mm = self.limb.moved(middle, *np.meshgrid(*sides)).reshape(-1, 2).T
        rows, cols = np.floor([y_mm, self.limb.wrapped(x_mm)]).astype(int)
        height, width = self.layers.shape[1:]
        on_map = (rows >= 0) & (rows < height) & (cols >= 0) & (cols < width)
        under = self.layers[:, rows * on_map, cols * on_map] * on_map
        return [finger for finger in FINGERS if (under == finger).any(axis=0).mean() > 0.5]

    def score(self, fitting: Fitting | None, shifts_mm: Sequence[Any] = SHIFTS_MM) -> Figures:
        """A socket that could not be fitted serves no finger, and has no share of actuators."""
        if fitting is None or not fitting.active:
            return {"served": 0.0, "actuators": 0}
        meant = np.array([fitting.fingers[a] for a in fitting.active])
        felt = np.array(
            [
                [percept_of(self.felt(fitting.contact(a), *shift)) for a in fitting.active]
                for shift in shifts_mm
            ]
        )
        right, fingers = felt == meant, np.setdiff1d(self.layers, [0])
        return {
            "right": 100 * right.mean(),
            "promised": 100 * float(np.mean([fitting.chances[a] for a in fitting.active])),
            "wrong": 100 * (~right & (felt > 0)).mean(),
            "served": 100 * float(np.mean([right[:, meant == f].any(axis=1) for f in fingers])),
            "actuators": len(meant),
        }


def by_majority(estimate: Estimate) -> Fitting:
    """The paper's way: each actuator of a centred array takes the label under most of it."""
    grid = estimate.grid
    under = (estimate.labels[grid.cells(grid.site(ARRAY.contact(a)))] for a in range(ARRAY.count))
    fingers = tuple(int(np.bincount(cells.ravel()).argmax()) for cells in under)
    return Fitting(ARRAY, Placement(), fingers, (1.0,) * ARRAY.count)


def rechecks(wearer: Wearer, estimate: Estimate, fitting: Fitting, seed: int) -> list[Figures]:
    """Runs of `recheck` on a verified socket: in place, and shifted by up to its whole range."""
    random, limb = np.random.default_rng(seed), wearer.limb

    def worn(each: Fitting, x_mm: float, y_mm: float) -> Fitting:
        centres = limb.moved([(c.x_mm + x_mm, c.y_mm) for c in each.contacts], 0, y_mm)
        return replace(each, contacts=tuple(Patch(x, y, *each.contact(0)[2:]) for x, y in centres))

    def answer(contact: Patch) -> int:
        felt = percept_of(wearer.felt(contact))
        if 0 < felt < MIXED and random.random() < SLIP_CHANCE:  # missed, or the next finger
            return int(random.choice([0, 0, felt - 1 or 2, felt + 1 if felt < 5 else 4]))
        return felt

    verified = [(a, answer(fitting.contact(a))) for a in fitting.active * 2]
    # What `verify` does for an actuator that is not felt right even in place.
    pairs = zip(fitting.fingers, fitting.contacts, strict=True)
    fitting = replace(fitting, fingers=tuple(f * (wearer.felt(c) == [f]) for f, c in pairs))
    if not fitting.active:
        return []
    test = ShiftTest(estimate, fitting, ORDINARY, verified)
    twist_mm = max(LARGEST_TWIST_DEG / 360 * (limb.circumference_mm or 0), LARGEST_SHIFT_MM)

    runs = []
    for share in [0.0] * RECHECKS + list(random.random(RECHECKS)):
        angle = random.uniform(0, 2 * np.pi)
        shift_mm = share * twist_mm * math.cos(angle), share * LARGEST_SHIFT_MM * math.sin(angle)
        now, outcomes = worn(fitting, *shift_mm), list[Outcome]()
        while (actuator := test.ask(outcomes)) is not None:
            outcomes.append((actuator, answer(now.contact(actuator))))
        finding = test.conclude(outcomes)
        run = {"questions": float(len(outcomes))}
        if not share:
            run["false alarms"] = 100 * finding.alarm
        elif (before := wearer.score(now, [(0, 0)]))["right"] == 100:
            run["alarms at harmless shifts"] = 100 * finding.alarm
        else:
            after = wearer.score(worn(finding.corrected or fitting, *shift_mm), [(0, 0)])
            run["harmful shifts caught"] = 100 * finding.alarm
            run |= {f"{key} before": before[key] for key in ("right", "served")}
            run |= {f"{key} after": after[key] for key in ("right", "served")}
        runs.append(run)
    return runs


def comparisons(wearer: Wearer, estimate: Estimate, style: str, seed: int) -> Figures:
    """Against a second session on the same map, and that session's map moved round the limb."""
    again = wearer.calibrated("adaptive", style, seed + 10_000)
    same = compare(estimate, again)
    grid = replace(again.grid, left_mm=again.grid.left_mm + MAP_SHIFT_MM)
    touched_mm = np.asarray(again.touched_mm) + np.array([MAP_SHIFT_MM, 0])
    moved = compare(estimate, replace(again, grid=grid, touched_mm=touched_mm))
    return {
        "unchanged: any change": 100 * same.changed,
        "unchanged: a shift": 100 * (same.shift is not None),
        "moved: any change": 100 * moved.changed,
        "moved: a shift": 100 * (moved.shift is not None),
        "moved: changed shape": 100 * any("shape" in f.verdict for f in moved.fingers),
    }


def attempt(fit: Callable[..., Fitting], *arguments: Any, **options: Any) -> Fitting | None:
    try:
        return fit(*arguments, **options)
    except PhantomMapError:
        return None


def measure(world: str, style: str, seed: int) -> dict[str, list[Figures]]:
    wearer = Wearer.made_up(world, seed)
    figures: dict[str, list[Figures]] = {}
    estimates = {
        "SVM": wearer.calibrated("paper", style, seed),
        "adaptive": wearer.calibrated("adaptive", style, seed),
        "true": wearer.known(),
    }
    for name, estimate in estimates.items():
        if world == "patch":
            fittings = {
                "majority": by_majority(estimate),
                "assign": attempt(assign, estimate, ARRAY, placement=Placement()),
                "layout": attempt(layout, estimate),
            }
        else:
            fittings = {
                "layout, servos": attempt(layout, estimate, 5),
                "layout": attempt(layout, estimate, 5, design=Design("vibrator")),
            }
        figures |= {f"{name} map, {way}": [wearer.score(each)] for way, each in fittings.items()}
        for way in ("assign", "layout") if name == "adaptive" else ():
            if fitting := fittings.get(way):
                figures[f"recheck, {way}"] = rechecks(wearer, estimate, fitting, seed)
    try:
        figures["compare"] = [comparisons(wearer, estimates["adaptive"], style, seed)]
    except PhantomMapError:  # a session gave no map
        figures["compare"] = []
    return figures


def means(runs: list[Figures]) -> Figures:
    keys = dict.fromkeys(key for run in runs for key in run)
    return {key: round(float(np.mean([r[key] for r in runs if key in r])), 1) for key in keys}


@click.command(help=__doc__)
@click.argument("world", type=click.Choice(["patch", "limb"]))
@click.option("--maps", default=20, show_default=True, type=click.IntRange(1))
@click.option("--style", default="unsure", show_default=True, help="Of the simulated wearer.")
@click.option("--seed", default=0, show_default=True)
@click.option("--jobs", default=-1, help="Processes to use; by default one per core.")
@json_option
def main(world: str, maps: int, style: str, seed: int, jobs: int, as_json: bool) -> None:
    work = (delayed(measure)(world, style, seed + index) for index in range(maps))
    runs: dict[str, list[Figures]] = {}
    for figures in progress(Parallel(jobs, return_as="generator")(work), "Fitting", maps):
        for name, more in figures.items():
            runs.setdefault(name, []).extend(more)
    result = {name: means(each) for name, each in runs.items()}
    if as_json:
        click.echo(json.dumps(result))
        return
    for word in "map,", "recheck", "compare":
        names = [name for name in result if word in name]
        keys = list(dict.fromkeys(key for name in names for key in result[name]))
        print_table(["", *keys], [[n, *(result[n].get(k, "") for k in keys)] for n in names])
        click.echo()


if __name__ == "__main__":
    main()
