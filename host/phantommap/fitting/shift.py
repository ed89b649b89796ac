"""Work out from a few answers whether a socket has moved, and where to.

Every shift on a lattice is weighed against the answers. The map is uncertain and the wearer may
slip, and both are weighed too: a repeated question tells one from the other, so that neither
passes for a shift.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import entr

from phantommap.fitting.choice import appraise, chosen_fingers
from phantommap.fitting.draws import draw_labels
from phantommap.fitting.needs import Needs
from phantommap.fitting.result import Fitting
from phantommap.fitting.skin import Floats, Skin
from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import LABEL_COUNT, NOTHING

MAX_QUESTIONS = 12
LARGEST_SHIFT_MM = 10.0
STEP_MM = 2.0
DRAWS = 128
UNMOVED_CHANCE = 0.5  # before any answer
ALL_RIGHT_CHANCE = 0.99  # at which the questions stop early
LOCATING_WEIGHT = 0.1  # of learning the shift, beside learning whether any harm is done
# Until `verify` has measured it, a wearer is taken to slip in one answer of twenty.
PRIOR_SLIPS, PRIOR_ANSWERS = 0.5, 10
SURPRISE_CHANCE = 0.002  # that the map is wrong where it is sure

Reply = tuple[int, int | None]  # an actuator, and its strongest finger: 0 for none, None if unsure


@dataclass(frozen=True)
class Finding:
    """What the answers say."""

    harm_chance: float  # that an actuator in use is no longer felt as its finger
    shift_mm: tuple[float, float]  # from where the socket was fitted
    spread_mm: float  # the expected distance from there to the true shift
    moved: bool  # whether a shift explains the answers better than none
    corrected: Fitting | None  # None if all is well, or if no actuator is left to use

    @property
    def alarm(self) -> bool:
        return self.harm_chance > 0.5


class ShiftTest:
    """Results depend only on the replies passed in, so undoing one is passing a shorter list."""

    def __init__(
        self, estimate: Estimate, fitting: Fitting, needs: Needs, verified: Sequence[Reply] = ()
    ) -> None:
        """`verified` holds the answers that were given with the socket where it was fitted."""
        self.fitting = fitting
        contacts = [fitting.contact(actuator) for actuator in range(fitting.board.count)]
        centres_mm = np.array([contact[:2] for contact in contacts])
        size_mm = (contacts[0].width_mm, contacts[0].height_mm)
        skin = Skin(estimate, size_mm, replace(needs, shift_mm=LARGEST_SHIFT_MM))
        # An unused actuator has never been worn against this skin, so it needs the full margin.
        self._usable = skin.allowed(centres_mm)
        self._usable[list(fitting.active)] = True

        self._shifts_mm = _lattice_mm()
        self._prior = np.full(len(self._shifts_mm), (1 - UNMOVED_CHANCE) / len(self._shifts_mm))
        for still_mm in (0, 0), fitting.found_shift_mm:
            self._prior[np.hypot(*(self._shifts_mm - still_mm).T).argmin()] += UNMOVED_CHANCE / 2

        self._meant = np.array(fitting.fingers)
        self._meant[list(fitting.substitutes)] = NOTHING
        known = self._as_labels(verified)
        self._says = _answer_chances(known)
        in_place = np.ones((len(contacts), LABEL_COUNT))
        for actuator, label in known:
            in_place[actuator] *= self._says[:, label]
        random = np.random.default_rng(0)
        self._felt = np.stack(
            [
                _felt_around(skin, centre_mm + self._shifts_mm, support, random)
                for centre_mm, support in zip(centres_mm, in_place, strict=True)
            ]
        )

    def ask(self, replies: Sequence[Reply], barred: Sequence[int] = ()) -> int | None:
        """The actuator to touch next, or None at the end. `barred` ones are never chosen."""
        belief, felt = self._believe(replies)
        right = self._right(felt)
        all_right = belief * right.prod(axis=0)
        askable = self._usable.copy()
        askable[list(barred)] = False
        if len(replies) >= MAX_QUESTIONS or not askable.any():
            return None
        if replies and all_right.sum() >= ALL_RIGHT_CHANCE:
            return None

        says = felt @ self._says  # (actuators, shifts, answers)
        answers = belief @ says
        if_right = np.einsum("s,ask->ak", all_right, says)
        active = list(self.fitting.active)
        if_right[active] = all_right.sum() * self._says[self._meant[active]]
        if_harm = np.maximum(answers - if_right, 0)
        harm_left = (entr(if_right) + entr(if_harm) - entr(answers)).sum(axis=-1)
        located = entr(answers).sum(axis=-1) - entr(says).sum(axis=-1) @ belief
        # Someone who could not say once will hardly do better the next time.
        unsure = np.bincount([a for a, label in replies if label is None], minlength=len(says))
        worth = LOCATING_WEIGHT * located - harm_left - unsure
        return int(np.where(askable, worth, -np.inf).argmax())

    def conclude(self, replies: Sequence[Reply], barred: Sequence[int] = ()) -> Finding:
        belief, felt = self._believe(replies)
        mean_mm = belief @ self._shifts_mm
        finding = Finding(
            harm_chance=1 - float(belief @ self._right(felt).prod(axis=0)),
            shift_mm=(round(mean_mm[0]), round(mean_mm[1])),
            spread_mm=float(belief @ np.hypot(*(self._shifts_mm - mean_mm).T)),
            moved=bool(belief[0] < 0.5),
            corrected=None,
        )
        if not finding.alarm:
            return finding
        # Shifts at even steps of the belief stand in for an ordinary day's.
        likely = np.searchsorted(belief.cumsum(), (np.arange(64) + 0.5) / 64)
        corrected = self._refit(felt[:, likely], barred)
        found_mm = finding.shift_mm if finding.moved else (0.0, 0.0)
        corrected = replace(corrected, found_shift_mm=found_mm)
        return replace(finding, corrected=corrected if corrected.active else None)

    def _refit(self, felt: Floats, barred: Sequence[int]) -> Fitting:
        usable = self._usable.copy()
        usable[list(barred)] = False
        fingers = chosen_fingers(appraise(felt, usable))
        chances = felt.mean(axis=1)
        # A learnt site stays, unless it has landed on a finger's patch.
        substitutes = [
            a
            for a in self.fitting.substitutes
            if usable[a] and not fingers[a] and chances[a, NOTHING] > 0.5
        ]
        right = np.where(fingers > 0, chances[np.arange(len(fingers)), fingers], 0)
        right[substitutes] = chances[substitutes, NOTHING]
        fingers[substitutes] = np.array(self.fitting.fingers)[substitutes]
        return replace(
            self.fitting,
            fingers=tuple(fingers.tolist()),
            chances=tuple(right.round(3).tolist()),
            substitutes=tuple(substitutes),
        )

    def _believe(self, replies: Sequence[Reply]) -> tuple[Floats, Floats]:
        """The chance of each shift, and (actuators, shifts, 6) of each label given the shift."""
        felt = self._felt.copy()
        for actuator, label in self._as_labels(replies):
            felt[actuator] *= self._says[:, label]
        evidence = felt.sum(axis=-1)
        belief = self._prior * evidence.prod(axis=0)
        return belief / belief.sum(), felt / evidence[..., None]

    def _right(self, felt: Floats) -> Floats:
        """(active, shifts): the chance that each actuator in use is felt as it should be."""
        active = list(self.fitting.active)
        return felt[active, :, self._meant[active]]

    def _as_labels(self, replies: Sequence[Reply]) -> list[tuple[int, int]]:
        """The replies that say something. Naming a learnt site's finger shows map-free skin."""
        fitting = self.fitting
        return [
            (a, NOTHING if a in fitting.substitutes and label == fitting.fingers[a] else label)
            for a, label in replies
            if label is not None
        ]


