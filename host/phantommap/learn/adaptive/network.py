"""The network that turns answers into a map.

Every finger runs through the same weights. Three rounds alternate between the questions, where the
answer model says exactly what each answer implies for each of its sites, and the lattice, where
convolutions apply what was learnt about shapes. Training runs this same code on torch tensors.
Feature maps have the axes (finger, session, row, column, channel).
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from phantommap.learn.adaptive.answers import SLOTS, TOUCHED

Array = Any  # numpy's or torch's

WEIGHTS_PATH = Path(__file__).with_name("weights.npz")
WIDTHS = (16, 32, 48)  # channels at each level, finest first
SITE_WIDTHS = (24, 8)
NODE_WIDTH = 3  # a logit, and two more numbers for the sites nearby
# The levels that each round visits. A level followed by * gets a convolution, and the coarsest
# also hears from the whole map.
ROUNDS = ("0 1* 2* 2* 1* 0", "0* 1* 2* 2* 1* 0*", "0 1* 2* 1* 0* 0*")
REACHES_MM = (4.0, 10.0)  # how far around a site its worth is summed, on a map of 100×100 mm
LOGIT_SCALE = 4.0
FIRST_GUESS = (0.6, 0.08, 0.08, 0.08, 0.08, 0.08)
TINY = 1e-12


@dataclass(frozen=True)
class Evidence:
    """Sessions on lattices of one shape. Sites and questions are numbered through all of them."""

    nodes: Array  # (site, 4): the nodes around it
    weights: Array  # (site, 4)
    traits: Array  # (site, 2): its size, and the person's level of slips
    members: Array  # (question, 3): its sites, filled up with the number of sites
    likelihoods: Array  # (question, 32): of its answer, for each set of fingers
    earlier: Array  # (6, session, row, column, 4): an earlier map at the nodes, or zeros
    wraps: bool


class Output(NamedTuple):
    logits: list[Array]  # each round's (finger, session, node row, node column), against nothing
    reach: Array  # (finger, session, node row, node column, 2): log of the area that errs as one
    site_beliefs: list[Array]  # each round's (6, site): log chances of the site's majority
    cavities: Array  # (6, question, 3): each site's chances, had the question not been asked


class Network:
    """Runs on numpy. Training replaces `xp` and the first six methods."""

    xp: Any = np

    def __init__(self, weights: dict[str, Array]) -> None:
        self.weights = weights

    def weight(self, name: str, inputs: int, outputs: int, gain: float) -> Array:
        return self.weights[name]

    def relu(self, values: Array) -> Array:
        return np.maximum(values, 0)

    def silu(self, values: Array) -> Array:
        half = values / 2
        return half + half * np.tanh(half)

    def convolve(self, maps: Array, kernel: Array, wraps: bool) -> Array:
        """3×3, on (map, row, column, channel)."""
        count, rows, cols, channels = maps.shape
        padded = np.zeros((count, rows + 2, cols + 2, channels), maps.dtype)
        padded[:, 1:-1, 1:-1] = maps
        if wraps:
            padded[:, :, [0, -1]] = padded[:, :, [-2, 1]]
        # Three products of a row's windows copy a third of what one product of whole windows does.
        windows = sliding_window_view(padded, (3, channels), axis=(2, 3))
        windows = windows.reshape(count, (rows + 2) * cols, 3 * channels)
        top, middle, bottom = kernel.reshape(3, 3 * channels, -1)
        result = windows[:, : -2 * cols] @ top
        result += windows[:, cols:-cols] @ middle
        result += windows[:, 2 * cols :] @ bottom
        return result

    def add_at(self, values: Array, index: Array, length: int) -> Array:
        """Sums along the second of three axes, into the places that `index` gives."""
        first, _, last = values.shape
        places = (np.arange(first)[:, None] * length + index)[..., None] * last + np.arange(last)
        sums = np.zeros(first * length * last, values.dtype)
        np.add.at(sums, places.ravel(), values.ravel())
        return sums.reshape(first, length, last)

    def log_softmax(self, logits: Array) -> Array:
        shifted = logits - logits.max(axis=0)
        return shifted - np.log(np.exp(shifted).sum(axis=0))

    def log_chances(self, logits: Array) -> Array:
        """From the five fingers' logits to all six labels."""
        return self.log_softmax(self.xp.concatenate([self.xp.zeros_like(logits[:1]), logits]))

    def __call__(self, evidence: Evidence) -> Output:
        xp, earlier = self.xp, evidence.earlier
        known = xp.broadcast_to(earlier[:1], earlier[1:].shape)
        start = self._dense("earlier", xp.concatenate([earlier[1:], known], axis=-1), WIDTHS[0])
        levels = {0: start}
        earlier_at_sites = self.at_sites(earlier, evidence)[..., 0]
        guess = xp.log(xp.asarray(FIRST_GUESS, dtype=xp.float32))[:, None]
        on_map = around = beliefs = xp.broadcast_to(guess, earlier_at_sites.shape)
        messages = xp.zeros((6, len(evidence.members), SLOTS), dtype=xp.float32)
        logits, site_beliefs = [], []
        for number, route in enumerate(ROUNDS):
            messages = self._messages(self._cavities(beliefs, messages, evidence), evidence)
            slots = evidence.members.reshape(-1)
            sums = self.add_at(messages.reshape(6, -1, 1), slots, len(evidence.nodes) + 1)
            heard = self.log_softmax(sums[:, :-1, 0])
            features = self._site_features(heard, around, on_map, earlier_at_sites, evidence)
            sites = self.silu(self._dense(f"{number}.sites.in", features, SITE_WIDTHS[0]))
            levels[0] = levels[0] + self._onto_lattice(f"{number}.sites", sites, evidence)
            self._walk(str(number), route, levels, evidence.wraps)

            at_nodes = self._dense(f"{number}.nodes", levels[0], 4 * NODE_WIDTH, 0.1)
            logits.append(LOGIT_SCALE * unfold(at_nodes[..., ::NODE_WIDTH])[..., 0] - 2)
            read = self.at_sites(at_nodes, evidence)
            on_map = self.log_chances(LOGIT_SCALE * read[..., 0] - 2)
            # What the surroundings say of a site's label. It is not the map's chance there: that
            # holds the site's own answers already, and a contact is larger than a cell.
            both = xp.concatenate([read, sites], axis=-1)
            hidden = self.silu(self._dense(f"{number}.around.in", both, SITE_WIDTHS[0]))
            change = self._dense(f"{number}.around.out", hidden, 1, 0.1)[..., 0]
            around = self.log_chances(2 * (read[..., 0] + change) - 2)
            beliefs = self.log_softmax(around + heard)
            site_beliefs.append(beliefs)
        hidden = self.relu(self._dense("reach.in", levels[0], WIDTHS[0]))
        reach = unfold(self._dense("reach.out", hidden, 4 * len(REACHES_MM), 0.1))
        return Output(logits, reach, site_beliefs, self._cavities(beliefs, messages, evidence))

    def _cavities(self, beliefs: Array, messages: Array, evidence: Evidence) -> Array:
        # An empty slot acts as a site that is certain to be nothing.
        empty = self.xp.asarray([0, *[-50] * 5], dtype=self.xp.float32)[:, None]
        at_slots = self.xp.concatenate([beliefs, empty], axis=1)[:, evidence.members]
        return self.xp.exp(self.log_softmax(at_slots - messages))

    def _messages(self, cavities: Array, evidence: Evidence) -> Array:
        """The log chance of each answer given one site's label, with its other sites summed out."""
        xp = self.xp
        tables = evidence.likelihoods[:, TOUCHED.ravel()].reshape(-1, 6, 36)
        others = cavities[:, None, :, [1, 0, 0]] * cavities[None, :, :, [2, 2, 1]]
        chances = tables @ others.reshape(36, len(tables), SLOTS).swapaxes(0, 1)
        return xp.log(chances.swapaxes(0, 1) + TINY)

    def _site_features(
        self, heard: Array, around: Array, on_map: Array, earlier: Array, evidence: Evidence
    ) -> Array:
        xp = self.xp
        said, believed = xp.exp(heard), xp.exp(on_map)
        updated = xp.exp(self.log_softmax(around + heard))
        beside = xp.asarray(np.eye(5, k=1) + np.eye(5, k=-1), dtype=xp.float32)
        zeros = xp.zeros_like(said[1:])
        features = [
            said[1:],
            said[0],
            beside @ said[1:],
            xp.tanh(heard[1:] / 8),
            xp.tanh(heard[0] / 8),
            updated[1:],
            updated[0],
            2 * (updated - believed)[1:],
            2 * (said * (1 - believed))[1:],
            2 * ((1 - said) * believed)[1:],
            xp.tanh((on_map[1:] - xp.log(1.0001 - believed[1:])) / 6),
            earlier[1:],
            (earlier * updated).sum(axis=0) - (earlier * earlier).sum(axis=0),
            *evidence.traits.T,
        ]
        return xp.stack([each + zeros for each in features], axis=-1)

    def at_sites(self, at_nodes: Array, evidence: Evidence) -> Array:
        by_node = at_nodes.reshape(len(at_nodes), -1, at_nodes.shape[-1] // 4)
        return (by_node[:, evidence.nodes] * evidence.weights[..., None]).sum(axis=2)

    def _onto_lattice(self, name: str, sites: Array, evidence: Evidence) -> Array:
        _, sessions, rows, cols, _ = evidence.earlier.shape
        shares = self._dense(f"{name}.out", sites, SITE_WIDTHS[1])[:, :, None]
        shares = (shares * evidence.weights[..., None]).reshape(5, -1, SITE_WIDTHS[1])
        sums = self.add_at(shares, evidence.nodes.reshape(-1), 4 * sessions * rows * cols)
        return self._dense(f"{name}.cells", sums.reshape(5, sessions, rows, cols, -1), WIDTHS[0], 3)

    def _walk(self, name: str, route: str, levels: dict[int, Array], wraps: bool) -> None:
        last = 0
        for number, stop in enumerate(route.split()):
            level, step = int(stop[0]), f"{name}.{number}"
            if level > last:
                down = self._dense(f"{step}.down", fold(levels[last]), WIDTHS[level])
                levels[level] = levels[level] + down if level in levels else down
            elif level < last:
                up = self._dense(f"{step}.up", levels[last], 4 * WIDTHS[level], 0.3)
                levels[level] = levels[level] + unfold(up)
            if stop.endswith("*"):
                levels[level] = levels[level] + self._block(step, levels[level], level, wraps)
            last = level

    def _block(self, name: str, maps: Array, level: int, wraps: bool) -> Array:
        xp, width = self.xp, WIDTHS[level]
        # The finest level is too large to afford the smoother steps that keep the others alive.
        activate = self.silu if level else self.relu
        if level:
            maps = maps * ((maps * maps).sum(axis=-1, keepdims=True) / width + 0.01) ** -0.5
        kernel = self.weight(f"{name}.kernel", 9 * width, width, 1.4)
        hidden = self.convolve(maps.reshape(-1, *maps.shape[2:]), kernel, wraps).reshape(maps.shape)
        shared = self._dense(f"{name}.fingers", maps.sum(axis=0) / 5, width, 0.5)
        if level == len(WIDTHS) - 1:
            pools = [pool(maps, axis=(2, 3), keepdims=True) for pool in (xp.mean, xp.amax)]
            own = xp.concatenate(pools, axis=-1)
            whole = xp.concatenate([own, xp.zeros_like(own) + own.mean(axis=0)], axis=-1)
            summary = self.silu(self._dense(f"{name}.whole", whole, width))
            shared = shared + self._dense(f"{name}.back", summary, width, 0.3)
        mix = self.weight(f"{name}.mix", width, width, 0.4)
        return (activate(hidden + shared).reshape(-1, width) @ mix).reshape(maps.shape)

    def _dense(self, name: str, values: Array, width: int, gain: float = 1.0) -> Array:
        inputs = values.shape[-1]
        result = values.reshape(-1, inputs) @ self.weight(name, inputs, width, gain)
        result += self.weight(f"{name}.bias", 1, width, 0)
        return result.reshape(*values.shape[:-1], width)


def fold(maps: Array) -> Array:
    """Halves the rows and columns, moving each 2×2 square into the channels."""
    *lead, rows, cols, channels = maps.shape
    squares = maps.reshape(-1, 2, cols // 2, 2 * channels).swapaxes(1, 2)
    return squares.reshape(*lead, rows // 2, cols // 2, 4 * channels)


def unfold(maps: Array) -> Array:
    """The inverse of `fold`."""
    *lead, rows, cols, channels = maps.shape
    squares = maps.reshape(-1, cols, 2, channels // 2).swapaxes(1, 2)
    return squares.reshape(*lead, 2 * rows, 2 * cols, channels // 4)


@cache
def trained_network() -> Network:
    with np.load(WEIGHTS_PATH) as stored:
        return Network({name: stored[name].astype(np.float32) for name in stored.files})
