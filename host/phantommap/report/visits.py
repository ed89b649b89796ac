"""A limb's earlier maps, each compared with today's."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from phantommap.errors import PhantomMapError
from phantommap.learn.questions import Estimate
from phantommap.session.history import history_of
from phantommap.session.mapping import visit_map
from phantommap.session.record import Session

if TYPE_CHECKING:
    from phantommap.fitting.compare import Comparison


@dataclass(frozen=True)
class Visit:
    session: Session
    estimate: Estimate | None = None
    comparison: "Comparison | None" = None
    obstacle: str | None = None  # why there is no comparison


def earlier_sessions(session: Session) -> list[Session]:
    """Oldest first. Sessions without a pseudonym may be of different people, so they have none."""
    if not session.header.named:
        return []
    return [
        other
        for other in history_of(session).sessions
        if other is not session
        and other.header.time <= session.header.time
        and other.simulated == session.simulated
        and other.trials_for("map")
    ]


def visit(earlier: Session, session: Session, estimate: Estimate) -> Visit:
    from phantommap.fitting.compare import compare  # loads SciPy, which a first visit does without

    if mismatch := session.limb.mismatch(earlier.limb):
        return Visit(earlier, obstacle=f"Of the two sessions, {mismatch}.")
    try:
        before = visit_map(earlier)
        if before.doubt:
            return Visit(earlier, obstacle=before.doubt)
        return Visit(
            earlier, before, compare(before, visit_map(session) if session.prior else estimate)
        )
    except PhantomMapError as error:
        return Visit(earlier, obstacle=str(error))
