"""`assign` and `layout`, judged by what a wearer with the true map would feel."""

import itertools
import math

import numpy as np
import pytest

from phantommap.errors import PhantomMapError
from phantommap.fitting.assign import assign
from phantommap.fitting.layout import Parts, layout
from phantommap.fitting.needs import ORDINARY, Needs
from phantommap.learn.questions import Estimate
from phantommap.maps.board import load_board
from phantommap.maps.fingers import FINGERS, UNKNOWN
from phantommap.maps.generator import generate_map
from phantommap.maps.geometry import Grid, Patch, Placement
from phantommap.sim.participant import Participant

SHIFTS_MM = [(5 * math.cos(k * math.pi / 4), 5 * math.sin(k * math.pi / 4)) for k in range(8)]


def fixed(estimate, needs=ORDINARY):
    return assign(estimate, load_board("servo-4x6"), needs)


@pytest.fixture(params=[fixed, layout])
def fit(request):
    return request.param


def squares(corners, side=30, shape=(100, 100)):
    labels = np.zeros(shape, np.int8)
    for finger, (row, col) in corners.items():
        labels[row : row + side, col : col + side] = finger
    return labels


def sure(labels, grid=None):
    return Estimate(labels, np.eye(6)[:, np.maximum(labels, 0)], grid or Grid(*labels.shape))


def shifted(patch):
    return [patch._replace(x_mm=patch.x_mm + x, y_mm=patch.y_mm + y) for x, y in SHIFTS_MM]


def felt_when_crooked(labels, fitting, grid=None):
    """Pairs of the finger meant and the fingers felt."""
    wearer = Participant(labels, grid=grid)
    return [
        (fitting.fingers[actuator], wearer.feel_patches([patch]))
        for actuator in fitting.active
        for patch in shifted(fitting.contact(actuator))
    ]


def always_right(labels, fitting, grid=None):
    return all(felt == (meant,) for meant, felt in felt_when_crooked(labels, fitting, grid))


HAND = squares({1: (3, 3), 2: (3, 35), 3: (3, 67), 4: (55, 10), 5: (55, 55)})
FOUR_FINGERS = np.where(HAND == 5, 0, HAND).astype(np.int8)


@pytest.mark.parametrize("as_estimate", [sure, Estimate], ids=["probabilities", "labels only"])
def test_every_finger_is_felt_right_on_a_crooked_socket(fit, as_estimate):
    fitting = fit(as_estimate(HAND))
    assert fitting.unserved == fitting.absent == ()
    assert always_right(HAND, fitting)


def test_the_hybrid_socket_is_fitted_too():
    fitting = assign(sure(HAND), load_board("hybrid-3x5"))
    assert fitting.unserved == ()
    assert always_right(HAND, fitting)


def test_generated_maps_are_seldom_felt_wrong(fit):
    pairs = []
    for seed in range(3):
        labels = generate_map((901, seed))
        pairs += felt_when_crooked(labels, fit(sure(labels)))
    assert np.mean([felt == (meant,) for meant, felt in pairs]) > 0.92
    assert np.mean([felt not in ((), (meant,)) for meant, felt in pairs]) <= 0.02


def test_skin_that_could_be_either_of_two_fingers_is_left_out(fit):
    chances = np.eye(6)[:, HAND]
    chances[:, HAND == 2] = np.array([0, 0, 0.55, 0.45, 0, 0])[:, None]
    fitting = fit(Estimate(HAND, chances))
    assert fitting.unserved == (2,)
    assert fitting.absent == ()


def test_the_surer_of_two_patches_is_used():
    labels = squares({1: (10, 10)}, 22) + squares({1: (60, 60)}, 22)
    chances = np.eye(6)[:, labels]
    chances[:2, 10:32, 10:32] = np.array([0.3, 0.7])[:, None, None]
    fitting = layout(Estimate(labels, chances))
    assert all(fitting.contact(actuator).x_mm > 60 for actuator in fitting.active)


def test_the_array_moves_onto_a_patch_that_falls_between_its_rows():
    labels = squares({3: (41, 40)}, 18)
    board = load_board("servo-4x6")
    fitting = assign(sure(labels), board, placement=Placement(), move_mm=10)
    assert 0 < math.hypot(fitting.placement.x_mm, fitting.placement.y_mm) <= 10
    assert fitting.chances[fitting.active[0]] > 0.7
    with pytest.raises(PhantomMapError, match="No actuator"):
        assign(sure(labels), board, placement=Placement(), move_mm=0)


def test_a_turned_socket_stays_where_it_is_told():
    placement = Placement(2, -1, 90)
    fitting = assign(sure(HAND), load_board("hybrid-3x5"), placement=placement, move_mm=0)
    assert fitting.placement == placement
    wearer = Participant(HAND)
    for actuator in fitting.active:
        assert wearer.feel_patches([fitting.contact(actuator)]) == (fitting.fingers[actuator],)


def test_no_shift_brings_a_contact_onto_skin_that_is_kept_out(fit):
    first = fit(sure(HAND))
    scars = tuple(first.contact(actuator) for actuator in first.active[::2])
    fitting = fit(sure(HAND), Needs(keep_out=scars, substitute=True))
    touched = [p for a in fitting.active for p in shifted(fitting.contact(a))]
    assert fitting.keep_out == scars
    assert all(p.gap_mm(scar) > 0 for p in [*touched, *fitting.emg_areas] for scar in scars)


