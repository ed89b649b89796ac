"""The network that turns answers into a map.

Every finger runs through the same weights. Three rounds alternate between the questions, where the
answer model says exactly what each answer implies for each of its sites, and the lattice, where
convolutions apply what was learnt about shapes. The last round also sees the fields, and learns how
far to trust them. Training runs this same code on torch tensors.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phantommap.learn.adaptive.answers import SLOTS, TOUCHED
from phantommap.learn.adaptive.arrays import Array, unfold
from phantommap.learn.adaptive.evidence import Evidence
from phantommap.learn.adaptive.field_inputs import field_features, fit_fields
from phantommap.learn.adaptive.fields import Fields
from phantommap.learn.adaptive.layers import WIDTHS, Layers

WEIGHTS_PATH = Path(__file__).with_name("weights.npz")
SITE_WIDTHS = (24, 8)
NODE_WIDTH = 3  # a logit, and two more numbers for the sites nearby
# The levels that each round visits. The coarsest also hears from the whole map.
ROUNDS = ("0 1* 2* 1* 0", "0* 1* 2* 2* 1* 0", "0* 1* 2* 2* 1* 1* 0*")
REACHES_MM = (4.0, 10.0)  # how far around a site its worth is summed, on a map of 100×100 mm
HEAD_WIDTH = 24
FIRST_TRUST = 0.25  # in the fields, before training
LOGIT_SCALE = 4.0
FIRST_GUESS = (0.6, 0.08, 0.08, 0.08, 0.08, 0.08)
TINY = 1e-12


class Output(NamedTuple):
    logits: list[Array]  # each round's (finger, session, node row, node column), against nothing
    reach: Array  # (finger, session, node row, node column, 2): log of the area that errs as one
    site_beliefs: list[Array]  # each round's (6, site): log chances of the site's majority
    cavities: Array  # (6, question, 3): each site's chances, had the question not been asked
    fields: list[Fields]  # each session's


class Network(Layers):
    def __call__(self, evidence: Evidence) -> Output:
        xp, earlier = self.xp, evidence.earlier
        known = xp.broadcast_to(earlier[:1], earlier[1:].shape)
        start = self.dense("earlier", xp.concatenate([earlier[1:], known], axis=-1), WIDTHS[0])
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
            if last := number == len(ROUNDS) - 1:
                fields = fit_fields(self, heard, around, evidence)
                scores, on_nodes, on_sites = map(xp.asarray, field_features(fields))
                features = xp.concatenate([features, on_sites], axis=-1)
                levels[0] = levels[0] + self.dense("fields", on_nodes, WIDTHS[0])
            sites = self.silu(self.dense(f"{number}.sites.in", features, SITE_WIDTHS[0]))
            levels[0] = levels[0] + self._onto_lattice(f"{number}.sites", sites, evidence)
            self.walk(str(number), route, levels, evidence.wraps)

            at_nodes = self.dense(f"{number}.nodes", levels[0], 4 * NODE_WIDTH, 0.1)
            if last:
                both = xp.concatenate([levels[0], on_nodes], axis=-1)
                head = self.relu(self.dense("head", both, HEAD_WIDTH))
                trust = self.dense("trust", head, 4, 0.1) + FIRST_TRUST
                into_logits = xp.asarray(np.eye(4 * NODE_WIDTH, dtype=np.float32)[::NODE_WIDTH])
                change = trust * scores + self.dense("shift", head, 4, 0.1)
                at_nodes = at_nodes + change @ into_logits
            logits.append(LOGIT_SCALE * unfold(at_nodes[..., ::NODE_WIDTH])[..., 0] - 2)
            read = self.at_sites(at_nodes, evidence)
            on_map = self.log_chances(LOGIT_SCALE * read[..., 0] - 2)
            # What the surroundings say of a site's label. It is not the map's chance there: that
            # holds the site's own answers already, and a contact is larger than a cell.
            both = xp.concatenate([read, sites], axis=-1)
            hidden = self.silu(self.dense(f"{number}.around.in", both, SITE_WIDTHS[0]))
            change = self.dense(f"{number}.around.out", hidden, 1, 0.1)[..., 0]
            around = self.log_chances(2 * (read[..., 0] + change) - 2)
            beliefs = self.log_softmax(around + heard)
            site_beliefs.append(beliefs)
        reach = unfold(self.dense("reach", head, 4 * len(REACHES_MM), 0.1))
        cavities = self._cavities(beliefs, messages, evidence)
        return Output(logits, reach, site_beliefs, cavities, fields)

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
        shares = self.dense(f"{name}.out", sites, SITE_WIDTHS[1])[:, :, None]
        shares = (shares * evidence.weights[..., None]).reshape(5, -1, SITE_WIDTHS[1])
        sums = self.add_at(shares, evidence.nodes.reshape(-1), 4 * sessions * rows * cols)
        return self.dense(f"{name}.cells", sums.reshape(5, sessions, rows, cols, -1), WIDTHS[0], 3)


@cache
def trained_network() -> Network:
    with np.load(WEIGHTS_PATH) as stored:
        return Network({name: stored[name].astype(np.float32) for name in stored.files})
