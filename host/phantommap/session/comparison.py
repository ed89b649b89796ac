"""A limb's maps from visit to visit."""

from collections.abc import Sequence
from itertools import pairwise

from phantommap.errors import PhantomMapError
from phantommap.fitting.compare import Comparison, compare
from phantommap.session.mapping import visit_map
from phantommap.session.record import Session
from phantommap.session.wearer import same_wearer


def compare_sessions(sessions: Sequence[Session]) -> list[tuple[Session, Session, Comparison]]:
    """Each session with the one before it in time."""
    ordered = sorted(sessions, key=lambda session: session.header.time)
    for before, after in pairwise(ordered):
        one, two = before.header, after.header
        why = after.limb.mismatch(before.limb)
        if one.named and two.named and not same_wearer(one, two):
            why = f"one is of {one.pseudonym} and the other of {two.pseudonym}"
        if why:
            raise PhantomMapError(
                f"{before.path} and {after.path} cannot be compared: {why}. Compare sessions of "
                "one limb that share a landmark."
            )
    estimates = [visit_map(session) for session in ordered]
    for session, estimate in zip(ordered, estimates, strict=True):
        if estimate.doubt:
            raise PhantomMapError(f"{session.path} gives no map. {estimate.doubt} Leave it out.")
    return [
        (before, after, compare(one, two))
        for (before, one), (after, two) in pairwise(zip(ordered, estimates, strict=True))
    ]
