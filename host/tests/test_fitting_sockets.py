"""`assign` and `layout`, judged by what a wearer with the true map would feel."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from phantommap import Calibration
from phantommap.errors import PhantomMapError
from phantommap.fitting.assign import assign
from phantommap.fitting.layout import layout, move_sites
from phantommap.fitting.needs import ORDINARY, Design, Needs, Vividness
from phantommap.fitting.result import shortfalls
from phantommap.learn.questions import Estimate
from phantommap.maps.board import load_board
from phantommap.maps.fingers import FINGERS, UNKNOWN
from phantommap.maps.generator import generate_map
from phantommap.maps.geometry import Grid, Patch, Placement
from phantommap.maps.limb import Limb
from phantommap.sim.participant import Participant

SHIFTS_MM = [(5 * math.cos(k * math.pi / 4), 5 * math.sin(k * math.pi / 4)) for k in range(8)]


def fixed(estimate, needs=ORDINARY):
    return assign(estimate, load_board("servo-4x6"), needs)


def custom(estimate, needs=ORDINARY):
    return layout(estimate, needs=needs)


@pytest.fixture(params=[fixed, custom])
def fit(request):
    return request.param


def squares(corners, side=30, shape=(100, 100)):
    labels = np.zeros(shape, np.int8)
    for finger, (row, col) in corners.items():
        labels[row : row + side, col : col + side] = finger
    return labels


def sure(labels, grid=None):
    grid = grid or Grid(*labels.shape)
    limb = Limb.cylinder(grid.cols if grid.wraps else None)
    return Estimate(labels, np.eye(6)[:, np.maximum(labels, 0)], grid, limb=limb)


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
    assert all(Limb().gap_mm(p, scar) > 0 for p in [*touched, *fitting.emg_areas] for scar in scars)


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
    fitting = custom(sure(squares({1: (5, 0)}, 50, grid.shape), grid), Needs((scar,)))
    assert all(Limb.cylinder(200).gap_mm(fitting.contact(a), scar) > 5 for a in fitting.active)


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
    with pytest.raises(PhantomMapError, match=r"No finger was found.*substitute") as caught:
        fit(nothing)
    assert caught.value.option == "substitute"
    fitting = fit(nothing, Needs(substitute=True))
    assert sorted(fitting.fingers[a] for a in fitting.substitutes) == list(FINGERS)
    centres = [fitting.contact(a)[:2] for a in fitting.substitutes]
    assert min(math.dist(*pair) for pair in itertools.combinations(centres, 2)) >= 30


def test_electrodes_are_suggested_on_free_skin_only(fit):
    labels = squares({1: (3, 3), 2: (3, 35), 3: (3, 67)})
    fitting = fit(sure(labels))
    one, two = fitting.emg_areas
    assert Limb().gap_mm(one, two) > 0
    assert not any(labels[Grid().cells(Grid().site(area))].any() for area in (one, two))


def test_a_doubted_map_is_refused(fit):
    with pytest.raises(PhantomMapError, match="look like guessing"):
        fit(Estimate(HAND, doubt="The answers look like guessing."))


def test_a_rig_is_not_a_socket():
    with pytest.raises(PhantomMapError, match="not a socket"):
        assign(sure(HAND), load_board("dense"))


@pytest.mark.parametrize(
    ("count", "footprint_mm", "spacing_mm"),
    [(24, (10, 10), 14), (5, (10, 10), 14), (30, (6, 6), 8), (12, (8, 16), 10)],
)
def test_a_layout_keeps_to_its_design(count, footprint_mm, spacing_mm):
    design = Design(footprint_mm=footprint_mm, spacing_mm=spacing_mm)
    fitting = layout(sure(HAND), count, design=design)
    contacts = [fitting.contact(actuator) for actuator in range(fitting.board.count)]
    assert fitting.unserved == ()
    assert len(fitting.active) == len(contacts) <= count
    assert {contact[2:] for contact in contacts} == {footprint_mm}
    for one, two in itertools.combinations(contacts, 2):
        assert math.dist(one[:2], two[:2]) >= spacing_mm
        assert not Limb().overlaps(one, two)


def test_a_layout_packs_patches_and_is_repeatable():
    fitting = layout(sure(HAND))
    # An actuator in the middle of a 30 mm square would leave room for no other.
    assert min(map(fitting.fingers.count, FINGERS)) >= 3
    assert layout(sure(HAND)) == fitting


def test_substitutes_count_against_the_limit():
    fitting = layout(sure(FOUR_FINGERS), 6, needs=Needs(substitute=True))
    assert (fitting.board.count, fitting.unserved) == (6, ())


@pytest.mark.parametrize("other", [2, 6], ids=["index", "palm"])
@pytest.mark.parametrize("with_probabilities", [True, False])
def test_skin_that_evokes_two_parts_is_not_sold_as_one(fit, other, with_probabilities):
    labels = squares({1: (10, 10), 4: (55, 55)})
    felt = np.eye(7)[1:, labels]
    felt[other - 1] = felt[0]
    estimate = Estimate(labels, np.eye(6)[:, labels] if with_probabilities else None, felt=felt)
    fitting = fit(estimate)
    assert set(fitting.fingers) - {0} == {4}
    assert other not in fitting.absent
    assert "thumb is felt only together" in " ".join(shortfalls(fitting))


def test_the_part_of_a_patch_that_is_one_finger_alone_is_used():
    labels = squares({1: (10, 10)}, 60)
    felt = np.eye(7)[1:, labels]
    felt[1, 10:70, 10:45] = 1
    fitting = layout(replace(sure(labels), felt=felt))
    assert min(contact.x_mm for contact in fitting.contacts) >= 50


def test_neither_the_palm_nor_unexamined_skin_counts_as_map_free():
    labels = squares({1: (3, 3)})
    felt, examined = np.eye(7)[1:, labels], np.ones(labels.shape, bool)
    felt[5, 55:], examined[:, 70:] = 1, False
    fitting = custom(replace(sure(labels), felt=felt, examined=examined), Needs(substitute=True))
    spare = [*fitting.emg_areas, *map(fitting.contact, fitting.substitutes)]
    assert spare
    assert all(p.x_mm + p.width_mm / 2 <= 70 and p.y_mm + p.height_mm / 2 <= 55 for p in spare)


@pytest.mark.parametrize("x_mm", [25, 75])
def test_a_strong_fingertip_decides_only_between_equally_safe_places(x_mm):
    labels = squares({1: (10, 10)}) + squares({1: (10, 60)})
    needs = Needs(described=(Vividness(Patch(x_mm, 25, 4, 4), 1, 1.0),))
    assert abs(layout(sure(labels), 1, needs=needs).contact(0).x_mm - x_mm) < 10
    chances = np.eye(6)[:, labels]
    chances[:2, 10:40, x_mm - 15 : x_mm + 15] = np.array([0.05, 0.95])[:, None, None]
    assert abs(layout(Estimate(labels, chances), 1, needs=needs).contact(0).x_mm - x_mm) > 30


@pytest.mark.parametrize(
    ("search", "words"),
    [
        ({}, "No little finger was found on the skin that was touched."),
        ({"gap_mm": 31.2, "surveyed": True}, "31 mm across could have been missed, or lie on skin"),
        ({"gap_mm": 88.0}, "the search is unfinished: a patch up to 88 mm"),
    ],
)
def test_a_finger_is_called_missing_only_as_far_as_the_search_went(search, words):
    (sentence,) = shortfalls(layout(replace(sure(FOUR_FINGERS), **search), 4))
    assert words in sentence


def test_masked_actuators_stay_unused_wherever_the_socket_goes():
    masked = fixed(sure(FOUR_FINGERS), Needs(substitute=True)).active
    board = load_board("servo-4x6")
    fitting = assign(sure(FOUR_FINGERS), board, Needs(substitute=True), masked=masked)
    assert not set(fitting.active) & set(masked)


def test_only_the_sites_that_failed_are_moved_and_never_back():
    labels = squares({1: (3, 3)}, 45) + squares({2: (60, 5)}, 17) + squares({3: (60, 60)})
    first = layout(sure(labels), 3)
    second = move_sites(sure(labels), first, [0], ORDINARY)
    assert second.fingers == (1, 2, 3)
    assert second.contacts[1:] == first.contacts[1:]
    third = move_sites(sure(labels), second, [0, 1], ORDINARY)
    assert set(third.fingers) == {1, 3}  # the index has no other skin
    assert always_right(labels, third)
    for one, two in itertools.combinations([f.contact(0) for f in (first, second, third)], 2):
        assert not Limb().overlaps(one, two)


def test_an_svms_map_does_not_sell_two_finger_skin_as_one_finger():
    first = squares({1: (5, 5), 4: (55, 55)}, 40)
    wearer, calibration = Participant(np.array([first, 2 * (first == 1)])), Calibration("paper")
    while (probe := calibration.ask()) is not None:
        calibration.tell(wearer.feel_patches([Grid().patch(site) for site in probe.sites]))
    assert set(layout(calibration.estimate(), 5).fingers) == {4}
