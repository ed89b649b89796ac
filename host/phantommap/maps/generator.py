"""The paper's contour model: made-up phantom maps with smooth regions that do not overlap."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

from phantommap.errors import PhantomMapError
from phantommap.maps.fingers import FINGERS, NOTHING

SHAPE = (100, 100)
LARGEST_WINDOW = {5: 60, 10: 45}  # the paper's limits for a and b, by the number of regions
KINDS = ((5, False), (5, True), (10, False), (10, True))  # regions, and whether partial
SET_SIZE = 400
COVERAGE_RANGE_PERCENT = (2, 70)
AREA_TOLERANCE = 0.01
LEAST_CELLS = 10  # of a region, on average

NODES = 64
TENSION, RIGIDITY, PULL = 0.005, 1.0, 0.2
USUAL_FILL = 0.25  # of its window
LEAST_FILL = 0.1  # a thinner contour is a sliver, not a region
LEAST_FREE = 0.7  # of a contour: the rest may be cut off by earlier regions
RESTARTS, ATTEMPTS, RESIZINGS = 10, 300, 8

Seed = int | tuple[int, ...]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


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
    least, most = COVERAGE_RANGE_PERCENT
    if coverage is not None and not least <= coverage <= most:
        raise PhantomMapError(f"The coverage must be from {least} to {most}%, not {coverage:g}.")
    if coverage is not None and coverage / 100 * math.prod(shape) < LEAST_CELLS * regions:
        raise PhantomMapError("The regions would be too small. Use a larger map or coverage.")
    rng = np.random.default_rng(seed)
    missing = rng.choice(FINGERS, rng.integers(1, 3) if partial else 0, replace=False)
    fingers = [finger for finger in FINGERS if finger not in missing] * (regions // len(FINGERS))
    sides = np.array(window or np.multiply(shape, LARGEST_WINDOW[regions]) / SHAPE)
    for _ in range(RESTARTS):
        labels = np.zeros(shape, np.int8)
        for done, finger in enumerate(fingers):
            # A finger's second region keeps clear of its first, or the two would be one.
            free = (labels == NOTHING) & ~ndimage.maximum_filter(labels == finger, 7)
            if coverage is None:
                drafts = (_in_window(sides, free, rng) for _ in range(ATTEMPTS))
            else:
                left = len(fingers) - done
                cells = (coverage / 100 * labels.size - np.count_nonzero(labels)) / left
                cells *= rng.uniform(0.7, 1.5) if left > 1 else 1
                drafts = (_of_area(cells, free, rng) for _ in range(ATTEMPTS))
            whole = (d for d in drafts if d is not None and ndimage.label(d)[1] == 1)
            if (region := next(whole, None)) is None:
                break
            labels[region] = finger
        else:
            return labels
    raise PhantomMapError("The regions do not fit. Make them smaller, or the map larger.")


def generate_set(count: int = SET_SIZE, seed: int = 0) -> NDArray[np.int8]:
    """The paper's four kinds of map in turn. A smaller set is the start of a larger one."""
    return np.array([set_member(index, seed) for index in range(count)])


def set_member(index: int, seed: int = 0) -> NDArray[np.int8]:
    return generate_map((seed, index), *KINDS[index % len(KINDS)])


def _in_window(sides: Floats, free: Mask, rng: np.random.Generator) -> Mask | None:
    """A region from random points in a window that lies anywhere on the map."""
    corner = rng.random(2) * (free.shape - sides)
    inside = _fill(corner + _contour(sides, rng), free.shape)
    area, region = np.count_nonzero(inside), inside & free
    big = area >= LEAST_FILL * sides.prod() and np.count_nonzero(region) >= LEAST_FREE * area
    return region if big else None


def _of_area(cells: float, free: Mask, rng: np.random.Generator) -> Mask | None:
    """A region around a free cell, whose window is resized until the region has this area."""
    centre = np.array(divmod(rng.choice(np.flatnonzero(free)), free.shape[1]))
    contour = _contour(np.full(2, math.sqrt(cells / USUAL_FILL)), rng)
    contour -= contour.mean(axis=0)
    growth = 1.0
    for _ in range(RESIZINGS):
        region = _fill(centre + growth * contour, free.shape) & free
        area = int(np.count_nonzero(region))
        if abs(area - cells) <= max(AREA_TOLERANCE * cells, 1):
            return region
        growth *= math.sqrt(cells / max(area, 1))
        if growth**2 > USUAL_FILL / LEAST_FILL:
            break
    return None


def _contour(sides: Floats, rng: np.random.Generator) -> Floats:
    return _snake(rng.random((rng.integers(4, 6), 2)) * sides)


def _snake(points: Floats) -> Floats:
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
def _stiffness() -> Floats:
    slope = np.roll(np.eye(NODES), 1, axis=1) - np.eye(NODES)
    bend = slope @ slope
    return TENSION * slope.T @ slope + RIGIDITY * bend.T @ bend


def _fill(contour: Floats, shape: tuple[int, ...]) -> Mask:
    picture = Image.new("1", (shape[1], shape[0]))
    ImageDraw.Draw(picture).polygon(contour[:, ::-1].ravel().tolist(), fill=1)
    return np.asarray(picture)
