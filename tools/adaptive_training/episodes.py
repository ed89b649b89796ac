"""Training sessions. Each grows by a few questions whenever the network has looked at it."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import ndimage

from adaptive_training.shapes import Labels, any_map, field, warped
from phantommap.learn.adaptive.answers import SET_COUNT, Floats, Slips, answer_table, as_set, merged
from phantommap.learn.adaptive.evidence import Evidence, gather
from phantommap.learn.adaptive.lattice import Lattice, Positions
from phantommap.maps.geometry import Site

Cells = NDArray[np.integer]

# How often each lattice is trained on.
LATTICES = {
    Lattice(24, 24, (100, 100), False): 0.87,
    Lattice(8, 28, (32, 116), False): 0.005,
    Lattice(28, 8, (116, 32), False): 0.005,
    Lattice(16, 36, (68, 150), False): 0.02,
    Lattice(36, 16, (150, 68), False): 0.02,
    Lattice(36, 36, (150, 150), False): 0.02,
    Lattice(16, 40, (68, 166), True): 0.03,
    Lattice(24, 28, (100, 116), True): 0.03,
}
VISITS = 14
GAP_CELLS = 12


class Episode:
    """A map, a person, and a way of asking: mostly adaptive, sometimes at random or on a grid."""

    def __init__(self, rng: Generator, lattice: Lattice) -> None:
        self.rng, self.lattice = rng, lattice
        self.truth = self._any_map()
        self.earlier = self._earlier_map() if rng.random() < 0.1 else None
        level = rng.choice(
            [0.001, rng.uniform(0.002, 0.03), rng.uniform(0.03, 0.07), rng.uniform(0.07, 0.16)],
            p=[0.48, 0.17, 0.3, 0.05],
        )
        self.slips = Slips(*(level * np.array([1, 1, 0.4]) * np.exp(rng.normal(0, 0.2, 3))))
        self.jitter = min(20 * level, 1.2) * rng.uniform(0.7, 1.2)
        self.site_count = rng.choice([1, 2, 3], p=[0.53, 0.04, 0.43])
        self.merging = rng.choice([0, rng.random(), 1], p=[0.88, 0.04, 0.08])
        self.tables = [merged(answer_table(self.slips, n), self.merging) for n in (1, 2, 3)]
        self.sides = (
            (3, 3) if rng.random() < 0.75 else tuple(rng.integers(1, 11) + rng.integers(0, 2, 2))
        )
        self.length = rng.choice([110, 250], p=[0.95, 0.05])
        if self.earlier is not None:
            self.length //= 2
        self.questions: list[list[Site]] = []
        self.likelihoods: list[Floats] = []
        self.felt: dict[Site, int] = {}  # in the order in which `gather` numbers the sites
        self.visits_left = VISITS
        self.roaming = rng.uniform(-0.5, 2)  # how much it favours the gaps between sites
        # Some skin is out of reach for a while, or the network would take unasked for empty.
        self.reached_at = rng.integers(-6, VISITS - 3) if rng.random() < 0.25 else VISITS
        rows, cols = np.indices(self.truth.shape)
        slope = (rows * rng.normal() + cols * rng.normal()) + 30 * field(rng, self.truth.shape, 40)
        self.in_reach = slope > np.quantile(slope, rng.uniform(0.1, 0.5))
        # Nor may it read the map off where the questions went, so they lean at random.
        self.leaning = np.exp(rng.uniform(0, 0.5) * field(rng, self.truth.shape, 20))
        if (design := rng.random()) < 0.3:
            self._ask_blindly(on_grid=design < 0.15)
        elif rng.random() < 0.5:
            for _ in range(rng.integers(1, 8)):
                self._ask(
                    rng.choice(
                        np.argwhere(self.in_reach | (self.reached_at == VISITS)), self.site_count
                    )
                )

    def evidence(self) -> Evidence:
        likelihoods = np.reshape(self.likelihoods, (-1, SET_COUNT))
        return gather(self.lattice, self.questions, likelihoods, self.slips.level, self.earlier)

    def advance(self, rows: Cells, cols: Cells, chances: Floats, worth: Floats) -> None:
        """Asks at the best few of these rows and columns, grouping sites of unlike fingers."""
        self.visits_left -= 1
        if not self.visits_left:
            return
        rng, count = self.rng, self.site_count
        if self.merging == 1 and len(self.questions) > 12:
            count = 1
        worth = worth * self.leaning[rows][:, cols] * np.exp(rng.normal(0, 0.05, worth.shape))
        asked = np.reshape(list(self.felt), (-1, 4))[:, :2] + np.divide(self.sides, 2)
        down, across = (
            np.exp(-np.minimum(((axis[:, None] - along) / GAP_CELLS) ** 2, 30))
            for axis, along in zip((rows, cols), asked.T, strict=True)
        )
        worth *= 1 + self.roaming * np.exp(-3 * down @ across.T)
        if self.visits_left > self.reached_at:
            worth *= self.in_reach[rows][:, cols]
        spacing = np.clip(260 / np.sqrt(count * len(self.questions) + 30) / 3, 6, 14)
        picks = []
        for _ in range(count * round(self.length / VISITS * rng.uniform(0.7, 1.3))):
            row, col = divmod(int(worth.argmax()), len(cols))
            picks.append((row, col))
            near = [
                np.exp(-(((axis - axis[i]) / spacing) ** 2))
                for axis, i in ((rows, row), (cols, col))
            ]
            worth *= 1 - np.outer(*near)
        down, across = np.transpose(picks)
        fingers = chances[1:, down, across]
        clashes = fingers.T @ fingers + rng.random((len(picks),) * 2) * 0.02
        left = list(range(len(picks)))
        while left:
            group = [left.pop(0)]
            while len(group) < count:
                group.append(left.pop(int(clashes[group].sum(axis=0)[left].argmin())))
            self._ask(np.stack([rows[down[group]], cols[across[group]]], axis=1))

    def turn(self) -> None:
        """Goes on to the next of the map's eight images, or four if it is not square.

        A network that is shown one image again and again learns the true map by heart. It then
        seems to foresee hidden regions, and on new maps is far too sure of itself.
        """
        rows, cols = self.truth.shape
        odd = self.visits_left % 2
        transpose, axis = odd and rows == cols, -1 if odd else -2

        def image(values: NDArray) -> NDArray:
            return values.swapaxes(-1, -2) if transpose else np.flip(values, axis)

        def moved(site: Site) -> Site:
            row, col, height, width = site
            if transpose:
                return Site(col, row, width, height)
            if odd:
                return Site(row, cols - col - width, height, width)
            return Site(rows - row - height, col, height, width)

        self.truth, self.in_reach = image(self.truth), image(self.in_reach)
        self.leaning = image(self.leaning)
        self.earlier = None if self.earlier is None else image(self.earlier)
        self.sides = self.sides[::-1] if transpose else self.sides
        self.questions = [list(map(moved, sites)) for sites in self.questions]
        self.felt = {moved(site): label for site, label in self.felt.items()}

    def _ask_blindly(self, on_grid: bool) -> None:
        rng, shape = self.rng, self.truth.shape
        self.visits_left = int(rng.integers(1, 4))
        if on_grid:
            counts = np.maximum(
                np.rint(np.divide(shape, rng.uniform(5.5, 28))) + rng.integers(-1, 2, 2), 2
            )
            if counts.prod() < 70:
                self.sides = tuple(rng.integers(4, 17, 2))
            points = (
                (np.indices(counts.astype(int).tolist()).reshape(2, -1).T + 0.5) / counts * shape
            )
            points = np.tile(points, (int(rng.integers(1, 4)) if len(points) < 70 else 1, 1))
        else:
            points = rng.integers(shape, size=(int(20 * 25 ** rng.random()), 2))
        for point in points:
            self._ask(point[None])

    def _ask(self, centres: Positions) -> None:
        rng, (height, width) = self.rng, self.sides
        limit = np.subtract(self.truth.shape, self.sides)
        corners = np.clip(centres.astype(int) - np.array(self.sides) // 2, 0, limit)
        felt = np.clip(corners + np.rint(rng.normal(0, self.jitter, corners.shape)), 0, limit)
        under = (self.truth[r : r + height, c : c + width] for r, c in felt.astype(int).tolist())
        table = self.tables[len(corners) - 1]
        labels = [int(np.bincount(cells.ravel()).argmax()) for cells in under]
        answer = min(table[as_set(labels)].cumsum().searchsorted(rng.random()), SET_COUNT - 1)
        self.questions.append([Site(row, col, height, width) for row, col in corners.tolist()])
        self.felt.update(zip(self.questions[-1], labels, strict=True))
        self.likelihoods.append(table[:, answer])

    def _any_map(self) -> Labels:
        rows, cols = self.lattice.map_shape
        if (rows, cols) == (100, 100):
            return any_map(self.rng, (rows, cols))
        side = round(max(rows, cols) / self.rng.uniform(1, 1.3))
        labels = ndimage.zoom(any_map(self.rng, (100, 100)), side / 100, order=0)
        labels = np.pad(labels, (max(rows, cols) - side + 1) // 2)
        top, left = (np.subtract(labels.shape, (rows, cols))) // 2
        labels = labels[top : top + rows, left : left + cols]
        return np.roll(labels, self.rng.integers(cols), axis=1) if self.lattice.wraps else labels

    def _earlier_map(self) -> Floats:
        """What an earlier session might have found, before the map moved or changed."""
        rng, change = self.rng, self.rng.random()
        blur = rng.uniform(0.8, 3)
        labels = warped(rng, self.truth, blur * 0.8, rng.choice([0.5, 2, 6], p=[0.5, 0.3, 0.2]))
        if change < 0.15:
            labels = self._any_map()
        elif change < 0.25:
            labels = np.append(0, rng.permutation(5) + 1)[labels]
        elif change < 0.55:
            finger = rng.integers(1, 6)
            moved = warped(rng, labels, 4, rng.uniform(3, 30)) == finger
            labels = np.where(moved & (rng.random() < 0.8), finger, labels * (labels != finger))
        chances = ndimage.gaussian_filter(np.eye(6)[:, labels], (0, blur, blur))
        chances = 0.98 * chances + 0.02 / 6
        if rng.random() < 0.15:
            chances[:, :, rng.integers(labels.shape[1]) :] = 0
        rows, cols = (np.rint(self.lattice.node_positions(axis)).astype(int) for axis in (0, 1))
        return chances[:, rows][:, :, cols]
