import numpy as np
import pytest

from phantommap.errors import PhantomMapError
from phantommap.maps.geometry import Patch
from phantommap.maps.limb import Limb
from phantommap.session.manual import Hand, ManualGrid

STUMP = Limb.from_girths({0: 260, 60: 235, 110: 190}, 140).named("left", "olecranon")
LIMBS = [STUMP, Limb.from_girths({0: 180, 40: 320}, 93), Limb.from_girths({0: 120}, 45)]


@pytest.mark.parametrize("limb", LIMBS)
@pytest.mark.parametrize("spacing_mm", [7, 10, 20])
def test_points_neither_crowd_nor_leave_gaps_on_a_taper_or_the_end(limb, spacing_mm):
    points = np.array(ManualGrid(limb, spacing_mm).points())[:, :2]
    apart_mm = limb.distance_mm(points[:, None], points) + 1e3 * np.eye(len(points))
    assert apart_mm.min() > 0.5 * spacing_mm
    skin = limb.centres_mm(limb.grid())[::4, ::7].reshape(-1, 1, 2)
    assert limb.distance_mm(skin, points).min(axis=1).max() < 1.1 * spacing_mm
    assert points[-1, 1] == limb.length_mm


@pytest.mark.parametrize("limb", [Limb(), Limb.cylinder(345, 80), STUMP])
def test_each_point_has_one_name_that_leads_back_to_it(limb):
    grid = ManualGrid(limb)
    names = [grid.name(point) for point in grid.points()]
    assert len(set(names)) == len(names) and names[0] == "A1"
    assert [grid.locate(name.lower()) for name in names] == [p[:2] for p in grid.points()]


def test_a_place_is_a_name_or_two_numbers():
    grid = ManualGrid(Limb())
    assert grid.square_named("C4") == Patch(25, 35, 10, 10)
    assert grid.locate("12.5, -4") == (12.5, -4)
    for text in "K1", "A11", "A0", "12", "nan,3":
        with pytest.raises(PhantomMapError, match="from A1 to J10"):
            grid.locate(text)


def test_the_operator_gets_a_name_and_a_way_to_measure_and_no_point_is_moved():
    grid = ManualGrid(STUMP)
    told = Hand(grid).present([grid.point(3, 6)], "TENS").question.instruction
    assert told.startswith("Press G4 for a second (TENS): 35 mm down")
    own = Patch(66, 31, 4, 4)
    delivery = Hand(grid).present([own], "manual")
    assert delivery.sites == (own,) and "Press x 66, y 31 for" in delivery.question.instruction
