"""Other grids, masks, coarse arrays, and questions that the method did not choose."""

import numpy as np
import pytest

from phantommap import Calibration
from phantommap.learn.adaptive.method import AdaptiveMethod
from phantommap.learn.questions import Observation, Probe, Surface
from phantommap.maps.fingers import UNKNOWN
from phantommap.maps.generator import generate_map
from phantommap.maps.geometry import Grid, Site

TRUTH = generate_map(42)
COARSE = tuple(Site(5 + 25 * row, 4 + 16 * col, 15, 9) for row in range(4) for col in range(6))


def sites_of(observations):
    return [site for each in observations for site in each.probe.sites]


def touched(row, col, *fingers):
    return Observation(Probe((Site(row, col, 1, 1),)), fingers)


@pytest.mark.parametrize(("shape", "cell_mm"), [((40, 60), 2.5), ((200, 300), 1.0)])
def test_any_grid(run, shape, cell_mm):
    truth = generate_map(43, shape=shape)
    surface = Surface(Grid(*shape, cell_mm), smallest=2)
    calibration = run(truth, surface=surface, max_sites=3, max_answers=40)
    assert (calibration.estimate().labels != truth).mean() < 0.12
    assert all(min(site[2:]) >= 2 for site in sites_of(calibration.observations))


@pytest.mark.parametrize("shape", [(1, 1), (1, 80), (5, 3)])
def test_tiny_grids(run, shape):
    calibration = run(np.full(shape, 2), surface=Surface(Grid(*shape)), max_sites=3, max_answers=20)
    assert (calibration.estimate().labels == 2).mean() > 0.9


def test_a_region_carries_on_round_the_limb():
    answers = [touched(row, col, 3) for row in (40, 50, 60) for col in (1, 8)]
    answers += [touched(row, col) for row in range(10, 100, 20) for col in range(25, 100, 15)]
    chances = [
        AdaptiveMethod().estimate(Surface(Grid(100, 120, wraps=wraps)), answers).probabilities
        for wraps in (True, False)
    ]
    assert chances[0][3, 50, -1] > 0.7
    assert chances[1][3, 50, -1] < 0.2


def test_masks_may_change_between_questions(run):
    left = np.indices(TRUTH.shape)[1] < 50
    calibration = run(TRUTH, surface=Surface(mapped=left), stop_at=25)
    assert (calibration.estimate().labels[~left] == UNKNOWN).all()
    harmless = np.ones_like(left)
    harmless[30:60, 60:80] = False
    calibration.surface = Surface(mapped=harmless, touchable=~left & harmless)
    run(TRUTH, calibration=calibration, stop_at=60)
    for answers, allowed in (slice(25), left), (slice(25, None), ~left & harmless):
        sites = sites_of(calibration.observations[answers])
        assert all(allowed[Grid().cells(site)].all() for site in sites)
    assert (calibration.estimate().labels != TRUTH)[harmless].mean() < 0.15


def test_nothing_is_asked_where_nothing_can_be_touched():
    nowhere = np.zeros(TRUTH.shape, bool)
    assert Calibration(surface=Surface(touchable=nowhere)).ask() is None
    assert Calibration(surface=Surface(touchable=nowhere, sites=COARSE)).ask() is None
    assert Calibration(surface=Surface(mapped=nowhere)).estimate().doubt


@pytest.mark.parametrize("sites", [1, 3])
def test_a_coarse_array_is_asked_until_it_is_known(run, sites):
    calibration = run(TRUTH, surface=Surface(sites=COARSE), max_sites=sites)
    assert set(sites_of(calibration.observations)) == set(COARSE)
    assert len(calibration.observations) < 2.5 * len(COARSE)
    labels = calibration.estimate().labels
    for site in COARSE:
        majority = np.bincount(TRUTH[Grid().cells(site)].ravel()).argmax()
        assert labels[site.row + 7, site.col + 4] == majority


@pytest.mark.parametrize("sites", [None, COARSE[:5]])
def test_unsure_answers_move_the_questions_on_and_teach_nothing(sites):
    calibration = Calibration(surface=Surface(sites=sites), max_answers=20)
    before = calibration.estimate().probabilities
    while calibration.ask():
        calibration.tell(None)
    asked = sites_of(calibration.observations)
    assert max(map(asked.count, asked)) <= 2
    assert calibration.estimate().probabilities == pytest.approx(before, abs=1e-4)
    assert calibration.estimate().doubt


def test_the_strongest_finger_of_one_site_gives_its_label():
    chances = [
        AdaptiveMethod().estimate(Surface(), [touched(50, 50, *order)]).probabilities[:, 50, 50]
        for order in ((2, 4), (4, 2))
    ]
    assert [each.argmax() for each in chances] == [2, 4]


@pytest.mark.parametrize(("count", "most_wrong"), [(100, 0.16), (3000, 0.03)])
def test_questions_chosen_by_someone_else(count, most_wrong):
    cells = np.random.default_rng(0).integers(100, size=(count, 2)).tolist()
    answers = [touched(row, col, *{int(TRUTH[row, col])} - {0}) for row, col in cells]
    answers.append(touched(-40, 300, 1))
    answers.append(Observation(Probe(COARSE), (1, 2, 3, 4, 5)))
    assert (AdaptiveMethod().estimate(Surface(), answers).labels != TRUTH).mean() < most_wrong
