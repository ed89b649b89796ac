"""How far a session searched, and so how firmly it can say that a finger is missing."""

from collections.abc import Sequence
from dataclasses import dataclass

from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import FINGERS, NAMES, UNKNOWN

WHOLE_SHARE = 0.99  # of a limb's skin


@dataclass(frozen=True)
class Search:
    gap_mm: float | None = None  # with the next, as in `Estimate`
    surveyed: bool = False
    whole: bool = False  # whether the map covers the whole limb, end included

    @classmethod
    def of(cls, estimate: Estimate) -> "Search":
        limb, gap_mm = estimate.limb, estimate.gap_mm
        mapped_mm2 = limb.cell_areas_mm2(estimate.grid)[estimate.labels != UNKNOWN].sum()
        whole = limb.has_end and mapped_mm2 >= WHOLE_SHARE * limb.cell_areas_mm2(limb.grid()).sum()
        return cls(gap_mm and round(float(gap_mm), 1), bool(estimate.surveyed), bool(whole))

    def not_found(self, fingers: Sequence[int]) -> str:
        *others, last = map(finger_name, fingers)
        names = f"{', '.join(others)} or {last}" if others else last
        start = f"No {'finger' if len(fingers) == len(FINGERS) else names} was found"
        if self.gap_mm is None:
            return f"{start} on the skin that was touched."
        missed = f"patch up to {self.gap_mm:.0f} mm across could have been missed"
        if not self.surveyed:
            return f"{start} yet, but the search is unfinished: a {missed}."
        return f"{start}. A {missed}{'' if self.whole else ', or lie on skin outside the map'}."


def finger_name(finger: int) -> str:
    return NAMES[finger] if finger == 1 else f"{NAMES[finger]} finger"
