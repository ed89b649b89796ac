"""Work out from a few answers whether a socket has moved, and where to.

A shift is a twist round the limb and a slide along it, so it moves every contact by the same x and
y. Each one on a lattice is weighed against the answers by Bayes' rule. The map is uncertain and
the wearer may slip, and both are weighed too: a repeated question tells one from the other, so that
neither passes for a shift.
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
from phantommap.fitting.skin import MIXED, PERCEPTS, ContactMap, Floats
from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import NOTHING

MAX_QUESTIONS = 12
LARGEST_SHIFT_MM = 10.0
LARGEST_TWIST_DEG = 25.0  # where that is further
STEP_MM = 2.0
DRAWS = 128
UNMOVED_PRIOR = 0.5
ALL_RIGHT_CHANCE = 0.99  # at which the questions stop early
SHIFT_INFORMATION_WEIGHT = 0.1  # beside information on whether any harm is done
# Until `verify` has measured it, a wearer is taken to slip in one answer of twenty.
PRIOR_SLIPS, PRIOR_ANSWERS = 0.5, 10
SURPRISE_CHANCE = 0.002  # that the map is wrong where it is sure

Outcome = tuple[int, int | None]  # an actuator, and the `percept_of` its answer; None if unsure


@dataclass(frozen=True)
class Finding:
    """What the answers say."""

    harm_chance: float  # that an actuator in use is no longer felt as its finger
    shift_mm: tuple[float, float]  # in x and y, from where the socket was fitted
    twist_deg: float | None  # the same x as a turn; None on a flat patch
    spread_mm: float  # the expected distance from there to the true shift
    moved: bool  # whether a shift explains the answers better than none
    corrected: Fitting | None  # None if all is well, or if no actuator is left to use

    @property
    def alarm(self) -> bool:
        return self.harm_chance > 0.5


class ShiftTest:
    """Results depend only on the outcomes passed in, so undoing one is passing a shorter list."""

    def __init__(
        self, estimate: Estimate, fitting: Fitting, needs: Needs, verified: Sequence[Outcome] = ()
    ) -> None:
        """`verified` holds the answers that were given with the socket where it was fitted."""
        self.fitting = fitting
        self._limb = limb = estimate.limb
        self._centres_mm = centres_mm = np.array([contact[:2] for contact in fitting.contacts])
        size_mm = fitting.contact(0)[2:]
        widest = replace(needs, shift_mm=LARGEST_SHIFT_MM, twist_deg=LARGEST_TWIST_DEG)
        self._contacts = contacts = ContactMap(estimate, size_mm, widest)
        # An unused actuator has never been worn against this skin, so it needs the full margin.
        self._usable = contacts.allowed(centres_mm)
        self._usable[list(fitting.active)] = True

        twist_mm = LARGEST_TWIST_DEG / 360 * (limb.circumference_mm or 0)
        self._shifts_mm = _lattice_mm(max(twist_mm, LARGEST_SHIFT_MM), LARGEST_SHIFT_MM)
        self._prior = np.full(len(self._shifts_mm), (1 - UNMOVED_PRIOR) / len(self._shifts_mm))
        for still_mm in (0, 0), fitting.found_shift_mm:
            self._prior[np.hypot(*(self._shifts_mm - still_mm).T).argmin()] += UNMOVED_PRIOR / 2

        self._meant = np.array(fitting.fingers)
        self._meant[list(fitting.substitutes)] = NOTHING
        known = self._as_labels(verified)
        self._says = _answer_chances(known)
        in_place = np.ones((len(centres_mm), PERCEPTS))
        for actuator, label in known:
            in_place[actuator] *= self._says[:, label]
        random = np.random.default_rng(0)
        self._felt = np.stack(
            [
                _felt_around(contacts, self._shifted(centre_mm, self._shifts_mm), support, random)
                for centre_mm, support in zip(centres_mm, in_place, strict=True)
            ]
        )

    def ask(self, outcomes: Sequence[Outcome], barred: Sequence[int] = ()) -> int | None:
        """The actuator to touch next, or None at the end. `barred` ones are never chosen."""
        belief, felt = self._believe(outcomes)
        right = self._right(felt)
        all_right = belief * right.prod(axis=0)
        askable = self._usable.copy()
        askable[list(barred)] = False
        if len(outcomes) >= MAX_QUESTIONS or not askable.any():
            return None
        if outcomes and all_right.sum() >= ALL_RIGHT_CHANCE:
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
        unsure = np.bincount([a for a, label in outcomes if label is None], minlength=len(says))
        acquisition = SHIFT_INFORMATION_WEIGHT * located - harm_left - unsure
        return int(np.where(askable, acquisition, -np.inf).argmax())

    def conclude(self, outcomes: Sequence[Outcome], barred: Sequence[int] = ()) -> Finding:
        belief, felt = self._believe(outcomes)
        mean_mm, girth_mm = belief @ self._shifts_mm, self._limb.circumference_mm
        finding = Finding(
            harm_chance=1 - float(belief @ self._right(felt).prod(axis=0)),
            shift_mm=(round(mean_mm[0]), round(mean_mm[1])),
            twist_deg=round(360 * mean_mm[0] / girth_mm) if girth_mm else None,
            spread_mm=float(belief @ np.hypot(*(self._shifts_mm - mean_mm).T)),
            moved=bool(belief[0] < 0.5),
            corrected=None,
        )
        if not finding.alarm:
            return finding
        # Shifts at even steps of the belief stand in for an ordinary day's.
        likely = np.searchsorted(belief.cumsum(), (np.arange(64) + 0.5) / 64)
        found_mm = finding.shift_mm if finding.moved else (0.0, 0.0)
        corrected = self._refit(felt[:, likely], found_mm, barred)
        return replace(finding, corrected=corrected if corrected.active else None)

    def _shifted(self, centres_mm: Floats, shifts_mm: Floats) -> Floats:
        return self._limb.moved(centres_mm + shifts_mm * (1, 0), 0, shifts_mm[..., 1])

    def _refit(self, felt: Floats, found_mm: tuple[float, float], barred: Sequence[int]) -> Fitting:
        # A shift may have carried an actuator in use onto forbidden skin.
        now_mm = self._shifted(self._centres_mm, np.array(found_mm))
        usable = self._usable & self._contacts.clear_of(self._contacts.needs.keep_out, now_mm, 0)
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
            found_shift_mm=found_mm,
        )

    def _believe(self, outcomes: Sequence[Outcome]) -> tuple[Floats, Floats]:
        """The chance of each shift, and (actuators, shifts, 7) of each percept given the shift."""
        felt = self._felt.copy()
        for actuator, label in self._as_labels(outcomes):
            felt[actuator] *= self._says[:, label]
        evidence = felt.sum(axis=-1)
        belief = self._prior * evidence.prod(axis=0)
        return belief / belief.sum(), felt / evidence[..., None]

    def _right(self, felt: Floats) -> Floats:
        """(active, shifts): the chance that each actuator in use is felt as it should be."""
        active = list(self.fitting.active)
        return felt[active, :, self._meant[active]]

    def _as_labels(self, outcomes: Sequence[Outcome]) -> list[tuple[int, int]]:
        """The outcomes that say something. Naming a learnt site's finger shows map-free skin."""
        fitting = self.fitting
        return [
            (a, NOTHING if a in fitting.substitutes and label == fitting.fingers[a] else label)
            for a, label in outcomes
            if label is not None
        ]


