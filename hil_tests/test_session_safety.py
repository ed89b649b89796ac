"""Comfort, pain and identity, as the host's procedures keep them, judged on the skin."""

from contextlib import ExitStack

import pytest

from phantommap.errors import PhantomMapError
from phantommap.fitting.result import Fitting
from phantommap.link.device import Device, Touch
from phantommap.link.errors import Refused
from phantommap.link.line import Line
from phantommap.maps.geometry import Patch, Placement, Site
from phantommap.session.calibrate import Mapping
from phantommap.session.comfort import NUMB_LEVEL, Staircase
from phantommap.session.events import Answer, Coverage, Fitted, Pain, Settings
from phantommap.session.examiner import Examiner
from phantommap.session.journal import open_journal
from phantommap.session.person import Progress, Rating, Request, StoppedError
from phantommap.session.profile import roll_back, upload
from phantommap.session.rig import Rig
from phantommap.session.wearer import new_header

YES, NO, ENOUGH = Rating.COMFORTABLE, Rating.UNFELT, Rating.ENOUGH
PAIN, STUMP = Answer("pain"), Answer("stump")


class Script:
    """A person who replies from a list, 0.6 s into each stimulus."""

    def __init__(self, control):
        self.control, self.replies = control, []

    def get_ready(self, progress, seconds):
        self.control.sleep(seconds)

    def answer(self, *_):
        self.control.sleep(0.6)
        return self.replies.pop(0)

    rate = answer

    def rest(self, text):
        return True

    def say(self, text):
        pass


class Clinic:
    def __init__(self, board, folder, stack):
        self.board, self.control = board.board, board.control
        self.device = Device(Line(board.port, self.control.clock))
        self.person = Script(self.control)
        self._folder, self._stack = folder, stack
        stack.callback(self.device.close)

    def sit(self, name="s", wearer="P01", placement=None, method="paper"):
        path = self._folder / f"{name}.jsonl"
        self.journal = self._stack.enter_context(open_journal(path, new_header(path, wearer)))
        self.journal.append(
            Coverage(placement or Placement(), self.board.size_mm, self.board),
            Settings(method, max_answers=30, modality=self.board.modalities[0]),
        )
        self.resume()

    def resume(self):
        self.rig = Rig(self.device, self.journal.session)
        self.examiner = Examiner(self.journal, self.rig, self.person)
        self.staircase = Staircase(self.examiner, self.rig)

    def climb(self, *ratings):
        self.person.replies = list(ratings)
        self.staircase.for_array(self.board.modalities[0])

    def touch(self, actuator, *replies):
        self.person.replies = list(replies)
        patches = [self.board.contact(actuator)]
        return self.examiner.ask("map", "map", patches, "pressure", Progress("", 0, 1))

    def fit(self, finger):
        count = self.board.count
        fitting = Fitting(self.board, Placement(), (finger,) * count, (1.0,) * count)
        self.journal.append(Fitted(fitting, "assign"))
        return upload(self.journal, self.device)

    def contacts(self):
        self.control.sleep(1.5)
        return self.control.take_contacts()


@pytest.fixture
def clinic(simulate, tmp_path):
    with ExitStack() as stack:
        yield lambda array="servo-4x6": Clinic(simulate(array), tmp_path, stack)


def test_the_staircase_keeps_the_step_before_too_strong(clinic):
    at = clinic("dense")
    at.sit()
    at.climb(NO, NO, YES, Rating.REPEAT, YES, YES, Rating.TOO_STRONG)
    levels = [contact.level for contact in at.contacts()]
    assert levels == pytest.approx([50, 100, 150, 200, 200, 250, 300], abs=15)
    comfort = at.rig.comfort("vibration")
    assert (comfort.faintest, comfort.strongest) == (150, 250)


@pytest.mark.parametrize("rating", [Rating.ABORT, Rating.PAIN])
def test_one_key_ends_the_staircase_at_once(clinic, rating):
    at = clinic()
    at.sit()
    with pytest.raises(StoppedError):
        at.climb(*[YES] * 6, rating)
    at.control.sleep(0.2)
    assert not at.control.touching()
    assert not at.journal.session.comforts


