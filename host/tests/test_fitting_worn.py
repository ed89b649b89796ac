"""`verify` and `recheck` as procedures: what is touched, in which order, and what is concluded."""

from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy.stats import binomtest

from phantommap.errors import PhantomMapError
from phantommap.fitting.assign import assign
from phantommap.fitting.needs import ORDINARY
from phantommap.fitting.shift import ShiftTest
from phantommap.fitting.verification import Identification, Verification, mend
from phantommap.learn.questions import Estimate
from phantommap.maps.board import load_board
from phantommap.maps.limb import Limb
from phantommap.session import recheck as recheck_module
from phantommap.session.events import Answer, Fitted, Pain
from phantommap.session.examiner import Examiner
from phantommap.session.journal import open_journal
from phantommap.session.person import Correction, KeepOutArea, Person, Request, StoppedError
from phantommap.session.recheck import find_shift
from phantommap.session.record import read_session
from phantommap.session.stimulator import Stimulator
from phantommap.session.verify import identify, verifications
from phantommap.session.wearer import new_header
from phantommap.sim.participant import Participant

TRUTH = np.zeros((100, 100), np.int8)
TRUTH[:68] = np.repeat([1, 2, 3, 4, 5], 20)
ESTIMATE = Estimate(TRUTH, np.eye(6)[:, TRUTH])
FITTING = assign(ESTIMATE, load_board("hybrid-3x5"), move_mm=0)
CONTACTS = [FITTING.contact(actuator) for actuator in range(15)]


class Wearer(Stimulator, Person):
    """Both the socket and the person. `script` may overrule an answer."""

    def __init__(self, script=lambda number, actuator, modality: None):
        self.script = script
        self.touched = []

    def present(self, patches, modality):
        self.patches = tuple(patches)
        self.touched.append((CONTACTS.index(patches[0]) if patches else None, modality))
        return super().present(patches, modality)

    def answer(self, question):
        scripted = self.script(len(self.touched), *self.touched[-1])
        fingers = Participant(TRUTH).feel_patches(self.patches)
        return scripted or Answer("fingers" if fingers else "stump", fingers)

    def nothing(self, *arguments):
        pass

    get_ready = release = touch = nothing

    @property
    def actuators(self):
        return [actuator for actuator, _ in self.touched]


@pytest.fixture
def journal(tmp_path):
    path = tmp_path / "s.jsonl"
    with open_journal(path, new_header(path, "P01")) as journal:
        journal.append(Fitted(FITTING, "assign"))
        yield journal


def run_verify(journal, wearer, modalities=("pressure",), fitting=FITTING):
    return identify(Examiner(journal, wearer, wearer), fitting, modalities)


def run_recheck(journal, wearer):
    test = ShiftTest(ESTIMATE, FITTING, ORDINARY)
    return find_shift(Examiner(journal, wearer, wearer), test, FITTING, "pressure")


def finger(number):
    return Answer("fingers", (number,))


def test_each_modality_is_tested_blind(journal):
    wearer = Wearer()
    result = run_verify(journal, wearer, ("pressure", "vibration"))
    counts = Counter(wearer.touched)
    for score in result.scores:
        assert np.array_equal(score.confusion, np.diag([3, 4, 4, 4, 4, 4]))
        assert {counts[actuator, score.modality] for actuator in FITTING.active} == {2}
    assert len(result.scores) == 2
    assert result.failures == ()
    assert verifications(read_session(journal.session.path)) == [result]

    again = Wearer()
    run_verify(journal, again)
    assert len({*map(tuple, (wearer.actuators[:23], wearer.actuators[23:], again.actuators))}) == 3
    assert len(verifications(journal.session)) == 2


@pytest.mark.parametrize(("right", "trials"), [(0, 5), (17, 20), (48, 48)])
def test_the_interval_agrees_with_scipy(right, trials):
    answers = tuple(Identification(0, "pressure", 1, int(n < right)) for n in range(trials))
    (score,) = Verification(datetime.now(UTC), answers).scores
    expected = binomtest(right, trials).proportion_ci(method="wilson")
    assert score.interval_percent == pytest.approx([100 * end for end in expected], abs=1e-3)


def test_failing_actuators_are_reassigned_or_dropped(journal):
    wearer = Wearer(lambda _, actuator, __: {0: finger(2), 1: Answer("stump")}.get(actuator))
    result = run_verify(journal, wearer)
    assert [(f.actuator, f.remedy) for f in result.failures] == [(0, 2), (1, 0)]
    assert (result.scores[0].right, result.scores[0].trials) == (16, 20)
    assert mend(FITTING, result.failures).fingers == (2, 0, *FITTING.fingers[2:])


def test_an_actuator_that_differs_between_modalities_is_dropped(journal):
    wearer = Wearer(lambda _, *touch: finger(2) if touch == (0, "vibration") else None)
    (failure,) = run_verify(journal, wearer, ("pressure", "vibration")).failures
    assert (failure.actuator, failure.remedy) == (0, 0)


def test_one_slip_costs_two_more_touches_and_no_actuator(journal):
    wearer = Wearer(
        lambda _, a, __: finger(5) if wearer.actuators.count(0) == 1 and a == 0 else None
    )
    result = run_verify(journal, wearer)
    assert wearer.actuators.count(0) == 4
    assert result.failures == ()
    assert (result.scores[0].right, result.scores[0].trials) == (19, 20)


@pytest.mark.parametrize(("answer", "fails"), [(None, False), (finger(1), True)])
def test_a_substitute_fails_only_if_it_misleads(journal, answer, fails):
    fitting = replace(FITTING, fingers=(*FITTING.fingers[:14], 3), substitutes=(14,))
    wearer = Wearer(lambda _, actuator, __: answer if actuator == 14 else None)
    assert bool(run_verify(journal, wearer, fitting=fitting).failures) == fails


