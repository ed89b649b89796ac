"""Precise borders between the sites: a Gaussian process per finger, felt where it is above zero."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phantommap.learn.adaptive.answers import Floats
from phantommap.learn.adaptive.propagation import MEAN, propagate
from phantommap.learn.adaptive.tiles import Tile, tiles

MOST_SITES = 96  # for each finger and tile; the cost grows with the cube
MARGIN_NODES = 8  # sites this far outside a tile still act on it
NODES_PER_DOUBT = 25.0  # a site that is surely another finger counts as this much further away
DOUBT_SAMPLES = 96  # for each finger and tile


class Sites(NamedTuple):
    places: Floats  # (site, 2), in nodes
    noise: Floats  # (site,): the variance of the field under it, from contact to contact
    chances: Floats  # (finger, site): rough ones, to tell which sites matter to which finger
    ratios: Floats  # (finger, site): how much likelier its answers are if it is this finger


class Fields:
    """`means` and `variances` are (finger, node row, node column)."""

    def __init__(self, sites: Sites, shape: tuple[int, int], wraps: bool) -> None:
        self.means = np.full((5, *shape), MEAN, np.float32)
        self.variances = np.ones_like(self.means)
        # (finger, site): mean over deviation, without the site's own answers; NaN if left out.
        self.scores = np.full_like(sites.ratios, np.nan)
        self._fitted = [(tile, self._fit(tile, sites)) for tile in tiles(shape, wraps)]

    def reach(self, doubts: Floats) -> Floats:
        """For each finger and node, the sum of the doubt at all nodes times squared correlation.

        This is in proportion to the error that an answer there can be expected to remove.
        """
        reach = np.empty_like(doubts)
        for tile, factors in self._fitted:
            places = tile.node_places()
            for finger, known in enumerate(factors):
                running = tile.part(doubts)[finger].cumsum()
                variances = tile.part(self.variances)[finger].ravel()
                each = running[-1] / DOUBT_SAMPLES
                nodes = running.searchsorted(each * (np.arange(DOUBT_SAMPLES) + 0.5))
                shared = tile.with_nodes(places[nodes]) - known[:, nodes].T @ known
                tile.part(reach)[finger].flat[:] = (each / variances[nodes]) @ shared**2 / variances
        return reach

    def _fit(self, tile: Tile, sites: Sites) -> list[Floats]:
        """Returns, for each finger, the factor (site, node) of the covariance that was removed."""
        outside = tile.outside(sites.places)
        near = np.flatnonzero(outside <= MARGIN_NODES)
        if not len(near):
            return [np.zeros((0, len(tile.node_places())), np.float32)] * 5
        chosen = near[_nearest(tile, sites.places[near], sites.chances[:, near])]
        places, noise = sites.places[chosen], sites.noise[chosen]
        ratios = np.take_along_axis(sites.ratios, chosen, axis=1)
        whitens, weights, scores = propagate(tile.among(places), ratios, noise)
        fingers, own = np.nonzero(outside[chosen] <= 0)
        self.scores[fingers, chosen[fingers, own]] = scores[fingers, own]

        factors = []
        for finger, whiten in enumerate(whitens):
            with_nodes = tile.with_nodes(places[finger])
            tile.part(self.means)[finger].flat[:] = MEAN + weights[finger] @ with_nodes
            factors.append(known := whiten @ with_nodes)
            left = 1 - np.einsum("ij,ij->j", known, known)
            tile.part(self.variances)[finger].flat[:] = np.maximum(left, 0) + noise.min()
        return factors


def _nearest(tile: Tile, places: Floats, chances: Floats) -> NDArray[np.intp]:
    """(finger, site): the sites in or next to each finger's regions."""
    if len(places) <= MOST_SITES:
        return np.tile(np.arange(len(places)), (5, 1))
    apart = tile.distances(places)
    remoteness = [(apart + NODES_PER_DOUBT * (1 - each[:, None])).min(axis=0) for each in chances]
    return np.argsort(remoteness, kind="stable")[:, :MOST_SITES]
