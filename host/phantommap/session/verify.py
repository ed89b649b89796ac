"""The blind identification test: touch each actuator of the worn socket, and ask for its finger."""

import math
import random
from collections.abc import Sequence

from phantommap.errors import PhantomMapError
from phantommap.fitting.result import Fitting
from phantommap.fitting.verification import Identification, Verification, undecided
from phantommap.maps.fingers import NOTHING
from phantommap.session.events import Purpose, Trial, TrialKind
from phantommap.session.examiner import Examiner
from phantommap.session.person import Progress
from phantommap.session.record import Session

LEAST_TOUCHES = 20  # per modality; with fewer, even a perfect score proves under 84%
ROUNDS = (2, 5)  # the least and most by default
BLANK_SHARE = 0.1
LEAST_BLANKS = 3

Step = tuple[TrialKind, int | None, str]  # and the actuator, and the modality


def verify(
    examiner: Examiner, fitting: Fitting, modalities: Sequence[str], rounds: int | None = None
) -> Verification:
    """Run the test, or the rest of one that was stopped. Each round touches every actuator."""
    session = examiner.journal.session
    least, most = ROUNDS
    rounds = rounds or min(max(math.ceil(LEAST_TOUCHES / len(fitting.active)), least), most)

    def steps_left(run: int) -> list[Step]:
        harmless = [a for a in fitting.active if not examiner.hurts(fitting.contact(a))]
        trials = run_trials(session, "verify", run)
        if not harmless and not trials:
            raise PhantomMapError(
                "Every actuator in use lies on painful skin. Fit the socket again with "
                "`phantommap assign` or `phantommap layout`."
            )
        return _steps_left(fitting, harmless, modalities, rounds, trials, random.Random(run))

    run = last_run(session, "verify")
    earlier = run_trials(session, "verify", run)
    if not (earlier and is_of(fitting, earlier) and steps_left(run)):
        run += 1
    while steps := steps_left(run):
        kind, actuator, modality = steps[0]
        trials = run_trials(session, "verify", run)
        # The last answer is shown, but never whether it was right: the test is blind to both.
        previous = trials[-1].answer if trials else None
        examiner.ask(
            "verify",
            kind,
            [] if actuator is None else [fitting.contact(actuator)],
            modality,
            Progress(f"Verifying {modality}", len(trials), len(trials) + len(steps), previous),
            actuator=actuator,
            expected=NOTHING if actuator is None else fitting.fingers[actuator],
            run=run,
        )
    return _verification(run_trials(session, "verify", run), fitting.substitutes)


def verifications(session: Session) -> list[Verification]:
    """Every test in the session, oldest first."""
    runs = (run_trials(session, "verify", run + 1) for run in range(last_run(session, "verify")))
    return [_verification(trials, _substitutes(session, trials)) for trials in runs if trials]


def last_run(session: Session, purpose: Purpose) -> int:
    return max((trial.run or 0 for trial in session.trials_for(purpose)), default=0)


def run_trials(session: Session, purpose: Purpose, run: int) -> list[Trial]:
    return [trial for trial in session.trials_for(purpose) if trial.run == run]


def is_on(fitting: Fitting, trial: Trial) -> bool:
    """Whether a trial touched an actuator of this socket, at this placement."""
    if trial.actuator is None or trial.actuator >= fitting.board.count or not trial.sites:
        return False
    return math.dist(trial.sites[0], fitting.contact(trial.actuator)) < 0.01


def is_of(fitting: Fitting, trials: Sequence[Trial]) -> bool:
    """Whether trials tested this very fitting."""
    return all(
        trial.actuator is None
        or (is_on(fitting, trial) and trial.expected == fitting.fingers[trial.actuator])
        for trial in trials
    )


def _substitutes(session: Session, trials: Sequence[Trial]) -> tuple[int, ...]:
    fittings = (event.fitting for event in session.fittings)
    return next((fitting.substitutes for fitting in fittings if is_of(fitting, trials)), ())


def _verification(trials: Sequence[Trial], substitutes: tuple[int, ...]) -> Verification:
    return Verification(trials[-1].time, _identifications(trials), substitutes)


def _identifications(trials: Sequence[Trial]) -> tuple[Identification, ...]:
    return tuple(
        Identification(
            trial.actuator,
            trial.modality,
            trial.expected or NOTHING,
            next(iter(trial.answer.fingers), NOTHING),
            follow_up=trial.kind == "repeat",
        )
        for trial in trials
        if trial.answer.kind != "pain"
    )


def _steps_left(
    fitting: Fitting,
    harmless: Sequence[int],
    modalities: Sequence[str],
    rounds: int,
    trials: Sequence[Trial],
    order: random.Random,
) -> list[Step]:
    answers = _identifications(trials)
    steps: list[Step] = []
    for modality in modalities:
        # Shuffled whole, so that the last actuator of a round cannot be found by elimination.
        planned: list[int | None] = [*fitting.active * rounds]
        planned += [None] * max(LEAST_BLANKS, math.ceil(BLANK_SHARE * len(planned)))
        order.shuffle(planned)
        for trial in trials:
            if trial.modality == modality and trial.kind != "repeat" and trial.actuator in planned:
                planned.remove(trial.actuator)
        block: list[Step] = [
            ("blank" if actuator is None else "map", actuator, modality)
            for actuator in planned
            if harmless and (actuator is None or actuator in harmless)
        ]
        if not block:
            own = {a: [x for x in answers if x[:2] == (a, modality)] for a in harmless}
            doubtful = [a for a in harmless if undecided(own[a], a in fitting.substitutes)]
            block = [("repeat", a, modality) for a in sorted(doubtful, key=lambda a: len(own[a]))]
        steps += block
    return steps
