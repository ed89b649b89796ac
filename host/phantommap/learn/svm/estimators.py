"""The four ways to build a multi-class SVM from binary ones, as scikit-learn classifiers."""

from itertools import combinations
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

# Keeps the product of two kernel factors clear of subnormal numbers, which are slow.
LEAST_EXPONENT = -300.0


def rbf(a: Floats, b: Floats, width: float) -> Floats:
    """The paper's Eq. 14 between each row of `a` and each row of `b`."""
    return np.exp(np.maximum(cdist(a, b, "sqeuclidean") / (-2 * width**2), LEAST_EXPONENT))


class DecompositionSVM(ClassifierMixin, BaseEstimator):
    """Binary RBF machines, each setting one group of classes against another.

    `width` is the paper's γ, in the units of the features: scikit-learn's `gamma` is
    1 / (2 width²). With `alpha` below 1 the SVM is fuzzy: the samples that `fit` is told are
    `mixed` have the penalty `alpha` × `C` (Eq. 8 and 9).
    """

    def __init__(self, C: float = 1.0, width: float = 1.0, alpha: float = 1.0) -> None:
        self.C = C
        self.width = width
        self.alpha = alpha

    def fit(self, X: ArrayLike, y: ArrayLike, mixed: ArrayLike | None = None) -> Self:
        if not (0 < self.C < np.inf and 0 < self.width < np.inf and 0 < self.alpha <= 1):
            raise ValueError(f"C and width must be above 0, and alpha in (0, 1]; got {self!r}.")
        points, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(labels)
        check_consistent_length(points, mixed)
        membership = np.ones(len(points)) if mixed is None else np.where(mixed, self.alpha, 1.0)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        self.code_ = self._code(len(self.classes_))
        coefficients = np.zeros((len(self.code_), len(points)))
        self.intercept_ = np.zeros(len(self.code_))
        if len(self.classes_) > 1:
            with config_context(assume_finite=True, skip_parameter_validation=True):
                self._train(points, classes, membership, coefficients)
        supporting = coefficients.any(axis=0)
        self.support_vectors_ = points[supporting]
        self.dual_coef_ = coefficients[:, supporting]
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        return self.labels(self.margins(X))

    def margins(self, X: ArrayLike) -> Floats:
        """Each binary machine's output, (machines, samples). `code_` tells who is on which side."""
        check_is_fitted(self)
        points = validate_data(self, X, dtype=np.float64, reset=False)
        kernel = rbf(self.support_vectors_, points, self.width)
        return self.dual_coef_ @ kernel + self.intercept_[:, None]

    def predict_grid(self, rows: ArrayLike, cols: ArrayLike) -> NDArray:
        """As `predict` on every pairing of a row with a column, and many times faster."""
        return self.labels(self.grid_margins(rows, cols))

    def grid_margins(self, rows: ArrayLike, cols: ArrayLike) -> Floats:
        """As `margins`, (machines, rows, cols). A cell's features are its row's, then its column's.

        The kernel is a row factor times a column factor, so a whole grid is one matrix product.
        """
        check_is_fitted(self)
        down, across = (np.column_stack([np.asarray(axis, float)]) for axis in (rows, cols))
        split = down.shape[1]
        by_row = rbf(self.support_vectors_[:, :split], down, self.width)
        by_col = rbf(self.support_vectors_[:, split:], across, self.width)
        margins = np.empty((len(self.code_), len(down), len(across)))
        for machine, coefficients in enumerate(self.dual_coef_):
            own = np.flatnonzero(coefficients)
            np.matmul(by_row[own].T * coefficients[own], by_col[own], out=margins[machine])
        margins += self.intercept_[:, None, None]
        return margins

    def labels(self, margins: Floats) -> NDArray:
        """The classes that these margins decide on."""
        if len(self.classes_) == 1:
            return np.full(margins.shape[1:], self.classes_[0])
        return self.classes_[self._decide(margins)]

    def confidences(self, margins: Floats) -> Floats:
        """For each class, its margin in the machine that speaks most against it."""
        return np.array(
            [
                np.min([side[m] * margins[m] for m in np.flatnonzero(side)], 0)
                for side in self._sides
            ]
        )

    def unclassified(self, margins: Floats) -> NDArray[np.bool_]:
        """Where the machines' signs name no single class, so that a tie had to be broken."""
        return np.zeros(margins.shape[1:], bool)

    @property
    def _sides(self) -> NDArray[np.int8]:
        """Per class, its side in each machine."""
        return self.code_.T

    def _code(self, count: int) -> NDArray[np.int8]:
        """(machines, classes): +1 and -1 for the two sides, 0 for a class left out."""
        raise NotImplementedError

    def _decide(self, margins: Floats) -> Indices:
        return self.confidences(margins).argmax(axis=0)

    def _svc(self) -> SVC:
        # The seed is unused, but without one libsvm's wrapper draws from numpy's global state.
        return SVC(C=self.C, gamma=0.5 / self.width**2, random_state=0)

    def _train(self, points: Floats, classes: Indices, membership: Floats, out: Floats) -> None:
        for machine, code in enumerate(self.code_):
            sides = code[classes]
            used = np.flatnonzero(sides)
            svc = self._svc().fit(points[used], sides[used], sample_weight=membership[used])
            out[machine, used[svc.support_]] = svc.dual_coef_[0]
            self.intercept_[machine] = svc.intercept_[0]


