"""A map from an earlier session, and whether the new answers still bear it out."""

import numpy as np

from phantommap.learn.adaptive.answers import STATE_COUNT, Floats, touched_chances
from phantommap.learn.adaptive.evidence import Evidence
from phantommap.learn.adaptive.lattice import Lattice
from phantommap.learn.adaptive.network import PRIOR, trained_network
from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import LABEL_COUNT, UNKNOWN

EARLIER_DOUBT = 0.02
CHANGED_SHARE = 0.15  # of the sites, that may differ in a map which is still of use
REFUTING_LOG_ODDS = 1.0


def earlier_map(prior: Estimate, lattice: Lattice) -> Floats:
    """The earlier map's chances at the lattice's nodes, and zeros where it says nothing."""
    old, known_limb = prior.grid, prior.limb.circumference_mm
    nodes_mm = (
        prior.limb.carried_mm(lattice.nodes_mm, lattice.limb) if known_limb else lattice.nodes_mm
    )
    across_mm, down_mm = np.moveaxis(nodes_mm - (old.left_mm, old.top_mm), -1, 0)
    across_mm = across_mm % old.width_mm if old.wraps else lattice.limb.wrapped(across_mm)
    rows, cols = (np.floor(mm / old.cell_mm).astype(int) for mm in (down_mm, across_mm))
    cells = rows.clip(0, old.rows - 1), cols.clip(0, old.cols - 1)
    known = (rows == cells[0]) & (cols == cells[1]) & (prior.labels[cells] != UNKNOWN)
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
        chances = np.outer(PRIOR, 1 - known.sum(axis=0))
        chances[:LABEL_COUNT] += known
        slots = np.hstack([chances, np.eye(STATE_COUNT, 1)])[:, evidence.members]
        fits.append(np.log((touched_chances(slots) * evidence.likelihoods).sum(axis=1)).sum())
    return bool(fits[1] - fits[0] > REFUTING_LOG_ODDS)
