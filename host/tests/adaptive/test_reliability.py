import numpy as np
import pytest

from phantommap.learn.questions import Observation, Probe
from phantommap.learn.reliability import assess
from phantommap.maps.generator import set_member
from phantommap.maps.geometry import Grid, Site
from phantommap.sim.participant import Participant

GRID = Grid()
FINE = [Site(row, col, 2, 2) for row in range(4, 100, 10) for col in range(4, 100, 10)]
COARSE = [Site(row, col, 15, 9) for row in (10, 40, 70) for col in range(5, 100, 20)]


def answer(sites, *fingers):
    return Observation(Probe(tuple(sites)), fingers)


def doubts(sites, style, maps):
    for seed, truth in enumerate(maps):
        wearer = Participant(truth, style, seed)
        answers = [answer([site], *wearer.feel_patches([GRID.patch(site)])) for site in sites]
        yield assess(answers, GRID).doubt or ""


@pytest.fixture(scope="module")
def maps():
    return [set_member(index, seed=41) for index in range(12)]


def test_rates_are_counted():
    first, second = FINE[:2]
    answers = [answer([]), answer([]), answer([]), answer([], 2), answer([first], 1)]
    answers += [answer([first], 1), answer([first, second], 1, 2), answer([second, first], 2)]
    answers += [Observation(Probe((first,)), None), Observation(Probe(()), None)]
    found = assess(answers, GRID)
    assert (found.blanks, found.false_alarm_percent) == (4, 25)
    assert (found.repeats, found.consistency_percent) == (2, 50)
    assert (found.touches, found.unsure) == (4, 2)


def test_without_blanks_or_repeats_there_are_no_rates():
    found = assess([answer(FINE[:1], 1)], GRID)
    assert (found.false_alarm_percent, found.consistency_percent, found.doubt) == (None,) * 3


@pytest.mark.parametrize("sites", [FINE, COARSE * 4], ids=["fine", "coarse"])
def test_guessing_is_told_from_slipping(sites, maps):
    assert not any("guessing" in doubt for doubt in doubts(sites, "unsure", maps))
    assert sum("guessing" in doubt for doubt in doubts(sites, "guessing", maps)) >= 11


def test_a_few_imagined_fingers_are_no_map():
    found = doubts(FINE, "unsure", np.zeros((12, 100, 100), int))
    assert sum("No map" in doubt for doubt in found) >= 11


def test_one_small_region_is_a_map():
    answers = [answer([site], *[4] * (site in FINE[44:46])) for site in FINE]
    assert assess(answers, GRID).doubt is None


def test_naming_one_finger_whatever_happens_is_guessing():
    answers = [answer([site], 1) for site in FINE] + [answer([], 1)] * 10
    assert "guessing" in assess(answers, GRID).doubt
