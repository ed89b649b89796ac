"""The sites that could be touched next, and how much knowing each one's label is worth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from phantommap.learn.adaptive.answers import Floats
from phantommap.learn.adaptive.belief import Belief
from phantommap.learn.adaptive.network import trained_network
from phantommap.learn.distances import centres_mm, distances_mm
from phantommap.learn.questions import Observation, Surface
from phantommap.maps.geometry import Site

SIDE_MM = 3.0
MOST_POSITIONS = 160  # along either side of a square map
BLOCKS = 17  # along either side: only the best site of each block is weighed in full
FAR_SHARE = 0.5  # of the two reaches that the network predicts
FIELD_SHARE = 0.5  # the fields' part in the reach; the network's own is the rest
# A find pays again in later questions, which one step ahead cannot see. So surprising labels count
# for more, by a power that falls during the session, and so do gaps while time remains.
FIRST_CURIOSITY, LAST_CURIOSITY = 1.1, 0.2
ROAMING = 0.6
FOLLOW_UP_SHARE = 0.25  # of the session: with less left, a find cannot be mapped in full
HIDDEN_ODDS = 0.03
GAP_SHARE = 0.1  # of the map's side
ASKED_MM = 1.0  # an answer tells little that one this close has not
UNSURE_MM = 6.0  # where the person could not say, they probably cannot say nearby
SETTLED = 0.01  # a fixed site whose label is less doubtful than this is not asked again
MOST_ASKS = 8  # of a fixed site
MOST_UNSURE = 2


@dataclass(frozen=True)
class Candidates:
    boxes: NDArray[np.intp]  # (candidate, 4), as in Site
    chances: Floats  # (candidate, 6)
    worth: Floats  # in proportion to the error that knowing the label would remove

    def site(self, index: int) -> Site:
        return Site(*self.boxes[index].tolist())


class FreeSites:
    """Small squares anywhere on the touchable skin."""

    def __init__(self, surface: Surface) -> None:
        grid = self._grid = surface.grid
        mapped = np.ones(grid.shape, bool) if surface.mapped is None else surface.mapped
        touchable = mapped if surface.touchable is None else surface.touchable
        usual = round(min(SIDE_MM / grid.cell_mm, min(grid.shape) / 10))
        for side in range(max(usual, surface.smallest), surface.smallest - 1, -1):
            fits = _window_means(touchable, side, grid.wraps, outside=0) > 1 - 0.5 / side**2
            if fits.any():
                break
        self._side, self._touchable = side, touchable
        self._smallest = surface.smallest
        self._gap_mm = GAP_SHARE * math.sqrt(np.count_nonzero(mapped) + 1) * grid.cell_mm
        step = math.ceil(math.sqrt(np.count_nonzero(fits) + 1) / MOST_POSITIONS)
        self._rows, self._cols = (np.flatnonzero(fits.any(axis=axis))[::step] for axis in (1, 0))
        # Errors on skin that is not mapped do not count.
        reach = 2 * round(math.sqrt(grid.rows * grid.cols) / 20) + side
        counted = _window_means(mapped, reach, grid.wraps, outside=1, before=(reach - side) // 2)
        self._weights = (fits * counted)[np.ix_(self._rows, self._cols)].astype(np.float32)

    def rate(self, belief: Belief, observations: Sequence[Observation], left: float) -> Candidates:
        """`left` is the share of the session that is still to come."""
        rows, cols, side = self._rows, self._cols, self._side
        if not self._weights.any():
            return Candidates(np.empty((0, 4), np.intp), np.empty((0, 6)), np.empty(0))
        down, across = (
            belief.lattice.spread(axis, corners + (side - 1) / 2)
            for axis, corners in enumerate((rows, cols))
        )
        logits, reach = (down @ each @ across.T for each in _node_maps(belief))
        gaps = self._away_from(belief.sites, self._gap_mm)
        log_chances = trained_network().log_chances(_with_hidden(logits, gaps))
        unsure = [site for o in observations if o.fingers is None for site in o.probe.sites]
        worth = _worth(log_chances, reach, left) * self._weights
        worth *= 1 + ROAMING * min(left / FOLLOW_UP_SHARE, 1) * gaps
        worth *= self._away_from(belief.sites, ASKED_MM) * self._away_from(unsure, UNSURE_MM)

        best = _best_of_blocks(worth)
        row, col = np.divmod(best[worth.ravel()[best] > 0], len(cols))
        boxes = np.stack([rows[row], cols[col], *[np.full_like(row, side)] * 2], axis=1)
        return Candidates(boxes, np.exp(log_chances[:, row, col]).T, worth[row, col])

    def allows(self, site: Site) -> bool:
        cells = self._touchable[self._grid.cells(site)]
        return (
            min(site[2:]) >= self._smallest and np.count_nonzero(cells) == site.height * site.width
        )

    def _away_from(self, sites: Sequence[Site], distance_mm: float) -> Floats:
        grid, centres = self._grid, centres_mm(sites, self._grid)
        near = []
        for axis, corners in enumerate((self._rows, self._cols)):
            on_axis = np.eye(2)[axis]
            places = np.outer((corners + self._side / 2) * grid.cell_mm, on_axis)
            apart = distances_mm(places, centres * on_axis, grid) / distance_mm
            near.append(np.exp(-np.minimum(apart**2, 30), dtype=np.float32))
        return np.exp(-np.minimum(3 * near[0] @ near[1].T, 30))


class FixedSites:
    """The contacts of a coarse array. Each is asked until its label is settled."""

    def __init__(self, surface: Surface) -> None:
        touchable = surface.mapped if surface.touchable is None else surface.touchable
        self._sites = [
            site
            for site in dict.fromkeys(surface.sites or ())
            if touchable is None or touchable[surface.grid.cells(site)].all()
        ]
        self.allows = set(self._sites).__contains__

    def rate(self, belief: Belief, observations: Sequence[Observation], left: float) -> Candidates:
        numbers = {site: number for number, site in enumerate(self._sites)}
        asks, unsure = np.zeros((2, len(numbers)))
        for each in observations:
            touched = [numbers[site] for site in each.probe.sites if site in numbers]
            (unsure if each.fingers is None else asks)[touched] += 1

        boxes = np.array(self._sites, np.intp).reshape(-1, 4)
        down, across = (
            belief.lattice.spread(axis, boxes[:, axis] + (boxes[:, axis + 2] - 1) / 2)
            for axis in (0, 1)
        )
        logits, reach = ((down @ each * across).sum(axis=-1) for each in _node_maps(belief))
        log_chances = trained_network().log_chances(logits)
        for site, own in zip(belief.sites, belief.output.site_beliefs[-1].T, strict=True):
            if site in numbers:
                log_chances[:, numbers[site]] = own
        chances = np.exp(log_chances).T
        open_ = (asks == 0) | ((1 - chances.max(axis=1) > SETTLED) & (asks < MOST_ASKS))
        open_ &= unsure < MOST_UNSURE
        worth = _worth(log_chances, reach, left) / (1 + asks + 9 * unsure)
        return Candidates(boxes[open_], chances[open_], worth[open_])


def _node_maps(belief: Belief) -> tuple[Floats, Floats]:
    """Each finger's logits, and how much error an answer would reach."""
    output = belief.output
    logits = output.logits[-1][:, 0]
    learnt = np.exp(output.reach[:, 0]) @ np.array([1 - FAR_SHARE, FAR_SHARE], np.float32)
    chances = np.exp(trained_network().log_chances(logits))[1:]
    derived = output.fields[0].reach(chances * (1 - chances))
    return logits, learnt ** (1 - FIELD_SHARE) * derived**FIELD_SHARE