@pytest.mark.parametrize("as_estimate", [sure, Estimate])
def test_unknown_skin_is_never_used(fit, as_estimate):
    labels = FOUR_FINGERS.copy()
    labels[:, 70:] = labels[16:19, 16:19] = UNKNOWN
    fitting = fit(as_estimate(labels), Needs(substitute=True))
    for patch in [*map(fitting.contact, fitting.active), *fitting.emg_areas]:
        assert (labels[Grid().cells(Grid().site(patch))] != UNKNOWN).all()


def test_a_patch_across_the_seam_of_a_limb_is_one_patch(fit):
    grid = Grid(100, 240, wraps=True)
    labels = np.roll(squares({1: (20, 0), 2: (44, 32)}, 22, grid.shape), -11, axis=1)
    fitting = fit(sure(labels, grid))
    assert {1, 2} <= set(fitting.fingers)
    assert always_right(labels, fitting, grid)
    assert fitting.board.size_mm[0] <= 100


def test_an_area_is_kept_out_across_the_seam():
    grid = Grid(60, 200, wraps=True)
    scar = Patch(198, 30, 10, 60)
    fitting = layout(sure(squares({1: (5, 0)}, 50, grid.shape), grid), Needs((scar,)))
    assert all(fitting.contact(a).gap_mm(scar, 200) > 5 for a in fitting.active)


def test_a_map_far_from_the_landmark_is_found_on_a_large_grid(fit):
    grid = Grid(180, 260, left_mm=-70, top_mm=40)
    labels = np.zeros(grid.shape, np.int8)
    labels[75:175, 150:250] = HAND
    fitting = fit(sure(labels, grid))
    assert fitting.unserved == ()
    assert always_right(labels, fitting, grid)


def test_a_missing_finger_is_reported_and_gets_no_site_unasked(fit):
    fitting = fit(sure(FOUR_FINGERS))
    assert fitting.absent == fitting.unserved == (5,)
    assert fitting.substitutes == ()


def test_a_substitute_is_marked_and_never_on_another_fingers_patch(fit):
    fitting = fit(sure(FOUR_FINGERS), Needs(substitute=True))
    (actuator,) = fitting.substitutes
    assert (fitting.fingers[actuator], fitting.absent, fitting.unserved) == (5, (5,), ())
    for patch in shifted(fitting.contact(actuator)):
        assert not FOUR_FINGERS[Grid().cells(Grid().site(patch))].any()


def test_there_is_no_substitute_where_all_skin_is_speckled_with_fingers(fit):
    labels = FOUR_FINGERS.copy()
    labels[::12, ::12] = 1  # too little to be any contact's majority
    assert fit(sure(labels), Needs(substitute=True)).unserved == (5,)


def test_there_is_no_substitute_on_numb_skin(fit):
    numb = Patch(50, 50, 100, 100)
    assert fit(sure(FOUR_FINGERS), Needs(substitute=True, unlearnable=(numb,))).unserved == (5,)


def test_a_wearer_with_no_fingers_can_learn_five_sites(fit):
    nothing = sure(np.zeros((100, 100), np.int8))
    with pytest.raises(PhantomMapError, match=r"no finger.*--substitute"):
        fit(nothing)
    fitting = fit(nothing, Needs(substitute=True))
    assert sorted(fitting.fingers[a] for a in fitting.substitutes) == list(FINGERS)
    centres = [fitting.contact(a)[:2] for a in fitting.substitutes]
    assert min(math.dist(*pair) for pair in itertools.combinations(centres, 2)) >= 30


def test_electrodes_are_suggested_on_free_skin_only(fit):
    labels = squares({1: (3, 3), 2: (3, 35), 3: (3, 67)})
    fitting = fit(sure(labels))
    one, two = fitting.emg_areas
    assert one.gap_mm(two) > 0
    assert not any(labels[Grid().cells(Grid().site(area))].any() for area in (one, two))


def test_a_doubted_map_is_refused(fit):
    with pytest.raises(PhantomMapError, match="look like guessing"):
        fit(Estimate(HAND, doubt="The answers look like guessing."))


def test_a_rig_is_not_a_socket():
    with pytest.raises(PhantomMapError, match="not a socket"):
        assign(sure(HAND), load_board("dense"))


@pytest.mark.parametrize(
    "parts", [Parts(), Parts(count=5), Parts(30, (6, 6), 8), Parts(12, (8, 16), 10)]
)
def test_a_layout_keeps_to_its_parts(parts):
    fitting = layout(sure(HAND), parts=parts)
    contacts = [fitting.contact(actuator) for actuator in range(fitting.board.count)]
    assert fitting.unserved == ()
    assert len(fitting.active) == len(contacts) <= parts.count
    assert {contact[2:] for contact in contacts} == {parts.contact_mm}
    for one, two in itertools.combinations(contacts, 2):
        assert math.dist(one[:2], two[:2]) >= parts.spacing_mm
        assert not one.overlaps(two)


def test_a_layout_packs_patches_and_is_repeatable():
    fitting = layout(sure(HAND))
    # An actuator in the middle of a 30 mm square would leave room for no other.
    assert min(map(fitting.fingers.count, FINGERS)) >= 3
    assert layout(sure(HAND)) == fitting


def test_substitutes_count_against_the_limit():
    fitting = layout(sure(FOUR_FINGERS), Needs(substitute=True), Parts(count=6))
    assert (fitting.board.count, fitting.unserved) == (6, ())
