import numpy as np
import pytest

from phantommap.errors import PhantomMapError
from phantommap.maps.metrics import coverage_percent, score

# Of 10 cells, 5 are fingers. One is taken for another finger, one is missed, and two are imagined.
TRUTH = [[1, 1, 1, 2, 2], [0, 0, 0, 0, 0]]
ESTIMATE = [[1, 1, 2, 2, 0], [3, 5, 0, 0, 0]]


def test_a_case_worked_out_by_hand():
    result = score(TRUTH, ESTIMATE)
    assert (result.E_A, result.E_F, result.E_R, result.E_I) == (40, 10, 20, 10)
    assert (result.E_P, result.R_PSC, result.baseline) == (20, 6 / 5, 50)
    assert result.confusion[:3] == [[3, 0, 0, 1, 0, 1], [0, 2, 1, 0, 0, 0], [1, 0, 1, 0, 0, 0]]


def test_equations_11_to_13_hold_on_random_maps():
    truth, estimate = np.random.default_rng(0).integers(0, 6, (2, 30, 40), np.uint8)
    result = score(truth, estimate)
    assert 100 * np.mean(truth != estimate) == pytest.approx(result.E_A)
    assert pytest.approx(result.E_F + result.E_R + result.E_I) == result.E_A
    assert pytest.approx(100 * result.E_F / coverage_percent(truth)) == result.E_P
    assert pytest.approx(coverage_percent(estimate) / coverage_percent(truth)) == result.R_PSC
    assert result.baseline == score(truth, np.zeros_like(truth)).E_A


def test_cells_unknown_to_either_map_are_left_out():
    result = score([[1, -1, 2, 0]], [[1, 3, -1, 4]])
    assert (result.E_A, result.E_R, result.baseline, result.unknown_cells) == (50, 50, 50, 2)


def test_ratios_are_undefined_without_a_finger():
    result = score([[0, 0]], [[0, 1]])
    assert (result.E_A, result.E_P, result.R_PSC) == (50, None, None)


@pytest.mark.parametrize(
    ("estimate", "message"),
    [
        ([[1, 1, 1]], "1×2 cells and the estimate 1×3"),
        ([[1, 6]], "value 6"),
        ([[1, 0.5]], "value 0.5"),
        ([[1, np.nan]], "value nan"),
        ([[-1, -1]], "No cell is known"),
    ],
)
def test_what_cannot_be_compared_is_refused(estimate, message):
    with pytest.raises(PhantomMapError, match=message):
        score([[1, 0]], estimate)
