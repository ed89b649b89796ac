"""Expectation propagation (Minka, 2001) for fields of which only the sign was heard.

What was heard of a site is replaced by the noisy reading of the field that would move it as far and
narrow it as much. Arrays are (finger, site).
"""

import math
from typing import NamedTuple

import numpy as np

from phantommap.learn.adaptive.answers import Floats

MEAN = -1.6  # of a field, before any answer; its variance is 1
PACES = (0.9, 0.9, 0.8, 0.7, 0.7)  # the share of each step taken, since all sites step at once
LEAST_GRIP, MOST_GRIP = 0.002, 0.98  # the share of the variance that one site removes
GRIP_PER_PULL = 0.4  # at least; a doubtful answer that pulls without holding makes the steps swing
MOST_SCORE = 5.0
SMALL_MATRIX = 12

# scipy has the normal distribution and a triangular inverse, but takes 0.3 s to load.
_SCORES = np.linspace(-MOST_SCORE, MOST_SCORE, 1001)
_BELOW = np.array([math.erfc(-score / math.sqrt(2)) / 2 for score in _SCORES])


class Solution(NamedTuple):
    whitens: Floats  # (finger, site, site): the inverse Cholesky factor of the readings' covariance
    weights: Floats  # the field is MEAN plus these times its covariance with the sites
    scores: Floats  # mean over deviation, without the site's own answers


def propagate(covariances: Floats, ratios: Floats, noise: float) -> Solution:
    """`ratios` says how much likelier each site's answers are if the field is above zero there."""
    pulls, stiffness, shifts = np.zeros((3, *ratios.shape), np.float32)
    variances = np.ones_like(shifts)  # these and the shifts leave out the site's own reading
    diagonal = np.eye(ratios.shape[1], dtype=np.float32)
    for pace in PACES:
        spreads = np.sqrt(variances + noise)
        scores = np.clip((MEAN + shifts) / spreads, -MOST_SCORE, MOST_SCORE)
        density = np.exp(-0.5 * scores**2) / math.sqrt(2 * math.pi)
        above, below = np.interp([scores, -scores], _SCORES, _BELOW)
        slopes = density * (ratios - 1) / (ratios * above + below)
        grips = np.maximum(slopes * (slopes + scores), GRIP_PER_PULL * np.abs(slopes))
        grips = np.clip(grips, LEAST_GRIP, MOST_GRIP)
        wanted = grips / (spreads**2 - grips * variances)
        slopes /= spreads
        stiffness += pace * (wanted - stiffness)
        pulls += pace * (slopes + wanted * (shifts + slopes * variances) - pulls)

        readings, gives = pulls / stiffness, 1 / stiffness
        whitens = _inverse(np.linalg.cholesky(covariances + gives[:, None] * diagonal))
        weights = ((whitens @ readings[:, :, None]).swapaxes(1, 2) @ whitens)[:, 0]
        totals = 1 / np.einsum("fij,fij->fj", whitens, whitens)
        variances, shifts = np.maximum(totals - gives, 1e-4), readings - weights * totals
    return Solution(whitens, weights, (MEAN + shifts) / np.sqrt(variances + noise))


def _inverse(lower: Floats) -> Floats:
    """Of lower triangular matrices, in a quarter of the time that `inv` takes."""
    if lower.shape[1] <= SMALL_MATRIX:
        return np.linalg.inv(lower)
    half, inverse = lower.shape[1] // 2, np.zeros_like(lower)
    top = inverse[:, :half, :half] = _inverse(lower[:, :half, :half])
    bottom = inverse[:, half:, half:] = _inverse(lower[:, half:, half:])
    inverse[:, half:, :half] = -bottom @ lower[:, half:, :half] @ top
    return inverse
