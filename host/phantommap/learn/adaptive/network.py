"""The network that turns answers into a map.

Every finger runs through the same weights. Three rounds alternate between the questions, where
belief propagation says exactly what each answer implies for each of its sites, and the lattice,
where a U-Net applies what was learnt about shapes. The last round also sees the fields, and learns
how far to trust them. Training runs this same code on torch tensors.

Logits come in tens: each finger's alone against nothing, then each finger's part in that of a pair.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phantommap.learn.adaptive.answers import (
    HOLDS,
    IS_PAIR,
    SLOTS,
    STATE_COUNT,
    STATE_SETS,
    UNIONS,
    WITH_STATE,
)
from phantommap.learn.adaptive.arrays import Array, unfold
from phantommap.learn.adaptive.evidence import Evidence
from phantommap.learn.adaptive.field_inputs import field_features, fit_fields
from phantommap.learn.adaptive.fields import Fields
from phantommap.learn.adaptive.layers import WIDTHS, Layers, Stage

WEIGHTS_PATH = Path(__file__).with_name("weights.npz")
SITE_WIDTHS = (24, 8)
NODE_WIDTH = 4  # a logit, two numbers for the sites nearby, and the finger's part in pairs
FINE, MIDDLE, COARSE, FINE_NO_BLOCK = Stage(0), Stage(1), Stage(2), Stage(0, has_block=False)
ROUNDS = (
    [FINE_NO_BLOCK, MIDDLE, COARSE, MIDDLE, FINE_NO_BLOCK],
    [FINE, MIDDLE, COARSE, COARSE, MIDDLE, FINE_NO_BLOCK],
    [FINE, MIDDLE, COARSE, COARSE, MIDDLE, MIDDLE, FINE],
)
REACHES_MM = (4.0, 10.0)  # how far around a site the errors that go with its own are summed
HEAD_WIDTH = 24
FIRST_TRUST = 0.25  # in the fields, before training
LOGIT_SCALE = 4.0
PAIR_LOGIT = -3.0  # each finger's part, before training
PRIOR = np.array([0.6, *[0.08] * 5, *[0.0005] * 10], np.float32)  # of the states
TINY = 1e-12

_PAIR_ODDS = 0.02**IS_PAIR  # with which answers alone are read
_STATE_LOGITS = np.vstack([HOLDS[1:] * (1 - IS_PAIR / 2), HOLDS[1:] * IS_PAIR]).T.copy()


class Output(NamedTuple):
    logits: list[Array]  # each round's (10, session, node row, node column)
    reach: Array  # (finger, session, node row, node column, 2): log of the area that errs as one
    # (finger, session, node row, node column): if the finger is there, the log of the expected size
    # of its region, counting as 0 one that an answer has found.
    unfound: Array
    site_beliefs: list[Array]  # each round's (state, site): log chances
    cavities: Array  # (state, question, 3): each site's chances, had the question not been asked
    fields: list[Fields]  # each session's


class Network(Layers):
    def __call__(self, evidence: Evidence) -> Output:
        xp, earlier = self.xp, evidence.earlier
        known = xp.broadcast_to(earlier[:1], earlier[1:].shape)
        start = self.dense("earlier", xp.concatenate([earlier[1:], known], axis=-1), WIDTHS[0])
        levels = {0: start}
        earlier_at_sites = self.at_sites(earlier, evidence)[..., 0]
        guess = xp.log(xp.asarray(PRIOR))[:, None]
        on_map = around = beliefs = xp.broadcast_to(guess, (STATE_COUNT, len(evidence.nodes)))
        messages = xp.zeros((STATE_COUNT, len(evidence.members), SLOTS), dtype=xp.float32)
        logits, site_beliefs = [], []
        for number, stages in enumerate(ROUNDS):
            messages = self._messages(self._cavities(beliefs, messages, evidence), evidence)
            slots, count = evidence.members.reshape(-1), len(evidence.nodes) + 1
            sums = self.add_at(messages.reshape(STATE_COUNT, -1, 1), slots, count)
            heard = self.log_softmax(sums[:, :-1, 0])
            features = self._site_features(heard, around, on_map, earlier_at_sites, evidence)
            if last := number == len(ROUNDS) - 1:
                fields = fit_fields(self.plain(heard), self.plain(around), evidence.places)
                scores, on_nodes, on_sites = map(xp.asarray, field_features(fields))
                features = xp.concatenate([features, on_sites], axis=-1)
                levels[0] = levels[0] + self.dense("fields", on_nodes, WIDTHS[0])
            sites = self.silu(self.dense(f"{number}.sites.in", features, SITE_WIDTHS[0]))
            skin = self.dense(f"{number}.geometry", evidence.geometry, WIDTHS[0], 0)[:, :, None]
            levels[0] = levels[0] + self._onto_lattice(f"{number}.sites", sites, evidence) + skin
            self.u_net(str(number), stages, levels, evidence.wraps)

            at_nodes = self.dense(f"{number}.nodes", levels[0], 4 * NODE_WIDTH, 0.1)
            if last:
                both = xp.concatenate([levels[0], on_nodes], axis=-1)
                head = self.relu(self.dense("head", both, HEAD_WIDTH))
                trust = self.dense("trust", head, 4, 0.1) + FIRST_TRUST
                into_logits = xp.asarray(np.eye(4 * NODE_WIDTH, dtype=np.float32)[::NODE_WIDTH])
                change = self.dense("shift", head, 4 * NODE_WIDTH, 0.1)
                at_nodes = at_nodes + change + (trust * scores) @ into_logits
            by_node = unfold(at_nodes)
            logits.append(self._logits(by_node[..., 0], by_node[..., -1], LOGIT_SCALE))
            read = self.at_sites(at_nodes, evidence)
            on_map = self.log_states(self._logits(read[..., 0], read[..., -1], LOGIT_SCALE))
            # What the surroundings say of a site's state. It is not the map's chance there: that
            # holds the site's own answers already, and a contact is larger than a cell.
            both = xp.concatenate([read, sites], axis=-1)
            hidden = self.silu(self.dense(f"{number}.around.in", both, SITE_WIDTHS[0]))
            change = self.dense(f"{number}.around.out", hidden, 2, 0.1)
            alone, paired = read[..., 0] + change[..., 0], read[..., -1] + change[..., 1]
            around = self.log_states(self._logits(alone, paired, 2))
            beliefs = self.log_softmax(around + heard)
            site_beliefs.append(beliefs)
        reach = unfold(self.dense("reach", head, 4 * len(REACHES_MM), 0.1))
        wide = self.relu(self.dense("unfound.in", xp.concatenate([levels[0], head], axis=-1), 16))
        unfound = unfold(self.dense("unfound.out", wide, 4, 0.1))[..., 0] - 1
        cavities = self._cavities(beliefs, messages, evidence)
        return Output(logits, reach, unfound, site_beliefs, cavities, fields)

    def log_states(self, logits: Array) -> Array:
        """From (10, ...) to the log chances of the states."""
        return self.log_softmax(self._mixed(_STATE_LOGITS, logits))

    def marginals(self, log_states: Array) -> Array:
        """(6, ...): the chance of nothing, then each finger's own."""
        return self._mixed(HOLDS, self.xp.exp(log_states))

    def _mixed(self, matrix: np.ndarray, values: Array) -> Array:
        product = self.xp.asarray(matrix) @ values.reshape(len(values), -1)
        return product.reshape(len(matrix), *values.shape[1:])

    def _logits(self, alone: Array, paired: Array, scale: float) -> Array:
        return self.xp.concatenate([scale * alone - 2, scale * paired + PAIR_LOGIT])

    def _cavities(self, beliefs: Array, messages: Array, evidence: Evidence) -> Array:
        # An empty slot acts as a site that is certain to be nothing.
        empty = self.xp.asarray(-50 * (1 - HOLDS[:1].T))
        at_slots = self.xp.concatenate([beliefs, empty], axis=1)[:, evidence.members]
        return self.xp.exp(self.log_softmax(at_slots - messages).clip(-40))

    def _messages(self, cavities: Array, evidence: Evidence) -> Array:
        """The log chance of each answer given one site's state, with its other sites summed out."""
        xp, likelihoods = self.xp, evidence.likelihoods
        if not (evidence.members[:, 1] < len(evidence.nodes)).any():
            return xp.log(likelihoods[:, STATE_SETS].T + TINY)[:, :, None] + 0 * cavities
        slots = xp.moveaxis(cavities, 0, -1)
        others = slots[:, [1, 0, 0], :, None] * slots[:, [2, 2, 1], None]
        sets = (others.reshape(-1, len(UNIONS)) @ xp.asarray(UNIONS)).reshape(len(slots), SLOTS, -1)
        return xp.log(xp.moveaxis(sets @ likelihoods[:, WITH_STATE], -1, 0) + TINY)

    def _site_features(
        self, heard: Array, around: Array, on_map: Array, earlier: Array, evidence: Evidence
    ) -> Array:
        xp = self.xp
        alone = self.log_softmax(heard + xp.asarray(np.log(_PAIR_ODDS))[:, None])
        said, believed = self.marginals(alone), self.marginals(on_map)
        updated = self.marginals(self.log_softmax(around + heard))
        beside = xp.asarray(np.eye(5, k=1) + np.eye(5, k=-1), dtype=xp.float32)
        zeros = xp.zeros_like(said[1:])
        features = [
            said[1:],
            said[0],
            beside @ said[1:],
            xp.tanh(xp.log(said[1:] + TINY) / 8),
            xp.tanh(alone[0] / 8),
            updated[1:],
            updated[0],
            2 * (updated - believed)[1:],
            2 * (said * (1 - believed))[1:],
            2 * ((1 - said) * believed)[1:],
            xp.tanh(xp.log((believed[1:] + TINY) / (1.0001 - believed[1:])) / 6),
            earlier[1:],
            (earlier * updated).sum(axis=0) - (earlier * earlier).sum(axis=0),
            *evidence.traits.T,
            said[1:] - xp.exp(alone[1:6]),
            evidence.leads,
        ]
        return xp.stack([each + zeros for each in features], axis=-1)

    def at_sites(self, at_nodes: Array, evidence: Evidence) -> Array:
        by_node = at_nodes.reshape(len(at_nodes), -1, at_nodes.shape[-1] // 4)
        return (by_node[:, evidence.nodes] * evidence.weights[..., None]).sum(axis=2)

    def _onto_lattice(self, name: str, sites: Array, evidence: Evidence) -> Array:
        _, sessions, rows, cols, _ = evidence.earlier.shape
        shares = self.dense(f"{name}.out", sites, SITE_WIDTHS[1])[:, :, None]
        shares = (shares * evidence.weights[..., None]).reshape(5, -1, SITE_WIDTHS[1])
        sums = self.add_at(shares, evidence.nodes.reshape(-1), 4 * sessions * rows * cols)
        return self.dense(f"{name}.cells", sums.reshape(5, sessions, rows, cols, -1), WIDTHS[0], 3)


@cache
def trained_network() -> Network:
    with np.load(WEIGHTS_PATH) as stored:
        return Network({name: stored[name].astype(np.float32) for name in stored.files})
