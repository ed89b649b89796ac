from collections import Counter

import numpy as np
import pytest

from phantommap.errors import PhantomMapError
from phantommap.maps.fingers import PALM
from phantommap.maps.geometry import Grid, Patch, Placement
from phantommap.maps.limb import Limb
from phantommap.sim.contact import Contact
from phantommap.sim.participant import Participant

SIZE_MM = (100, 100)
STRIPES = np.tile(np.repeat([1, 2, 3, 4, 0], 20), (100, 1))


def touch(x_mm, level=400, duration_s=1.0, y_mm=50):
    return Contact(Patch(x_mm, y_mm, 10, 10), "pressure", level, duration_s, 0)


def answers(style, contacts):
    participant = Participant(STRIPES, style)
    return Counter(participant.feel(contacts, SIZE_MM) for _ in range(1000))


def test_each_contact_is_felt_as_its_majority_and_the_strongest_comes_first():
    contacts = [touch(18, 300), touch(62, 500), touch(90, 600)]
    assert Participant(STRIPES).feel(contacts, SIZE_MM) == (4, 1)


def test_placement_and_shift_move_the_contacts():
    participant = Participant(STRIPES)
    assert participant.feel([touch(10)], SIZE_MM, Placement(x_mm=40)) == (3,)
    assert participant.feel([touch(30)], SIZE_MM, Placement(rotation_deg=180)) == (4,)
    participant.shift_mm = (15, 0)
    assert participant.feel([touch(10)], SIZE_MM) == (2,)


def test_skin_beyond_the_map_evokes_nothing_unless_the_map_wraps():
    assert Participant(STRIPES).feel([touch(110), touch(10, y_mm=103)], SIZE_MM) == ()
    assert Participant(STRIPES, grid=Grid(wraps=True)).feel([touch(110)], SIZE_MM) == (1,)


@pytest.mark.parametrize(
    ("contact", "intensity", "fingers"),
    [
        (touch(10, 149), "unfelt", ()),
        (touch(10, 400, 0.01), "unfelt", ()),
        (touch(10, 150), "fine", (1,)),
        (touch(10, 701), "too strong", (1,)),
    ],
)
def test_thresholds(contact, intensity, fingers):
    assert Participant(STRIPES).intensity([contact]) == intensity
    assert Participant(STRIPES).feel([contact], SIZE_MM) == fingers


def test_the_unsure_miss_confuse_and_imagine_at_their_rates():
    counts = answers("unsure", [touch(50)])
    assert 850 < counts[(3,)] < 920
    assert 30 < counts[()] < 70 and 30 < counts[(2,)] + counts[(4,)] < 70
    assert 965 < answers("unsure", [])[()] < 995


def test_one_at_a_time_names_one_of_the_fingers_touched():
    assert set(answers("one-at-a-time", [touch(10), touch(50), touch(90)])) == {(1,), (3,)}


def test_a_guess_has_nothing_to_do_with_the_skin():
    assert answers("guessing", [touch(10)]) == answers("guessing", [])
    assert len(answers("guessing", [])) == 6


def test_an_unknown_style_is_refused():
    with pytest.raises(PhantomMapError, match="one-at-a-time"):
        Participant(STRIPES, "sleepy")


def test_layers_are_felt_together_with_the_first_strongest():
    both = Participant(np.stack([STRIPES, np.full((100, 100), PALM), np.roll(STRIPES, -10, 1)]))
    assert both.feel([touch(15)], SIZE_MM) == (1, PALM, 2)
    assert both.feel([touch(85)], SIZE_MM) == (PALM,)


def test_on_the_end_a_touch_covers_skin_and_not_cells():
    limb = Limb.from_girths({0: 240}, 100)
    labels = np.full(limb.grid().shape, 2)
    labels[:, :40] = 1  # a wedge, which is a sixth of the skin round the tip
    wearer = Participant(labels, limb=limb)
    assert wearer.feel_patches([Patch(20, 30, 10, 10)]) == (1,)
    assert wearer.feel_patches([Patch(260, 30, 10, 10)]) == (1,)
    assert wearer.feel_patches([Patch(20, limb.length_mm - 1, 10, 10)]) == (2,)
