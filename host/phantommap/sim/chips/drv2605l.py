"""TI's DRV2605L: real-time playback, diagnostics and auto-calibration, with its motor's faults."""

import math
import random
from collections.abc import Callable

from phantommap.maps.board_schema import Motor
from phantommap.sim.timeline import Timeline
from phantommap_protocol.codes import FULL_LEVEL

ADDRESS = 0x5A
STATUS, MODE, RTP_INPUT, GO = 0x00, 0x01, 0x02, 0x0C
RATED_VOLTAGE, OD_CLAMP, A_CAL_COMP, A_CAL_BEMF, FEEDBACK = 0x16, 0x17, 0x18, 0x19, 0x1A
CONTROL2, CONTROL3, CONTROL4 = 0x1C, 0x1D, 0x1E
POWER_ON = bytes.fromhex(
    "e0 40 00 01 01" + " 00" * 12 + " 05 19 ff 19 ff 3e 8c 0c 6c 36 93 f5 a0 20"
)
OC_DETECT, OVER_TEMP, DIAG_RESULT = 0x01, 0x02, 0x08
DEV_RESET, STANDBY = 0x80, 0x40
REAL_TIME, DIAGNOSTICS, AUTO_CALIBRATION = 5, 6, 7
LRA, BEMF_GAIN, BIDIR_INPUT = 0x80, 0x03, 0x80
ERM_OPEN_LOOP, UNSIGNED, LRA_OPEN_LOOP = 0x20, 0x08, 0x01
START_US = 250
CALIBRATION_US = (350_000, 450_000, 700_000, 1_200_000)  # the longest, by AUTO_CAL_TIME
# Assumed.
DIAGNOSTICS_US = 500_000
UNCALIBRATED_GAIN = 1.3


class Drv2605l:
    """It plays its last value for ever, and is taken to do so again as soon as EN rises.

    `on_change` gets the motor's drive, and the speed at which a closed loop holds it.
    """

    address = ADDRESS

    def __init__(self, time: Timeline, motor: Motor, chance: random.Random):
        self.on_change: Callable[[float, float], None] = lambda drive, hold: None
        self._time, self._motor = time, motor
        self._is_lra = motor.kind == "lra"
        feedback = LRA * self._is_lra | 0x74 | chance.randint(1, 3)  # as with braking off
        self.calibration = bytes([chance.randint(6, 20), chance.randint(120, 200), feedback])
        self._fault: str | None = None
        self._ready_us = math.inf
        self._output = (0.0, 0.0)
        self.reset()

    def reset(self) -> None:
        self.registers = bytearray(POWER_ON.ljust(256, b"\0"))
        self._pointer: int = 0
        self._pointing = False
        self._done_us = math.inf
        self.stop()

    def set_enabled(self, enabled: bool) -> None:
        if enabled == (self._ready_us == math.inf):
            self._ready_us = self._time.now_us + START_US if enabled else math.inf
            self.stop()

    def set_fault(self, fault: str | None) -> None:
        self._fault = fault
        self.stop()

    def start(self, address: int) -> bool:
        self.catch_up()
        self._pointing = True
        return address == ADDRESS and self._fault != "silent"

    def write(self, data: bytes) -> bool:
        """With EN low it acknowledges all the same."""
        for byte in data if self._time.now_us >= self._ready_us else b"":
            if self._pointing:
                self._pointer, self._pointing = byte, False
            else:
                self._store(self._pointer, byte)
                self._pointer = (self._pointer + 1) % 256
        return True

    def read(self, count: int) -> bytes:
        if self._time.now_us < self._ready_us:
            return b"\xff" * count
        data = bytes(self.registers[(self._pointer + at) % 256] for at in range(count))
        if self._pointer == STATUS:
            self.registers[STATUS] &= ~(OC_DETECT | OVER_TEMP | DIAG_RESULT)
        self._pointer = (self._pointer + count) % 256
        return data

    def stop(self) -> None:
        drive, hold = self._wanted()
        if self._fault == "hot":
            self.registers[STATUS] |= OVER_TEMP
        if self._fault == "short" and drive:
            self.registers[STATUS] |= OC_DETECT
        is_right_kind = bool(self.registers[FEEDBACK] & LRA) == self._is_lra
        if self._fault in ("open", "short", "hot") or not (is_right_kind and hold):
            drive = hold = 0
        if (drive, hold) != self._output:
            self._output = drive, hold
            self.on_change(drive, hold)

    def catch_up(self) -> None:
        """End a routine whose time is up."""
        if self._time.now_us < self._done_us:
            return
        registers, self._done_us = self.registers, math.inf
        calibrating = registers[MODE] & 7 == AUTO_CALIBRATION
        failed = self._fault in ("open", "short") or (calibrating and self._fault == "loose")
        if failed or bool(registers[FEEDBACK] & LRA) != self._is_lra:
            registers[STATUS] |= DIAG_RESULT
        elif calibrating:
            registers[A_CAL_COMP:FEEDBACK] = self.calibration[:2]
            registers[FEEDBACK] = registers[FEEDBACK] & ~BEMF_GAIN | self.calibration[2] & BEMF_GAIN
        registers[GO] = 0
        self.stop()

    def _store(self, register: int, byte: int) -> None:
        registers = self.registers
        if register == MODE and byte & DEV_RESET:
            self.reset()
        elif register == GO:
            calibration_us = CALIBRATION_US[registers[CONTROL4] >> 4 & 3]
            lengths_us = {DIAGNOSTICS: DIAGNOSTICS_US, AUTO_CALIBRATION: calibration_us}
            length_us = lengths_us.get(registers[MODE]) if byte & 1 else None
            registers[GO] = bool(length_us)
            self._done_us = self._time.now_us + (length_us or math.inf)
        elif register != STATUS:
            registers[register] = byte

    def _wanted(self) -> tuple[float, float]:
        registers, motor = self.registers, self._motor
        if self._ready_us == math.inf or registers[MODE] & STANDBY:
            return 0, 0
        if registers[FEEDBACK] & LRA:
            rated_mv = 20.58 * registers[RATED_VOLTAGE] / math.sqrt(1 - 0.0015 * motor.resonance_hz)
            clamp_mv = 21.22 * registers[OD_CLAMP] / math.sqrt(2)
            is_open = registers[CONTROL3] & LRA_OPEN_LOOP
        else:
            rated_mv = 21.18 * registers[RATED_VOLTAGE]
            clamp_mv = 21.64 * registers[OD_CLAMP] * 4.5 / 4.95
            is_open = registers[CONTROL3] & ERM_OPEN_LOOP
        rated, clamp = (FULL_LEVEL * mv / motor.rated_mv for mv in (rated_mv, clamp_mv))
        if registers[GO]:
            return clamp, rated
        if registers[MODE] & 7 != REAL_TIME:
            return 0, 0
        value = registers[RTP_INPUT] ^ (0 if registers[CONTROL3] & UNSIGNED else 0x80)
        if is_open:  # below mid-scale it runs backwards, which vibrates just as well
            return clamp * min(1, abs(value - 128) / 127), math.inf
        share = max(0, value - 128) / 127 if registers[CONTROL2] & BIDIR_INPUT else value / 255
        found = registers[A_CAL_COMP:FEEDBACK], registers[FEEDBACK] & BEMF_GAIN
        is_calibrated = found == (self.calibration[:2], self.calibration[2] & BEMF_GAIN)
        return clamp * bool(share), share * rated * (1 if is_calibrated else UNCALIBRATED_GAIN)
