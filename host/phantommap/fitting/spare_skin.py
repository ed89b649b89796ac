"""Uses for skin that evokes no part of the hand: substitute sites and EMG electrodes."""

from dataclasses import replace

import numpy as np

from phantommap.fitting.result import BRIDGE_MM, Fitting
from phantommap.fitting.skin import Bools, ContactMap, Floats
from phantommap.fitting.windows import Window
from phantommap.maps.fingers import NOTHING
from phantommap.maps.geometry import Patch
from phantommap.maps.seats import EDGE_MM, seat_for

SUBSTITUTE_LEAST_FREE = 0.9  # the chance of being felt as no finger, shift included
# Two touches on an ordinary forearm are told apart from about this distance (PMC2949881).
TWO_POINT_MM = 40.0
ELECTRODE_MM = (18.0, 28.0)  # room for a boxed electrode, lying along the muscle
ELECTRODE_GAP_MM = 10.0  # from a working actuator, which moves the skin
ELECTRODE_COUNT = 2  # one each for the muscles that open and close the hand
ELECTRODE_LEAST_FREE = 0.75  # the expected share of map-free skin under it, shift included
ELECTRODE_TOP_MM = 25.0  # below the landmark, which is bone, if the limb has room
ELECTRODE_LEAST_SCALE = 0.5  # of the landmark's girth: no muscle's belly lies on the limb's end


def _map_free(contacts: ContactMap, centres_mm: Floats, margin_mm: float) -> Bools:
    """Whether a contact is allowed, and this far off all skin that has or may have a map."""
    estimate = contacts.estimate
    taken = (estimate.labels != NOTHING) | (contacts.cell_chances.argmax(axis=0) != NOTHING)
    if estimate.examined is not None:
        taken |= ~estimate.examined
    size_mm = Patch(0, 0, *contacts.contact_mm).grown(margin_mm)[2:]
    window = Window(contacts.grid, contacts.limb, size_mm)
    free = window.means(taken, True)[window.index(centres_mm)] == 0
    free[free] = contacts.allowed(centres_mm[free])
    return free


def free_chance(contacts: ContactMap, centres_mm: Floats) -> Floats:
    return contacts.felt_shifted(centres_mm)[..., NOTHING].mean(axis=-1)


def learnable(contacts: ContactMap, centres_mm: Floats) -> Bools:
    """Whether a finger could be learnt at each centre: felt, but surely as no part of the hand."""
    stray_mm = contacts.stray_mm(centres_mm)
    usable = _map_free(contacts, centres_mm, float(stray_mm.max(initial=0)))
    usable &= contacts.clear_of(contacts.needs.unlearnable, centres_mm, stray_mm)
    usable[usable] = free_chance(contacts, centres_mm[usable]) >= SUBSTITUTE_LEAST_FREE
    return usable


def substitute_site(contacts: ContactMap, centres_mm: Floats, taken_mm: Floats) -> int:
    """Which of some learnable centres is best: surely map-free, and apart from other sites."""
    distances_mm = contacts.limb.distance_mm(taken_mm[:, None], centres_mm)
    nearest = distances_mm.min(axis=0) / TWO_POINT_MM if len(taken_mm) else 1.0
    # Further off than two touches need only makes the socket larger.
    apart = np.minimum(nearest, 1 - (nearest - 1) / 10)
    return int((free_chance(contacts, centres_mm) + apart).argmax())


def with_electrodes(contacts: ContactMap, fitting: Fitting) -> Fitting:
    """Adds map-free skin for electrodes, whose pressure would otherwise be felt as a finger.

    Where there is no other, it is skin under unused actuators, which must then be taken out.
    """
    limb = contacts.limb
    electrodes = ContactMap(contacts.estimate, ELECTRODE_MM, contacts.needs)
    centres_mm = electrodes.lattice_mm(2.0)
    centres_mm = centres_mm[_map_free(electrodes, centres_mm, 0)]
    window = Window(contacts.grid, limb, Patch(0, 0, *ELECTRODE_MM).grown(fitting.shift_mm)[2:])
    free = window.means(contacts.cell_chances[NOTHING], ELECTRODE_LEAST_FREE)
    worth = free[window.index(centres_mm)]

    used = [fitting.contact(actuator) for actuator in fitting.active]
    usable = electrodes.clear_of(used, centres_mm, ELECTRODE_GAP_MM - 1e-6)
    usable &= worth >= ELECTRODE_LEAST_FREE
    if limb.has_end:  # each is a window in the cuff
        foot_mm = seat_for(fitting.board.modalities, contacts.contact_mm).size_mm
        feet = [Patch(*contact[:2], *foot_mm) for contact in used]
        usable &= electrodes.clear_of(feet, centres_mm, EDGE_MM)
        usable &= centres_mm[:, 1] >= ELECTRODE_MM[1] / 2 + 2 * EDGE_MM
        usable &= limb.scale(centres_mm[:, 1] + ELECTRODE_MM[1] / 2) >= ELECTRODE_LEAST_SCALE
    worth -= 0.5 * (centres_mm[:, 1] - ELECTRODE_MM[1] / 2 < ELECTRODE_TOP_MM)
    unused = {a: fitting.contact(a) for a, finger in enumerate(fitting.fingers) if not finger}
    for contact in unused.values():
        worth -= ~electrodes.clear_of([contact], centres_mm, BRIDGE_MM - 1e-6)

    areas: list[Patch] = []
    while len(areas) < ELECTRODE_COUNT and usable.any():
        x_mm, y_mm = centres_mm[np.where(usable, worth, -np.inf).argmax()].tolist()
        areas.append(Patch(limb.wrapped(x_mm), y_mm, *ELECTRODE_MM))
        usable &= electrodes.clear_of(areas[-1:], centres_mm, EDGE_MM)
    in_the_way = tuple(
        actuator
        for actuator, contact in unused.items()
        if any(limb.gap_mm(contact, area) < BRIDGE_MM for area in areas)
    )
    return replace(fitting, emg_areas=tuple(areas), under_electrodes=in_the_way)
