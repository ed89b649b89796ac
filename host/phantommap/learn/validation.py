"""How well a method predicts answers that it was not given. A real session has no other truth."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phantommap.learn.questions import Estimate, Method, Observation, Surface, sketch
from phantommap.maps.fingers import FINGERS, NOTHING, PALM, UNKNOWN
from phantommap.maps.geometry import Site

FOLDS = 5
MAX_REPEATS = 3
ENOUGH_PREDICTIONS = 200  # past this, another repeat hardly steadies the figures


@dataclass(frozen=True)
class Validation:
    """Shares of held-out answers, in percent. They are not shares of skin."""

    answers: int
    folds: int
    repeats: int
    error_percent: float
    error_spread_percent: float  # standard deviation over the repeats
    baseline_error_percent: float  # of predicting nothing everywhere
    # By label, 0 for nothing: how many answers named it, and how many of those were predicted.
    counts: dict[int, int]
    sensitivity_percent: dict[int, float]  # only for the labels that were named


def cross_validate(
    method: Method,
    surface: Surface,
    observations: Sequence[Observation],
    folds: int = FOLDS,
    repeats: int | None = None,
    seed: int = 0,
) -> Validation | None:
    """Repeated stratified cross-validation by probe; None with fewer than two answered probes.

    A probe's cells and its repeats are held out together, or they would give each other away.
    Blanks and unsure answers are never held out. Long sessions get fewer repeats by default.
    """
    groups: dict[frozenset[Site], list[int]] = defaultdict(list)
    named: dict[int, tuple[int, ...]] = {}
    for index, observation in enumerate(observations):
        if observation.probe.sites and observation.fingers is not None:
            groups[frozenset(observation.probe.sites)].append(index)
            named[index] = tuple(f for f in observation.fingers if f != PALM) or (NOTHING,)
    if len(groups) < 2:
        return None
    probes = list(groups.values())
    strata = np.array([named[probe[0]][0] for probe in probes])
    folds = min(folds, len(probes))
    repeats = repeats or min(max(ENOUGH_PREDICTIONS // len(named), 1), MAX_REPEATS)

    rng = np.random.default_rng(seed)
    wrong = np.zeros(repeats)
    hits: Counter[int] = Counter()
    for repeat in range(repeats):
        # Sorted by stratum, shuffled within it, and dealt out like cards.
        order = np.lexsort((rng.random(len(probes)), strata))
        for fold in range(folds):
            held = {index for probe in order[fold::folds] for index in probes[probe]}
            rest = [each for index, each in enumerate(observations) if index not in held]
            estimate = sketch(method, surface, rest)
            for index in held:
                sites, felt = observations[index].probe.sites, set(named[index])
                predicted = _predicted(estimate, sites)
                hits.update(predicted & felt)
                # A site predicts one label, so it cannot be blamed for a second finger.
                right = predicted <= felt and len(predicted) >= min(len(felt), len(sites))
                wrong[repeat] += not right

    counts = Counter(label for labels in named.values() for label in labels)
    return Validation(
        answers=len(named),
        folds=folds,
        repeats=repeats,
        error_percent=100 * float(wrong.mean()) / len(named),
        error_spread_percent=100 * float(wrong.std()) / len(named),
        baseline_error_percent=100 * (1 - counts[NOTHING] / len(named)),
        counts={label: counts[label] for label in (NOTHING, *FINGERS)},
        sensitivity_percent={k: 100 * hits[k] / (repeats * counts[k]) for k in sorted(counts)},
    )


def _predicted(estimate: Estimate, sites: Sequence[Site]) -> set[int]:
    """The answer that the map implies: each site's commonest label."""
    under = (estimate.labels[estimate.grid.cells(site)] for site in sites)
    labels = {int(np.bincount(cells[cells != UNKNOWN], minlength=1).argmax()) for cells in under}
    return labels - {NOTHING} or {NOTHING}
