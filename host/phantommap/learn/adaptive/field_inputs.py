"""What the network tells the fields, and what it reads back. Training does not see through this."""

import numpy as np

from phantommap.learn.adaptive.answers import HOLDS, Floats
from phantommap.learn.adaptive.arrays import fold
from phantommap.learn.adaptive.fields import Fields, Places

MOST_SCORE = 8.0  # of a field, in deviations from zero


def fit_fields(heard: Floats, around: Floats, sessions: list[Places]) -> list[Fields]:
    """Each session's, from the log chances (state, site) that its answers and surroundings give."""
    said, expected = (np.exp(each.clip(-30)) for each in (heard, around))
    both, holds = said * expected, HOLDS[1:]
    present, absent = ((each @ both) / (each @ expected) for each in (holds, 1 - holds))
    ratios, chances = (present / absent).clip(1e-4, 1e4), holds @ both / both.sum(axis=0)
    ends = np.cumsum([len(places.points) for places in sessions])[:-1]
    parts = (np.split(each, ends, axis=1) for each in (chances, ratios))
    return [Fields(*each) for each in zip(sessions, *parts, strict=True)]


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
