"""Comfort on one board, from everything that the wearer has said of it."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from phantommap.session.events import Comfort


class Range(NamedTuple):
    """Thousandths of an actuator's maximum. With `strongest` 0, it stays still."""

    faintest: int
    strongest: int
    word: Comfort | None = None  # whose seal the board needs for it; it may be for a higher level
    measured: bool = True  # False if it is only a limit, and the staircase is still to be run

    def capped(self, level: int) -> "Range":
        strongest = min(self.strongest, level)
        return self._replace(faintest=min(self.faintest, strongest), strongest=strongest)


Levels = dict[tuple[str, int | None], Range]  # by modality and actuator; None for all the others


def range_of(levels: Levels, modality: str, actuator: int | None = None) -> Range | None:
    return levels.get((modality, actuator)) or levels.get((modality, None))


def levels_from(words: Iterable[tuple[Comfort, Path, bool]]) -> Levels:
    """From each word in turn, with its session, and whether that is surely of this limb."""
    levels: Levels = {}
    sources: dict[tuple[str, int | None], Path] = {}
    for word, source, sure in words:
        key = word.modality, word.actuator
        before = range_of(levels, *key)
        if sure:
            levels[key], sources[key] = Range(word.faintest, word.strongest, word), source
        elif before is None or word.strongest < before.strongest:
            own = levels.get(key) or Range(word.faintest, word.strongest)
            levels[key] = own.capped(word.strongest)._replace(measured=False)
        if word.actuator is not None:
            continue
        for modality, actuator in levels:
            same_visit = sources.get((modality, actuator)) == source
            caps = not same_visit if word.caps is None else word.caps
            if modality == word.modality and actuator is not None and caps:
                levels[modality, actuator] = levels[modality, actuator].capped(word.strongest)
    return levels
