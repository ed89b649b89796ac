"""`calibrate` and `fit` as a Python caller, or any front end, meets them."""

import sys

import numpy as np
import pytest

from phantommap.errors import PhantomMapError
from phantommap.fitting.search import Search
from phantommap.learn.questions import Estimate, Probe
from phantommap.maps.answers import Answer
from phantommap.maps.geometry import Patch
from phantommap.maps.limb import Limb
from phantommap.session import fit as fitting
from phantommap.session.calibrate import calibrate
from phantommap.session.fit import fit
from phantommap.session.intake import Intake, draft_session
from phantommap.session.mapping import as_prior, estimate_map
from phantommap.session.person import Person, Request
from phantommap.session.plan import Plan
from phantommap.session.record import read_session
from phantommap.session.replies import parse_reply
from phantommap.session.sitting import sitting
from phantommap.session.stimulator import Stimulator
from phantommap.sim.participant import SimulatedWearer

STUMP = Limb.from_girths({0: 200, 50: 170}, 80)


class Typist(Person):
    def __init__(self, *lines):
        self.lines, self.said = list(lines), []

    def get_ready(self, progress, seconds):
        return None

    def answer(self, question):
        return parse_reply(self.lines.pop(0), self.scene.session) if self.lines else Request.QUIT

    def say(self, text):
        self.said.append(text)


class InOrder:
    """A user's own method, which asks about each fixed site in turn."""

    def propose(self, surface, observations):
        return Probe((surface.sites[len(observations) % len(surface.sites)],))

    def estimate(self, surface, observations):
        return Estimate(np.ones(surface.grid.shape, int))


@pytest.fixture
def visit(tmp_path):
    def run(person, name="s.jsonl", limb=STUMP, keep_out=(), stimulator=None, **plan):
        session = draft_session(tmp_path / name, Intake("P01", limb=limb, keep_out=keep_out))
        with sitting(session, person) as sit:
            return calibrate(sit, Plan(**plan), stimulator)

    return run


def places(found):
    return [site[:2] for trial in found.session.trials for site in trial.sites]


def test_the_end_the_palm_and_two_finger_skin_are_found_as_they_are(visit):
    centres = STUMP.centres_mm(STUMP.grid())
    tip, side, back = (
        STUMP.distance_mm(at, centres) < 25 for at in [(0, STUMP.length_mm), (50, 30), (150, 30)]
    )
    found = visit(SimulatedWearer([4 * tip + 1 * side + 6 * back, 2 * side]), answers=55)
    summary, disc_mm2 = found.summary(), pytest.approx(np.pi * 25**2, rel=0.4)
    assert [summary["area_mm2"][name] for name in ("thumb", "index", "ring")] == [disc_mm2] * 3
    assert summary["palm_mm2"] == disc_mm2 and summary["shared_mm2"] == disc_mm2
    assert summary["surveyed"] and summary["unexamined_percent"] < 3
    assert (estimate_map(found.session).labels == found.estimate.labels).all()


def test_a_short_search_claims_no_more_than_it_saw(visit):
    found = visit(Typist("2", "s", "s"))
    assert not found.finished and found.summary()["unexamined_percent"] > 50
    assert "unfinished" in Search.of(found.estimate).not_found([1])


def test_an_own_point_is_touched_exactly_and_never_on_forbidden_skin(visit):
    typist = Typist("at 33,41", "1", "at C3", "at 10,300", "at 0,-20", "2")
    found = visit(typist, keep_out=["graft=C3"], method=InOrder())
    assert [trial.own for trial in found.session.trials] == [True, False]
    assert places(found)[0] == (33, 41)
    assert (
        "graft" in typist.said[0] and ["outside" in text for text in typist.said[1:]] == [True] * 2
    )


def test_a_correction_keeps_the_later_answers_and_reaches_the_method(visit):
    found = visit(Typist("1", "2", "3", "correct 1 ring tip", "5"), seed=0)
    answers = [trial.answer for trial in read_session(found.session.path).trials]
    assert answers == [Answer.of((4,), segment="tip"), *(Answer.of((f,)) for f in (2, 3, 5))]
    assert not found.summary()["area_mm2"]["thumb"]


def test_an_area_kept_out_in_mid_session_is_spared_at_once(visit):
    found = visit(Typist("s", "keep out B1:C1", "s", "s"), method=InOrder())
    assert [x_mm for x_mm, _ in places(found)] == [5, 35, 45]


