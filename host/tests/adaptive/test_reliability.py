import numpy as np
import pytest

from phantommap import Calibration
from phantommap.learn.questions import Observation, Probe, Surface
from phantommap.learn.reliability import assess
from phantommap.maps.generator import set_member
from phantommap.maps.geometry import Grid, Site
from phantommap.sim.participant import Participant

GRID, PATCH = Grid(), Surface()
FINE = [Site(row, col, 2, 2) for row in range(4, 100, 10) for col in range(4, 100, 10)]
COARSE = [Site(row, col, 15, 9) for row in (10, 40, 70) for col in range(5, 100, 20)]


def answer(sites, *fingers):
    return Observation(Probe(tuple(sites)), fingers)


def doubts(sites, style, maps):
    for seed, truth in enumerate(maps):
        wearer = Participant(truth, style, seed)
        answers = [answer([site], *wearer.feel_patches([GRID.patch(site)])) for site in sites]
        yield assess(answers, PATCH).doubt or ""


@pytest.fixture(scope="module")
def maps():
    return [set_member(index, seed=41) for index in range(12)]


def test_rates_are_counted():
    first, second = FINE[:2]
    answers = [answer([]), answer([]), answer([]), answer([], 2), answer([first], 1)]
    answers += [answer([first], 1), answer([first, second], 1, 2), answer([second, first], 2)]
    answers += [Observation(Probe((first,)), None), Observation(Probe(()), None)]
    found = assess(answers, PATCH)
    assert (found.blanks, found.false_alarm_percent) == (4, 25)
    assert (found.repeats, found.consistency_percent) == (2, 50)
    assert (found.touches, found.unsure) == (4, 2)


def test_without_blanks_or_repeats_there_are_no_rates():
    found = assess([answer(FINE[:1], 1)], PATCH)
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
    assert assess(answers, PATCH).doubt is None


def test_naming_one_finger_whatever_happens_is_guessing():
    answers = [answer([site], 1) for site in FINE] + [answer([], 1)] * 10
    assert "guessing" in assess(answers, PATCH).doubt


@pytest.mark.parametrize("axis", ["row", "col"])
def test_a_sheet_in_raster_order_is_no_habit(axis):
    answers = [answer([site], *[1] * (getattr(site, axis) < 50)) for site in FINE]
    assert assess(answers, PATCH).doubt is None


@pytest.mark.parametrize("order", [lambda s: s.col, lambda s: s.row, lambda s: s.col // 20])
def test_a_sheet_may_be_sorted_in_any_way_and_be_followed_by_a_session(order):
    sites = sorted((site for site in FINE if site.row % 20 == 4), key=order)
    answers = [answer([site], site.col // 20 + 1) for site in sites]
    assert assess(answers, PATCH).doubt is None
    assert assess([*answers, answer([]), answers[0]], PATCH).doubt is None


def test_a_coin_toss_on_a_sheet_is_guessing():
    tosses = (np.random.default_rng(seed).integers(2, size=len(FINE)) for seed in range(20))
    sheets = ([answer([s], *[2] * n) for s, n in zip(FINE, each, strict=True)] for each in tosses)
    assert all("guessing" in assess(answers, PATCH).doubt for answers in sheets)


@pytest.mark.parametrize("choices", [[[], [2]], [[1]], [[], *[[1]] * 4], [[], [1], [2], [3], [4]]])
def test_a_guesser_is_checked_and_refused_under_an_svm_too(choices):
    calibration, rng = Calibration("paper"), np.random.default_rng(0)
    while calibration.ask():
        calibration.tell(choices[rng.integers(len(choices))])
    assert {each.probe.kind for each in calibration.observations} & {"blank", "repeat"}
    assert "guessing" in calibration.estimate().doubt


def test_a_wearer_with_a_map_loses_no_touch_of_an_svm_to_checks(run, maps):
    calibration = run(maps[0], "unsure", method="paper")
    assert {each.probe.kind for each in calibration.observations} == {"map"}
    assert calibration.estimate().doubt is None
