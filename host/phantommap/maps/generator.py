"""The paper's contour model: made-up phantom maps with smooth regions that do not overlap."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from phantommap.errors import PhantomMapError
from phantommap.maps.fingers import FINGERS, NOTHING
from phantommap.maps.metrics import coverage_percent

SHAPE = (100, 100)
LARGEST_WINDOW = {5: 60, 10: 45}  # the paper's limits for a and b, by the number of regions
KINDS = ((5, False), (5, True), (10, False), (10, True))  # regions, and whether partial
SET_SIZE = 400
COVERAGE_RANGE_PERCENT = (2, 70)
COVERAGE_TOLERANCE_PERCENT = 0.5

NODES = 64
TENSION, RIGIDITY, PULL = 0.005, 1.0, 0.2
LEAST_FILL = 0.1  # of its window: a thinner contour is a sliver, not a region
LEAST_FREE = 0.7  # of a contour: the rest may be cut off by earlier regions
ATTEMPTS = 300

Seed = int | tuple[int, ...]


def generate_map(
    seed: Seed = 0,
    regions: int = 5,
    partial: bool = False,
    *,
    window: tuple[float, float] | None = None,
    coverage: float | None = None,
    shape: tuple[int, int] = SHAPE,
) -> NDArray[np.int8]:
    """A map with one region per finger, or two if `regions` is 10.

    A `partial` map lacks one or two fingers. The regions' size follows from `window`, the paper's
    a×b in cells, or from `coverage` in percent. By default it is the paper's largest window.
    """
    if regions not in LARGEST_WINDOW:
        raise PhantomMapError(f"A map has 5 or 10 regions, not {regions}.")
    if window is not None and coverage is not None:
        raise PhantomMapError("The window sets the coverage. Give one of the two, not both.")
    if window is not None and not all(4 <= a <= n for a, n in zip(window, shape, strict=True)):
        raise PhantomMapError("Each side of the window must be from 4 cells to the map's side.")
    rng = np.random.default_rng(seed)
    missing = rng.choice(FINGERS, rng.integers(1, 3) if partial else 0, replace=False)
    fingers = [finger for finger in FINGERS if finger not in missing] * (regions // len(FINGERS))
    sides = np.array(window or np.multiply(shape, LARGEST_WINDOW[regions]) / SHAPE)
    if coverage is not None:
        return _draw_to_coverage(fingers, sides, shape, coverage, rng)
    for _ in range(10):
        if (labels := _draw(fingers, sides, shape, rng)) is not None:
            return labels
    raise PhantomMapError("The regions do not fit. Use a smaller window or a larger map.")


def generate_set(count: int = SET_SIZE, seed: int = 0) -> NDArray[np.int8]:
    """The paper's four kinds of map in turn. A smaller set is the start of a larger one."""
    return np.array([set_member(index, seed) for index in range(count)])


def set_member(index: int, seed: int = 0) -> NDArray[np.int8]:
    return generate_map((seed, index), *KINDS[index % len(KINDS)])


def _draw_to_coverage(
    fingers: list[int],
    sides: NDArray[np.float64],
    shape: tuple[int, int],
    coverage: float,
    rng: np.random.Generator,
) -> NDArray[np.int8]:
    least, most = COVERAGE_RANGE_PERCENT
    if not least <= coverage <= most:
        raise PhantomMapError(f"The coverage must be from {least} to {most}%, not {coverage:g}.")
    for _ in range(ATTEMPTS):
        labels = _draw(fingers, sides, shape, rng)
        if labels is None:
            sides = 0.97 * sides
        elif abs((drawn := coverage_percent(labels)) - coverage) <= COVERAGE_TOLERANCE_PERCENT:
            return labels
        else:
            sides = np.minimum(sides * (coverage / drawn) ** 0.25, shape)
    raise PhantomMapError(f"These regions did not reach {coverage:g}%. Ask for another coverage.")


def _draw(
    fingers: list[int], sides: NDArray[np.float64], shape: tuple[int, int], rng: np.random.Generator
) -> NDArray[np.int8] | None:
    labels = np.zeros(shape, np.int8)
    for finger in fingers:
        # A finger's second region keeps clear of its first, or the two would be one.
        free = (labels == NOTHING) & ~ndimage.maximum_filter(labels == finger, 7)
        for _ in range(ATTEMPTS):
            corner = rng.random(2) * (shape - sides)
            inside = _fill(_snake(corner + rng.random((rng.integers(4, 6), 2)) * sides), shape)
            area = np.count_nonzero(inside)
            region = inside & free
            big = (
                area >= LEAST_FILL * sides.prod() and np.count_nonzero(region) >= LEAST_FREE * area
            )
            if big and ndimage.label(region)[1] == 1:
                labels[region] = finger
                break
        else:
            return None
    return labels


def _snake(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """The resting shape of a closed active contour that springs pull towards the points.

    Its energy (Kass, Witkin and Terzopoulos, 1988) is quadratic, so one solve finds the least.
    """
    down, across = (points - points.mean(axis=0)).T
    points = points[np.argsort(np.arctan2(down, across))]
    # Nodes shared out by the root of each gap's length keep the contour from looping.
    gaps = np.sqrt(np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1))
    tied = np.rint(NODES * gaps.cumsum() / gaps.sum()).astype(int) % NODES
    springs = np.eye(NODES)[tied]
    return np.linalg.solve(_stiffness() + PULL * springs.T @ springs, PULL * springs.T @ points)


@cache
def _stiffness() -> NDArray[np.float64]:
    slope = np.roll(np.eye(NODES), 1, axis=1) - np.eye(NODES)
    bend = slope @ slope
    return TENSION * slope.T @ slope + RIGIDITY * bend.T @ bend


def _fill(contour: NDArray[np.float64], shape: tuple[int, int]) -> NDArray[np.bool_]:
    picture = Image.new("1", shape[::-1])
    ImageDraw.Draw(picture).polygon(contour[:, ::-1].ravel().tolist(), fill=1)
    return np.asarray(picture)
