import io

import pytest
from rich.console import Console

from phantommap.cli import keys, screen
from phantommap.session.events import Answer
from phantommap.session.person import Progress, Question, Rating


class Desk:
    """A screen whose keys come at set times on a made-up clock."""

    def __init__(self, monkeypatch):
        self.now_s, self.presses, self.output = 0.0, [], io.StringIO()
        monkeypatch.setattr(keys, "read_key", self._read_key)
        monkeypatch.setattr(screen, "time", self)
        self.screen = screen.Screen(Console(file=self.output, width=200, markup=False))

    def monotonic(self):
        return self.now_s

    def _read_key(self, timeout_s=None):
        if timeout_s is not None and not self.presses:
            self.now_s += timeout_s
            return None
        self.now_s, key = self.presses.pop(0)
        return key


@pytest.fixture
def desk(monkeypatch):
    return Desk(monkeypatch)


def test_a_held_key_does_not_confirm_a_step_before_it_has_been_felt(desk):
    desk.presses = [(0.03, "y"), (0.06, "y"), (0.5, "t")]
    assert desk.screen.rate("Comfort", 1.0) is Rating.TOO_STRONG


@pytest.mark.parametrize("key", ["x", " ", keys.ESCAPE, keys.END])
def test_any_other_key_aborts_comfort_at_once(desk, key):
    desk.presses = [(0.1, key)]
    assert desk.screen.rate("Comfort", 1.0) is Rating.ABORT


def test_before_the_touch_only_pain_counts_as_an_answer(desk):
    desk.presses = [(0.1, "2"), (0.2, "0")]
    assert desk.screen.get_ready(Progress("Map", 0, 9), 1.0) is None
    desk.presses = [(1.1, "P")]
    assert desk.screen.get_ready(Progress("Map", 0, 9), 1.0) == Answer("pain")


def test_pain_cuts_into_a_half_typed_answer(desk):
    desk.presses = [(1, "+"), (2, "1"), (3, "p")]
    assert desk.screen.answer(Question()) == Answer("pain")


def test_it_gives_the_time_left_and_asks_for_a_rest_in_80_plain_columns(desk):
    for done in range(30):
        desk.now_s = 30.0 * done
        desk.screen.get_ready(Progress("Map", done, 100, Answer("fingers", (1, 2, 3, 4, 5))), 0)
    text = desk.output.getvalue()
    assert "30 of 100, about 36 min left" in text and "without a rest" in text
    assert text.isascii() and max(map(len, text.splitlines())) < 80
