import json
from dataclasses import replace
from itertools import product

import click
import numpy as np
import pytest
from click.testing import CliRunner

from phantommap import Calibration, Grid, Probe, Site, Surface
from phantommap.cli.method_options import OPTIONS, svm_options
from phantommap.errors import PhantomMapError
from phantommap.learn.names import SVM_METHODS
from phantommap.learn.questions import Observation
from phantommap.learn.svm.answers import samples_of
from phantommap.learn.svm.method import make_method
from phantommap.learn.svm.settings import SvmSettings
from phantommap.maps.generator import generate_map, generate_set

TRUTH = generate_map(3)
STYLES = [
    {},
    {"sampling": "random", "pool": [3, 4]},
    {"query": "margin", "initial": 10, "batch": 3},
    {"query": "mclu", "diversity": True, "initial": 12, "batch": 7, "sampling": "random"},
]


def felt(truth, probe, grid=None):
    grid = grid or Grid(*truth.shape)
    return {int(np.bincount(truth[grid.cells(s)].ravel()).argmax()) for s in probe.sites} - {0}


def run(calibration, truth=TRUTH, until=None):
    while len(calibration.observations) != until and (probe := calibration.ask()):
        calibration.tell(felt(truth, probe, calibration.surface.grid))
    return [observation.probe.sites[0] for observation in calibration.observations]


def error(calibration, truth=TRUTH):
    return np.mean(calibration.estimate().labels != truth)


@pytest.mark.parametrize("name", SVM_METHODS)
def test_every_method_finds_the_map(name):
    calibration = Calibration(name)
    assert len(set(run(calibration))) == 100
    assert error(calibration) < 0.13


def test_active_learning_beats_random_sites():
    def mean_error(**options):
        errors = []
        for truth in generate_set(4):
            run(calibration := Calibration("paper", **options), truth)
            errors.append(error(calibration, truth))
        return np.mean(errors)

    assert mean_error(query="mclu", diversity=True, initial=60) < 0.85 * mean_error(
        sampling="random"
    )


@pytest.mark.parametrize("options", STYLES)
def test_a_question_depends_only_on_the_answers_so_far(options):
    run(calibration := Calibration("paper", max_answers=30, seed=4, **options))
    for count in 25, 3, 14:
        resumed = make_method("paper", max_answers=30, seed=4, **options)
        asked = resumed.propose(Surface(), calibration.observations[:count])
        assert asked == calibration.observations[count].probe


@pytest.mark.parametrize("options", STYLES)
def test_a_mask_is_obeyed_from_the_next_question(options):
    calibration = Calibration("paper", max_answers=50, surface=Surface(smallest=3), **options)
    run(calibration, until=20)
    harmless = np.ones((100, 100), bool)
    harmless[20:70, 30:80] = False
    calibration.surface = Surface(mapped=harmless, smallest=3)
    sites = run(calibration)[20:]
    assert len(sites) == 30
    assert all(harmless[Grid().cells(s)].all() and min(s.height, s.width) == 3 for s in sites)
    assert ((calibration.estimate().labels == -1) == ~harmless).all()


def test_a_second_placement_gets_an_even_grid_of_the_questions_left():
    grid, truth = Grid(100, 200), np.hstack([TRUTH, TRUTH])
    left = np.indices(grid.shape)[1] < 100
    run(first := Calibration("paper", surface=Surface(grid, left)), truth)
    second = Calibration("paper", max_answers=200, surface=Surface(grid, touchable=~left))
    second.observations = first.observations
    sites = run(second, truth)
    assert {site._replace(col=site.col + 100) for site in sites[:100]} == set(sites[100:])
    assert error(second, truth) < 0.13


@pytest.mark.parametrize("options", STYLES)
@pytest.mark.parametrize("answers", [5, 100])
def test_a_coarse_array_is_asked_once_at_each_site(options, answers):
    own = tuple(Site(*corner, 12, 12) for corner in product((10, 44, 78), range(4, 100, 20)))
    calibration = Calibration("paper", max_answers=answers, surface=Surface(sites=own), **options)
    sites = run(calibration)
    assert len(sites) == len(set(sites) & set(own)) == min(answers, 15)
    labels = calibration.estimate().labels
    for observation in calibration.observations:
        assert felt(labels, observation.probe) == set(observation.fingers)


