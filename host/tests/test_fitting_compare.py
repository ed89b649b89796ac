import numpy as np
import pytest

from phantommap.errors import PhantomMapError
from phantommap.fitting.compare import compare
from phantommap.fitting.draws import draw_labels
from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import UNKNOWN
from phantommap.maps.geometry import Grid


def disc(x_mm=50, y_mm=50, radius_mm=15, blur_mm=1.5, grid=None):
    """A thumb whose border is known to within about `blur_mm`."""
    grid = grid or Grid()
    rows, cols = np.indices(grid.shape) + 0.5
    across = cols + grid.left_mm - x_mm
    if grid.wraps:
        across = (across + grid.cols / 2) % grid.cols - grid.cols / 2
    inside_mm = radius_mm - np.hypot(across, rows + grid.top_mm - y_mm)
    chances = np.zeros((6, *grid.shape))
    chances[1] = (1 + np.tanh(inside_mm / blur_mm)) / 2
    chances[0] = 1 - chances[1]
    return Estimate(chances.argmax(axis=0).astype(np.int8), chances, grid)


def thumb(before, after, **options):
    return compare(before, after, **options).fingers[0]


def test_figures_of_squares_worked_out_on_paper():
    before, after = np.zeros((2, 100, 100), np.int8)
    before[10:30, 10:30] = after[10:30, 20:60] = 1
    change = thumb(Estimate(before), Estimate(after))
    assert (change.area_before_mm2, change.area_after_mm2) == (400, 800)
    assert (change.centre_before_mm, change.centre_after_mm) == ((20, 20), (40, 20))
    assert (change.moved_mm, change.overlap_percent) == (20, 33.3)
    assert change.changed


def test_an_unchanged_map():
    comparison = compare(disc(), disc())
    assert not comparison.changed
    assert comparison.fingers[0].overlap_percent == 100
    assert comparison.fingers[1].verdict == "on neither map"


def test_the_same_difference_is_real_only_between_sure_maps():
    assert thumb(disc(), disc(56)).verdict == "moved"
    assert thumb(disc(blur_mm=8), disc(56, blur_mm=8)).verdict == "within uncertainty"


@pytest.mark.parametrize(
    ("before_mm", "after_mm", "verdict"),
    [(15, 21, "grew"), (21, 15, "shrank"), (15, -20, "vanished"), (-20, 15, "appeared")],
)
def test_changes_of_size(before_mm, after_mm, verdict):
    assert thumb(disc(radius_mm=before_mm), disc(radius_mm=after_mm)).verdict == verdict


def test_a_change_that_keeps_area_and_centre():
    labels = np.zeros((100, 100), np.int8)
    labels[40:60, 15:85] = 1
    assert thumb(Estimate(labels), Estimate(labels.T)).verdict == "changed shape"


def test_skin_that_only_one_session_mapped_is_no_change():
    after = disc(grid=Grid(80, 120, left_mm=45, top_mm=10))
    after.labels[:30] = UNKNOWN
    comparison = compare(disc(), after)
    assert comparison.shared_mm2 == 55 * 50
    assert not comparison.changed
    assert comparison.fingers[0].overlap_percent == 100


def test_a_patch_on_the_seam_moves_the_short_way():
    grid = Grid(100, 200, wraps=True)
    change = thumb(disc(196, grid=grid), disc(4, grid=grid))
    assert change.moved_mm == pytest.approx(8, abs=0.2)
    assert change.centre_after_mm == pytest.approx((4, 50), abs=0.2)


def test_one_turn_round_the_limb_is_the_same_skin():
    before, after = disc(0, grid=Grid(left_mm=-50)), disc(250, grid=Grid(left_mm=200))
    assert thumb(before, after, circumference_mm=250).overlap_percent == 100
    with pytest.raises(PhantomMapError, match="no skin in common"):
        compare(before, after)


def test_draws_keep_each_cells_chances_and_err_together():
    chances = np.tile([0.5, 0.3, 0.2, 0, 0, 0], (3, 1))
    places_mm = np.array([[0.0, 0], [1, 0], [60, 0]])
    labels = draw_labels(chances, places_mm, None, 2000, np.random.default_rng(0))
    assert np.bincount(labels[:, 0])[:3] / 2000 == pytest.approx([0.5, 0.3, 0.2], abs=0.04)
    assert np.mean(labels[:, 0] == labels[:, 1]) > 0.85
    assert np.mean(labels[:, 0] == labels[:, 2]) < 0.5
