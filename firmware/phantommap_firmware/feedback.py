"""Daily feedback: from finger forces to actuator levels."""

import math
from array import array

from phantommap_firmware.sensors.source import FAILED
from phantommap_protocol.codes import FINGER_COUNT, MODALITIES, VIBRATION
from phantommap_protocol.viper import const, micropython, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from phantommap_protocol.profile import Profile

STRENGTHS_PERCENT = (100, 70, 40)  # of the way from the faintest level to the strongest

# One row per finger. Its force and its cue are each a share of the comfort range and a gain.
_SHARE = const(0)  # of 1024
_GAIN = const(1)  # of 256; 0 is off
_CUE_SHARE = const(2)
_CUE_GAIN = const(3)
_ZERO = const(4)
_FORCE = const(5)  # 0 while there is no contact
_ANCHOR = const(6)  # the force that is being held
_HELD_MS = const(7)
_CUE_LEFT_MS = const(8)
_ROW = const(9)

_DEAD_BAND = const(0)
_FULL_SCALE = const(1)
_LARGEST_ZERO = const(2)
_HOLD_MS = const(3)
_FADE_MS = const(4)
_CHANGE = const(5)  # of 256
_CUE_MS = const(6)
_KNOT_SHIFT = const(7)
_STRENGTH = const(8)  # of 256
_DRIFT_MS = const(9)
_FAILED = const(10)

_DRIFT_SHIFT = const(4)  # a reading that changes by 1 mN in 16 ms or less is taken to be drifting
_JITTER_MN = const(20)  # with 1/64 of the force: smaller changes would only make servos buzz


