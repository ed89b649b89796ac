"""What the network tells the fields, and what it reads back. Training does not see through this."""

import numpy as np

from phantommap.learn.adaptive.answers import Floats
from phantommap.learn.adaptive.arrays import Array, Arrays, fold
from phantommap.learn.adaptive.evidence import Evidence
from phantommap.learn.adaptive.fields import Fields, Sites

MOST_SCORE = 8.0  # of a field, in deviations from zero
LEAST_NOISE, NOISE_PER_SLIP = 0.02, 0.12  # of a field under a site; the second by the trait


def fit_fields(arrays: Arrays, heard: Array, around: Array, evidence: Evidence) -> list[Fields]:
    """Each session's, from the log chances (6, site) that its answers and surroundings give."""
    said, expected = (np.exp(arrays.plain(each).clip(-30)) for each in (heard, around))
    both, others = said * expected, 1 - np.eye(6, dtype=np.float32)
    ratios = (said * (others @ expected) / (others @ both)).clip(1e-4, 1e4)[1:]
    chances = both[1:] / both.sum(axis=0)
    places, nodes, traits = map(arrays.plain, (evidence.places, evidence.nodes, evidence.traits))
    noise = LEAST_NOISE**2 + (NOISE_PER_SLIP * traits[:, 1]) ** 2
    _, sessions, rows, cols, _ = evidence.earlier.shape
    owned = nodes[:, 0] // (4 * rows * cols) == np.arange(sessions)[:, None]
    sites = (Sites(places[own], noise[own], chances[:, own], ratios[:, own]) for own in owned)
    return [Fields(each, (2 * rows, 2 * cols), evidence.wraps) for each in sites]


def field_features(fields: list[Fields]) -> tuple[Floats, Floats, Floats]:
    """The fields' scores, and what the network reads of them on the lattice and at the sites."""
    means = fold(np.stack([each.means for each in fields], axis=1)[..., None])
    deviations = fold(np.sqrt(np.stack([each.variances for each in fields], axis=1))[..., None])
    scores = (means / deviations).clip(-MOST_SCORE, MOST_SCORE)
    sides = np.tanh(scores / 1.2)
    by_cell = [each @ np.full((4, 1), 0.25, np.float32) for each in (means, deviations, scores / 4)]
    on_nodes = np.concatenate([sides + 1, 1 - sides**2, *by_cell, np.log(by_cell[1]) / 2], axis=-1)
    at_sites = np.concatenate([each.scores for each in fields], axis=1)
    filled = np.nan_to_num(at_sites, nan=-MOST_SCORE)
    on_sites = np.stack([np.tanh(filled), np.tanh(filled / 4), np.isnan(at_sites)], axis=-1)
    return scores, on_nodes, on_sites
