"""Precise borders between the sites: a Gaussian process per finger, felt where it is above zero.

Covariances follow true distances in space, so they hold on a taper and over the tip.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phantommap.learn.adaptive.answers import Floats
from phantommap.learn.adaptive.lattice import PATCH_CELLS, PATCH_PITCH_MM, Lattice
from phantommap.learn.adaptive.propagation import MEAN, propagate

# The kernel is a sum of Gaussians. Lengths are in the unit of `Lattice.field_points`.
KERNEL = ((10.0, 0.86), (4.5, 0.134), (1.8, 0.006))  # length, and share of the variance
LEAST_NOISE, NOISE_PER_SLIP = 0.02, 0.38  # of a field under a site; the second by the level's root
MOST_SITES = 96  # for each finger and tile; the cost grows with the cube
# Beyond so many sites, tiles are solved by themselves, so that time grows only with the area.
UNTILED_SITES, TILE_NODES = 340, 56
MARGIN = 10.0  # sites this far outside a tile still act on it
DISTANCE_PER_DOUBT = 25.0  # a site that is surely another finger counts as this much further away
DOUBT_SAMPLES = 96  # for each finger and tile
# A tile that is larger than the paper's patch is mostly empty skin. Only so many nodes are weighed.
DOUBTFUL_NODES = 800

Tile = tuple[slice, slice]  # of nodes


class Places(NamedTuple):
    """Where one session's sites lie."""

    lattice: Lattice
    in_nodes: Floats  # (site, 2)
    points: Floats  # (site, 3)
    slip_level: float


class Fields:
    """`means` and `variances` are (finger, node row, node column).

    `ratios` (finger, site) says how much likelier a site's answers are if it is that finger. Rough
    `chances` of the same shape tell which sites matter to which finger.
    """

    def __init__(self, places: Places, chances: Floats, ratios: Floats) -> None:
        lattice = self._lattice = places.lattice
        # On a coarser lattice, which is a whole limb's, a touch is also placed less exactly.
        coarseness = max(lattice.pitch_mm / PATCH_PITCH_MM, 1)
        self._noise = coarseness**2 * (LEAST_NOISE**2 + NOISE_PER_SLIP**2 * places.slip_level)
        self.means = np.full((len(ratios), *lattice.node_shape), MEAN, np.float32)
        self.variances = np.ones_like(self.means)
        # (finger, site): mean over deviation, without the site's own answers; NaN if left out.
        self.scores = np.full_like(ratios, np.nan)
        tiles = _tiles(lattice.node_shape, len(places.points))
        self._fitted = [(tile, self._fit(tile, places, chances, ratios)) for tile in tiles]

    def reach(self, doubts: Floats) -> Floats:
        """For each finger and node, the sum of the doubt at all nodes times squared correlation.

        This is in proportion to the error that an answer there can be expected to remove.
        """
        reach = np.empty_like(doubts)
        for tile, factors in self._fitted:
            nodes = self._lattice.field_nodes[tile].reshape(-1, 3)
            weighed = DOUBTFUL_NODES if len(nodes) > 4 * PATCH_CELLS else len(nodes)
            for finger, known in enumerate(factors):
                running = doubts[finger][tile].cumsum()
                variances = self.variances[finger][tile].ravel()
                each = running[-1] / DOUBT_SAMPLES
                drawn = running.searchsorted(each * (np.arange(DOUBT_SAMPLES) + 0.5))
                at = np.argsort(doubts[finger][tile], axis=None)[-weighed:]
                shared = _covariance(nodes[drawn], nodes[at]) - known[:, drawn].T @ known[:, at]
                sums = (each / variances[drawn]) @ shared**2 / variances[at]
                reach[finger][tile] = sums[: len(at) // 4 + 1].mean()
                reach[finger][tile].flat[at] = sums
        return reach

    def _fit(self, tile: Tile, places: Places, chances: Floats, ratios: Floats) -> list[Floats]:
        """Returns, for each finger, the factor (site, node) of the covariance that was removed."""
        block = self._lattice.field_nodes[tile]
        nodes = block.reshape(-1, 3)
        starts, stops = np.transpose([(each.start, each.stop) for each in tile])
        own = ((starts <= places.in_nodes) & (places.in_nodes < stops)).all(axis=1)
        outside = _squares(places.points, block[::4, ::4].reshape(-1, 3)).min(axis=1)
        near = np.flatnonzero(own | (outside <= MARGIN**2))
        if not len(near):
            return [np.zeros((0, len(nodes)), np.float32)] * len(ratios)
        points = places.points[near]
        chosen = _nearest(points, chances[:, near])
        among = _covariance(points, points, float)[chosen[:, :, None], chosen[:, None]]
        sites = near[chosen]
        whitens, weights, scores = propagate(
            among.astype(np.float32), np.take_along_axis(ratios, sites, axis=1), self._noise
        )
        fingers, inside = np.nonzero(own[sites])
        self.scores[fingers, sites[fingers, inside]] = scores[fingers, inside]

        factors, with_nodes = [], _covariance(points, nodes)
        for finger, whiten in enumerate(whitens):
            part = with_nodes if len(whiten) == len(points) else with_nodes[chosen[finger]]
            self.means[finger][tile].flat[:] = MEAN + weights[finger] @ part
            factors.append(known := whiten @ part)
            left = 1 - np.einsum("ij,ij->j", known, known)
            self.variances[finger][tile].flat[:] = np.maximum(left, 0) + self._noise
        return factors


def _tiles(shape: tuple[int, int], site_count: int) -> list[Tile]:
    spans = []
    for side in shape:
        count = -(-side // TILE_NODES) if site_count > UNTILED_SITES else 1
        edges = np.linspace(0, side, count + 1).astype(int).tolist()
        spans.append([slice(*pair) for pair in itertools.pairwise(edges)])
    return [(down, across) for down in spans[0] for across in spans[1]]


def _squares(first: Floats, second: Floats, dtype: type = np.float32) -> Floats:
    """Squared distances, as one matrix product."""
    first, second = first - second[0], second - second[0]
    left = np.column_stack([-2 * first, (first**2).sum(axis=1), np.ones(len(first))])
    right = np.column_stack([second, np.ones(len(second)), (second**2).sum(axis=1)])
    return left.astype(dtype) @ right.astype(dtype).T


def _covariance(first: Floats, second: Floats, dtype: type = np.float32) -> Floats:
    squares = _squares(first, second, dtype)
    total, term = np.zeros_like(squares), np.empty_like(squares)
    for length, share in KERNEL:
        np.multiply(squares, -0.5 / length**2, out=term)
        np.exp(np.maximum(term, -18, out=term), out=term)  # denormal numbers would be far slower
        total += np.multiply(term, share, out=term)
    return total


def _nearest(points: Floats, chances: Floats) -> NDArray[np.intp]:
    """(finger, site): the sites in or next to each finger's regions."""
    if len(points) <= MOST_SITES:
        return np.tile(np.arange(len(points)), (len(chances), 1))
    apart = np.sqrt(np.maximum(_squares(points, points), 0))
    away = [(apart + DISTANCE_PER_DOUBT * (1 - each[:, None])).min(axis=0) for each in chances]
    return np.argsort(away, kind="stable")[:, :MOST_SITES]
