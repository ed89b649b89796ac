from pathlib import Path

import pytest

from phantommap.errors import PhantomMapError
from phantommap.maps.answers import Answer
from phantommap.maps.board import load_board
from phantommap.maps.geometry import Grid, Patch, Placement
from phantommap.maps.limb import Limb
from phantommap.session.events import Coverage, Described, Header, KeepOut, Pain, Trial
from phantommap.session.record import Session
from phantommap.session.surface import touchable_surface

STUMP = Limb.from_girths({0: 260, 60: 235, 110: 190}, 140)


def on(array, *placement):
    board = load_board(array)
    return Coverage(Placement(*placement), board.size_mm, board)


def by_hand(limb):
    return Coverage(Placement(), (limb.grid().width_mm, limb.grid().height_mm), spacing_mm=10)


def surface_of(limb, *lines):
    session = Session(Path("nowhere", "s.jsonl"), Header(2, "P01"))
    session.draft(Described(limb), *lines)
    return touchable_surface(session)[0]


def test_the_default_is_100_mm_square():
    surface = surface_of(Limb(), on("dense"))
    assert surface.grid == Grid()
    assert surface.touchable.all() and surface.sites is None


def test_two_placements_are_both_mapped_and_only_the_last_is_touchable():
    surface = surface_of(Limb(), on("dense"), on("dense", 80, 50))
    assert surface.grid.shape == (150, 180)
    assert surface.mapped.sum() == 2 * 100 * 100 - 20 * 50
    assert surface.touchable.sum() == 100 * 100 and surface.touchable[50:, 80:].all()


def test_placements_that_go_round_the_limb_wrap():
    surface = surface_of(Limb.cylinder(200), on("dense"), on("dense", 130, 0))
    assert surface.grid == Grid(100, 200, wraps=True)
    assert surface.touchable[:, 130:].all() and surface.touchable[:, :30].all()
    assert not surface.mapped[:, 100:130].any()


def test_a_placement_just_left_of_the_landmark_is_its_neighbour():
    surface = surface_of(Limb.cylinder(400), on("dense"), on("dense", 350, 0))
    assert surface.grid == Grid(100, 150, 1, -50)


def test_an_array_covers_its_own_area_of_a_taper():
    surface = surface_of(STUMP, on("dense", 220, 10))
    assert surface.grid == STUMP.grid()
    assert STUMP.cell_areas_mm2(surface.grid)[surface.mapped].sum() == pytest.approx(1e4, 0.01)


def test_pain_takes_out_every_actuator_that_overlaps_it():
    board = load_board("servo-4x6")
    sore = Patch(18, 14, 8, 2)  # between the first two actuators, and a millimetre into each
    surface = surface_of(Limb(), on("servo-4x6"), Pain((sore,)))
    assert surface.sites == tuple(Grid().site(board.contact(a)) for a in range(2, 24))
    assert not surface.mapped[Grid().cells(Grid().site(sore))].any()


def test_pain_reaches_across_the_seam_and_over_the_tip():
    sleeve = Limb.cylinder(200, 100)
    surface = surface_of(sleeve, by_hand(sleeve), Pain((Patch(2, 50, 20, 20),)))
    assert not surface.touchable[50, 195] and surface.touchable[50, 190]
    surface = surface_of(STUMP, by_hand(STUMP), Pain((Patch(0, STUMP.length_mm - 3, 24, 24),)))
    assert not surface.touchable[-6:].any() and all(map(surface.allows, surface.sites))


def test_skin_that_was_mapped_before_it_was_kept_out_keeps_its_map():
    touch = Trial("map", "map", (Patch(25, 25, 4, 4),), Answer.of((1,)))
    areas = KeepOut(Patch(25, 25, 20, 20)), KeepOut(Patch(75, 75, 20, 20))
    surface = surface_of(Limb(), by_hand(Limb()), touch, *areas)
    assert surface.mapped[25, 25] and not surface.mapped[75, 75]
    assert not surface.touchable[25, 25] and not surface.touchable[75, 75]


def test_an_area_past_the_limit_is_refused():
    with pytest.raises(PhantomMapError, match="limit is 700 mm"):
        surface_of(Limb(), on("dense"), on("dense", 0, 1e9))
