"""Distances between many sites at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from phantommap.maps.geometry import Grid, Site


def centres_mm(sites: Sequence[Site] | NDArray[np.integer], grid: Grid) -> NDArray[np.float64]:
    """(site, 2): down and across from the grid's corner."""
    boxes = np.reshape(sites, (-1, 4))
    return (boxes[:, :2] + boxes[:, 2:] / 2) * grid.cell_mm


def distances_mm(
    first: NDArray[np.floating], second: NDArray[np.floating], grid: Grid
) -> NDArray[np.float64]:
    """From each of the first centres (rows) to each of the second, the short way round."""
    down, across = (first[:, axis, None] - second[:, axis] for axis in (0, 1))
    if grid.wraps:
        across -= grid.width_mm * np.rint(across / grid.width_mm)
    return np.sqrt(down**2 + across**2)
