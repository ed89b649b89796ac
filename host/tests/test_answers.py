import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phantommap.maps.answers import Answer, parse_answer
from phantommap.maps.fingers import PALM


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Thumb tip", Answer("fingers", (1,), segment="tip")),
        ("tip of the thumb (strong)", Answer("fingers", (1,), segment="tip", strength="strong")),
        ("2,00 base", Answer("fingers", (2,), segment="base")),
        ("index+middle", Answer("fingers", (2, 3))),
        ("thumb index middle", Answer("fingers", (1, 2, 3))),
        ("index mid", Answer("fingers", (2,), segment="middle")),
        ("ring, middle phalanx", Answer("fingers", (4,), segment="middle")),
        ("middle of ring finger", Answer("fingers", (4,), segment="middle")),
        ("middle middle", Answer("fingers", (3,), segment="middle")),
        ("middle finger tip", Answer("fingers", (3,), segment="tip")),
        ("D5, faint buzzing", Answer("fingers", (5,), strength="weak", quality="vibration")),
        ("palm", Answer("other", palm=True)),
        ("palm and ring", Answer("fingers", (4,), palm=True)),
        ("wrist", Answer("other")),
        ("stump, cold", Answer("stump", quality="cold")),
        ("n/a", Answer("unsure")),
    ],
)
def test_words_are_read(text, answer):
    assert parse_answer(text) == answer


@pytest.mark.parametrize(
    "text",
    ["index middle", "2-4", "1.2", "-", "6", "tip", "palm tip", "1 weak strong", "1 pain", ""],
)
def test_what_could_be_read_in_two_ways_is_no_answer(text):
    assert parse_answer(text) is None


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.integers(1, 5), min_size=1, unique=True),
    st.booleans(),
    st.sampled_from([None, "tip", "middle", "base"]),
    st.sampled_from([None, "weak", "strong"]),
    st.sampled_from([None, "cold", "tingling"]),
)
def test_an_answer_s_own_words_give_it_back(fingers, palm, segment, strength, quality):
    answer = Answer("fingers", tuple(fingers), palm, segment, strength, quality)
    assert parse_answer(str(answer)) == answer
    assert answer.felt == (*fingers, *[PALM] * palm)
