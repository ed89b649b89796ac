from dataclasses import replace

import numpy as np
import pytest

from phantommap.errors import PhantomMapError
from phantommap.fitting.compare import compare
from phantommap.fitting.draws import draw_labels
from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import UNKNOWN
from phantommap.maps.geometry import Grid
from phantommap.maps.limb import Limb


def disc(x_mm=50, y_mm=50, radius_mm=15, blur_mm=1.5, grid=None):
    """A thumb whose border is known to within about `blur_mm`."""
    grid = grid or Grid()
    limb = Limb.cylinder(grid.cols if grid.wraps else None)
    rows, cols = np.indices(grid.shape) + 0.5
    across = cols + grid.left_mm - x_mm
    if grid.wraps:
        across = (across + grid.cols / 2) % grid.cols - grid.cols / 2
    inside_mm = radius_mm - np.hypot(across, rows + grid.top_mm - y_mm)
    chances = np.zeros((6, *grid.shape))
    chances[1] = (1 + np.tanh(inside_mm / blur_mm)) / 2
    chances[0] = 1 - chances[1]
    return Estimate(chances.argmax(axis=0).astype(np.int8), chances, grid, limb=limb)


def thumb(before, after):
    return compare(before, after).fingers[0]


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
    assert thumb(before, replace(after, limb=Limb.cylinder(250))).overlap_percent == 100
    with pytest.raises(PhantomMapError, match="no skin in common"):
        compare(before, after)


def test_draws_keep_each_cells_chances_and_err_together():
    chances = np.tile([0.5, 0.3, 0.2, 0, 0, 0], (3, 1))
    points_mm = np.array([[0.0, 0, 0], [1, 0, 0], [60, 0, 0]])
    labels = draw_labels(chances, points_mm, 2000, np.random.default_rng(0))
    assert np.bincount(labels[:, 0])[:3] / 2000 == pytest.approx([0.5, 0.3, 0.2], abs=0.04)
    assert np.mean(labels[:, 0] == labels[:, 1]) > 0.85
    assert np.mean(labels[:, 0] == labels[:, 2]) < 0.5


TAPER = Limb.from_girths({0: 260, 100: 200}, 140)
HAND_MM = np.array([(230, 100), (10, 90), (50, 100), (90, 90), (130, 105)], float)


def hand(centres_mm, limb=TAPER, radii_mm=(15,) * 5):
    grid = limb.grid()
    away_mm = limb.distance_mm(np.array(centres_mm)[:, None, None], limb.centres_mm(grid))
    felt = np.zeros((6, *grid.shape))
    felt[: len(away_mm)] = (1 + np.tanh((np.array(radii_mm)[:, None, None] - away_mm) / 1.5)) / 2
    chances = np.concatenate([[1 - felt.max(axis=0)], felt[:5]])
    chances /= chances.sum(axis=0)
    return Estimate(chances.argmax(axis=0).astype(np.int8), chances, grid, limb=limb, felt=felt)


@pytest.mark.parametrize(
    ("shift_mm", "words"),
    [((13, 0), "to the right (18° round the limb)."), ((0, -9), "moved 9 mm away from the end.")],
)
def test_a_shift_that_all_fingers_share_is_said_once(shift_mm, words):
    comparison = compare(hand(HAND_MM), hand(HAND_MM + shift_mm))
    assert comparison.changed
    assert words in comparison.shift.sentence
    assert {change.verdict for change in comparison.fingers} == {"within uncertainty"}
    centres_mm = [change.centre_before_mm for change in comparison.fingers]
    assert np.array(centres_mm) == pytest.approx(HAND_MM, abs=1)


def test_a_change_is_still_seen_on_a_shifted_map():
    comparison = compare(hand(HAND_MM), hand(HAND_MM - (12, 0), radii_mm=(22, 15, 15, 15, 15)))
    assert comparison.shift.twist_deg == pytest.approx(-17, abs=2)
    assert [change.verdict for change in comparison.fingers if change.changed] == ["grew"]


def test_two_fingers_that_move_are_no_shift_of_the_whole_map():
    comparison = compare(hand(HAND_MM), hand(HAND_MM + np.outer([1, 1, 0, 0, 0], (0, -14))))
    assert comparison.shift is None
    assert [change.verdict for change in comparison.fingers][:3] == [
        "moved",
        "moved",
        "within uncertainty",
    ]


def test_a_limb_that_has_shrunk_has_the_same_map():
    thinner = Limb.from_girths({0: 235, 100: 180}, 140)
    after = hand(thinner.carried_mm(HAND_MM, TAPER), thinner, (14.3,) * 5)
    assert not compare(hand(HAND_MM), after).changed


def test_maps_from_two_landmarks_are_not_compared():
    one, two = (replace(disc(), limb=Limb().named("left", mark)) for mark in ("olecranon", "scar"))
    with pytest.raises(PhantomMapError, match="olecranon"):
        compare(one, two)


@pytest.mark.parametrize(("touches", "verdict"), [(1, "not checked"), (2, "appeared")])
def test_a_patch_is_new_only_where_the_earlier_session_looked(touches, verdict):
    touched_mm = HAND_MM[4] + np.array([(0, 0), (5, 5)])[:touches]
    before = replace(hand(HAND_MM[:4], radii_mm=(15,) * 4), touched_mm=touched_mm)
    comparison = compare(before, hand(HAND_MM))
    assert comparison.fingers[4].verdict == verdict
    assert ("little finger" in (comparison.left_out or "")) == (touches == 1)
