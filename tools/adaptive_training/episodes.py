"""Training sessions. Each grows by a few questions whenever the network has looked at it."""

from collections import defaultdict
from functools import cache

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from adaptive_training.shapes import any_map, field, on_limb, warped, with_overlaps
from phantommap.learn.adaptive.answers import (
    MEMBERS,
    SET_COUNT,
    STATE_SETS,
    Floats,
    Slips,
    answer_table,
    as_set,
    merged,
)
from phantommap.learn.adaptive.evidence import Answered, Evidence, gather
from phantommap.learn.adaptive.lattice import Lattice, Positions
from phantommap.learn.coverage import apart_mm, even_points
from phantommap.maps.geometry import Grid, Site
from phantommap.maps.limb import Limb
from phantommap.maps.stumps import FeltMap, generate_limb_map, random_limb

Cells = NDArray[np.integer]

VISITS = 14
PATCH_SHARE, ODD_PATCH_SHARE = 0.43, 0.02  # of the steps; the rest are on limbs
LIMBS, LIMB_CELL_MM = 500, 1.5
USUAL_REGION_MM2 = 600.0
# (finger, second finger or 0): the state of a site.
STATES = np.array(
    [[STATE_SETS.tolist().index(as_set({a, b} - {0})) for b in range(6)] for a in range(6)]
)


def lattice_groups(rng: Generator) -> list[tuple[list[Lattice], float]]:
    """Surfaces whose lattices have one shape, so that they make a batch, and how often it comes."""
    groups = defaultdict(list)
    for _ in range(LIMBS):
        limb, kind = random_limb(rng), rng.random()
        if kind < 0.22:  # a sleeve, or a large flat sheet
            limb = Limb.cylinder(limb.circumference_mm if kind < 0.16 else None, limb.axial_mm)
        sides_mm = limb.length_mm or 0, limb.circumference_mm or rng.uniform(130, 260)
        cell_mm = sides_mm[1] / round(sides_mm[1] / LIMB_CELL_MM)
        rows, cols = (round(side_mm / cell_mm) for side_mm in sides_mm)
        grid = Grid(rows, cols, cell_mm, wraps=bool(limb.circumference_mm))
        lattice = Lattice.over(grid, limb)
        groups[lattice.rows, lattice.cols, grid.wraps].append(lattice)
    common = [group for group in groups.values() if len(group) >= 6]
    each = (1 - PATCH_SHARE - ODD_PATCH_SHARE) / sum(map(len, common))
    odd = [(8, 28, 32, 116), (28, 8, 116, 32), (16, 36, 68, 150), (36, 36, 150, 150)]
    patches = [
        [
            Lattice(
                rows,
                cols,
                (height, width),
                Grid(height, width, 100 / (height * width) ** 0.5),
                Limb(),
            )
        ]
        for rows, cols, height, width in odd
    ]
    return [
        ([Lattice.over(Grid(), Limb())], PATCH_SHARE),
        *((group, ODD_PATCH_SHARE / len(odd)) for group in patches),
        *((group, each * len(group)) for group in common),
    ]


@cache
def _survey(lattice: Lattice, count: int) -> Cells:
    grid, limb = lattice.grid, lattice.limb
    cells = np.argwhere(np.ones(grid.shape, bool)[::3, ::3]) * 3
    points = limb.points_mm(limb.centres_mm(grid)[*cells.T])
    return cells[even_points(points, limb.cell_areas_mm2(grid)[*cells.T], count)]


