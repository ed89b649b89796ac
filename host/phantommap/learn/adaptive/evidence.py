"""Questions and answers, in the form that the network reads."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phantommap.learn.adaptive.answers import SLOTS, Floats
from phantommap.learn.adaptive.arrays import Array, fold
from phantommap.learn.adaptive.lattice import Lattice
from phantommap.maps.geometry import Site


@dataclass(frozen=True)
class Evidence:
    """Sessions on lattices of one shape. Sites and questions are numbered through all of them."""

    places: Array  # (site, 2), in nodes
    nodes: Array  # (site, 4): the nodes around it
    weights: Array  # (site, 4)
    traits: Array  # (site, 2): its size, and the person's level of slips
    members: Array  # (question, 3): its sites, filled up with the number of sites
    likelihoods: Array  # (question, 32): of its answer, for each set of fingers
    earlier: Array  # (6, session, row, column, 4): an earlier map at the nodes, or zeros
    wraps: bool


def gather(
    lattice: Lattice,
    questions: Sequence[Sequence[Site]],
    likelihoods: Floats,
    slip_level: float,
    earlier: Floats | None,
) -> Evidence:
    """One session's evidence. `earlier` is (6, node row, node column)."""
    # A site that is touched again keeps its number, so that its answers multiply.
    numbers: dict[Site, int] = {}
    members = np.full((len(questions), SLOTS), -1)
    for slots, sites in zip(members, questions, strict=True):
        slots[: len(sites)] = [numbers.setdefault(site, len(numbers)) for site in sites]
    members[members < 0] = len(numbers)

    rows, cols, heights, widths = np.array(list(numbers), float).reshape(-1, 4).T
    centres = rows + (heights - 1) / 2, cols + (widths - 1) / 2
    places = np.stack([lattice.in_nodes(*each) for each in enumerate(centres)], axis=1)
    nodes, weights = lattice.corners(*centres)
    cells_per_map_cell = lattice.rows * lattice.cols / np.prod(lattice.map_shape)
    sizes = np.minimum(np.sqrt(heights * widths * cells_per_map_cell) / 3, 1.5)
    traits = np.stack([sizes, np.full_like(sizes, np.sqrt(10 * slip_level))], axis=1)
    if earlier is None:
        earlier = np.zeros((6, 2 * lattice.rows, 2 * lattice.cols))
    return Evidence(
        places.astype(np.float32),
        nodes,
        weights,
        traits.astype(np.float32),
        members,
        likelihoods.astype(np.float32),
        fold(earlier[:, None, :, :, None].astype(np.float32)),
        lattice.wraps,
    )