def _lattice_mm() -> Floats:
    """(shifts, 2), starting with none."""
    steps = math.ceil(LARGEST_SHIFT_MM / STEP_MM)
    shifts = STEP_MM * (np.indices((2 * steps + 1,) * 2).reshape(2, -1).T - steps)
    lengths = np.hypot(*shifts.T)
    return shifts[lengths.argsort(kind="stable")[: (lengths <= LARGEST_SHIFT_MM + 1).sum()]]


def _felt_around(
    skin: Skin, places_mm: Floats, support: Floats, random: np.random.Generator
) -> Floats:
    """(places, 6): each label's chance, given how well each explains answers at the first place."""
    drawn = draw_labels(skin.felt(places_mm), places_mm, skin.circumference_mm, DRAWS, random)
    felt = np.einsum("d,dpk->pk", support[drawn[:, 0]], np.eye(LABEL_COUNT)[drawn]) / DRAWS
    felt += support * SURPRISE_CHANCE / LABEL_COUNT
    return felt / felt.sum(axis=-1, keepdims=True)


def _answer_chances(verified: Sequence[tuple[int, int]]) -> Floats:
    """[label][answer], from how often the wearer disagreed with themselves in `verify`."""
    usual: dict[int, int] = {}
    for (actuator, _), count in Counter(verified).most_common():
        usual.setdefault(actuator, count)
    slips = len(verified) - sum(usual.values())
    slip = (slips + PRIOR_SLIPS) / (len(verified) + PRIOR_ANSWERS)
    # A slip is most often missing the touch, or naming the next finger.
    labels = np.arange(LABEL_COUNT)
    kinds = np.where(abs(labels - labels[:, None]) == 1, 3.0, 1.0)
    kinds[:, NOTHING], kinds[NOTHING] = 6.0, 1.0
    np.fill_diagonal(kinds, 0)
    return (1 - slip) * np.eye(LABEL_COUNT) + slip * kinds / kinds.sum(axis=1, keepdims=True)
