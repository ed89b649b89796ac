import pytest

from phantommap.errors import PhantomMapError
from phantommap.maps.geometry import Patch
from phantommap.session.events import Pain
from phantommap.session.journal import open_journal
from phantommap.session.wearer import new_header, pain_areas

SORE = Patch(40, 40, 22, 22)


@pytest.fixture
def start(tmp_path):
    def start(name, *identity, hurts=False):
        path = tmp_path / name
        with open_journal(path, new_header(path, *identity)) as journal:
            if hurts:
                journal.append(Pain((SORE,)))
            return journal.session

    return start


@pytest.mark.parametrize(
    ("first", "second", "follows"),
    [
        (("P01", "left"), ("P01", "left"), True),
        (("P01", "left"), (" p01", None), True),
        (("P01", None), ("P01", "right"), True),
        ((), (), True),
        (("P01", "left"), ("P01", "right"), False),
        (("P01", "left"), ("P02", "left"), False),
    ],
)
def test_pain_follows_whoever_may_be_the_same_limb(start, first, second, follows):
    start("first.jsonl", *first, hurts=True)
    assert pain_areas(start("second.jsonl", *second)) == [SORE] * follows


def test_later_pain_reaches_an_earlier_session(start):
    early = start("early.jsonl", "P01")
    start("late.jsonl", "P01", hurts=True)
    assert pain_areas(early) == [SORE]


def test_a_damaged_session_of_the_wearer_stops_the_work(start):
    first = start("first.jsonl", "P01", hurts=True)
    second = start("second.jsonl", "P01")
    first.path.write_text(first.path.read_text().replace('"areas"', '"ar'))
    with pytest.raises(PhantomMapError, match=r"first\.jsonl is damaged"):
        pain_areas(second)


def test_unnamed_wearers_are_not_taken_for_each_other_on_a_board(start):
    assert start("one.jsonl").header.pseudonym != start("two.jsonl").header.pseudonym


def test_a_new_session_inherits_the_limb(start):
    start("first.jsonl", "P01", "left", "elbow", 240)
    header = start("second.jsonl", "P01").header
    assert (header.side, header.landmark, header.circumference_mm) == ("left", "elbow", 240)


def test_another_landmark_would_move_the_pain_and_is_refused(start):
    start("first.jsonl", "P01", "left", "elbow", hurts=True)
    with pytest.raises(PhantomMapError, match="wrong skin"):
        pain_areas(start("second.jsonl", "P01", "left", "wrist"))


def test_a_session_that_later_ones_would_not_find_is_refused(start):
    with pytest.raises(PhantomMapError, match=r"p01\.jsonl"):
        start("p01.txt", "P01")
