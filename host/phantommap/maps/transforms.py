"""The paper's ways to make many maps out of one."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phantommap.errors import PhantomMapError
from phantommap.maps.fingers import NOTHING

DISTORTION_UNIT_CELLS = 10


def transform(
    labels: NDArray[np.int8],
    *,
    distortion: float = 0.0,
    scale: tuple[float, float] = (1.0, 1.0),
    shear: float = 0.0,
    rotate_deg: float = 0.0,
    shift: tuple[float, float] = (0.0, 0.0),
) -> NDArray[np.int8]:
    """Apply these in the order given, about the map's centre. What comes into view is "nothing".

    `scale` and `shift` are (x, y), the shift in cells. `shear` moves lower rows to the right, and
    `rotate_deg` turns clockwise. `distortion` is a in r + a r³, with r in tens of cells: barrel
    above 0, pincushion below.
    """
    if not np.isfinite([distortion, *scale, shear, rotate_deg, *shift]).all() or 0 in scale:
        raise PhantomMapError("A transform takes finite numbers, and a scale other than 0.")
    rows, cols = labels.shape
    # Each new cell looks up where it came from, so the steps are undone last to first.
    x = np.arange(cols)[None, :] - (cols - 1) / 2 - shift[0]
    y = np.arange(rows)[:, None] - (rows - 1) / 2 - shift[1]
    cos, sin = math.cos(math.radians(rotate_deg)), math.sin(math.radians(rotate_deg))
    with np.errstate(over="ignore", invalid="ignore"):
        x, y = x * cos + y * sin, y * cos - x * sin
        x, y = (x - shear * y) / scale[0], y / scale[1]
        cubic = distortion * (x**2 + y**2) / DISTORTION_UNIT_CELLS**2
        row, col = np.floor(y * (1 + cubic) + rows / 2), np.floor(x * (1 + cubic) + cols / 2)
    # Past -1/3 a pincushion folds back, and would show the map a second time.
    inside = (row >= 0) & (row < rows) & (col >= 0) & (col < cols) & (cubic > -1 / 3)
    moved = np.full_like(labels, NOTHING)
    moved[inside] = labels[row[inside].astype(int), col[inside].astype(int)]
    return moved


def resize(labels: NDArray[np.int8], shape: tuple[int, int]) -> NDArray[np.int8]:
    """The map stretched to another number of cells."""
    rows, cols = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for old, new in zip(labels.shape, shape, strict=True)
    )
    return labels[np.ix_(rows, cols)]


def paper_transforms() -> Iterator[dict[str, Any]]:
    """The keyword arguments for each map of the paper's second database; the first is no change."""
    yield from ({"rotate_deg": angle} for angle in range(0, 360, 5))
    for factor in (tenths / 10 for tenths in range(1, 10)):
        yield from ({"scale": scale} for scale in ((factor, factor), (factor, 1), (1, factor)))
    yield from ({"shear": tenths / 10} for tenths in range(1, 11))
    for cells in -20, -10, 10, 20:
        yield from ({"shift": shift} for shift in ((cells, 0), (0, cells), (cells, cells)))
    yield from ({"distortion": steps / 500} for steps in range(-5, 6) if steps)
