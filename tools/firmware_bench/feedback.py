"""Daily feedback on a socket: its latency, its cost, and how soon it stops."""

import itertools
import statistics
from pathlib import Path

from firmware_bench.pico import MARKER_PIN, Pico, Tick, start

from phantommap.maps.board import Board
from phantommap_protocol import messages
from phantommap_protocol.codes import Mode

GRIP_N = 5.0
# Into a tick. The worst moment is early, just after it has looked for a stop.
STOP_PHASES_MS = (0.1, 0.3, 0.44, 0.48, 0.52, 0.56, 0.6, 1, 1.8, 3, 4, 4.8)
STOP_BIT_MS = 0.02  # a write returns just before its transfer has ended
OFF = 0x1000
Channel = tuple[int, int]  # a chip's address, and one of its outputs


def measure(board: Board, uf2: Path | None, trials: int) -> dict[str, float]:
    # Every contact and release then changes every channel, without a wait for the last cue to end.
    board = board.changed(supply={"budget_ma": 50_000}, feedback={"cue_ms": 1})
    with start(board, uf2, probed=True) as pico:
        arm(pico)
        figures = heap(pico)
        latencies_ms, ticks = changes(pico, trials)
        figures["latency_ms"] = max(latencies_ms)
        figures["overhead_ms"] = max(length_ms(tick) - pico.wire_ms(tick) for tick in ticks)
        figures["tick_ms"] = statistics.median(map(length_ms, ticks))
        figures["tick_bytes"] = max(allocation(pico, m) for m in (None, messages.FORCES))
        figures["poll_bytes"] = max(allocation(pico, m) for m in (messages.LIVE, messages.STATUS))
        figures |= under_traffic(pico, max(6, trials // 5))
        stops = {
            f"stop_{way}{'_polled' * polled}_ms": worst_stop(pico, way == "button", polled)
            for way in ("frame", "button")
            for polled in (False, True)
        }
        figures |= stops | {"stop_ms": max(stops.values())}
        arm(pico)
        pico.act("use_plain_driver")
        pico.wait_ticks(3)
        figures["plain_tick_ms"] = statistics.median(map(length_ms, plain_ticks(pico)))
        figures["speedup"] = figures["plain_tick_ms"] / figures["tick_ms"]
    return figures


def measure_heap(board: Board, uf2: Path | None) -> dict[str, float]:
    with start(board, uf2, probed=True) as pico:
        arm(pico)
        return heap(pico)


def heap(pico: Pico) -> dict[str, float]:
    """The probe takes a little of it too."""
    figures = {"free_kb": pico.act("free_heap") / 1024}
    figures["collection_ms"] = pico.act("collection_us") / 1000
    pico.wait_ticks(2)
    return figures


def length_ms(tick: Tick) -> float:
    return tick.end_ms - tick.start_ms


def gaps_ms(ticks: list[Tick]) -> list[float]:
    return [later.start_ms - tick.start_ms for tick, later in itertools.pairwise(ticks)]


def arm(pico: Pico) -> None:
    pico.control.set_forces([0] * 5)
    if pico.act("arm") != Mode.FEEDBACK:
        raise RuntimeError(f"The board did not arm: {pico.call(messages.STATUS)}")
    pico.wait_ticks(2)


def channels(pico: Pico) -> set[Channel]:
    return {(chip.address or 0, c) for chip in pico.board.chips for c in range(len(chip.actuators))}


def present_counts(pico: Pico) -> dict[Channel, int]:
    return {channel: count for _, counts in pico.writes(0) for channel, count in counts.items()}


def change_force(pico: Pico, newtons: float) -> tuple[float, float]:
    """When the force changed, and when the last channel had been given a new count."""
    before, waiting = present_counts(pico), channels(pico)
    start_ms = pico.now_ms
    pico.control.set_forces([newtons] * 5)
    pico.wait_ticks(3)
    for end_ms, counts in pico.writes(start_ms):
        waiting -= {channel for channel, count in counts.items() if count != before.get(channel)}
        if not waiting:
            return start_ms, end_ms
    raise RuntimeError(f"Channels {sorted(waiting)} did not follow the force.")


def wait_for_phase(pico: Pico, phase_ms: float) -> None:
    """Wait until this long after a tick starts."""
    start_ms = pico.ticks[-1].start_ms
    pico.sleep((start_ms + phase_ms - pico.now_ms) % pico.period_ms)


def changes(pico: Pico, trials: int) -> tuple[list[float], list[Tick]]:
    """Grips and releases, spread evenly over the tick's period. Also the ticks that ended them."""
    latencies_ms, ticks = [], []
    for trial in range(trials):
        wait_for_phase(pico, (trial + 0.5) * pico.period_ms / trials)
        start_ms, end_ms = change_force(pico, 0 if trial % 2 else GRIP_N)
        latencies_ms.append(end_ms - start_ms)
        ticks.append(next(tick for tick in pico.ticks[-3:] if tick.end_ms >= end_ms - STOP_BIT_MS))
    return latencies_ms, ticks


def plain_ticks(pico: Pico) -> list[Tick]:
    ticks = []
    for trial in range(4):
        # Just after it has read the sensors, so that one tick makes every change.
        pico.wait(lambda: pico.runtime.mcu.gpio[MARKER_PIN].output_value, 0.1)
        pico.sleep(4)
        _, end_ms = change_force(pico, 0 if trial % 2 else GRIP_N)
        ticks.append(next(tick for tick in pico.ticks[-3:] if tick.end_ms >= end_ms - STOP_BIT_MS))
    return ticks


def allocation(pico: Pico, sent: messages.Message | None, ticks: int = 12) -> float:
    """Bytes per tick, while the forces keep changing and a host sends this in every tick."""
    pico.act("count_allocation", ticks)
    for tick in range(ticks + 6):
        newtons = GRIP_N * (tick // 3 % 3)
        if sent is messages.FORCES:
            pico.send(sent, [round(1000 * newtons)] * 5)
        else:
            pico.control.set_forces([newtons] * 5)
            if sent:
                pico.send(sent)
        pico.wait_ticks(1)
    allocated = pico.act("counted_allocation")
    pico.call(messages.END)
    if allocated < 0 or pico.call(messages.STATUS)[0] != Mode.FEEDBACK:
        raise RuntimeError("Feedback ended while its allocation was counted.")
    return allocated / ticks


def under_traffic(pico: Pico, requests: int) -> dict[str, float]:
    """A host asks without a pause while the forces change."""
    first = len(pico.ticks)
    for request in range(requests):
        pico.control.set_forces([GRIP_N * (request // 2 % 3)] * 5)
        pico.call(messages.LIVE if request % 2 else messages.STATUS)
    ticks = pico.ticks[first:]
    return {"traffic_tick_ms": max(map(length_ms, ticks)), "traffic_gap_ms": max(gaps_ms(ticks))}


def worst_stop(pico: Pico, button: bool, polled: bool) -> float:
    """The stop comes during a tick that starts every actuator, or in the wait after it.

    When `polled`, the longest of `monitor`'s requests arrives either just before that tick or just
    before the stop, and a reply is always on its way out.
    """
    arm(pico)
    change_force(pico, GRIP_N)
    change_force(pico, 0)
    at_rest = present_counts(pico)
    worst_ms = 0.0
    for phase_ms, early in itertools.product(STOP_PHASES_MS, (True, False)[: 1 + polled]):
        arm(pico)
        if polled and not early:
            pico.send(messages.LIVE)
        wait_for_phase(pico, pico.period_ms - 0.2)
        pico.control.set_forces([GRIP_N] * 5)
        if polled and early:
            pico.send(messages.LIVE)
        pico.sleep(0.2 + phase_ms)
        if polled and not early:
            pico.send(messages.LIVE)
        start_ms = pico.now_ms
        if button:
            pico.control.set_button("arm", True)
        else:
            pico.send(messages.STOP)
        pico.control.set_forces([2 * GRIP_N] * 5)
        pico.wait_ticks(3)
        pico.control.set_button("arm", False)
        driven: set[Channel] = set()
        if phase_ms >= 3 and not any(pico.writes(start_ms)):
            raise RuntimeError("There was nothing to stop.")
        for end_ms, counts in pico.writes(start_ms - pico.period_ms):
            if driven:
                worst_ms = max(worst_ms, end_ms - start_ms)
            driven -= counts.keys()
            driven |= {c for c, count in counts.items() if count not in (at_rest.get(c), 0, OFF)}
        if driven:
            raise RuntimeError(f"The stop left channels {sorted(driven)} driven.")
    return worst_ms
