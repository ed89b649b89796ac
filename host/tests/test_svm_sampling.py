from itertools import product

import numpy as np
import pytest

from phantommap.learn.questions import Surface
from phantommap.learn.svm.active import certainty, query_sites
from phantommap.learn.svm.model import Parameters, classify, train
from phantommap.learn.svm.pooling import Sample, pool, pooling_error_percent, training_set
from phantommap.learn.svm.sampling import Windows, even_cells, random_sites, systematic_sites
from phantommap.learn.svm.tuning import grid_search
from phantommap.maps.generator import generate_set
from phantommap.maps.geometry import Grid, Site

GRID = Grid()


def test_a_hundred_systematic_windows_make_a_ten_by_ten_grid():
    expected = [Site(*corner, 2, 2) for corner in product(range(4, 100, 10), repeat=2)]
    assert systematic_sites(Windows(Surface(), (2, 2)), 100) == expected


@pytest.mark.parametrize("count", [1, 2, 7, 33, 80, 500])
def test_any_count_is_spread_over_any_area(count):
    free = np.ones((60, 150), bool)
    free[:30, 100:] = False
    chosen = np.column_stack(np.divmod(even_cells(free, count), 150))
    assert len(np.unique(chosen, axis=0)) == count
    assert free[tuple(chosen.T)].all()
    gaps = np.linalg.norm(np.argwhere(free)[:, None] - chosen, axis=2).min(axis=1)
    assert gaps.max() < 1.15 * np.sqrt(free.sum() / count)


@pytest.mark.parametrize("wraps", [False, True])
@pytest.mark.parametrize("size", [(1, 1), (2, 2), (3, 4)])
def test_random_windows_fill_the_skin_without_overlap(wraps, size):
    grid, allowed = Grid(17, 23, wraps=wraps), np.ones((17, 23), bool)
    allowed[5:9, 3:12] = False
    touches = np.zeros(grid.shape, int)
    sites = random_sites(Windows(Surface(grid, allowed), size), 999, np.random.default_rng(0))
    for site in sites:
        touches[grid.cells(site)] += 1
    assert touches.sum() == len(sites) * size[0] * size[1]
    assert (touches <= allowed).all()
    assert not Windows(Surface(grid, allowed & (touches == 0)), size).free.any()


def test_pooling_worked_out_by_hand():
    truth = np.array([[1, 1, 2, 2, 0, 3], [1, 1, 2, 0, 0, 3]])
    samples = pool(truth, [Site(0, col, 2, 2) for col in (0, 2, 4)])
    assert [sample[1:] for sample in samples] == [(1, False), (2, True), (0, True)]
    assert pooling_error_percent(truth, samples) == 100 * 3 / 12
    points, labels, mixed, _ = training_set(Grid(2, 6), samples)
    assert points[4:8].tolist() == [[0, 2], [0, 3], [1, 2], [1, 3]]
    assert (labels.tolist(), mixed.sum()) == ([1] * 4 + [2] * 4 + [0] * 4, 8)


def test_a_few_points_stand_in_for_a_large_window():
    sites = systematic_sites(Windows(Surface(), (7, 7)), 24)
    for truth in generate_set(4):
        samples = pool(truth, sites)
        thin, full = (train("ovo", Parameters(1, 20), GRID, samples, most) for most in (3, 7))
        assert np.mean(classify(GRID, thin) != classify(GRID, full)) < 0.02


def test_margin_and_mclu_worked_out_by_hand():
    confidences = np.array([[0.9, -0.7], [-0.1, -0.6], [-1.0, -0.8]])
    assert certainty(confidences, "margin") == pytest.approx([0.1, 0.6])
    assert certainty(confidences, "mclu") == pytest.approx([1.0, 0.1])


@pytest.mark.parametrize("name", ["ova", "ovo", "dag", "bt"])
@pytest.mark.parametrize("query", ["margin", "mclu"])
def test_queries_lie_on_the_boundary_and_diversity_spreads_them(name, query):
    corners = product(range(5, 100, 10), (20, 80))
    samples = [Sample(Site(row, col, 1, 1), col // 50) for row, col in corners]
    svm = train(name, Parameters(10, 20), GRID, samples)
    for diversity in False, True:
        sites = query_sites(svm, Windows(Surface()), 4, query, diversity)
        assert {site.col for site in sites} == {50}
    assert np.diff(sorted(site.row for site in sites)).min() > 20


def test_heats_find_what_the_whole_grid_search_finds():
    sites = systematic_sites(Windows(Surface(), (2, 2)), 100)
    cases = [(truth, pool(truth, sites)) for truth in generate_set(4)]
    values = {"penalties": (0.001, 1, 20), "widths_mm": (1, 10, 50)}
    best, error = grid_search("ovo", cases, heats=(), **values)
    assert grid_search("ovo", cases, heats=[(2, 3)], **values) == (best, error)
    assert (best.width_mm, best.alpha) == (10, 1)
    wrong = [classify(GRID, train("ovo", best, GRID, samples)) != truth for truth, samples in cases]
    assert error == pytest.approx(100 * np.mean(wrong))
    assert grid_search("ovo", cases, fuzzy=True, **values)[0].alpha < 1
