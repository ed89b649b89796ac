"""What a wearer needs of a socket, apart from the map."""

from dataclasses import dataclass

from phantommap.maps.geometry import Patch


@dataclass(frozen=True)
class Needs:
    """Areas are in limb coordinates. Contacts stay more than `shift_mm` away from them."""

    keep_out: tuple[Patch, ...] = ()  # scars, numb or painful skin, and electrodes
    shift_mm: float = 5.0  # how crooked the socket sits on an ordinary day
    substitute: bool = False  # give each unserved finger a site to learn
    unlearnable: tuple[Patch, ...] = ()  # no place for such a site: numb, or felt as the palm


ORDINARY = Needs()
