"""What a wearer needs of a socket, apart from the map."""

from dataclasses import dataclass

from phantommap.maps.geometry import Patch

LARGEST_SHIFT_MM = 10.0  # beyond this a socket is on wrong, not just crooked


@dataclass(frozen=True)
class Needs:
    """Areas are in limb coordinates. Margins for shift are added to them."""

    keep_out: tuple[Patch, ...] = ()  # scars, numb skin, electrodes
    pain: tuple[Patch, ...] = ()
    shift_mm: float = 5.0  # how crooked the socket sits on an ordinary day
    substitute: bool = False  # give unserved fingers a site to learn

    def margins(self) -> list[tuple[Patch, float]]:
        """Each area, with how far a contact stays from it. Pain allows for a bad day too."""
        pain_mm = max(self.shift_mm, LARGEST_SHIFT_MM)
        return [(area, self.shift_mm) for area in self.keep_out] + [
            (area, pain_mm) for area in self.pain
        ]
