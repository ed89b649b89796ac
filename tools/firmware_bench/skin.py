"""From the fingertip to the skin, on a shipped board file, beside the plain driver."""

import math
import statistics
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

from firmware_bench.feedback import GRIP_N, arm, wait_for_phase
from firmware_bench.pico import Pico, start

from phantommap.maps.board import Board
from phantommap.sim.parts import Parts
from phantommap.sim.socket_array import SocketArray

# The longest wait for a pulse, and a typical motor that needs all of `start_mv`.
PARTS = Parts(oscillator_mhz=23, motor_inertia=1, motor_friction=1)
FRAME_MS = 20 * 25 / 23
PLAIN_TRIALS = 3


def touch(board: Board, uf2: Path | None, trials: int) -> dict[str, float]:
    """All five fingers grip at once, at moments spread over the time between two pulses."""
    with start(board, uf2, probed=True, parts=PARTS) as pico:
        arm(pico)
        ours = [grip(pico, trial / trials) for trial in range(trials)]
        pico.act("use_plain_driver")
        plain = [grip(pico, trial / PLAIN_TRIALS) for trial in range(PLAIN_TRIALS)]
        if overdrawn := [breach for breach in pico.simulated.violations() if "mA" in breach]:
            raise RuntimeError(overdrawn[0])
    keys = ("fingers_ms", "touch_ms", "depth_ms")
    figures = dict(zip(keys, map(max, *ours), strict=True))
    return figures | {f"plain_{k}": ms for k, ms in zip(keys, map(max, *plain), strict=True)}


def grip(pico: Pico, phase: float) -> tuple[float, float, float]:
    """Until every finger has a servo on the skin, every servo is on it, and all have arrived."""
    servos = socket_of(pico).servos.values()

    def settle(newtons: float) -> None:
        pico.control.set_forces([newtons] * 5)
        still = 0
        while still < 50:  # longer than any wait for a slot
            pico.sleep(2)
            pico.control.touching()
            moving = any(servo.level != servo.target for servo in servos)
            still = 0 if moving else still + 1

    pico.sleep((phase * FRAME_MS - pico.now_ms) % FRAME_MS)
    pico.control.take_contacts()
    start_ms = pico.now_ms
    settle(GRIP_N)
    depth_ms = pico.now_ms - 100 - start_ms
    presses = [contact for contact in pico.control.touching() if contact.modality == "pressure"]
    if len(presses) < pico.board.count:
        raise RuntimeError("Not every servo is pressing.")
    by_finger: dict[int, list[float]] = {}
    for press in presses:
        finger = pico.fingers[press.actuator or 0]
        by_finger.setdefault(finger, []).append(1000 * press.start_s - start_ms)
    settle(0)
    pico.sleep(200)  # until the pulses have ended
    return max(map(min, by_finger.values())), max(map(max, by_finger.values())), depth_ms


def socket_of(pico: Pico) -> SocketArray:
    array = pico.simulated.bench.array
    assert isinstance(array, SocketArray)
    return array


def vibration(board: Board, uf2: Path | None) -> dict[str, float]:
    """One finger, at the lowest level that plain PWM can start. Amplitude is speed squared."""
    level = math.ceil(100 * board.motor.start_mv / board.motor.rated_mv) * 10
    with start(board, uf2, probed=True, parts=PARTS, levels=(level, level)) as pico:
        motor = socket_of(pico).vibrators[0]

        def has_half() -> bool:
            motor.advance()
            return motor.speed**2 >= level**2 / 2

        def median_ms() -> float:
            times_ms = []
            for trial in range(PLAIN_TRIALS):
                wait_for_phase(pico, (trial + 0.5) * pico.period_ms / PLAIN_TRIALS)
                start_ms = pico.now_ms
                pico.control.set_force(1, GRIP_N)
                pico.wait(has_half, 0.25)
                times_ms.append(pico.now_ms - start_ms)
                pico.control.set_force(1, 0)
                pico.wait(lambda: not (has_half() or motor.speed or motor.drive), 20)
                pico.sleep(150)  # until the firmware too takes it to be still
            return statistics.median(times_ms)

        arm(pico)
        ours_ms = median_ms()
        pico.act("use_plain_driver")
        plain_ms = median_ms()
    # Beside servos, vibration is only the cue at contact.
    name = "cue" if "pressure" in board.modalities else "vibration"
    return {
        f"{name}_ms": ours_ms,
        f"plain_{name}_ms": plain_ms,
        f"{name}_speedup": plain_ms / ours_ms,
    }


def pin_latency(board: Board, uf2: Path | None, trials: int) -> dict[str, float]:
    """All five fingers grip or let go, until the last of their pins has changed."""
    with start(board, uf2, probed=True) as pico:
        bench, pins = pico.simulated.bench, set(board.chips[0].pins or ())
        changed_ms: dict[int, float] = {}
        duties: dict[int, float | None] = dict.fromkeys(pins, 0)
        is_change: Callable[[float | None], bool] = bool

        def drive(pin: int, duty: float | None) -> None:
            # While a motor runs up, its duty changes anyway. Only starting and stopping count.
            if pin in pins and is_change(duty):
                changed_ms.setdefault(pin, pico.now_ms)
            duties[pin] = duty
            type(bench).drive(bench, pin, duty)

        arm(pico)
        worst_ms = 0.0
        with patch.object(bench, "drive", drive):
            for trial in range(trials):
                gripping = trial % 2 == 0
                wait_for_phase(pico, (trial + 0.5) * pico.period_ms / trials)
                is_change = bool if gripping else lambda duty: not duty
                changed_ms.clear()
                start_ms = pico.now_ms
                pico.control.set_forces([GRIP_N * gripping] * 5)
                pico.wait(lambda: len(changed_ms) == len(pins), 1)
                worst_ms = max(worst_ms, max(changed_ms.values()) - start_ms)
                pico.sleep(13 + trial % 20)  # so also out of step with the chores
                if gripping:
                    pico.wait(lambda: all(duties[pin] for pin in pins), 1)
    return {"cuff_latency_ms": worst_ms}
