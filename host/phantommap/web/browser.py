"""The `Person` whose prompts are shown on the pages."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict
from typing import Any

from phantommap.errors import PhantomMapError
from phantommap.learn.questions import Estimate
from phantommap.maps.answers import Answer, parse_answer
from phantommap.report.hand import hand_svg
from phantommap.session.person import (
    Field,
    Pace,
    Person,
    Progress,
    Question,
    Rating,
    Reply,
    Request,
    Scene,
)
from phantommap.session.replies import PAIN, RATING_KEYS, parse_reply
from phantommap.web.desk import RELEASING, Action, Desk
from phantommap.web.limb_view import LimbView

# Nobody is touched and answers sooner than this, but a double click's second half arrives sooner.
SETTLE_S = 0.5
PRESENT_S = 1.5  # in which a visible page gives the word for a stimulus
STRONGER = (Rating.UNFELT, Rating.COMFORTABLE)


def needs_settling(action: Action) -> bool:
    if action.do == "rate":
        return RATING_KEYS.get(action.text) in STRONGER
    return action.do in ("answer", "resume", "yes", "undo")


def open_to_wearer(action: Action) -> bool:
    return action.do in ("answer", "rate", "pain", "stop", "resume", "go")


class Browser(Person):
    """While attending, a simulated board keeps `real_time`."""

    with_answers = True  # whether the live map shows each touch too

    def __init__(self, desk: Desk, map_shown: bool = False) -> None:
        """The live map is hidden at first, so that it biases nobody."""
        self.desk = desk
        self.real_time: Callable[[], AbstractContextManager[None]] = nullcontext
        self.limb_view: LimbView | None = None  # from the first sitting on
        self.progress = Progress("", 0, 0)
        self._pace = Pace()
        self.messages: list[str] = []
        self._map_shown = map_shown
        self.estimate: Estimate | None = None
        self._pressed: Sequence[Sequence[float]] = ()
        self._wearer_stopped = False

    @contextmanager
    def attending(self, scene: Scene) -> Iterator[None]:
        self.scene, self.limb_view = scene, LimbView(scene.session)
        session = scene.session
        label = ["Simulated"] * session.simulated + [session.header.pseudonym, session.path.name]
        self.desk.show(hand=hand_svg(session.limb.side), session=" · ".join(label))
        with self.real_time():
            yield

    def get_ready(self, progress: Progress, seconds: float) -> Reply | None:
        self._show_progress(progress)
        if self.scene.size_mm is None and not seconds:  # the operator's hand needs no warning
            return self._next(lambda action: None, 0)
        while True:
            self._begin("ready", "Get ready ...")
            if reply := self._next(lambda action: None, seconds):
                return reply
            # Only a page that is open, running and visible can answer this.
            self.desk.begin("due")
            word = self._next(lambda action: action.do == "go" or None, PRESENT_S)
            if word is not None:
                return None if word is True else word
            self._wearer_stopped = True
            if reply := self.pause("Paused, because no page was in view."):
                return reply

    def answer(self, question: Question) -> Reply:
        self._pressed = question.pressed
        self._begin("question", f"{question.instruction or 'Now.'} What was felt?", SETTLE_S)
        self.refresh_map()
        reply = self._next(self.answer_in)
        self._pressed = ()
        return reply

    def rate(self, title: str, duration_s: float) -> Rating:
        self.desk.show(title=title)
        # A held key must not climb the staircase, so "stronger" waits for the step's end.
        self._begin("rate", "How does it feel?", max(duration_s, SETTLE_S))
        action = self._one_of("rate", *RELEASING)
        if action.do == "rate":
            return RATING_KEYS.get(action.text, Rating.ABORT)
        return Rating.PAIN if action.do == "pain" else Rating.ABORT

    def pause(self, text: str) -> Reply | None:
        theirs = self._wearer_stopped  # the wearer may end no pause but their own

        def resumed(action: Action) -> bool | None:
            allowed = action.role == "operator" or theirs
            return (action.do == "resume" and allowed) or None

        reply: Any = Request.PAUSE
        while reply is Request.PAUSE:  # a second stop is no "go on"
            self._begin("pause", text, SETTLE_S, wearerMayResume=theirs)
            reply = self._next(resumed)
        self._wearer_stopped = False
        if reply is True:
            self._pace.rested()
            return None
        return reply

    def say(self, text: str) -> None:
        self.messages.append(text)
        self.desk.show(messages=list(self.messages))

    def confirm(self, question: str) -> bool:
        self._begin("confirm", question, SETTLE_S)
        return self._one_of("yes", "no").do == "yes"

    def fill_in(self, form: Sequence[Field]) -> dict[str, str]:
        self._begin("form", "", form=[asdict(field) for field in form])
        said = self._one_of("form").fields
        typed = {field: said.get(field.name, "").strip() for field in form}
        return {
            field.name: text if text and text in (field.choices or [text]) else field.default
            for field, text in typed.items()
        }

    def _one_of(self, *wanted: str) -> Action:
        action = self.desk.take(wanted=wanted)
        assert action
        self.done()
        return action

    def answer_in(self, action: Action) -> Answer | None:
        if action.do != "answer":
            return None
        if action.role == "wearer":
            return parse_answer(action.text)
        reply = parse_reply(action.text, self.scene.session)
        if not isinstance(reply, Answer):
            raise PhantomMapError(f"{action.text!r:.40} is no answer.")
        return reply

    def _next(self, expected: Callable[[Action], Any], timeout_s: float = math.inf) -> Any:
        """What `expected` makes of an action, or any reply that needs no touch; None in time."""
        deadline_s = time.monotonic() + timeout_s
        while True:
            left_s = None if timeout_s == math.inf else max(0.0, deadline_s - time.monotonic())
            if (action := self.desk.take(left_s)) is None:
                return None
            try:
                reply = expected(action) or self._unasked(action)
            except PhantomMapError as error:
                self.messages.clear()
                self.say(str(error))
                continue
            if reply:
                self.done(keep_messages=action.do == "go")
                return reply

    def _unasked(self, action: Action) -> Reply | None:
        """An answer given before the touch is a bounce or a guess. Pain always counts."""
        if action.do == "pain":
            return PAIN
        if action.do == "stop":
            self._wearer_stopped = action.role == "wearer"
            return Request.PAUSE
        if action.do in ("repeat", "undo", "quit"):
            return Request[action.do.upper()]
        if action.do == "line":
            reply = parse_reply(action.text, self.scene.session)
            return None if isinstance(reply, Answer) and reply != PAIN else reply
        if action.do == "map":
            self._map_shown = not self._map_shown
            self.refresh_map()
        elif action.do in ("point", "pin", "area") and self.limb_view:
            return self.limb_view.reply(action)
        return None

    def _begin(self, phase: str, prompt: str, settle_s: float = 0.0, **view: Any) -> None:
        self.desk.begin(phase, settle_s, prompt=prompt, **self._picture(), **view)

    def done(self, keep_messages: bool = False) -> None:
        if not keep_messages:
            self.messages.clear()
        self.desk.begin("busy", messages=list(self.messages))

    def _show_progress(self, progress: Progress) -> None:
        self.progress = progress
        self.desk.show(
            title=progress.title,
            done=progress.done,
            total=progress.total,
            minutesLeft=self._pace.minutes_left(progress) if progress.total else 0,
            needsRest=self._pace.needs_rest,
            answers=[str(answer) for answer in progress.answers],
            several=progress.several,
            mapping=progress.live_map is not None,
        )

    def refresh_map(self) -> None:
        """After the question is up, so that nobody waits for the map."""
        live_map, before = self.progress.live_map, self.estimate
        self.estimate = live_map() if self._map_shown and live_map else None
        if self.estimate or before:
            self.desk.show(**self._picture())

    def _picture(self) -> dict[str, Any]:
        if self.limb_view is None:
            return {}
        picture = self.limb_view.svg(self.estimate, self._pressed, self.with_answers)
        return {"picture": picture, "mapShown": self.estimate is not None}
