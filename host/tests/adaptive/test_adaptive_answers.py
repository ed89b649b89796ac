import numpy as np
import pytest

from phantommap.learn.adaptive.acquisition import Rated
from phantommap.learn.adaptive.answers import Slips, answer_table, as_set, merged
from phantommap.learn.adaptive.arrays import Arrays, fold, unfold
from phantommap.learn.adaptive.choice import best_sites, screening_pair
from phantommap.learn.questions import Surface
from phantommap.maps.geometry import Grid

EXACT = answer_table(Slips(1e-4, 1e-4, 1e-4), 3)


def test_answer_table_agrees_with_cases_worked_by_hand():
    table = answer_table(Slips(miss=0.1, confuse=0.2, imagine=0), 1)
    assert table.sum(axis=1) == pytest.approx(1)
    assert table[as_set([3]), as_set([])] == pytest.approx(0.1, abs=0.01)
    assert table[as_set([3]), as_set([4])] == pytest.approx(0.1, abs=0.01)
    assert table[as_set([1]), as_set([2])] == pytest.approx(0.2, abs=0.01)
    assert table[as_set([1, 5]), as_set([1, 5])] == pytest.approx(0.49, abs=0.01)


def test_someone_who_merges_names_one_of_the_fingers():
    answers = merged(EXACT, 1)[as_set([1, 4])]
    assert answers[[as_set([1]), as_set([4])]] == pytest.approx(0.5, abs=0.01)


def candidates(*sites, wraps=False):
    """Each site is (column, finger, its chance, worth), in one row."""
    boxes = np.array([(0, col, 1, 1) for col, *_ in sites])
    chances = np.array([(1 - p) * np.eye(6)[0] + p * np.eye(6)[f] for _, f, p, _ in sites])
    points = Surface(Grid(wraps=wraps)).points_mm(boxes)
    return Rated(boxes, points, chances, np.array([site[3] for site in sites]))


def test_sites_of_different_fingers_are_touched_together():
    options = candidates((0, 1, 0.5, 1.0), (30, 1, 0.5, 0.9), (60, 2, 0.5, 0.6))
    assert sorted(best_sites(options, EXACT, 2)) == [0, 2]


def test_distance_between_sites_is_taken_round_the_limb():
    sites = (0, 1, 0.5, 1.0), (90, 2, 0.5, 0.9), (50, 3, 0.5, 0.1)
    assert sorted(best_sites(candidates(*sites), EXACT, 2)) == [0, 1]
    assert sorted(best_sites(candidates(*sites, wraps=True), EXACT, 2)) == [0, 2]


def test_sites_that_mask_each_other_are_not_touched_together():
    options = candidates((0, 1, 0.5, 1.0), (30, 1, 0.2, 0.7), (60, 1, 0.2, 0.7))
    assert best_sites(options, EXACT, 3) == [0]


def test_a_screen_needs_two_sure_and_different_fingers():
    same, unsure = (40, 1, 0.99, 1.0), (80, 2, 0.6, 1.0)
    assert screening_pair(candidates((0, 1, 0.99, 1.0), same, unsure)) == []
    assert screening_pair(candidates((0, 3, 0.99, 1.0), same, unsure)) == [0, 1]


@pytest.mark.parametrize("wraps", [False, True])
def test_convolution_is_the_plain_sum_over_windows(wraps):
    rng = np.random.default_rng(0)
    maps, kernel = rng.normal(size=(2, 4, 6, 3)), rng.normal(size=(3, 3, 3, 5))
    padded = np.pad(maps, [(0, 0), (0, 0), (1, 1), (0, 0)], "wrap" if wraps else "constant")
    padded = np.pad(padded, [(0, 0), (1, 1), (0, 0), (0, 0)])
    plain = sum(padded[:, r : r + 4, c : c + 6] @ kernel[r, c] for r, c in np.ndindex(3, 3))
    result = Arrays().convolve(maps, kernel.reshape(27, 5), wraps)
    assert result.reshape(plain.shape) == pytest.approx(plain)
    assert (unfold(fold(maps)) == maps).all()