def test_fingers_named_at_blanks_put_the_test_in_doubt(journal):
    assert run_verify(journal, Wearer()).doubt is None
    wearer = Wearer(lambda _, actuator, __: finger(1) if actuator is None else None)
    assert "guessing" in run_verify(journal, wearer).doubt


@pytest.mark.parametrize("run", [run_verify, run_recheck])
def test_a_stopped_run_goes_on_where_it_was(journal, run):
    first = Wearer(lambda number, *_: Request.QUIT if number == 3 else None)
    with pytest.raises(StoppedError):
        run(journal, first)
    second = Wearer()
    run(journal, second)
    assert second.actuators[0] == first.actuators[2]
    assert {trial.run for trial in journal.session.trials} == {1}


def test_a_recheck_that_was_stopped_long_ago_starts_afresh(journal, monkeypatch):
    with pytest.raises(StoppedError):
        run_recheck(journal, Wearer(lambda number, *_: Request.QUIT if number == 3 else None))
    monkeypatch.setattr(recheck_module, "RESUME_WITHIN", timedelta(0))
    wearer = Wearer()
    assert run_recheck(journal, wearer).questions == len(wearer.touched)


@pytest.mark.parametrize("run", [run_verify, run_recheck])
def test_an_undone_answer_is_asked_again(journal, run):
    wearer = Wearer(lambda number, *_: {1: Answer("unsure"), 2: Request.UNDO}.get(number))
    run(journal, wearer)
    assert wearer.actuators[2] == wearer.actuators[0]
    assert all(trial.answer.kind != "unsure" for trial in journal.session.trials)


@pytest.mark.parametrize("run", [run_verify, run_recheck])
def test_painful_skin_is_never_touched_again(journal, run):
    journal.append(Pain((CONTACTS[0].grown(1), CONTACTS[9].grown(1))))
    wearer = Wearer(lambda number, *_: Answer("pain") if number == 2 else None)
    run(journal, wearer)
    sore = journal.session.pain[-1]
    later = [CONTACTS[actuator] for actuator in wearer.actuators[2:] if actuator is not None]
    assert later
    assert not {0, 9} & set(wearer.actuators)
    assert not any(Limb().overlaps(contact, sore) for contact in later)


@pytest.mark.parametrize("run", [run_verify, run_recheck])
def test_a_socket_that_hurts_everywhere_is_not_touched(journal, run):
    journal.append(Pain(tuple(CONTACTS)))
    wearer = Wearer()
    with pytest.raises(PhantomMapError, match="again"):
        run(journal, wearer)
    assert wearer.touched == []


def test_recheck_leaves_out_what_the_stimulator_refuses(journal):
    usual = Wearer()
    run_recheck(journal, usual)
    wearer = Wearer()
    wearer.refuses = lambda patch, modality: patch == CONTACTS[usual.actuators[0]]
    run_recheck(journal, wearer)
    assert usual.actuators[0] not in wearer.actuators


def test_recheck_gives_no_all_clear_to_a_wearer_who_cannot_say(journal):
    with pytest.raises(PhantomMapError, match="Too few"):
        run_recheck(journal, Wearer(lambda *_: Answer("unsure")))
    assert len(journal.session.trials) <= 12


def test_a_touch_felt_as_two_fingers_does_not_pass(journal):
    wearer = Wearer(lambda _, actuator, __: Answer("fingers", (1, 2)) if actuator == 0 else None)
    assert [(f.actuator, f.remedy) for f in run_verify(journal, wearer).failures] == [(0, 0)]


@pytest.mark.parametrize("answer", [finger(5), Answer("pain")])
def test_an_earlier_answer_is_corrected_and_later_ones_stay(journal, answer):
    wearer = Wearer(lambda number, *_: {6: Correction(2, answer), 7: Request.QUIT}.get(number))
    with pytest.raises(StoppedError):
        run_verify(journal, wearer)
    session = read_session(journal.session.path)
    assert len(session.trials) == 5 and session.trials[1].answer == answer
    touched = next(trial.sites[0] for trial in session.trials[1::-1] if trial.sites)
    assert bool(journal.history.forbids(touched)) == (answer.kind == "pain")


def test_an_area_kept_out_in_the_middle_of_a_test_holds_at_once(journal):
    scar = KeepOutArea(CONTACTS[0], "scar")
    wearer = Wearer(lambda number, *_: scar if number == 1 else None)
    run_verify(journal, wearer)
    assert 0 not in wearer.actuators[1:]
    assert [area.name for area in journal.history.areas] == ["scar"]


def test_pain_recorded_in_another_session_during_the_wait_stops_the_touch(journal):
    other = journal.session.path.with_name("other.jsonl")
    wearer = Wearer()

    def get_ready(progress, seconds):
        with open_journal(other, new_header(other, "P01")) as elsewhere:
            elsewhere.append(Pain(tuple(CONTACTS)))

    wearer.get_ready = get_ready
    examiner = Examiner(journal, wearer, wearer)
    assert examiner.ask("map", "map", CONTACTS[:1], "pressure", None) is None
    assert wearer.touched == []


def test_a_stimulator_is_judged_by_the_skin_that_it_would_reach(journal):
    journal.append(Pain((CONTACTS[1],)))
    wearer = Wearer()
    wearer.reach = lambda patch: patch.grown(15)
    with pytest.raises(PhantomMapError, match="never touched"):
        Examiner(journal, wearer, wearer).ask("map", "map", CONTACTS[:1], "pressure", None)
