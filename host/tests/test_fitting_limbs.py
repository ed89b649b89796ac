"""Sockets on a tapered limb with an end, judged in space."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from phantommap import Limb, PhantomMapError, layout
from phantommap.fitting.assign import assign
from phantommap.fitting.needs import ORDINARY, Design, Needs
from phantommap.fitting.shift import ShiftTest
from phantommap.fitting.windows import Window
from phantommap.learn.questions import Estimate
from phantommap.maps.board import load_board
from phantommap.maps.geometry import Patch, Placement
from phantommap.maps.seats import EDGE_MM, collide, seat_for, seat_frames

LIMB = Limb.from_girths({0: 250, 80: 195}, 120)
TIP_MM = LIMB.length_mm
# The thumb is on the tip, and the index on the seam.
HAND = {1: (0, TIP_MM), 2: (2, TIP_MM - 36), 3: (70, 95), 4: (125, 60), 5: (190, 20)}


def felt_at(points_mm, patches=HAND, radius_mm=16, limb=LIMB):
    """The label at points in space, by straight distances, so that `Limb` measures nothing."""
    labels = np.zeros(np.shape(points_mm)[:-1], np.int8)
    for finger, centre in patches.items():
        labels[np.linalg.norm(points_mm - limb.points_mm(centre), axis=-1) < radius_mm] = finger
    return labels


def mapped(patches=HAND, radius_mm=16, limb=LIMB):
    labels = felt_at(limb.points_mm(limb.centres_mm(limb.grid())), patches, radius_mm, limb)
    return Estimate(labels, np.eye(6)[:, labels], limb.grid(), limb=limb)


@pytest.mark.parametrize("y_mm", [30, TIP_MM - 25, TIP_MM - 8, TIP_MM - 2, TIP_MM])
def test_a_window_covers_the_same_skin_anywhere(y_mm):
    window, centre = Window(LIMB.grid(), LIMB, (20, 20)), np.array([3, round(y_mm)])
    disc = mapped({1: centre}, 7).labels
    share = window.means(disc, 0)[window.index(centre)]
    if y_mm < TIP_MM - 5:
        assert share == pytest.approx(np.pi * 7**2 / 20**2, rel=0.12)
    else:  # on the tip itself it loses its corners
        assert share == pytest.approx(7**2 / 10**2, rel=0.12)


def test_five_actuators_serve_a_hand_that_lies_on_the_end_and_the_seam():
    socket = layout(mapped(), actuators=5)
    assert socket.fingers == (1, 2, 3, 4, 5)
    assert felt_at(np.array(socket.points_mm), radius_mm=10).tolist() == [1, 2, 3, 4, 5]
    assert all(0 <= area.x_mm < 250 for area in socket.emg_areas)
    assert socket.board.size_mm[0] <= 250


@pytest.mark.parametrize("kind", ["servo", "vibrator"])
def test_seats_meet_neither_each_other_nor_an_edge_of_the_cuff(kind):
    scar, design = Patch(125, 45, 10, 10), Design(kind, spacing_mm=3)
    estimate = mapped({1: (0, TIP_MM), 2: (120, 60), 3: (20, 5)}, 30)
    socket = layout(estimate, needs=Needs((scar,), shift_mm=1, twist_deg=0), design=design)
    seat = seat_for(design.modalities, design.footprint_mm)
    assert socket.board.count >= 8
    origins, axes = seat_frames(LIMB, [contact[:2] for contact in socket.contacts])
    for actuator, contact in enumerate(socket.contacts):
        met = collide(seat, (origins, axes), (origins[actuator], axes[actuator]))
        assert np.flatnonzero(met).tolist() == [actuator]
        assert contact.y_mm >= seat.top_mm
        for window in scar, *socket.emg_areas:
            assert LIMB.gap_mm(Patch(*contact[:2], *seat.size_mm), window) >= EDGE_MM - 0.05


def test_an_area_on_the_tip_is_kept_out_from_every_side():
    scar = Patch(100, TIP_MM - 3, 12, 12)
    socket = layout(mapped({1: (0, TIP_MM)}, 38), needs=Needs((scar,)), design=Design("vibrator"))
    assert socket.board.count >= 4
    assert np.linalg.norm(socket.points_mm - LIMB.points_mm(scar[:2]), axis=1).min() > 6 + 5 + 4


@pytest.mark.parametrize(
    ("needs", "wanted_mm"), [(Needs(twist_deg=25), 60), (Needs(slide_mm=15), 180)]
)
def test_a_twist_prefers_a_wide_patch_and_a_slide_a_long_one(needs, wanted_mm):
    labels = np.zeros(LIMB.grid().shape, np.int8)
    labels[40:62, 30:90] = labels[20:80, 168:192] = 1
    estimate = Estimate(labels, np.eye(6)[:, labels], LIMB.grid(), limb=LIMB)
    for fitting in layout(estimate, 1, needs=needs), assign(estimate, one_actuator(), needs):
        assert LIMB.wrapped(fitting.contact(0).x_mm) == pytest.approx(wanted_mm, abs=15)
        assert fitting.chances[0] > 0.95


def one_actuator():
    return layout(mapped(), 1).board


def test_no_twist_brings_a_contact_onto_forbidden_skin():
    scar = Patch(100, 30, 20, 60)
    socket = layout(mapped({1: (100, 30)}, 50), needs=Needs((scar,), twist_deg=20))
    for contact, turn in itertools.product(socket.contacts, np.linspace(-20, 20, 9) / 360):
        assert not LIMB.overlaps(contact._replace(x_mm=contact.x_mm + 250 * turn), scar)


def test_an_array_is_never_placed_past_the_end():
    board = load_board("servo-4x6")
    fitting = assign(mapped(radius_mm=22), board)
    assert max(contact.y_mm for contact in fitting.contacts) <= TIP_MM
    assert np.ptp([contact.x_mm for contact in fitting.contacts]) < 250
    with pytest.raises(PhantomMapError, match="fits nowhere"):
        assign(mapped(), board, placement=Placement(0, 70), move_mm=5)


@pytest.mark.parametrize("twist_deg", [0, 24, -24])
def test_recheck_finds_a_twist(twist_deg):
    patches = {finger: (25 * finger, 40 + 8 * finger) for finger in range(1, 6)}
    estimate = mapped(patches, 14)
    fitting = layout(estimate, 5, design=Design("vibrator"))
    test, outcomes = ShiftTest(estimate, fitting, ORDINARY), []
    while (actuator := test.ask(outcomes)) is not None:
        x_mm, y_mm = fitting.contact(actuator)[:2]
        point_mm = LIMB.points_mm((x_mm + 250 * twist_deg / 360, y_mm))
        outcomes.append((actuator, int(felt_at(point_mm[None], patches, 14)[0])))
    finding = test.conclude(outcomes)
    assert finding.alarm == bool(twist_deg)
    assert finding.twist_deg == pytest.approx(twist_deg, abs=8)


def test_a_scan_keeps_its_own_frame():
    vertices_mm, faces = LIMB.mesh()
    scan = Limb.from_mesh(vertices_mm[:, [2, 0, 1]] * (1, 1.15, 0.85) + (40, -7, 300), faces)
    patches = {1: (30, 60), 2: (150, scan.length_mm - 10)}
    socket = layout(mapped(patches, limb=scan), 2)
    assert felt_at(np.array(socket.points_mm), patches, 10, scan).tolist() == [1, 2]


def test_a_rough_map_gets_no_holes():
    with pytest.raises(PhantomMapError, match="rough guess"):
        layout(replace(mapped(), expected_error_percent=30))
