"""The adaptive method's error beside the paper's, and its waits, on freshly made maps.

    python tools/bench_adaptive.py --maps 10 --sites 3 --style unsure

Errors are means in percent of the skin. The maps come from the training families, on another seed.
"""

import json
import time
from typing import Any

import click
import numpy as np
from adaptive_training.shapes import FAMILIES, Labels, any_map, warped

from phantommap import Calibration
from phantommap.cli.common import json_option, print_table, progress
from phantommap.sim.participant import STYLES, Participant

SEED = 4021
SHAPE = (100, 100)


def session(
    truth: Labels, style: str, seed: int, **settings: Any
) -> tuple[Calibration, list[float]]:
    """A finished calibration, and the seconds that each question took to choose."""
    calibration, wearer = Calibration(seed=seed, **settings), Participant(truth, style, seed)
    waits_s = []
    while True:
        start_s = time.perf_counter()
        probe = calibration.ask()
        waits_s.append(time.perf_counter() - start_s)
        if probe is None:
            return calibration, waits_s
        calibration.tell(wearer.feel_patches([wearer.grid.patch(site) for site in probe.sites]))


def error_percent(calibration: Calibration, truth: Labels) -> float:
    return 100 * float((calibration.estimate().labels != truth).mean())


def by_family(maps: int, style: str, **settings: Any) -> dict[str, dict[str, float]]:
    results = {}
    for number, family in enumerate(progress(FAMILIES, "Families")):
        figures, waits_s = [], []
        for seed in range(maps):
            truth = family(np.random.default_rng((SEED, number, seed)), SHAPE)
            ours, waited_s = session(truth, style, seed, **settings)
            paper, _ = session(truth, style, seed, method="paper")
            expected = ours.estimate().expected_error_percent
            figures.append((error_percent(ours, truth), expected, error_percent(paper, truth)))
            waits_s += waited_s
        error, expected, papers = np.mean(np.array(figures), axis=0)
        results[family.__name__] = {
            "error": error,
            "expected": expected,
            "paper": papers,
            "ratio": error / papers,
            "wait_p95_ms": 1000 * np.percentile(waits_s, 95),
        }
    return results


def from_earlier(maps: int, style: str, **settings: Any) -> dict[str, dict[str, float]]:
    """A second session with and without the first one's map, after the true map has changed."""
    errors: dict[str, list[list[float]]] = {"same": [], "moved": [], "unrelated": []}
    for seed in progress(range(maps), "Maps"):
        rng = np.random.default_rng((SEED, seed))
        first = any_map(rng, SHAPE)
        priors = (session(first, style, seed)[0].estimate(), None)
        later = (first, warped(rng, first, bend=2, shift=4), any_map(rng, SHAPE))
        for figures, truth in zip(errors.values(), later, strict=True):
            runs = (session(truth, style, seed, prior=prior, **settings)[0] for prior in priors)
            figures.append([error_percent(each, truth) for each in runs])
    return {
        change: dict(zip(("with", "without"), np.mean(figures, axis=0), strict=True))
        for change, figures in errors.items()
    }


@click.command(help=__doc__)
@click.option("--maps", type=click.IntRange(1), default=10, show_default=True, help="In each row.")
@click.option("--sites", type=click.IntRange(1, 3), default=1, show_default=True)
@click.option("--answers", type=click.IntRange(1), default=100, show_default=True)
@click.option("--style", type=click.Choice(STYLES), default="exact", show_default=True)
@click.option("--earlier", is_flag=True, help="Measure starting from an earlier map instead.")
@json_option
def main(maps: int, sites: int, answers: int, style: str, earlier: bool, as_json: bool) -> None:
    measure = from_earlier if earlier else by_family
    results = measure(maps, style, max_sites=sites, max_answers=answers)
    if as_json:
        click.echo(json.dumps(results))
        return
    rows = [(name, *(f"{value:.2f}" for value in row.values())) for name, row in results.items()]
    print_table(("", *next(iter(results.values()))), rows)


if __name__ == "__main__":
    main()
