"""Where the procedure's thread and the pages meet: what is shown, and what they send back."""

import secrets
import threading
import time
from collections import deque
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

Role = Literal["operator", "wearer"]
View = dict[str, Any]

# Of a view, all that the wearer's page ever learns.
WEARER_SEES = ("phase", "turn", "hand", "several", "wearerMayResume")
MAX_WAITING = 32


class Action(Struct, frozen=True):
    """What a page asks for. It names the turn that was on screen."""

    do: str
    turn: str = ""
    text: str = ""
    points: tuple[tuple[float, float], ...] = ()  # in the picture's own units
    fields: dict[str, str] = {}
    role: Role = "operator"


class Desk:
    """Each prompt is a turn with a random name. An action from any other turn is never taken.

    So a stale tab, a reload or a second click cannot reach a later touch. The exceptions are the
    actions that only release.
    """

    def __init__(self) -> None:
        self.downloads: dict[str, Path] = {}
        self._changed = threading.Condition()
        self._view: View = {"phase": "busy", "turn": ""}
        self._versions: dict[Role, int] = {"operator": 0, "wearer": 0}
        self._ready_s = 0.0
        self._waiting: deque[Action] = deque()
        self._urgent: dict[str, Action] = {}

    def begin(self, phase: str, settle_s: float = 0.0, **view: Any) -> None:
        """A new turn. Its answers are taken once it has been up for `settle_s`."""
        with self._changed:
            self._ready_s = time.monotonic() + settle_s
            self._waiting.clear()
            self.show(phase=phase, turn=secrets.token_hex(6), **view)

    def show(self, **view: Any) -> None:
        with self._changed:
            changed = {name for name, value in view.items() if self._view.get(name) != value}
            self._view |= view
            self._versions["operator"] += bool(changed)
            self._versions["wearer"] += not changed.isdisjoint(WEARER_SEES)
            self._changed.notify_all()

    def view(self, role: Role, seen: int, timeout_s: float) -> View:
        """Waits for a version other than the one seen."""
        with self._changed:
            self._changed.wait_for(lambda: self._versions[role] != seen, timeout_s)
            view = {k: v for k, v in self._view.items() if role == "operator" or k in WEARER_SEES}
            settle_ms = max(0, round(1000 * (self._ready_s - time.monotonic())))
            return view | {"version": self._versions[role], "settleMs": settle_ms}

    def send(self, action: Action, needs_settling: bool) -> bool:
        """False if it came too late or too early."""
        with self._changed:
            if action.do in ("pain", "stop"):
                self._urgent[action.do] = action
            else:
                early = needs_settling and time.monotonic() < self._ready_s
                if action.turn != self._view["turn"] or early or len(self._waiting) >= MAX_WAITING:
                    return False
                self._waiting.append(action)
            self._changed.notify_all()
            return True

    def take(self, timeout_s: float | None = None, urgent: bool = True) -> Action | None:
        """The next action, pain first. Without `urgent`, pain and stop wait for a later call."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._waiting or (urgent and self._urgent), timeout_s):
                return None
            if urgent and self._urgent:
                return self._urgent.pop("pain", None) or self._urgent.pop("stop")
            return self._waiting.popleft()