def test_a_map_that_wraps_joins_its_edges():
    def thumb_at_far_edge(wraps):
        answers = {(20, 1): (1,), (20, 8): (1,), (20, 25): (), (20, 50): (), (20, 75): ()}
        told = [Observation(Probe((Site(*at, 2, 2),)), fingers) for at, fingers in answers.items()]
        method = make_method("paper", width_mm=8)
        return method.estimate(Surface(Grid(40, 100, wraps=wraps)), told).labels[20, 97] == 1

    assert thumb_at_far_edge(True)
    assert not thumb_at_far_edge(False)


@pytest.mark.parametrize("options", STYLES)
@pytest.mark.parametrize(("answer", "label"), [(None, 0), (set(), 0), ({4}, 4)])
@pytest.mark.parametrize("answers", [1, 20])
def test_answers_that_are_all_alike(options, answer, label, answers):
    calibration = Calibration("fuzzy-bt", max_answers=answers, **options)
    while calibration.ask():
        calibration.tell(answer)
    estimate = calibration.estimate()
    assert len({observation.probe for observation in calibration.observations}) == answers
    assert (estimate.labels == label).all()
    assert bool(estimate.doubt) == (label == 0)


def test_a_session_ends_when_no_window_is_left():
    calibration = Calibration("ova", surface=Surface(Grid(3, 5)), pool=(9, 5))
    assert run(calibration) == [Site(0, 0, 3, 5)]


def test_blanks_and_unsure_answers_change_nothing():
    run(calibration := Calibration("paper"))
    before = calibration.estimate().labels
    repeat = replace(calibration.observations[0], fingers=None)
    calibration.observations += [Observation(Probe((), "blank"), (2,)), repeat]
    assert (calibration.estimate().labels == before).all()


def test_naming_two_fingers_makes_a_window_mixed_with_the_strongest_as_its_label():
    probe = Probe((site := Site(0, 0, 2, 2),))
    told = [Observation(probe, (3, 2)), Observation(probe, (2,))]
    assert samples_of(Grid(), told) == [(site, 3, True), (site, 2, False)]


def test_answers_to_several_sites_are_shared_out():
    rng = np.random.default_rng(0)
    probes = [
        Probe(tuple(Site(*corner, 1, 1) for corner in rng.integers(0, 100, (3, 2)).tolist()))
        for _ in range(100)
    ]
    told = [Observation(probe, tuple(felt(TRUTH, probe))) for probe in probes]
    assert np.mean(make_method("paper").estimate(Surface(), told).labels != TRUTH) < 0.13


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("svm", {}, "no SVM"),
        ("paper", {"gamma": 1}, "unknown field `gamma`"),
        ("paper", {"pool": [0, 2]}, "pool"),
        ("paper", {"penalty": float("nan")}, "penalty"),
        ("paper", {"batch": 2}, "Choose a query"),
        ("ovo", {"alpha": 0.5}, "fuzzy"),
    ],
)
def test_wrong_settings_are_named(name, options, message):
    with pytest.raises(PhantomMapError, match=message):
        make_method(name, **options)


def test_every_setting_is_an_option_with_a_json_value():
    @click.command()
    @svm_options
    def command(svm_settings):
        assert json.loads(json.dumps(svm_settings)) == svm_settings
        click.echo(make_method("paper", **svm_settings).settings)

    typed = "--sampling random --pool 3X5 --query mclu --diversity --initial 9 --batch 4 "
    typed += "--penalty 5 --width-mm 12 --alpha 0.2"
    expected = SvmSettings("random", (3, 5), "mclu", True, 9, 4, 5.0, 12.0, 0.2)
    assert tuple(OPTIONS) == SvmSettings.__struct_fields__
    assert CliRunner().invoke(command, typed).output == f"{expected}\n"
    assert CliRunner().invoke(command).output == f"{SvmSettings()}\n"
    assert CliRunner().invoke(command, "--pool 2x").exit_code == 2