def _lattice_mm(across_mm: float, along_mm: float) -> Floats:
    """(shifts, 2) within an ellipse, starting with none."""
    steps = math.ceil(max(across_mm, along_mm) / STEP_MM)
    shifts = STEP_MM * (np.indices((2 * steps + 1,) * 2).reshape(2, -1).T - steps)
    shifts = shifts[np.hypot(*(shifts / (across_mm + 1, along_mm + 1)).T) <= 1]
    return shifts[np.hypot(*shifts.T).argsort(kind="stable")]


def _felt_around(
    contacts: ContactMap, places_mm: Floats, support: Floats, random: np.random.Generator
) -> Floats:
    """(places, 7): each percept's chance, given how well each explains answers at the first."""
    drawn = draw_labels(contacts.felt(places_mm), contacts.limb.points_mm(places_mm), DRAWS, random)
    felt = np.einsum("d,dpk->pk", support[drawn[:, 0]], np.eye(PERCEPTS)[drawn]) / DRAWS
    felt += support * SURPRISE_CHANCE / PERCEPTS
    return felt / felt.sum(axis=-1, keepdims=True)


def _answer_chances(verified: Sequence[tuple[int, int]]) -> Floats:
    """[label][answer], from how often the wearer disagreed with themselves in `verify`."""
    usual: dict[int, int] = {}
    for (actuator, _), count in Counter(verified).most_common():
        usual.setdefault(actuator, count)
    slips = len(verified) - sum(usual.values())
    slip = (slips + PRIOR_SLIPS) / (len(verified) + PRIOR_ANSWERS)
    # A slip is most often missing the touch, or naming the next finger.
    labels = np.arange(PERCEPTS)
    kinds = np.where(abs(labels - labels[:, None]) == 1, 3.0, 1.0)
    kinds[:, NOTHING], kinds[NOTHING], kinds[:, MIXED] = 6.0, 1.0, 1.0
    np.fill_diagonal(kinds, 0)
    says = (1 - slip) * np.eye(PERCEPTS) + slip * kinds / kinds.sum(axis=1, keepdims=True)
    says[MIXED] = (np.eye(PERCEPTS)[MIXED] + 1 / PERCEPTS) / 2  # often only the strongest is named
    return says
