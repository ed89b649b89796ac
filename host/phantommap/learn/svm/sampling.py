"""Where to touch: random and systematic sampling, of single cells or of pooling windows."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter

from phantommap.learn.questions import Surface
from phantommap.maps.geometry import Site


class Windows:
    """The sites that may still be touched. `free` is true at the middle cell of each.

    They are all windows of `pool` cells (rows, columns), unless the surface has its own sites.
    """

    def __init__(self, surface: Surface, pool: tuple[int, int] = (1, 1)) -> None:
        self.grid = grid = surface.grid
        self.height, self.width = (
            min(max(side, surface.smallest), room)
            for side, room in zip(pool, grid.shape, strict=True)
        )
        allowed = surface.touchable_cells
        self._fixed: dict[tuple[int, int], Site] | None = None
        if surface.sites is None:
            edges = ("constant", "wrap" if grid.wraps else "constant")
            self.free = minimum_filter(allowed, (self.height, self.width), mode=edges)
            return
        self._fixed = {self.middle(s): s for s in surface.sites if allowed[grid.cells(s)].all()}
        self.free = np.zeros(grid.shape, bool)
        for middle in self._fixed:
            self.free[middle] = True

    def middle(self, site: Site) -> tuple[int, int]:
        """The cell that stands for a site: its middle, or the nearest cell that is on the grid."""
        row, col = site.row + site.height // 2, site.col + site.width // 2
        col = col % self.grid.cols if self.grid.wraps else col
        return min(max(row, 0), self.grid.rows - 1), min(max(col, 0), self.grid.cols - 1)

    def site(self, cell: int) -> Site:
        """The site at a flat index into `free`."""
        row, col = divmod(int(cell), self.grid.cols)
        if self._fixed is not None:
            return self._fixed[row, col]
        left = (col - self.width // 2) % self.grid.cols
        return Site(row - self.height // 2, left, self.height, self.width)

    def take(self, site: Site) -> Site:
        """Rule out a site, and every window that would overlap it."""
        if self._fixed is not None:
            self.free[self.middle(site)] = False
            return site
        near = Site(
            site.row - (self.height - 1) // 2,
            site.col - (self.width - 1) // 2,
            site.height + self.height - 1,
            site.width + self.width - 1,
        )
        self.free[self.grid.cells(near)] = False
        return site


def random_sites(windows: Windows, count: int, rng: np.random.Generator) -> list[Site]:
    """Take sites at random; fewer than `count` if no more fit."""
    sites: list[Site] = []
    while len(sites) < count and len(cells := np.flatnonzero(windows.free)):
        sites.append(windows.take(windows.site(cells[rng.integers(len(cells))])))
    return sites


def systematic_sites(windows: Windows, count: int) -> list[Site]:
    """Take sites on a regular grid; fewer than `count` if they would overlap."""
    cells = even_cells(windows.free, count)
    return [windows.take(windows.site(cell)) for cell in cells if windows.free.flat[cell]]


def even_cells(free: NDArray[np.bool_], count: int) -> NDArray[np.intp]:
    """Flat indices of `count` true cells, spread evenly over an area of any shape.

    The area is cut into bands, and the bands into equal parts. On a square, 100 make a 10×10 grid.
    """
    cells = np.flatnonzero(free)
    if count >= len(cells):
        return cells
    rows, cols = np.divmod(cells, free.shape[1])
    tallness = free.any(axis=1).sum() / free.any(axis=0).sum()
    bands = min(max(round(math.sqrt(count * tallness)), 1), count)
    # Bands with a part more than the others are spread among them, not left at one end.
    parts_before = np.rint(np.linspace(0, count, bands + 1)).astype(int)
    starts = parts_before * len(cells) // count
    chosen = []
    for start, stop, parts in zip(starts[:-1], starts[1:], np.diff(parts_before), strict=True):
        band = start + np.argsort(cols[start:stop], kind="stable")
        middle_row = rows[band].mean()
        # A band starts and ends in mid-row. Columns taken from its whole rows stay in line.
        whole = slice(*np.searchsorted(rows, [rows[start], rows[stop - 1] + 1]))
        strips = np.array_split(np.sort(cols[whole]), parts)
        for part, strip in zip(np.array_split(band, parts), strips, strict=True):
            off_middle = np.hypot(rows[part] - middle_row, cols[part] - strip.mean())
            chosen.append(cells[part[off_middle.argmin()]])
    return np.array(chosen)
