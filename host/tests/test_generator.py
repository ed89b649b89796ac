import pytest
from scipy import ndimage

from phantommap.errors import PhantomMapError
from phantommap.maps.generator import KINDS, generate_map, generate_set
from phantommap.maps.metrics import coverage_percent


def regions_by_finger(labels):
    return [ndimage.label(labels == finger)[1] for finger in range(1, 6)]


@pytest.fixture(scope="module")
def maps():
    return generate_set(48)


def test_the_set_holds_the_four_kinds_in_turn(maps):
    for index, labels in enumerate(maps):
        regions, partial = KINDS[index % 4]
        counts = regions_by_finger(labels)
        assert set(counts) - {0} == {regions // 5}
        assert counts.count(0) in ((1, 2) if partial else (0,))


def test_mean_coverage_is_near_what_the_paper_implies(maps):
    assert 34 < coverage_percent(maps) < 43


def test_a_seed_fixes_the_maps(maps):
    assert (generate_set(3) == maps[:3]).all()
    assert (generate_set(3, seed=1) != maps[:3]).any(axis=(1, 2)).all()


@pytest.mark.parametrize("coverage", [2, 20, 45, 70])
@pytest.mark.parametrize("kind", KINDS)
def test_coverage_can_be_chosen(coverage, kind):
    labels = generate_map(5, *kind, coverage=coverage)
    assert coverage_percent(labels) == pytest.approx(coverage, abs=0.5)


def test_the_window_shapes_the_regions():
    labels = generate_map(0, window=(12, 50), shape=(80, 140))
    assert labels.shape == (80, 140)
    for rows, cols in ndimage.find_objects(labels):
        assert rows.stop - rows.start <= min(16, cols.stop - cols.start)


@pytest.mark.parametrize(
    "options",
    [
        {"regions": 7},
        {"coverage": 95},
        {"coverage": float("nan")},
        {"coverage": 2, "shape": (20, 20)},
        {"window": (10, 101)},
        {"window": (30, 30), "coverage": 30},
    ],
)
def test_impossible_requests_are_refused(options):
    with pytest.raises(PhantomMapError):
        generate_map(**options)