class Episode:
    """A map, a person, and a way of asking: mostly adaptive, sometimes at random or on a grid."""

    def __init__(self, rng: Generator, surface: Lattice) -> None:
        self.rng, self.surface, grid = rng, surface, surface.grid
        self.whole_limb = grid.cell_mm > 1.2 and grid.width_mm * grid.height_mm > 11000
        self.view = int(rng.integers(100))
        self.lattice = surface.view(self.view)
        self.truth = self._any_map()
        self.regions, self.sizes = self._regions()
        self.earlier = self._earlier_map() if rng.random() < 0.09 else None
        self._draw_person()
        usual = round(3 / grid.cell_mm)
        other = tuple(np.ceil((rng.integers(1, 11) + rng.integers(0, 2, 2)) / grid.cell_mm))
        self.sides = (usual, usual) if rng.random() < 0.8 else tuple(map(int, other))
        self.length = rng.choice([110, 250], p=[0.95, 0.05]) // (1 + (self.earlier is not None))
        self.answered: list[Answered] = []
        self.likelihoods: list[Floats] = []
        self.states: dict[Site, int] = {}  # in the order in which `gather` numbers the sites
        self.visits_left = VISITS
        self.exploration = 60 * 0.1 ** rng.random() ** 1.3 / (1 if self.whole_limb else 3)
        # Some skin is out of reach for a while, or the network would take unasked for empty.
        self.reached_at = rng.integers(-6, VISITS - 3) if rng.random() < 0.17 else VISITS
        rows, cols = np.indices(grid.shape)
        slope = (rows * rng.normal() + cols * rng.normal()) + 30 * field(rng, grid.shape, 40)
        self.in_reach = slope > np.quantile(slope, rng.uniform(0.1, 0.5))
        # Nor may it read the map off where the questions went, so they lean at random.
        self.leaning = np.exp(rng.uniform(0, 0.4) * field(rng, grid.shape, 20))
        design = rng.random()
        if design < (0.14 if self.whole_limb else 0.3):
            self._ask_blindly(on_grid=rng.random() < 0.5)
        elif self.whole_limb and design < 0.8 and self.reached_at == VISITS:
            self._ask_survey()
        elif rng.random() < 0.5:
            allowed = np.argwhere(self.in_reach | (self.reached_at == VISITS))
            for _ in range(rng.integers(1, 8)):
                self._ask(rng.choice(allowed, self.site_count))

    def _draw_person(self) -> None:
        rng = self.rng
        level = rng.choice(
            [0.001, rng.uniform(0.002, 0.03), rng.uniform(0.03, 0.08), rng.uniform(0.08, 0.16)],
            p=[0.33, 0.25, 0.37, 0.05] if self.whole_limb else [0.48, 0.17, 0.3, 0.05],
        )
        slips = assumed = Slips(*(level * np.array([1, 1, 0.4]) * np.exp(rng.normal(0, 0.2, 3))))
        self.jitter_mm = min(20 * level, 1.2) * rng.uniform(0.7, 1.2)
        if self.whole_limb:
            self.jitter_mm = rng.uniform(0.3, 3.4) * (level > 0.001 or rng.random() < 0.1)
            # Few of a limb's answers can be checked against others, so slips are roughly known.
            guess = min(level**0.7 * 0.025**0.3 * np.exp(rng.normal(0, 0.6)), 0.15)
            assumed = Slips(guess, guess, 0.5 * guess)
        self.level = assumed.level
        shares = [0.86, 0.02, 0.12] if self.whole_limb else [0.53, 0.04, 0.43]
        self.site_count = rng.choice([1, 2, 3], p=shares)
        self.merging = rng.choice([0, rng.random(), 1], p=[0.88, 0.04, 0.08])
        self.tables, self.assumed = (
            [merged(answer_table(each, n), self.merging * (n > 1)) for n in (1, 2, 3)]
            for each in (slips, assumed)
        )

    def evidence(self) -> Evidence:
        likelihoods, earlier = np.reshape(self.likelihoods, (-1, SET_COUNT)), None
        if self.earlier is not None:
            earlier = self.lattice.at_nodes(self.earlier)
        return gather(self.lattice, self.answered, likelihoods, self.level, earlier)

    def advance(self, rows: Cells, cols: Cells, chances: Floats, worths: Floats) -> None:
        """Asks at the best few of these rows and columns, grouping sites of unlike fingers.

        `worths` is that of refining the map there, then that of finding a new region.
        """
        self.visits_left -= 1
        if self.visits_left <= 0:
            return
        rng, count = self.rng, self.site_count
        if self.merging == 1 and len(self.answered) > 12:
            count = 1
        worths = (
            worths * self.leaning[rows][:, cols] * np.exp(rng.normal(0, 0.05, worths.shape[1:]))
        )
        if self.visits_left > self.reached_at:
            worths *= self.in_reach[rows][:, cols]
        worths[1] *= self.exploration * self.visits_left / VISITS
        worths = worths.reshape(2, -1)
        cells = np.stack(np.meshgrid(rows, cols, indexing="ij"), axis=-1).reshape(-1, 2)
        grid, limb = self.surface.grid, self.surface.limb
        points = limb.points_mm((cells[:, ::-1] + 0.5) * grid.cell_mm).astype(np.float32)
        spacing_mm = np.clip(260 / np.sqrt(count * len(self.answered) + 30) / 3, 6, 14)
        spacings_mm = np.array(
            [[1.2 * spacing_mm], [22]] if self.whole_limb else [[spacing_mm], [14]]
        )
        picks = []
        for _ in range(count * round(self.length / VISITS * rng.uniform(0.7, 1.3))):
            picks.append(int(worths.sum(axis=0).argmax()))
            near = np.minimum(apart_mm(points[picks[-1:]], points) / spacings_mm, 5)
            worths *= 1 - np.exp(-(near**2))
        fingers = chances[1:].reshape(5, -1)[:, picks]
        clashes = fingers.T @ fingers + rng.random((len(picks),) * 2) * 0.02
        left = list(range(len(picks)))
        while left:
            group = [left.pop(0)]
            while len(group) < count:
                group.append(left.pop(int(clashes[group].sum(axis=0)[left].argmin())))
            self._ask(cells[np.take(picks, group)])

    def turn(self) -> None:
        """Goes on to another view of the map, and transposes the paper's patch.

        A network that is shown one image again and again learns the true map by heart. It then
        seems to foresee hidden regions, and on new maps is far too sure of itself.
        """
        self.view += 1
        self.lattice = self.surface.view(self.view)
        if self.view % 2 or self.surface.grid != Grid():
            return
        self.truth, self.regions = self.truth.swapaxes(1, 2), self.regions.swapaxes(1, 2)
        self.in_reach, self.leaning = self.in_reach.T, self.leaning.T
        self.earlier = None if self.earlier is None else self.earlier.swapaxes(1, 2)
        self.sides = self.sides[::-1]
        moved = {site: Site(site.col, site.row, site.width, site.height) for site in self.states}
        self.answered = [([moved[s] for s in sites], named) for sites, named in self.answered]
        self.states = {moved[site]: state for site, state in self.states.items()}
        self.view += int(self.rng.integers(2)) * 2
        self.lattice = self.surface.view(self.view)

    def _ask_survey(self) -> None:
        grid = self.surface.grid
        area_mm2 = self.surface.limb.cell_areas_mm2(grid).sum()
        cells = _survey(self.surface, min(round(area_mm2 / self.rng.choice([540, 1100])), 65))
        cells = (cells + np.array([0, grid.wraps * self.rng.integers(grid.cols)])) % grid.shape
        cells = self.rng.permutation(cells)[: round(len(cells) * self.rng.uniform(0.4, 1.3))]
        for start in range(0, len(cells), self.site_count):
            self._ask(cells[start : start + self.site_count])
        self.visits_left -= round(len(self.answered) / self.length * VISITS)

    def _ask_blindly(self, on_grid: bool) -> None:
        rng, shape = self.rng, self.surface.grid.shape
        self.visits_left = int(rng.integers(1, 4))
        if on_grid:
            counts = np.rint(np.divide(shape, rng.uniform(5.5 + self.whole_limb, 28)))
            counts = np.maximum(counts + rng.integers(-1, 2, 2), 2)
            if counts.prod() < 70:
                self.sides = tuple(rng.integers(4, 17 - 6 * self.whole_limb, 2).tolist())
            cells = (
                (np.indices(counts.astype(int).tolist()).reshape(2, -1).T + 0.5) / counts * shape
            )
            cells = np.tile(cells, (int(rng.integers(1, 4)) if len(cells) < 70 else 1, 1))
        else:
            cells = rng.integers(shape, size=(int(20 * 20 ** rng.random()), 2))
        for cell in cells:
            self._ask(cell[None])

    def _ask(self, centres: Positions) -> None:
        rng, grid, (height, width) = self.rng, self.surface.grid, self.sides
        sites, regions = [], []
        touched: list[int] = []
        for row, col in centres.astype(int).tolist():
            row, col = min(max(row - height // 2, 0), grid.rows - height), col - width // 2
            col = col % grid.cols if grid.wraps else min(max(col, 0), grid.cols - width)
            sites.append(Site(row, col, height, width))
            narrowing = max(self.surface.widths[len(self.surface.widths) * row // grid.rows], 0.05)
            down, across = rng.normal(0, self.jitter_mm / grid.cell_mm, 2).tolist()
            rows = min(max(round(row + down), 0), grid.rows - height) + np.arange(height)[:, None]
            cols = round(col + across / narrowing) + np.arange(width)
            cols = cols % grid.cols if grid.wraps else cols.clip(0, grid.cols - 1)
            # The state that covers most of the contact, with ties broken at random.
            pairs = (self.truth[0, rows, cols] * 6 + self.truth[1, rows, cols]).ravel()
            pair = int((np.bincount(pairs, minlength=36) + rng.random(36) / 2).argmax())
            cell = np.unravel_index((pairs == pair).argmax(), self.sides)
            regions += self.regions[:, rows[cell[0], 0], cols[cell[1]]].tolist()
            touched += divmod(pair, 6)
            self.states[sites[-1]] = STATES[divmod(pair, 6)]
        table = self.tables[len(sites) - 1][as_set(set(touched) - {0})]
        answer = min(table.cumsum().searchsorted(rng.random()), SET_COUNT - 1)
        named = (1 + np.flatnonzero(MEMBERS[answer])).tolist()
        named.sort(key=lambda f: touched.index(f) + 1.3 * rng.random() if f in touched else 9)
        self.sizes[[r for r, f in zip(regions, touched, strict=True) if f in named]] = 0
        self.answered.append((sites, named))
        self.likelihoods.append(self.assumed[len(sites) - 1][:, answer])

    def _any_map(self) -> FeltMap:
        rng, grid, limb = self.rng, self.surface.grid, self.surface.limb
        if self.whole_limb:
            if rng.random() < 0.76:
                return generate_limb_map(rng, limb, grid)
            return with_overlaps(rng, on_limb(rng, limb, grid), 0.25)
        labels = any_map(rng, (100, 100))
        if grid != Grid():
            side = round(max(grid.shape) / rng.uniform(1, 1.3))
            labels = ndimage.zoom(labels, side / 100, order=0)
            labels = np.pad(labels, (max(grid.shape) - side + 1) // 2)
            top, left = (np.subtract(labels.shape, grid.shape)) // 2
            labels = labels[top : top + grid.rows, left : left + grid.cols]
        return with_overlaps(rng, labels, 0.08)

    def _regions(self) -> tuple[Cells, Floats]:
        """A number for each connected region in the truth's two layers, and the regions' sizes."""
        grid, numbers, sizes = self.surface.grid, np.zeros(self.truth.shape, np.int16), [0.0]
        areas = self.surface.limb.cell_areas_mm2(grid)
        for finger in range(1, 6):
            parts, _ = ndimage.label((self.truth == finger).any(axis=0))
            for left, right in set(map(tuple, parts[:, [0, -1]].tolist())) if grid.wraps else ():
                if left and right:
                    parts[parts == right] = left
            numbers += (self.truth == finger) * (parts + len(sizes) - 1).astype(np.int16)
            sizes += np.bincount(parts.ravel(), areas.ravel())[1:].tolist()
        return numbers, np.minimum((np.array(sizes) / USUAL_REGION_MM2) ** 0.7, 2.5)

    def _earlier_map(self) -> Floats:
        """What an earlier session might have found, before the map moved or changed."""
        rng, change, cell_mm = self.rng, self.rng.random(), self.surface.grid.cell_mm
        blur = rng.uniform(0.8, 3)
        shift = rng.choice([0.5, 2, 6], p=[0.5, 0.3, 0.2]) / cell_mm
        labels = warped(rng, self.truth[0], blur * 0.8 / cell_mm, shift)
        if change < 0.15:
            labels = self._any_map()[0]
        elif change < 0.25:
            labels = np.append(0, rng.permutation(5) + 1)[labels]
        elif change < 0.55:
            finger = rng.integers(1, 6)
            moved = warped(rng, labels, 4, rng.uniform(3, 30)) == finger
            labels = np.where(moved & (rng.random() < 0.8), finger, labels * (labels != finger))
        chances = ndimage.gaussian_filter(np.eye(6, dtype=np.float32)[:, labels], (0, blur, blur))
        chances = 0.98 * chances + 0.02 / 6
        if rng.random() < 0.15:
            chances[:, :, rng.integers(labels.shape[1]) :] = 0
        return chances
