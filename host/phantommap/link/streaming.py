"""Streams forces to a socket, in place of its own sensors. The wearer still has to arm it."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Protocol

from phantommap.link.device import Device
from phantommap.link.errors import LinkError
from phantommap.link.faults import explain_cause, explain_profile
from phantommap_protocol.codes import FINGER_COUNT, Mode, ProfileState

TICK_S = 0.002
REPEAT_S = 0.02  # a board file's `stale_ms` is at least 50
STATUS_S = 0.25
LAST_ROW_S = 0.1

Forces = tuple[int, ...]  # millinewtons, from the thumb


class Source(Protocol):
    duration_s: float | None  # None for a live source
    ended: bool

    def forces(self, playing_s: float | None) -> Forces | None:
        """What to send now, if anything. The time is None until the socket is armed."""


class Recording:
    """Each row holds until the next. Rows that are already past are skipped."""

    def __init__(self, rows: Sequence[tuple[float, Forces]]):
        self.duration_s: float | None = rows[-1][0]
        self.ended = False
        self._rows = rows
        self._sent = -1, 0.0  # which row, and when

    def forces(self, playing_s: float | None) -> Forces | None:
        if playing_s is None:
            return (0,) * FINGER_COUNT  # arming takes the present forces as zero
        self.ended = playing_s >= self._rows[-1][0] + LAST_ROW_S
        index = bisect_right(self._rows, playing_s, key=lambda row: row[0]) - 1
        if index == self._sent[0] and playing_s < self._sent[1] + REPEAT_S:
            return None
        self._sent = index, playing_s
        return self._rows[index][1]


def check_ready(device: Device) -> None:
    if device.is_rig:
        raise LinkError(f"{device.name} is a rig, and gives no feedback. Connect a socket.")
    if (state := device.status().profile) != ProfileState.VALID:
        raise LinkError("The socket's profile is {}. {}".format(*explain_profile(state)))


def await_arming(device: Device, source: Source, wait_s: float, prompt: Callable[[], None]) -> None:
    if device.status().mode == Mode.FEEDBACK:
        return
    prompt()
    end_s = device.clock.now_s() + wait_s
    while (status := device.status()).mode != Mode.FEEDBACK:
        if source.ended or device.clock.now_s() >= end_s:
            what, remedy = explain_cause(status.cause, status.detail)
            when = "before the input ended" if source.ended else "in time"
            raise LinkError(
                f"The socket was not armed {when}; it is idle because {what}. "
                + (remedy or "Run the command again, and hold the arm button for 2 s.")
            )
        if forces := source.forces(None):
            device.send_forces(forces)
        device.clock.sleep(REPEAT_S)


def stream(device: Device, source: Source, progress: Callable[[float], None]) -> float:
    """Until the source ends. Returns the seconds that it took."""
    start_s, checked_s = device.clock.now_s(), 0.0
    while True:
        playing_s = device.clock.now_s() - start_s
        if forces := source.forces(playing_s):
            device.send_forces(forces)
        if source.ended or playing_s >= checked_s + STATUS_S:
            checked_s = playing_s
            progress(playing_s)
            if (status := device.status()).mode != Mode.FEEDBACK:
                what, remedy = explain_cause(status.cause, status.detail)
                raise LinkError(
                    f"After {playing_s:.1f} s the socket released, because {what}. "
                    + (remedy or "Run the command again to go on.")
                )
        if source.ended:
            return playing_s
        device.clock.sleep(TICK_S)
