"""The unchanged firmware, seen from outside: boot, watchdog, scan and round trips."""

import itertools
import statistics
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from firmware_bench.pico import Pico, start
from mpremote import transport_serial

from phantommap.maps.board import Board
from phantommap_firmware.panel import HOLD_MS
from phantommap_protocol import messages
from phantommap_protocol.codes import Mode
from phantommap_protocol.messages import SITE

LISTENING_MS = 80  # the button must be seen up before a press counts
ROUND_TRIPS = 5


def socket_figures(board: Board, uf2: Path | None) -> dict[str, float]:
    with start(board, uf2, probed=False) as pico:
        ours_ms = round_trip_ms(pico)
        figures = arming(pico) | hang(pico)
        theirs_ms = raw_repl_ms(pico, naps=True)
        return figures | {
            "round_trip_ms": ours_ms,
            "raw_repl_ms": theirs_ms,
            "raw_repl_no_naps_ms": raw_repl_ms(pico, naps=False),
            "round_trip_speedup": theirs_ms / ours_ms,
        }


def arming(pico: Pico) -> dict[str, float]:
    """From power-on, if the wearer holds the button as soon as that counts."""
    pico.sleep(LISTENING_MS)
    pressed_ms = pico.now_ms
    pico.control.set_button("arm", True)
    pico.sleep(HOLD_MS)
    pico.wait(lambda: pico.call(messages.STATUS)[0] == Mode.FEEDBACK, 10)
    pico.control.set_button("arm", False)
    armed_ms = pico.ready_ms + LISTENING_MS + pico.now_ms - pressed_ms
    return {"boot_ms": pico.ready_ms, "boot_to_feedback_ms": armed_ms}


def hang(pico: Pico) -> dict[str, float]:
    """The loop hangs while every servo presses, and holds on without pulses. Ends at the REPL."""
    pico.control.set_forces([10] * 5)
    pico.sleep(400)
    if len({contact.actuator for contact in pico.control.touching()}) < pico.board.count:
        raise RuntimeError("Not every servo is pressing.")
    start_ms = pico.now_ms
    pico.control.set_button("strap", True)
    pico.control.hang()
    pico.wait(lambda: not pico.control.touching(), 5)
    figures = {"hang_to_clear_skin_ms": pico.now_ms - start_ms}
    pico.wait(lambda: pico.port.read(1000).endswith(b">>> "), 20)
    return figures


def timed_ms(pico: Pico, press: Callable[[int], object]) -> float:
    """The median time to press one servo, at a new level each time, and hear that it is done."""
    times_ms = []
    for trip in range(ROUND_TRIPS):
        pico.sleep(7.3)  # out of step with the tick
        start_ms = pico.now_ms
        press(150 + 10 * trip)
        times_ms.append(pico.now_ms - start_ms)
    return statistics.median(times_ms)


def round_trip_ms(pico: Pico) -> float:
    """Looking for the reply every millisecond, as the host does."""
    pico.call(messages.BEGIN_SESSION, 0, 0, b"bench")
    result_ms = timed_ms(
        pico,
        lambda level: pico.call(
            messages.STIMULATE, 500, SITE.pack(0, 0, 0, 1, 1, level), step_ms=1
        ),
    )
    pico.call(messages.END)
    return result_ms


def raw_repl_ms(pico: Pico, naps: bool) -> float:
    """The driver is ready, and no limit is checked. On a serial port mpremote naps for 10 ms
    whenever no byte is waiting; on a pty it does not."""
    repl = transport_serial.SerialTransport.__new__(transport_serial.SerialTransport)
    repl.serial, repl.is_pty, repl.use_raw_paste = EmulatedTimePort(pico), not naps, True
    clock = SimpleNamespace(monotonic=pico.control.now_s, sleep=pico.control.sleep)
    with patch.object(transport_serial, "time", clock):
        repl.enter_raw_repl(soft_reset=False)
        repl.exec("from phantommap_firmware import boot\ndrive = boot.release().drive")
        return timed_ms(pico, lambda level: repl.exec(f"drive([[0,0,0,1,1,{level}]])"))


class EmulatedTimePort:
    """A port for mpremote whose reads wait in emulated time."""

    def __init__(self, pico: Pico):
        self._pico = pico
        self.write = pico.port.write

    def inWaiting(self) -> int:
        return self._pico.port.in_waiting

    def read(self, size: int) -> bytes:
        self._pico.wait(lambda: self.inWaiting() >= size, 0.1)
        return self._pico.port.read(size)


def scan_figures(board: Board, uf2: Path | None) -> dict[str, float]:
    """Jitter is the furthest that the time between two latches strays from the slot."""
    wiring = board.matrix
    assert wiring
    latches_ms: list[float] = []

    def jitter_us() -> float:
        slots_ms = [later - latch for latch, later in itertools.pairwise(latches_ms)]
        latches_ms.clear()
        return max(abs(1000 * slot_ms - wiring.slot_us) for slot_ms in slots_ms)

    with start(board, uf2, probed=False) as pico:
        pico.call(messages.BEGIN_SESSION, 0, 0, b"bench")
        sites = b"".join(SITE.pack(1, 30 * site, 30 * site, 4, 4, 200) for site in range(3))
        pico.call(messages.STIMULATE, 1000, sites)
        pico.sleep(10)
        pico.on_edge(
            wiring.latch_pin, lambda high: latches_ms.append(pico.now_ms) if high else None
        )
        pico.sleep(200)
        quiet_us = jitter_us()
        for _ in range(15):
            pico.call(messages.STATUS)
        return {"scan_jitter_us": quiet_us, "scan_jitter_traffic_us": jitter_us()}
