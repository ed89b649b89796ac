import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phantommap.errors import PhantomMapError
from phantommap.maps.board import load_board
from phantommap.maps.geometry import Grid, Patch, Placement
from phantommap.session.events import Coverage
from phantommap.session.surface import surface_of


def on(array, *placement):
    board = load_board(array)
    return Coverage(Placement(*placement), board.size_mm, board)


def test_the_default_is_100_mm_square():
    surface = surface_of([on("dense")], None, [])
    assert surface.grid == Grid()
    assert surface.touchable.all() and surface.sites is None


def test_two_placements_are_both_mapped_and_only_the_last_is_touchable():
    surface = surface_of([on("dense"), on("dense", 80, 50)], None, [])
    assert surface.grid.shape == (150, 180)
    assert surface.mapped.sum() == 2 * 100 * 100 - 20 * 50
    assert surface.touchable.sum() == 100 * 100 and surface.touchable[50:, 80:].all()


def test_placements_that_go_round_the_limb_wrap():
    surface = surface_of([on("dense"), on("dense", 130, 0)], 200, [])
    assert surface.grid == Grid(100, 200, wraps=True)
    assert surface.touchable[:, 130:].all() and surface.touchable[:, :30].all()
    assert not surface.mapped[:, 100:130].any()


def test_a_placement_just_left_of_the_landmark_is_its_neighbour():
    assert surface_of([on("dense"), on("dense", 350, 0)], 400, []).grid == Grid(100, 150, 1, -50)


def test_pain_takes_out_every_actuator_that_overlaps_it():
    board = load_board("servo-4x6")
    sore = Patch(18, 14, 8, 2)  # between the first two actuators, and a millimetre into each
    surface = surface_of([on("servo-4x6")], None, [sore])
    assert surface.sites == tuple(Grid().site(board.contact(a)) for a in range(2, 24))
    assert not surface.mapped[Grid().cells(Grid().site(sore))].any()


def test_pain_reaches_across_the_seam():
    surface = surface_of(
        [Coverage(Placement(), (200, 100), spacing_mm=10)], 200, [Patch(2, 50, 20, 20)]
    )
    assert not surface.touchable[50, 195] and surface.touchable[50, 190]


def test_an_area_past_the_limit_is_refused():
    with pytest.raises(PhantomMapError, match="limit is 700 mm"):
        surface_of([on("dense"), on("dense", 0, 1e9)], None, [])


@settings(derandomize=True, database=None, deadline=None)
@given(st.floats(-300, 300), st.floats(-180, 180), st.floats(5, 95), st.floats(5, 95))
def test_a_placement_can_be_undone(x_mm, rotation_deg, across_mm, along_mm):
    placement, patch = Placement(x_mm, 12, rotation_deg), Patch(across_mm, along_mm, 9, 15)
    on_limb = placement.to_limb(patch, (100, 100))
    round_once = on_limb._replace(x_mm=on_limb.x_mm + 250)
    assert placement.to_array(round_once, (100, 100), 250) == pytest.approx(patch, abs=1e-4)
