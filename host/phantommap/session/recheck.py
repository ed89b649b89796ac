"""The quick check of a worn socket: has it moved enough to be felt wrong?"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from phantommap.errors import PhantomMapError
from phantommap.fitting.needs import Needs
from phantommap.fitting.result import Fitting
from phantommap.fitting.shift import MAX_QUESTIONS, Finding, Reply, ShiftTest
from phantommap.maps.fingers import NOTHING
from phantommap.session.events import Trial
from phantommap.session.examiner import Examiner
from phantommap.session.fitting import needs_of
from phantommap.session.mapping import estimate_map
from phantommap.session.person import Progress
from phantommap.session.record import Session
from phantommap.session.verify import is_of, is_on, last_run, run_trials

# After longer, the socket may have been off and on again, and the old answers are of no use.
RESUME_WITHIN = timedelta(minutes=15)


def shift_test(session: Session, fitting: Fitting, modality: str) -> ShiftTest:
    """Everything that the session knows about how this socket should feel."""
    estimate = estimate_map(session)
    needs = needs_of(session, estimate.grid, Needs(fitting.keep_out, fitting.shift_mm))
    return ShiftTest(estimate, fitting, needs, _verified(session, fitting, modality))


def recheck(examiner: Examiner, test: ShiftTest, modality: str) -> tuple[Finding, int]:
    """Ask, or go on with a check that has just been stopped. Also counts the answers."""
    session, fitting = examiner.journal.session, test.fitting
    # An actuator with no comfortable level stays still, so an answer would say nothing of the skin.
    own = (c for c in session.comforts if c.board_id.endswith(fitting.board.hash))
    levels = {c.actuator: c.strongest for c in own if c.modality == modality}

    def barred() -> list[int]:
        actuators = range(fitting.board.count)
        return [a for a in actuators if levels.get(a) == 0 or examiner.hurts(fitting.contact(a))]

    run = last_run(session, "recheck")
    trials = run_trials(session, "recheck", run)
    recent = trials and datetime.now(UTC) - trials[-1].time < RESUME_WITHIN
    if not (recent and is_of(fitting, trials) and test.ask(_replies(trials), barred()) is not None):
        run, trials = run + 1, []
    while (actuator := test.ask(_replies(trials), barred())) is not None:
        previous = trials[-1].answer if trials else None
        examiner.ask(
            "recheck",
            "map",
            [fitting.contact(actuator)],
            modality,
            Progress("Checking the socket", len(trials), MAX_QUESTIONS, previous),
            actuator=actuator,
            expected=fitting.fingers[actuator],
            run=run,
        )
        trials = run_trials(session, "recheck", run)
    replies = _replies(trials)
    if 2 * sum(label is not None for _, label in replies) <= len(replies):
        raise PhantomMapError(
            "Too few touches could be judged to tell whether the socket has moved. Put it on "
            "again and repeat the check. If it hurts, take it off and have it fitted again."
        )
    return test.conclude(replies, barred()), len(trials)


def _verified(session: Session, fitting: Fitting, modality: str) -> list[Reply]:
    """The last test's answers, which show how the socket felt where it was fitted."""
    if any(fitting.found_shift_mm):
        return []  # that test may have been taken in either place
    trials = [t for t in session.trials_for("verify") if is_on(fitting, t)]
    return _replies([t for t in trials if (t.run, t.modality) == (trials[-1].run, modality)])


def _replies(trials: Sequence[Trial]) -> list[Reply]:
    return [
        (trial.actuator, None if (felt := trial.answer.felt) is None else next(iter(felt), NOTHING))
        for trial in trials
        if trial.actuator is not None
    ]
