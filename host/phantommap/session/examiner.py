"""One question to a person: the wait, the stimulus, the answer and its line in the journal."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from phantommap.errors import PhantomMapError
from phantommap.maps.answers import TrialKind
from phantommap.maps.geometry import Patch
from phantommap.session.events import Answer, Note, Pain, Purpose, Trial, Undo
from phantommap.session.journal import Journal
from phantommap.session.person import Person, Progress, Question, Request, StoppedError
from phantommap.session.wearer import pain_areas, sore_around

# Drawn anew for each stimulus, so that the wearer cannot tell when the touch is due.
GAP_S = (0.8, 2.4)


@dataclass(frozen=True)
class Delivery:
    """A stimulus as it was delivered; the fields are those of a `Trial`."""

    question: Question
    sites: tuple[Patch, ...]
    cells: tuple[tuple[int, int, int, int], ...] = ()
    levels: tuple[int, ...] = ()
    duration_ms: int | None = None


class Stimulator(Protocol):
    """What touches the skin: a board, or the operator's hand."""

    def present(self, patches: Sequence[Patch], modality: str) -> Delivery:
        """Begin to touch these patches of the limb; with none, begin a blank."""

    def wait_before_s(self, gap_s: float) -> float:
        """How long from now until the last stimulus has been over for `gap_s`."""

    def release(self) -> None: ...

    def mask(self, areas: Sequence[Patch]) -> None:
        """Refuse these areas of the limb from now on."""


class Examiner:
    def __init__(self, journal: Journal, stimulator: Stimulator, person: Person) -> None:
        self.journal = journal
        self.stimulator = stimulator
        self.person = person
        self.pain = pain_areas(journal.session)
        self._last_touched: tuple[Patch, ...] = ()
        stimulator.mask(self.pain)

    def hurts(self, patch: Patch) -> bool:
        circumference_mm = self.journal.session.header.circumference_mm
        return any(patch.overlaps(area, circumference_mm) for area in self.pain)

    def ask(
        self,
        purpose: Purpose,
        kind: TrialKind,
        patches: Sequence[Patch],
        modality: str,
        progress: Progress,
        *,
        actuator: int | None = None,
        expected: int | None = None,
        run: int | None = None,
    ) -> Answer | None:
        """Touch patches of the limb and record the answer.

        None means that no trial was added, because the last one was undone or turned out to hurt:
        choose the question again from the journal. Raises `StoppedError` if the operator quits.
        """
        if any(map(self.hurts, patches)):
            raise PhantomMapError("That skin is masked as painful, and is never touched again.")
        delivery: Delivery | None = None
        presentations = 0
        due = True
        while True:
            reply = None
            if due:
                wait_s = self.stimulator.wait_before_s(random.uniform(*GAP_S))
                reply = self.person.get_ready(progress, wait_s)
                if reply is None:
                    delivery = self.stimulator.present(patches, modality)
                    self._last_touched = delivery.sites or self._last_touched
                    presentations += 1
                    due = False
            if reply is None and delivery:
                reply = self.person.answer(delivery.question)

            hurt = isinstance(reply, Answer) and reply.kind == "pain"
            if hurt:
                self.report_pain(self._last_touched)
            if isinstance(reply, Answer):
                if delivery:
                    self.journal.append(
                        Trial(
                            purpose,
                            kind,
                            delivery.sites,
                            reply,
                            modality,
                            delivery.cells,
                            delivery.levels,
                            delivery.duration_ms,
                            presentations,
                            actuator,
                            expected,
                            run,
                        )
                    )
                if hurt:
                    self.rest("Released. That area will not be touched again.")
                return reply if delivery else None
            if isinstance(reply, Note):
                self.journal.append(reply)
            elif reply is Request.UNDO and self._undo(purpose, run):
                return None
            elif reply is Request.QUIT:
                raise self._stopped()
            elif reply is Request.PAUSE:
                self.stimulator.release()
                self.rest("Paused.")
            due = due or reply in (Request.REPEAT, Request.PAUSE)

    def report_pain(self, sites: Sequence[Patch]) -> None:
        """Release, and mask the sites. Pain at a blank is taken to be from the touch before it."""
        areas = tuple(map(sore_around, sites))
        try:
            self.stimulator.release()
        finally:  # a pulled cable must not lose the mask
            if areas:
                self.journal.append(Pain(areas))
        self.pain += areas
        self.stimulator.mask(self.pain)

    def rest(self, text: str) -> None:
        if not self.person.rest(text):
            raise self._stopped()

    def _undo(self, purpose: Purpose, run: int | None) -> bool:
        trials = self.journal.session.trials
        if not trials or (trials[-1].purpose, trials[-1].run) != (purpose, run):
            self.person.say("There is no answer to take back.")
            return False
        self.journal.append(Undo())
        stays = " Painful areas stay masked." if self.pain else ""
        self.person.say(f"Took back the last answer.{stays}")
        return True

    def _stopped(self) -> StoppedError:
        return StoppedError(
            f"Stopped before the end. Every answer is saved in {self.journal.session.path}; "
            "run the same command to go on."
        )
