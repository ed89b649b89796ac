"""From a person's answers to the one label per site that an SVM needs."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from phantommap.learn.questions import Observation
from phantommap.learn.svm.pooling import Sample, centres
from phantommap.maps.fingers import LABEL_COUNT, NOTHING, PALM
from phantommap.maps.geometry import Grid

NEIGHBOURS = 8
ROUNDS = 6
NEAR_MM = 5.0  # closer neighbours than this all count about the same
LEAST_SUPPORT = 0.01


def samples_of(grid: Grid, observations: Sequence[Observation]) -> list[Sample]:
    """A sample for each answered site. Blanks and unsure answers give none.

    A site is mixed if more than one finger was named for it, and takes the strongest.
    """
    samples: list[Sample] = []
    shared: list[tuple[slice, tuple[int, ...]]] = []
    for observation in observations:
        sites, fingers = observation.probe.sites, observation.fingers
        if fingers is None:
            continue
        fingers = tuple(finger for finger in fingers if finger != PALM)
        if fingers and len(sites) > 1:
            shared.append((slice(len(samples), len(samples) + len(sites)), fingers))
        label = fingers[0] if fingers else NOTHING
        samples += [Sample(site, label, len(fingers) > len(sites)) for site in sites]
    if not shared:
        return samples
    labels = _share_out(grid, samples, shared)
    return [s._replace(label=int(label)) for s, label in zip(samples, labels, strict=True)]


def _share_out(
    grid: Grid, samples: list[Sample], shared: list[tuple[slice, tuple[int, ...]]]
) -> NDArray[np.intp]:
    """Decide which of several sites gave which finger, by what was felt at the sites nearby."""
    points = centres(grid, [sample.site for sample in samples])
    ranks = list(range(2, min(NEIGHBOURS + 1, len(points)) + 1))  # the first is the site itself
    distances_mm, neighbours = KDTree(points).query(points, ranks)
    weights = (NEAR_MM**2 + distances_mm**2) ** -1.5
    weights /= weights.sum(axis=1, keepdims=True)
    one_hot = np.eye(LABEL_COUNT)
    labels = np.array([sample.label for sample in samples])
    beliefs = one_hot[labels]
    support = np.ones_like(beliefs)
    for _ in range(ROUNDS):
        for sites, fingers in shared:
            ways = _ways(sites.stop - sites.start, fingers)
            odds = support[sites][np.arange(ways.shape[1]), ways].prod(axis=1)
            beliefs[sites] = np.einsum("w,wsl->sl", odds / odds.sum(), one_hot[ways])
            labels[sites] = ways[odds.argmax()]
        support = LEAST_SUPPORT + np.einsum("sn,snl->sl", weights, beliefs[neighbours])
    return labels


@cache
def _ways(site_count: int, fingers: tuple[int, ...]) -> NDArray[np.intp]:
    """Every labelling of the sites that accounts for as many of the fingers as can be."""
    needed = min(site_count, len(fingers))
    ways = product((NOTHING, *fingers), repeat=site_count)
    return np.array([way for way in ways if len(set(way) - {NOTHING}) == needed])
