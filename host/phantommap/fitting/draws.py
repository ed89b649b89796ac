"""Whole maps that an estimate allows, drawn at random.

An estimate gives each cell's chances, but not that neighbouring cells err together. Letting the
labels race, each with an exponential wait divided by its chance, draws each cell with its own
chances; making the waits vary smoothly supplies the rest.
"""

import numpy as np
from numpy.typing import NDArray

from phantommap.fitting.skin import LEAST_CHANCE, Floats

ERROR_LENGTH_MM = 7.0  # over which a map's errors hang together
WAVES = 96


def draw_labels(
    chances: Floats,
    places_mm: Floats,
    circumference_mm: float | None,
    count: int,
    random: np.random.Generator,
) -> NDArray[np.intp]:
    """(count, n) labels, from (n, 6) chances at (n, 2) places."""
    frequencies = random.normal(0, 1 / ERROR_LENGTH_MM, (2, WAVES))
    if circumference_mm:
        lowest = 2 * np.pi / circumference_mm
        frequencies[0] = np.rint(frequencies[0] / lowest) * lowest
    phases = places_mm @ frequencies
    waves = np.hstack([np.cos(phases), np.sin(phases)]) / np.sqrt(WAVES)
    noise = waves @ random.standard_normal((count, 2 * WAVES, chances.shape[-1]))
    # Minus the logarithm of the normal distribution function, by Page's formula: scipy's would
    # take longer to import than all of this takes to run.
    waits = np.logaddexp(0, -noise * (1.5976 + 0.070566 * noise**2))
    return (waits / (chances + LEAST_CHANCE)).argmin(axis=-1)