class OneVsAllSVM(DecompositionSVM):
    """One machine per class against the rest. The highest output wins."""

    def _code(self, count: int) -> NDArray[np.int8]:
        return 2 * np.eye(count, dtype=np.int8) - 1

    def confidences(self, margins: Floats) -> Floats:
        return margins

    def unclassified(self, margins: Floats) -> NDArray[np.bool_]:
        return ((margins > 0).sum(axis=0) != 1) & (len(self.classes_) > 1)


class _PairwiseSVM(DecompositionSVM):
    def _code(self, count: int) -> NDArray[np.int8]:
        code = np.zeros((count * (count - 1) // 2, count), np.int8)
        for machine, pair in enumerate(combinations(range(count), 2)):
            code[machine, pair] = 1, -1
        return code

    def _train(self, points: Floats, classes: Indices, membership: Floats, out: Floats) -> None:
        # libsvm trains all pairs in one call. A support vector's column holds one coefficient for
        # each of the other classes, and scikit-learn turns the signs round if there are only two.
        svc = self._svc().fit(points, classes, sample_weight=membership)
        sign = -1 if len(self.classes_) == 2 else 1
        owners = classes[svc.support_]
        for machine, (first, second) in enumerate(combinations(range(len(self.classes_)), 2)):
            for owner, row in (first, second - 1), (second, first):
                own = owners == owner
                out[machine, svc.support_[own]] = sign * svc.dual_coef_[row, own]
        self.intercept_ = sign * svc.intercept_


class OneVsOneSVM(_PairwiseSVM):
    """One machine per pair of classes. The most votes win, and on a tie the lowest class."""

    def unclassified(self, margins: Floats) -> NDArray[np.bool_]:
        votes = self._votes(margins)
        return (votes == votes.max(axis=0)).sum(axis=0) > 1

    def _decide(self, margins: Floats) -> Indices:
        return self._votes(margins).argmax(axis=0)

    def _votes(self, margins: Floats) -> NDArray[np.int16]:
        votes = np.zeros((len(self.classes_), *margins.shape[1:]), np.int16)
        for (first, second), won in zip(
            combinations(range(len(votes)), 2), margins > 0, strict=True
        ):
            votes[first] += won
            votes[second] += ~won
        return votes


class DagSVM(_PairwiseSVM):
    """The one-vs-one machines. The first and last class left compete, and the loser drops out."""

    def _decide(self, margins: Floats) -> Indices:
        count = len(self.classes_)
        won = dict(zip(combinations(range(count), 2), margins > 0, strict=True))
        # winners[first] is the outcome for the classes from `first` to `first + span`.
        winners: list[NDArray] = [np.array(first, np.int16) for first in range(count)]
        for span in range(1, count):
            winners = [
                np.where(won[first, first + span], winners[first], winners[first + 1])
                for first in range(count - span)
            ]
        return winners[0]


class BinaryTreeSVM(DecompositionSVM):
    """Each machine halves the classes left: (0, 1, 2) against (3, 4, 5), then 0 against (1, 2).

    Only the leaf at the end of a sample's path has every machine above it on its side.
    """

    def _code(self, count: int) -> NDArray[np.int8]:
        code = np.zeros((count - 1, count), np.int8)
        groups = [(0, count)]
        for node in code:
            start, stop = groups.pop()
            middle = (start + stop) // 2
            node[start:middle], node[middle:stop] = 1, -1
            groups += [(a, b) for a, b in ((start, middle), (middle, stop)) if b - a > 1]
        return code


ESTIMATORS: dict[str, type[DecompositionSVM]] = {
    "ova": OneVsAllSVM,
    "ovo": OneVsOneSVM,
    "dag": DagSVM,
    "bt": BinaryTreeSVM,
}
