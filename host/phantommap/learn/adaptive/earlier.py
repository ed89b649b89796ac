"""A map from an earlier session, and whether the new answers still bear it out."""

import numpy as np

from phantommap.learn.adaptive.answers import Floats, touched_chances
from phantommap.learn.adaptive.evidence import Evidence
from phantommap.learn.adaptive.lattice import Lattice
from phantommap.learn.adaptive.network import FIRST_GUESS, trained_network
from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import LABEL_COUNT, UNKNOWN
from phantommap.maps.geometry import Grid

EARLIER_DOUBT = 0.02
CHANGED_SHARE = 0.15  # of the sites, that may differ in a map which is still of use
REFUTING_LOG_ODDS = 1.0


def earlier_map(prior: Estimate, grid: Grid, lattice: Lattice) -> Floats:
    """The earlier map's chances at the lattice's nodes, and zeros where it says nothing."""
    old = prior.grid
    down_mm = grid.top_mm - old.top_mm + (lattice.node_positions(0) + 0.5) * grid.cell_mm
    across_mm = grid.left_mm - old.left_mm + (lattice.node_positions(1) + 0.5) * grid.cell_mm
    if old.wraps or grid.wraps:
        across_mm %= (old if old.wraps else grid).width_mm
    rows, cols = (np.floor(mm / old.cell_mm).astype(int) for mm in (down_mm, across_mm))
    cells = np.ix_(rows.clip(0, old.rows - 1), cols.clip(0, old.cols - 1))
    known = np.outer(rows == cells[0][:, 0], cols == cells[1][0]) & (prior.labels[cells] != UNKNOWN)
    if prior.probabilities is None:
        chances = np.eye(LABEL_COUNT)[:, prior.labels[cells]]
    else:
        chances = prior.probabilities[:, cells[0], cells[1]].astype(float)
    return known * ((1 - EARLIER_DOUBT) * chances + EARLIER_DOUBT / LABEL_COUNT)


def refuted(evidence: Evidence) -> bool:
    """Whether the earlier map foretells the answers worse than knowing nothing does.

    The network follows changes to parts of a map, but is slow to give up a whole one.
    """
    earlier = trained_network().at_sites(evidence.earlier, evidence)[..., 0] * (1 - CHANGED_SHARE)
    fits = []
    for known in earlier, 0 * earlier:
        chances = known + np.outer(FIRST_GUESS, 1 - known.sum(axis=0))
        slots = np.hstack([chances, np.eye(LABEL_COUNT, 1)])[:, evidence.members]
        fits.append(np.log((touched_chances(slots) * evidence.likelihoods).sum(axis=1)).sum())
    return bool(fits[1] - fits[0] > REFUTING_LOG_ODDS)
