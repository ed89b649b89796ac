"""The paper's six measures of an estimated map (Eq. 10 to 13), and the confusion matrix."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phantommap.errors import PhantomMapError
from phantommap.maps.fingers import FINGERS, LABEL_COUNT, NOTHING, UNKNOWN

MEANINGS = {
    "E_A": "any wrong label",
    "E_F": "one finger taken for another",
    "E_R": "a finger where there is nothing",
    "E_I": "nothing where there is a finger",
    "E_P": "E_F as a share of the fingers' area",
    "R_PSC": "estimated over true finger area",
    "baseline": "E_A of answering nothing everywhere",
}


@dataclass(frozen=True)
class Score:
    """Errors in percent of the cells that both maps know.

    `E_P` and `R_PSC` are None if the true map has no finger there.
    """

    E_A: float
    E_F: float
    E_R: float
    E_I: float
    E_P: float | None
    R_PSC: float | None
    baseline: float  # E_A of answering "nothing" everywhere, which is also the coverage C_PS
    confusion: list[list[int]]  # cells, by true label and then by estimated label
    unknown_cells: int  # left out, because either map does not know them


def score(truth: ArrayLike, estimate: ArrayLike) -> Score:
    truth, estimate = as_labels(truth, "The true map"), as_labels(estimate, "The estimate")
    if truth.shape != estimate.shape:
        raise PhantomMapError(
            f"The true map has {'×'.join(map(str, truth.shape))} cells and the estimate "
            f"{'×'.join(map(str, estimate.shape))}. Compare maps of the same skin and size."
        )
    side = LABEL_COUNT - UNKNOWN
    pairs = (truth - UNKNOWN) * side + (estimate - UNKNOWN)
    confusion = np.bincount(pairs.ravel(), minlength=side**2).reshape(side, side)[1:, 1:]
    cells = int(confusion.sum())
    if not cells:
        raise PhantomMapError("No cell is known in both maps. Compare maps of the same skin.")
    fingers = confusion[1:, 1:]
    swapped = int(fingers.sum() - fingers.trace())
    covered = int(confusion[1:].sum())
    return Score(
        E_A=100 * (cells - int(confusion.trace())) / cells,
        E_F=100 * swapped / cells,
        E_R=100 * int(confusion[NOTHING, 1:].sum()) / cells,
        E_I=100 * int(confusion[1:, NOTHING].sum()) / cells,
        E_P=100 * swapped / covered if covered else None,
        R_PSC=int(confusion[:, 1:].sum()) / covered if covered else None,
        baseline=100 * covered / cells,
        confusion=confusion.tolist(),
        unknown_cells=truth.size - cells,
    )


def coverage_percent(labels: NDArray[np.integer]) -> float:
    """C_PS (Eq. 1): the share of the known skin that is felt as a finger."""
    return 100 * int(np.sum(labels > NOTHING)) / max(int(np.sum(labels != UNKNOWN)), 1)


def as_labels(values: ArrayLike, name: str) -> NDArray[np.int8]:
    """The values as labels, if that is what they are. `name` starts the error's sentence."""
    values = np.asarray(values)
    advice = "Labels are 0 for nothing, 1 (thumb) to 5 (little), and -1 for unknown."
    if values.dtype.kind not in "iuf":
        raise PhantomMapError(f"{name} holds {values.dtype.name} values, not labels. {advice}")
    valid = (values >= UNKNOWN) & (values < LABEL_COUNT)
    if values.dtype.kind == "f":
        valid &= values == np.floor(values)
    if not valid.all():
        raise PhantomMapError(f"{name} holds the value {values[~valid][0]}. {advice}")
    return np.array(values, np.int8)


def felt_masks(truth: NDArray[np.integer]) -> NDArray[np.bool_]:
    """(finger, rows, cols), from one map or a stack of those that are felt together."""
    return np.array([(truth.reshape(-1, *truth.shape[-2:]) == f).any(axis=0) for f in FINGERS])


def felt_error_percent(
    truth: NDArray[np.integer], felt: NDArray[np.floating], areas: NDArray[np.floating]
) -> float:
    """Finger skin that is wrongly added or left out, over the true fingers' area.

    On a whole limb this says more than E_A, which empty skin dilutes. `felt` is as in `Estimate`.
    """
    true = felt_masks(truth)
    return 100 * float((areas * (true != (felt[:5] > 0.5))).sum() / (areas * true).sum())
