"""Questions and answers, in the form that the network reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phantommap.learn.adaptive.answers import SLOTS, Floats
from phantommap.learn.adaptive.arrays import Array, fold
from phantommap.learn.adaptive.fields import Places
from phantommap.learn.adaptive.lattice import Lattice
from phantommap.maps.geometry import Site

Answered = tuple[Sequence[Site], Sequence[int]]  # a question's sites, and the fingers named


@dataclass(frozen=True)
class Evidence:
    """Sessions on lattices of one shape. Sites and questions are numbered through all of them."""

    nodes: Array  # (site, 4): the nodes around it
    weights: Array  # (site, 4)
    traits: Array  # (site, 2): its size, and the person's level of slips
    leads: Array  # (finger, site): how often it was named before another there, less after
    members: Array  # (question, 3): its sites, filled up with the number of sites
    likelihoods: Array  # (question, 32): of its answer, for each set of fingers
    earlier: Array  # (6, session, row, column, 4): an earlier map at the nodes, or zeros
    geometry: Array  # (session, row, 4): see `Lattice.geometry`
    places: list[Places]  # each session's

    @property
    def wraps(self) -> bool:
        return self.places[0].lattice.grid.wraps


def gather(
    lattice: Lattice,
    answered: Sequence[Answered],
    likelihoods: Floats,
    slip_level: float,
    earlier: Floats | None,
) -> Evidence:
    """One session's evidence. `earlier` is (6, node row, node column)."""
    # A site that is touched again keeps its number, so that its answers multiply.
    numbers: dict[Site, int] = {}
    members = np.full((len(answered), SLOTS), -1)
    for slots, (sites, _) in zip(members, answered, strict=True):
        slots[: len(sites)] = [numbers.setdefault(site, len(numbers)) for site in sites]
    members[members < 0] = len(numbers)
    leads = np.zeros((5, len(numbers)), np.float32)
    for sites, fingers in answered:
        if len(sites) == 1 < len(fingers):
            leads[np.subtract(fingers[:2], 1), numbers[sites[0]]] += 1, -1

    rows, cols, heights, widths = np.array(list(numbers), float).reshape(-1, 4).T
    centres = rows + (heights - 1) / 2, cols + (widths - 1) / 2
    nodes, weights = lattice.corners(*centres)
    cells_per_map_cell = lattice.rows * lattice.cols / np.prod(lattice.map_shape)
    sizes = np.minimum(np.sqrt(heights * widths * cells_per_map_cell) / 3, 1.5)
    traits = np.stack([sizes, np.full_like(sizes, np.sqrt(10 * slip_level))], axis=1)
    if earlier is None:
        earlier = np.zeros((6, *lattice.node_shape))
    in_nodes = np.stack([lattice.in_nodes(*each) for each in enumerate(centres)], axis=1)
    return Evidence(
        nodes,
        weights,
        traits.astype(np.float32),
        leads.clip(-1, 1),
        members,
        likelihoods.astype(np.float32),
        fold(earlier[:, None, :, :, None].astype(np.float32)),
        lattice.geometry[None],
        [Places(lattice, in_nodes, lattice.field_points(*centres), slip_level)],
    )