def _with_hidden(logits: Floats, gaps: Floats) -> Floats:
    """Allows for a finger that was never named to hide in a gap between the sites asked."""
    hidden = np.maximum(logits.max(axis=0), 0) + np.log(HIDDEN_ODDS * gaps + 1e-9)
    unfound = logits.max(axis=(1, 2), keepdims=True) < 0
    return np.where(unfound, np.maximum(logits, hidden), logits)


def _worth(log_chances: Floats, reach: Floats, left: float) -> Floats:
    chances = np.exp(log_chances)
    spreads = chances * (1 - chances) + 1e-9
    entropy = -(chances * log_chances).sum(axis=0) + 1e-9
    curiosity = LAST_CURIOSITY + left * (FIRST_CURIOSITY - LAST_CURIOSITY)
    return (spreads[1:] * reach).sum(axis=0) * (entropy / spreads.sum(axis=0)) ** curiosity


def _best_of_blocks(values: Floats) -> NDArray[np.intp]:
    """The flat index of each block's largest value."""
    side = math.ceil(math.sqrt(values.size) / BLOCKS)
    index = np.arange(values.size).reshape(values.shape)
    index = np.pad(index, [(0, -length % side) for length in values.shape], mode="edge")
    blocks = index.reshape(len(index) // side, side, -1, side).swapaxes(1, 2).reshape(-1, side**2)
    return blocks[np.arange(len(blocks)), values.ravel()[blocks].argmax(axis=1)]


def _window_means(
    mask: NDArray[np.bool_], side: int, wraps: bool, outside: int, before: int = 0
) -> Floats:
    """The mean over the square that starts `before` cells above and to the left of each cell."""
    margin = (before + 1, side - before - 1)
    padded = np.pad(mask, (margin, (0, 0)), constant_values=outside)
    if wraps:
        padded = np.pad(padded, ((0, 0), margin), mode="wrap")
    else:
        padded = np.pad(padded, ((0, 0), margin), constant_values=outside)
    sums = padded.cumsum(axis=0).cumsum(axis=1)
    sums = sums[side:] - sums[:-side]
    return (sums[:, side:] - sums[:, :-side]) / side**2
