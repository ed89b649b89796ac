"""Whole maps that an estimate allows, drawn at random.

An estimate gives each cell's chances, but not that neighbouring cells err together. A Gaussian
copula supplies that: a smooth random field, made of random Fourier features, drives each draw.
"""

import numpy as np
from numpy.typing import NDArray

from phantommap.fitting.skin import LEAST_CHANCE, Bools, Floats

CORRELATION_LENGTH_MM = 7.0  # of a map's errors
FEATURES = 96


def draw_felt(chances: Floats, points_mm: Floats, count: int, random: np.random.Generator) -> Bools:
    """(count, n, k): which parts are felt, from their own (n, k) chances at (n, 3) points."""
    return np.exp(-_exponentials(points_mm, count, chances.shape[-1], random)) < chances


def draw_labels(
    chances: Floats, points_mm: Floats, count: int, random: np.random.Generator
) -> NDArray[np.intp]:
    """(count, n): one label each, from (n, k) chances that sum to 1, by the Gumbel-max trick."""
    waits = _exponentials(points_mm, count, chances.shape[-1], random)
    return (waits / (chances + LEAST_CHANCE)).argmin(axis=-1)


def _exponentials(
    points_mm: Floats, count: int, fields: int, random: np.random.Generator
) -> Floats:
    phases = points_mm @ random.normal(0, 1 / CORRELATION_LENGTH_MM, (3, FEATURES))
    features = np.hstack([np.cos(phases), np.sin(phases)]) / np.sqrt(FEATURES)
    noise = features @ random.standard_normal((count, 2 * FEATURES, fields))
    # Minus the logarithm of the normal distribution function, by Page's formula: scipy's would
    # take longer to import than all of this takes to run.
    return np.logaddexp(0, -noise * (1.5976 + 0.070566 * noise**2))
