"""The quick check of a worn socket: has it twisted or slid enough to be felt wrong?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from phantommap.errors import PhantomMapError
from phantommap.fitting.needs import Needs
from phantommap.fitting.result import Fitting
from phantommap.fitting.shift import MAX_QUESTIONS, Finding, Outcome, ShiftTest
from phantommap.fitting.skin import percept_of
from phantommap.session.events import Trial
from phantommap.session.examiner import Examiner
from phantommap.session.fitting import needs_of
from phantommap.session.history import History, history_of
from phantommap.session.mapping import estimate_map
from phantommap.session.person import Progress
from phantommap.session.profile import fitting_on, put_into_use
from phantommap.session.rig import modalities_on
from phantommap.session.sitting import Sitting
from phantommap.session.verify import is_of, is_on, last_run, run_trials

# After longer, the socket may have been off and on again, and the old answers are of no use.
RESUME_WITHIN = timedelta(minutes=15)


@dataclass(frozen=True)
class Rechecked:
    fitting: Fitting  # that was checked
    finding: Finding
    questions: int
    endangered: tuple[int, ...] = ()  # actuators in use that the shift has put on forbidden skin


def recheck(sit: Sitting, modality: str | None = None) -> Rechecked:
    """Ask a few questions, or go on with a check that has just been stopped."""
    fitting = fitting_on(sit)
    modality = modalities_on(fitting.board, modality)[0]
    test = _shift_test(sit.history, fitting, modality)
    with sit.questions([modality]) as examiner:
        return find_shift(examiner, test, fitting, modality)


def correct_socket(sit: Sitting, check: Rechecked, apply: bool | None = None) -> bool:
    """Upload the corrected profile, if there is one. With `apply` None, the person decides."""
    corrected = check.finding.corrected
    if corrected and apply is None:
        apply = sit.person.confirm("Upload the corrected profile?")
    if corrected and apply:
        put_into_use(sit, corrected, "recheck")
    return bool(corrected and apply)


def find_shift(examiner: Examiner, test: ShiftTest, fitting: Fitting, modality: str) -> Rechecked:
    session = examiner.journal.session

    def barred() -> list[int]:
        return [a for a, site in enumerate(fitting.contacts) if examiner.refuses(site, modality)]

    run = last_run(session, "recheck")
    trials = run_trials(session, "recheck", run)
    recent = trials and datetime.now(UTC) - trials[-1].time < RESUME_WITHIN
    if not (recent and is_of(fitting, trials)) or test.ask(_outcomes(trials), barred()) is None:
        run, trials = run + 1, []
    while (actuator := test.ask(_outcomes(trials), barred())) is not None:
        answers = [trial.answer for trial in trials]
        examiner.ask(
            "recheck",
            "map",
            [fitting.contact(actuator)],
            modality,
            Progress("Checking the socket", len(trials), MAX_QUESTIONS, answers=answers),
            actuator=actuator,
            expected=fitting.fingers[actuator],
            run=run,
        )
        trials = run_trials(session, "recheck", run)
    outcomes = _outcomes(trials)
    if 2 * sum(percept is not None for _, percept in outcomes) <= len(outcomes):
        raise PhantomMapError(
            "Too few touches could be judged to tell whether the socket has moved. Put it on "
            "again and repeat the check. If it hurts, take it off and have it fitted again."
        )

    finding, at = test.conclude(outcomes, barred()), fitting.placement
    across_mm, along_mm = finding.shift_mm if finding.moved else (0, 0)
    worn = replace(at, x_mm=at.x_mm + across_mm, y_mm=at.y_mm + along_mm)
    newly = examiner.history.masked(fitting.board, worn) - examiner.history.masked(fitting.board)
    if newly:
        finding = test.conclude(outcomes, [*barred(), *newly])
    if new := finding.corrected:  # the test may have been reckoned on an earlier visit's limb
        corrected = replace(
            fitting,
            fingers=new.fingers,
            chances=new.chances,
            substitutes=new.substitutes,
            found_shift_mm=new.found_shift_mm,
        )
        finding = replace(finding, corrected=corrected)
    return Rechecked(fitting, finding, len(trials), tuple(a for a in fitting.active if a in newly))


def _shift_test(history: History, fitting: Fitting, modality: str) -> ShiftTest:
    """On the map that the socket was fitted to, which may be an earlier visit's."""
    session = history.sockets[fitting.board.hash].mapped_in or history.session
    fitted = history_of(session).fitting(fitting.board) or fitting
    needs = needs_of(session, Needs((), fitting.shift_mm, fitting.twist_deg, fitting.slide_mm))
    return ShiftTest(estimate_map(session), fitted, needs, _verified(history, fitting, modality))


def _verified(history: History, fitting: Fitting, modality: str) -> list[Outcome]:
    """The last test's answers, which show how the socket felt where it was fitted."""
    if any(fitting.found_shift_mm):
        return []  # that test may have been taken in either place
    for session in reversed(history.sessions):
        tests = session.trials_for("verify")
        if trials := [t for t in tests if t.modality == modality and is_on(fitting, t)]:
            return _outcomes([trial for trial in trials if trial.run == trials[-1].run])
    return []


def _outcomes(trials: Sequence[Trial]) -> list[Outcome]:
    return [
        (trial.actuator, None if (felt := trial.answer.felt) is None else percept_of(felt))
        for trial in trials
        if trial.actuator is not None
    ]