def test_a_region_confines_the_touches_and_the_map_until_it_is_lifted(visit):
    found = visit(Typist(*"1" * 8), region="S3:B5", answers=8, seed=0)
    assert all(abs(STUMP.around_mm(x)) < 20 and 20 < y < 50 for x, y in places(found))
    assert (found.estimate.labels[:, 30:170] == -1).all()
    assert "outside the map" in Search.of(found.estimate).not_found([2])
    found = visit(Typist(*"sss"), region="all", answers=11)
    assert any(abs(STUMP.around_mm(x)) > 30 for x, _ in places(found))
    with pytest.raises(PhantomMapError, match="No skin is left"):
        visit(Typist(), region="50,300,20,20", answers=20)
    assert read_session(found.session.path).settings.region is None


def test_a_session_keeps_to_one_probe(visit):
    visit(Typist("1"), probe="TENS", method=InOrder())
    found = visit(Typist("1"), method=InOrder())
    assert [trial.modality for trial in found.session.trials] == ["TENS", "TENS"]
    with pytest.raises(PhantomMapError, match="maps differ by probe"):
        visit(Typist("1"), probe="cold", method=InOrder())


def test_a_lab_s_stimulator_is_kept_off_forbidden_skin_by_its_own_reach(visit):
    class Wide(Stimulator):
        touched, released = (), 0

        def reach(self, patch):
            return patch.grown(8)

        def touch(self, patches):
            self.touched += tuple(patches)

        def release(self):
            self.released += 1

    wide, graft = Wide(), Patch(25, 5, 10, 10)
    visit(Typist(*"ssss"), keep_out=[("graft", graft)], stimulator=wide, method=InOrder())
    assert len(wide.touched) == 5 and wide.released
    assert not any(STUMP.overlaps(patch, graft) for patch in wide.touched)


def test_a_journal_never_makes_its_reader_import_code(visit, tmp_path, monkeypatch):
    path = visit(Typist("1", "2"), method=InOrder()).session.path
    path.write_text(path.read_text().replace(f"{__name__}:InOrder", "planted:Method"))
    (tmp_path / "planted.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    assert fit(path).method == "adaptive"
    assert estimate_map(read_session(path)).probabilities is not None
    with pytest.raises(PhantomMapError, match="name that method again"):
        visit(Typist("1"))
    assert "planted" not in sys.modules


def test_an_earlier_map_is_carried_to_a_changed_limb_but_not_to_another_landmark(visit):
    earlier = visit(Typist(*"12s"), limb=STUMP.named("left", "olecranon")).session
    thinner = Limb.from_girths({0: 180, 50: 150}, 78)
    assert as_prior(earlier, thinner).grid == thinner.grid()
    with pytest.raises(PhantomMapError, match="cannot be laid"):
        as_prior(earlier, thinner.named("left", "elbow crease"))


@pytest.fixture
def sheet(tmp_path):
    def write(answer):
        points = [(x, y) for x in range(5, 100, 10) for y in range(5, 100, 10)]
        rows = (f"{x},{y},{answer(x, y)}" for x, y in points)
        (tmp_path / "visit.csv").write_text("\n".join(["x_mm,y_mm,finger", *rows]))
        return tmp_path / "visit.csv"

    return write


def test_a_map_that_cannot_be_written_leaves_nothing_in_the_rerun_s_way(sheet, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    source = sheet(lambda x, y: "thumb tip" if x < 50 else "stump")
    monkeypatch.setattr(fitting, "write_map", full)
    with pytest.raises(OSError, match="No space"):
        fit(source, out=source.with_name("map.csv"), save=source.with_name("s.jsonl"))
    assert not source.with_name("s.jsonl").exists()


@pytest.mark.parametrize("method", ["adaptive", InOrder()])
def test_a_guesser_gets_no_map_whatever_the_method(sheet, method):
    chance = np.random.default_rng(1)
    source = sheet(lambda x, y: chance.choice(["index", "nothing"]))
    with pytest.raises(PhantomMapError, match="No map is drawn"):
        fit(source, method=method, out=source.with_name("map.csv"))
    assert not source.with_name("map.csv").exists()


def test_a_sheet_s_point_past_the_tip_is_refused(sheet):
    with pytest.raises(PhantomMapError, match="95 mm down a limb whose tip"):
        fit(sheet(lambda x, y: 1), Intake(limb=Limb.from_girths({0: 200}, 50)))
