import numpy as np
import pytest
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from phantommap.learn.questions import Surface
from phantommap.learn.svm.estimators import (
    ESTIMATORS,
    BinaryTreeSVM,
    DagSVM,
    OneVsAllSVM,
    OneVsOneSVM,
)
from phantommap.learn.svm.pooling import axes, pool, positions, training_set
from phantommap.learn.svm.sampling import Windows, random_sites
from phantommap.maps.generator import set_member
from phantommap.maps.geometry import Grid

CELLS = np.argwhere(np.ones((100, 100)))
GAMMA = 0.5 / 10**2
GRID = Grid()


def data(index, grid=GRID, most=5):
    sites = random_sites(Windows(Surface(), (2, 2)), 100, np.random.default_rng(index))
    return training_set(grid, pool(np.minimum(set_member(index), most), sites))[:3]


@parametrize_with_checks([kind(alpha=a) for kind in ESTIMATORS.values() for a in (1.0, 0.5)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("index", "most"), [(0, 5), (1, 5), (2, 5), (3, 5), (4, 1), (4, 2)])
@pytest.mark.parametrize("alpha", [1.0, 0.1])
def test_one_vs_one_gives_svcs_labels(index, most, alpha):
    points, labels, mixed = data(index, most=most)
    svc = SVC(C=2, gamma=GAMMA).fit(points, labels, np.where(mixed, alpha, 1))
    svm = OneVsOneSVM(2, 10, alpha).fit(points, labels, mixed)
    assert (svm.predict_grid(*axes(GRID)).ravel() == svc.predict(CELLS)).all()


def test_one_vs_all_gives_scikit_learns_labels():
    points, labels, _ = data(0)
    expected = OneVsRestClassifier(SVC(gamma=GAMMA)).fit(points, labels).predict(CELLS)
    assert (OneVsAllSVM(1, 10).fit(points, labels).predict(CELLS) == expected).all()


def test_the_dag_drops_the_loser_of_first_against_last():
    points, labels, _ = data(2)
    svc = SVC(gamma=GAMMA, decision_function_shape="ovo").fit(points, labels)
    pairs = [(a, b) for a in range(6) for b in range(a + 1, 6)]
    expected = []
    for margins in svc.decision_function(CELLS):
        left = list(range(6))
        while len(left) > 1:
            left.pop(-1 if margins[pairs.index((left[0], left[-1]))] > 0 else 0)
        expected += left
    assert DagSVM(1, 10).fit(points, labels).predict(CELLS).tolist() == expected
    assert svc.predict(CELLS).tolist() != expected


def test_the_tree_halves_the_classes():
    points, labels, _ = data(2)

    def descend(classes):
        if len(classes) == 1:
            return classes[0]
        low, high = classes[: len(classes) // 2], classes[len(classes) // 2 :]
        used = np.isin(labels, classes)
        is_low = SVC(gamma=GAMMA).fit(points[used], np.isin(labels[used], low)).predict(CELLS)
        return np.where(is_low, descend(low), descend(high))

    assert (BinaryTreeSVM(1, 10).fit(points, labels).predict(CELLS) == descend(range(6))).all()


@pytest.mark.parametrize("kind", ESTIMATORS.values())
@pytest.mark.parametrize("grid", [Grid(60, 110), Grid(cell_mm=2, wraps=True)])
def test_the_grid_is_classified_as_its_cells_are(kind, grid):
    svm = kind(1, 12, 0.3).fit(*data(1, grid))
    cells = positions(grid, *np.argwhere(np.ones(grid.shape)).T)
    assert (svm.predict_grid(*axes(grid)).ravel() == svm.predict(cells)).all()


@pytest.mark.parametrize("kind", ESTIMATORS.values())
def test_a_fuzzy_svm_trusts_mixed_samples_less(kind):
    points, labels, mixed = [[0], [0], [0], [9]], [1, 1, 2, 3], [True, True, False, False]
    assert kind(10).fit(points, labels, mixed).predict([[0]]) == [1]
    assert kind(10, alpha=0.1).fit(points, labels, mixed).predict([[0]]) == [2]


def test_unclassified_is_where_the_signs_name_no_single_class():
    points, labels = [[0], [1], [2]], [0, 1, 2]
    signs = np.array([[1, 1, 1], [-1, -1, -1], [1, -1, 1], [1, -1, -1]]).T
    assert OneVsAllSVM().fit(points, labels).unclassified(signs).tolist() == [1, 1, 1, 0]
    assert OneVsOneSVM().fit(points, labels).unclassified(signs).tolist() == [0, 0, 1, 0]
