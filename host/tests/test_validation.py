import numpy as np
import pytest

from phantommap import Estimate, Probe, Site, Surface
from phantommap.learn.questions import Observation
from phantommap.learn.svm.method import make_method
from phantommap.learn.validation import cross_validate


class Fixed:
    """Always draws a thumb over columns 0-9 and an index over 10-19, and notes what it was told."""

    def __init__(self):
        self.told = []

    def estimate(self, surface, observations):
        self.told.append(observations)
        labels = np.zeros((100, 100), np.int8)
        labels[:, :10], labels[:, 10:20] = 1, 2
        return Estimate(labels)


def answer(row, cols, *fingers):
    return Observation(Probe(tuple(Site(row, col, 2, 2) for col in cols)), fingers)


def test_a_case_worked_out_by_hand():
    observations = [
        answer(0, [0], 1),
        answer(2, [0], 2, 1),  # one site cannot predict both, so this is right
        answer(4, [10], 1),  # wrong
        answer(6, [0, 10, 50], 1, 2),
        answer(8, [0, 50], 1, 2),  # wrong: the index is missing
        answer(10, [50]),
        answer(12, [50]),
        answer(14, [0]),  # wrong
        answer(16, [], 3),
        Observation(Probe((Site(18, 0, 2, 2),)), None),
    ]
    result = cross_validate(Fixed(), Surface(), observations)
    assert (result.answers, result.error_percent, result.baseline_error_percent) == (8, 37.5, 62.5)
    assert result.counts == {0: 3, 1: 5, 2: 3, 3: 0, 4: 0, 5: 0}
    assert result.sensitivity_percent == pytest.approx({0: 200 / 3, 1: 80, 2: 100 / 3})


def test_folds_are_stratified_reshuffled_and_keep_repeats_together():
    observations = [answer(row, [0], *[1][: row % 2]) for row in range(20)] * 2
    cross_validate(method := Fixed(), Surface(), observations, repeats=2)
    held = [set(observations) - set(told) for told in method.told]
    assert [len(told) for told in method.told] == [32] * 10
    assert all(sorted(each.fingers for each in fold) == [(), (), (1,), (1,)] for fold in held)
    assert set.union(*held[:5]) == set.union(*held[5:]) == set(observations)
    assert held[:5] != held[5:]


def test_random_answers_are_not_predicted_even_when_repeated():
    rng = np.random.default_rng(0)
    corners = rng.integers(0, 98, (60, 2)).tolist()
    noise = [answer(row, [col], int(rng.integers(1, 6))) for row, col in corners]
    memoriser = make_method("paper", penalty=100, width_mm=4)
    assert cross_validate(memoriser, Surface(), noise * 2).error_percent > 60


def test_one_probe_is_too_few():
    assert cross_validate(Fixed(), Surface(), [answer(0, [0], 1)] * 3) is None
    assert cross_validate(Fixed(), Surface(), [answer(0, [0], 1), answer(5, [0])]).folds == 2