class Feedback:
    def __init__(self, board: "dict[str, Any]", levels: "array[int]") -> None:
        tuning = board["feedback"]
        self._modalities = board["array"]["modalities"]
        self._default_level = board["limits"]["default_level"]
        self._levels = levels
        self._fingers = array("i", [0] * (_ROW * FINGER_COUNT))
        self._plan = array("H")  # fours: channel, where its share is, faintest level, range
        self._steps = 0
        dead_band, full_scale = tuning["dead_band_mn"], tuning["full_scale_mn"]
        shift = 0
        while full_scale >> shift > 128:
            shift += 1
        # Felt intensity follows the logarithm of force, so equal ratios get equal steps.
        scale = 1024 / math.log(full_scale / dead_band)
        knots = range(0, full_scale + (2 << shift), 1 << shift)
        self._curve = array("H", [round(scale * math.log(max(1, f / dead_band))) for f in knots])
        self._shared = array("i", [0] * (_FAILED + 1))
        self._shared[_DEAD_BAND] = dead_band
        self._shared[_FULL_SCALE] = full_scale
        self._shared[_LARGEST_ZERO] = tuning["largest_zero_mn"]
        self._shared[_HOLD_MS] = tuning["hold_ms"]
        self._shared[_FADE_MS] = tuning["fade_ms"]
        self._shared[_CHANGE] = tuning["change_percent"] * 256 // 100
        self._shared[_CUE_MS] = tuning["cue_ms"]
        self._shared[_KNOT_SHIFT] = shift
        self._shared[_STRENGTH] = 256
        self.strength_percent = STRENGTHS_PERCENT[0]

    def start(self, profile: "Profile", untouched_mn: "array[int]") -> None:
        """Take up a profile, and zero the sensors."""
        modalities, default_level = self._modalities, self._default_level
        self._plan = array("H")
        for name in modalities:
            modality = MODALITIES.index(name)
            # Pressure carries the force where there is any, and leaves vibration the cues.
            share = _CUE_SHARE if modality == VIBRATION and len(modalities) > 1 else _SHARE
            for actuator, finger in enumerate(profile.fingers):
                if finger and actuator not in profile.masked:
                    faintest, strongest = profile.level_range(modality, actuator, default_level)
                    channel = modality * len(profile.fingers) + actuator
                    source = (finger - 1) * _ROW + share
                    self._plan.extend(array("H", (channel, source, faintest, strongest - faintest)))
        self._steps = len(self._plan) // 4
        self._shared[_FAILED] = 0
        for index in range(len(self._fingers)):
            self._fingers[index] = 0
        for finger in range(FINGER_COUNT):
            self._fingers[finger * _ROW + _ZERO] = untouched_mn[finger]

    def step_strength(self) -> None:
        step = STRENGTHS_PERCENT.index(self.strength_percent) + 1
        self.strength_percent = STRENGTHS_PERCENT[step % len(STRENGTHS_PERCENT)]
        self._shared[_STRENGTH] = self.strength_percent * 256 // 100

    def failed_sensors(self) -> int:
        """A bit per finger. They stay off until the next `start`."""
        return self._shared[_FAILED]

    def zero(self, readings_mn: "array[int]", forces_mn: "array[int]") -> None:
        """Fill in the forces for these readings."""
        for finger in range(FINGER_COUNT):
            above_mn = readings_mn[finger] - self._fingers[finger * _ROW + _ZERO]
            forces_mn[finger] = 0 if readings_mn[finger] == FAILED else max(0, above_mn)

    @micropython.viper
    def update(self, readings_mn: ptr16, from_sensors: bool, elapsed_ms: int) -> int:
        """Set the levels. Only the board's own sensors have a zero, or can fail."""
        shared = ptr32(self._shared)
        fingers = ptr32(self._fingers)
        curve = ptr16(self._curve)
        dead_band = shared[_DEAD_BAND]
        drift_ms = shared[_DRIFT_MS] + elapsed_ms
        drift = drift_ms >> _DRIFT_SHIFT
        shared[_DRIFT_MS] = drift_ms - (drift << _DRIFT_SHIFT)
        failed_reading = int(FAILED)
        for finger in range(5):
            row = finger * _ROW
            force = readings_mn[finger]
            last = fingers[row + _FORCE]
            if from_sensors:
                zero = fingers[row + _ZERO]
                if force == failed_reading or zero > shared[_LARGEST_ZERO]:
                    shared[_FAILED] |= 1 << finger
                if shared[_FAILED] >> finger & 1:
                    fingers[row + _GAIN] = 0
                    fingers[row + _CUE_GAIN] = 0
                    continue
                force -= zero
                if force < 0:
                    # Quickly, as the sensor may have been touched while it was zeroed.
                    fingers[row + _ZERO] = zero + (force >> 4 if drift else 0)
                elif force > drift and not last:
                    fingers[row + _ZERO] = zero + drift

            # Contact ends at half the force that begins it, so the cues cannot chatter.
            if force < (dead_band >> 1 if last else dead_band):
                force = 0
            elif last:
                jitter = _JITTER_MN + (last >> 6)
                if last - jitter < force and force < last + jitter:
                    force = last
            fingers[row + _FORCE] = force

            cue_ms = fingers[row + _CUE_LEFT_MS] - elapsed_ms
            if (force and not last) or (last and not force):
                cue_ms = shared[_CUE_MS]
            fingers[row + _CUE_LEFT_MS] = cue_ms if cue_ms > 0 else 0
            fingers[row + _CUE_GAIN] = 256 if cue_ms > 0 else 0
            fingers[row + _CUE_SHARE] = shared[_STRENGTH] << 2
            if not force:
                fingers[row + _GAIN] = 0
                continue

            anchor = fingers[row + _ANCHOR]
            change = anchor * shared[_CHANGE] >> 8
            if change < dead_band:
                change = dead_band
            held_ms = fingers[row + _HELD_MS] + elapsed_ms
            if not last or force > anchor + change or force < anchor - change:
                fingers[row + _ANCHOR] = force
                held_ms = 0
            elif force > anchor:
                fingers[row + _ANCHOR] = anchor + drift  # a loaded FSR creeps, which is no change
            left_ms = shared[_HOLD_MS] + shared[_FADE_MS] - held_ms
            if left_ms <= 0:
                fingers[row + _GAIN] = 0
                held_ms += left_ms
            elif left_ms < shared[_FADE_MS]:
                fingers[row + _GAIN] = (left_ms << 8) // shared[_FADE_MS]
            else:
                fingers[row + _GAIN] = 256
            fingers[row + _HELD_MS] = held_ms

            share = 1024
            if force < shared[_FULL_SCALE]:
                shift = shared[_KNOT_SHIFT]
                knot = force >> shift
                share = curve[knot]
                share += (curve[knot + 1] - share) * (force - (knot << shift)) >> shift
                if share > 1024:
                    share = 1024
            fingers[row + _SHARE] = share * shared[_STRENGTH] >> 8

        plan = ptr16(self._plan)
        levels = ptr16(self._levels)
        for step in range(int(self._steps)):
            at = step << 2
            source = plan[at + 1]
            level = plan[at + 2] + (plan[at + 3] * fingers[source] >> 10)
            levels[plan[at]] = level * fingers[source + 1] >> 8
        return 0