def test_numb_skin_is_never_given_the_top_level(clinic):
    at = clinic("dense")
    at.sit()
    with pytest.raises(PhantomMapError, match="both felt and comfortable"):
        at.climb(*[NO] * 100)
    assert max(contact.level for contact in at.contacts()) <= NUMB_LEVEL


def test_comfort_outlives_a_power_cut_but_not_a_change_of_wearer(clinic):
    at = clinic()
    at.sit()
    at.climb(*[NO] * 7, YES, ENOUGH)
    at.control.power_cycle()
    at.control.sleep(1)
    at.contacts()
    at.resume()
    at.touch(0, STUMP)
    assert at.contacts()[0].level > 300
    borrowed = at.journal.session.comforts
    at.sit("other", "P02")
    at.journal.append(*borrowed)
    at.resume()
    at.touch(0, STUMP)
    assert at.contacts()[0].level <= at.board.limits["default_level"]


def test_pain_releases_at_once_and_undo_does_not_unmask(clinic):
    at = clinic()
    at.sit()
    at.touch(8, PAIN)
    at.control.sleep(0.2)
    assert not at.control.touching()
    assert at.touch(0, Request.UNDO) is None
    assert not at.journal.session.trials
    at.contacts()
    with pytest.raises(PhantomMapError, match="never touched again"):
        at.touch(8, STUMP)
    with pytest.raises(Refused):
        at.device.stimulate([Touch(Site(1, 2, 1, 1), "pressure", 200)], 500)
    assert at.contacts() == []


@pytest.mark.parametrize(
    ("array", "placement"),
    [
        ("dense", Placement(7.5, -3, 33)),
        ("matrix-8x8", Placement(10, 5, 45)),
        ("hybrid-3x5", Placement(4, 9, 90)),
    ],
)
def test_a_later_session_maps_round_the_pain_wherever_the_array_is(clinic, array, placement):
    sore = Patch(55, 50, 30, 30)
    at = clinic(array)
    at.sit("first")
    at.journal.append(Pain((sore,)))
    at.sit("second", "p01", placement, "adaptive")
    at.person.replies = [STUMP, Answer("fingers", (2,))] * 15
    assert Mapping(at.examiner).run()
    touched = [placement.to_limb(contact.patch, at.board.size_mm) for contact in at.contacts()]
    assert len(touched) >= 10
    assert not any(patch.overlaps(sore) for patch in touched)
    middle = at.rig.site_under(sore._replace(width_mm=1, height_mm=1))
    with pytest.raises(Refused):
        at.device.stimulate([Touch(middle, at.board.modalities[0], 200)], 500)


def test_rollback_restores_fingers_and_keeps_pain_and_a_lower_limit(clinic):
    at = clinic()
    at.sit()
    at.climb(*[YES] * 9, ENOUGH)
    at.fit(1)
    at.resume()
    at.climb(*[YES] * 5, ENOUGH)
    at.fit(2)
    at.journal.append(Pain((at.board.contact(3),)))
    profile = roll_back(at.journal, at.device)
    assert set(profile.fingers) == set(at.journal.session.fitting_for(at.board).fingers) == {1}
    at.contacts()
    at.control.press_button("arm", 2)
    at.control.set_force(1, 10)
    at.control.sleep(1)
    touching = at.control.touching()
    assert {contact.actuator for contact in touching} == set(range(24)) - {3}
    assert max(contact.level for contact in touching) <= 300


def test_another_wearer_s_profile_is_replaced_only_when_confirmed(simulate, cli, tmp_path):
    socket = simulate("servo-4x6", real_time=True)
    for wearer in "P01", "P02":
        path = tmp_path / f"{wearer}.jsonl"
        with open_journal(path, new_header(path, wearer)) as journal:
            fitting = Fitting(socket.board, Placement(), (1,) * 24, (1.0,) * 24)
            journal.append(Fitted(fitting, "assign"))
    port = "--port", socket.port
    assert "low default" in cli("upload", "P01.jsonl", *port).stdout
    assert "--replace-wearer" in cli("upload", "P02.jsonl", *port, ok=False).stderr
    assert "not theirs" in cli("upload", "P02.jsonl", *port, "--rollback", ok=False).stderr
    assert "profile of P02" in cli("upload", "P02.jsonl", *port, "--replace-wearer").stdout
