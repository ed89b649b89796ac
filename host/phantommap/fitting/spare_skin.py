"""Uses for skin that has no phantom finger: substitute sites and EMG electrodes."""

import numpy as np

from phantommap.fitting.result import WALL_MM, Fitting
from phantommap.fitting.skin import Bools, Floats, Skin, Windows
from phantommap.maps.fingers import NOTHING
from phantommap.maps.geometry import Patch

SUBSTITUTE_LEAST_FREE = 0.9  # the chance of being felt as no finger, shift included
# Two touches on an ordinary forearm are told apart from about this distance (PMC2949881).
TWO_POINT_MM = 40.0
ELECTRODE_MM = (18.0, 28.0)  # room for a boxed electrode, lying along the muscle
ELECTRODE_GAP_MM = 10.0  # from a working actuator, which moves the skin
ELECTRODE_COUNT = 2  # one each for the muscles that open and close the hand
ELECTRODE_LEAST_FREE = 0.75  # the expected share of map-free skin under it, shift included


def _map_free(skin: Skin, centres_mm: Floats, margin_mm: float) -> Bools:
    """Whether a contact is allowed, and is this far off all skin that has or may have a finger."""
    size_mm = Patch(0, 0, *skin.contact_mm).grown(margin_mm)[2:]
    fingers = Windows(skin.estimate.labels != NOTHING, skin.grid, size_mm, True)
    return skin.allowed(centres_mm) & (fingers.at(centres_mm) == 0)


def free_chance(skin: Skin, centres_mm: Floats) -> Floats:
    return skin.felt_shifted(centres_mm)[..., NOTHING].mean(axis=-1)


def substitute_site(skin: Skin, centres_mm: Floats, taken_mm: Floats) -> int | None:
    """Which centre is best to learn a finger on: surely map-free, and apart from other sites."""
    nearest_mm = np.full(len(centres_mm), np.inf if len(taken_mm) else TWO_POINT_MM)
    for other_mm in taken_mm:
        nearest_mm = np.minimum(nearest_mm, np.hypot(*skin.offsets_mm(centres_mm, other_mm)))
    chance = free_chance(skin, centres_mm)
    usable = _map_free(skin, centres_mm, skin.needs.shift_mm) & (chance >= SUBSTITUTE_LEAST_FREE)
    usable &= nearest_mm > 0
    for area in skin.needs.unlearnable:
        usable &= skin.gaps_mm(centres_mm, area) > skin.needs.shift_mm
    if not usable.any():
        return None
    # Further off than two touches need only makes the socket larger.
    apart = np.minimum(nearest_mm / TWO_POINT_MM, 1 - (nearest_mm / TWO_POINT_MM - 1) / 10)
    return int(np.where(usable, chance + apart, -np.inf).argmax())


def emg_areas(skin: Skin, fitting: Fitting) -> tuple[Patch, ...]:
    """Map-free skin for electrodes, whose pressure would otherwise be felt as a finger.

    Where there is no other, it is skin under unused actuators, which must then be taken out.
    """
    shift_mm = skin.needs.shift_mm
    skin = Skin(skin.estimate, ELECTRODE_MM, skin.needs)
    centres_mm = skin.lattice_mm(2.0)
    centres_mm = centres_mm[_map_free(skin, centres_mm, 0)]
    size_mm = Patch(0, 0, *ELECTRODE_MM).grown(shift_mm)[2:]
    free = Windows(skin.probabilities[NOTHING], skin.grid, size_mm, ELECTRODE_LEAST_FREE).at(
        centres_mm
    )
    worth = np.where(free >= ELECTRODE_LEAST_FREE, free, -np.inf)
    for actuator, finger in enumerate(fitting.fingers):
        gaps_mm = skin.gaps_mm(centres_mm, fitting.contact(actuator))
        if finger:
            worth[gaps_mm < ELECTRODE_GAP_MM] = -np.inf
        else:
            worth[gaps_mm < WALL_MM] -= 1
    areas: list[Patch] = []
    while len(areas) < ELECTRODE_COUNT and np.isfinite(worth).any():
        x_mm, y_mm = centres_mm[worth.argmax()].tolist()
        areas.append(Patch(x_mm, y_mm, *ELECTRODE_MM))
        worth[skin.gaps_mm(centres_mm, areas[-1]) < WALL_MM] = -np.inf
    middle_mm = fitting.placement.x_mm + fitting.board.size_mm[0] / 2
    return tuple(area.near(middle_mm, skin.circumference_mm) for area in areas)
