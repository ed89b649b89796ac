"""Uses for skin that has no phantom finger: substitute sites and EMG electrodes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phantommap.fitting.skin import Bools, Floats, Skin, Windows
from phantommap.maps.fingers import NOTHING
from phantommap.maps.geometry import Patch

SUBSTITUTE_LEAST_FREE = 0.9  # the chance of being felt as no finger, shift included
# Two touches on an ordinary forearm are told apart from about this distance (PMC2949881).
TWO_POINT_MM = 40.0
ELECTRODE_MM = (20.0, 30.0)  # room for a boxed electrode, lying along the muscle
ELECTRODE_COUNT = 2  # one each for the muscles that open and close the hand
ELECTRODE_LEAST_FREE = 0.8


def map_free(skin: Skin, centres_mm: Floats) -> Bools:
    """Whether a contact stays off every finger's patch, however the socket shifts."""
    reach_mm = 2 * skin.needs.shift_mm
    size_mm = (skin.contact_mm[0] + reach_mm, skin.contact_mm[1] + reach_mm)
    fingers = Windows(skin.estimate.labels > NOTHING, skin.grid, size_mm, False)
    return skin.allowed(centres_mm) & (fingers.at(centres_mm) == 0)


def free_chance(skin: Skin, centres_mm: Floats) -> Floats:
    return skin.felt_shifted(centres_mm)[..., NOTHING].mean(axis=-1)


def substitute_site(skin: Skin, centres_mm: Floats, taken_mm: Floats) -> int | None:
    """Which centre is best to learn a finger on: surely map-free, and far from the other sites."""
    nearest_mm = np.full(len(centres_mm), TWO_POINT_MM)
    for other_mm in taken_mm:
        nearest_mm = np.minimum(nearest_mm, np.hypot(*skin.offsets_mm(centres_mm, other_mm)))
    chance = free_chance(skin, centres_mm)
    usable = map_free(skin, centres_mm) & (chance >= SUBSTITUTE_LEAST_FREE)
    usable &= nearest_mm > 0
    for area in skin.needs.unlearnable:
        usable &= skin.gaps_mm(centres_mm, area) > skin.needs.shift_mm
    if not usable.any():
        return None
    return int(np.where(usable, chance + nearest_mm / TWO_POINT_MM, -np.inf).argmax())


def emg_areas(skin: Skin, contacts: Sequence[Patch]) -> tuple[Patch, ...]:
    """Map-free skin for electrodes, whose pressure would otherwise be felt as a finger."""
    needs = replace(skin.needs, keep_out=(*skin.needs.keep_out, *contacts))
    skin = Skin(skin.estimate, ELECTRODE_MM, needs)
    centres_mm = skin.lattice_mm(2.0)
    centres_mm = centres_mm[map_free(skin, centres_mm)]
    chance = free_chance(skin, centres_mm)
    areas: list[Patch] = []
    while len(areas) < ELECTRODE_COUNT and (chance >= ELECTRODE_LEAST_FREE).any():
        x_mm, y_mm = centres_mm[chance.argmax()].tolist()
        areas.append(Patch(x_mm, y_mm, *ELECTRODE_MM))
        chance[skin.gaps_mm(centres_mm, areas[-1]) < needs.shift_mm + 1] = 0
    return tuple(areas)
