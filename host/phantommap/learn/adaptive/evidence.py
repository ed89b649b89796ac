"""Questions and answers, in the form that the network reads."""

from collections.abc import Sequence

import numpy as np

from phantommap.learn.adaptive.answers import SLOTS, Floats
from phantommap.learn.adaptive.lattice import Lattice
from phantommap.learn.adaptive.network import Evidence, fold
from phantommap.maps.geometry import Site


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
    nodes, weights = lattice.corners(rows + (heights - 1) / 2, cols + (widths - 1) / 2)
    cells_per_map_cell = lattice.rows * lattice.cols / np.prod(lattice.map_shape)
    sizes = np.minimum(np.sqrt(heights * widths * cells_per_map_cell) / 3, 1.5)
    traits = np.stack([sizes, np.full_like(sizes, np.sqrt(10 * slip_level))], axis=1)
    if earlier is None:
        earlier = np.zeros((6, 2 * lattice.rows, 2 * lattice.cols))
    return Evidence(
        nodes,
        weights,
        traits.astype(np.float32),
        members,
        likelihoods.astype(np.float32),
        fold(earlier[:, None, :, :, None].astype(np.float32)),
        lattice.wraps,
    )
