"""The Gaussian processes, against sampling and against themselves on other tiles."""

import numpy as np
import pytest

from phantommap.learn.adaptive import fields as module
from phantommap.learn.adaptive.fields import Fields, Places
from phantommap.learn.adaptive.lattice import PATCH_PITCH_MM, Lattice
from phantommap.learn.adaptive.propagation import MEAN
from phantommap.maps.geometry import Grid
from phantommap.maps.limb import Limb

NOISE = 0.01


def placed(places, shape=(48, 48), wraps=False):
    """On a lattice with a node at each cell, whose cell is the fields' unit of length."""
    grid = Grid(*shape, cell_mm=min(2, PATCH_PITCH_MM), wraps=wraps)
    lattice = Lattice(
        shape[0] // 2, shape[1] // 2, shape, grid, Limb.cylinder(grid.width_mm * wraps or None)
    )
    level = (NOISE - module.LEAST_NOISE**2) / module.NOISE_PER_SLIP**2
    return Places(lattice, places, lattice.field_points(*places.T), level)


def fitted(places, felt, shape=(48, 48), wraps=False):
    """The thumb is felt at some of these places, and no other finger anywhere."""
    chances = np.zeros((5, len(places)), np.float32)
    chances[0] = felt
    ratios = np.where(chances, 1e4, 1e-4).astype(np.float32)
    return Fields(placed(places, shape, wraps), chances, ratios)


def test_means_and_variances_agree_with_sampling():
    places = np.array([(20, 20), (20, 26), (27, 21), (16, 14), (22, 23), (30, 30)])
    felt = [True, False, True, False]
    squares = ((places[:, None] - places) ** 2).sum(axis=-1)
    covariance = sum(share * np.exp(-squares / 2 / length**2) for length, share in module.KERNEL)
    covariance += NOISE * np.eye(6)
    draws = np.random.default_rng(0).multivariate_normal([MEAN] * 6, covariance, 1_000_000)
    kept = draws[((draws[:, :4] > 0) == felt).all(axis=1), 4:]
    fields, (rows, cols) = fitted(places[:4], felt), places[4:].T
    assert fields.means[0, rows, cols] == pytest.approx(kept.mean(axis=0), abs=0.06)
    assert fields.variances[0, rows, cols] == pytest.approx(kept.var(axis=0), rel=0.15)


def test_a_circle_is_found_among_more_sites_than_one_finger_takes():
    places = np.random.default_rng(1).uniform(0, 47, (300, 2))
    fields = fitted(places, np.hypot(*(places - 24).T) < 9)
    radii = np.hypot(*np.indices((48, 48)) - 24)
    assert (fields.means[0, radii < 7.5] > 0).all()
    assert (fields.means[0, radii > 10.5] < 0).all()


@pytest.mark.parametrize("wraps", [False, True])
def test_tiles_leave_no_seam(monkeypatch, wraps):
    places = np.random.default_rng(2).uniform(0, (31, 79), (90, 2))
    felt = abs(places[:, 0] - 16 - 5 * np.sin(places[:, 1] * np.pi / 20)) < 7
    whole = fitted(places, felt, (32, 80), wraps)
    monkeypatch.setattr(module, "UNTILED_SITES", 80)
    tiled = fitted(places, felt, (32, 80), wraps)
    assert ((tiled.means > 0) != (whole.means > 0))[0].mean() < 0.01
    assert not np.isnan(tiled.scores).any()


def test_round_a_limb_every_column_is_alike():
    places, felt = np.array([(20, 2), (20, 45), (26, 6), (12, 40)]), [True, True, False, False]
    at_seam, turned = (fitted(np.add(places, (0, by)) % 48, felt, wraps=True) for by in (0, 20))
    assert np.roll(at_seam.means, 20, axis=2) == pytest.approx(turned.means, abs=1e-3)


def test_an_answer_reaches_less_among_earlier_sites():
    places = np.random.default_rng(3).uniform(4, 16, (25, 2))
    reach = fitted(places, places[:, 0] > 10).reach(np.ones((5, 48, 48), np.float32))
    assert 0 < reach[0, 10, 10] < reach[0, 34, 34] / 3
