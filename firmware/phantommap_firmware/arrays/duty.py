"""The duty limit of a socket: an actuator that has been driven too long fades, and then rests."""

from array import array

from phantommap_firmware.stopwatch import lap_ms
from phantommap_protocol.viper import const, micropython, ptr8, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NOBODY = 255  # in place of a channel

# What all share, after the moment of the last lap.
_FIRST = const(1)
_END = const(2)
_DUTY = const(3)
_LIMIT = const(4)  # loads are milliseconds times percent
_FADE = const(5)
_EXEMPT = const(6)


class Duty:
    """Each channel's load rises while it is driven, and falls while it rests."""

    def __init__(self, board: "dict[str, Any]", levels: "array[int]", counts: "array[int]") -> None:
        limits, modalities = board["limits"], board["array"]["modalities"]
        actuators = len(levels) // 2
        self._levels, self._counts = levels, counts
        self._loads = array("i", bytes(4 * len(levels)))
        self._tired = bytearray(len(levels))
        self._longest_ms, self._fade_ms = limits["longest_press_ms"], board["feedback"]["fade_ms"]
        self._rise = 100 - limits["duty_percent"]
        self._shared = shared = array("i", [NOBODY] * (_EXEMPT + 1))
        shared[_FIRST] = 0 if "pressure" in modalities else actuators
        shared[_END] = 2 * actuators if "vibration" in modalities else actuators
        shared[_DUTY] = limits["duty_percent"]
        shared[_FADE] = self._fade_ms * self._rise
        self.any_tired = 0
        # Each lap is added to its first number. The servos read that, as a lap costs them 20 us.
        self.lag_ms = array("i", [0])
        self.allow_for(0)

    def allow_for(self, release_ms: int) -> None:
        """Fade early enough for a release this long to end within the longest press."""
        self._release_ms = release_ms
        self._shared[_LIMIT] = max(self._fade_ms, self._longest_ms - release_ms) * self._rise

    def exempt(self, channel: int) -> None:
        """A servo that is jogged off the limb, or NOBODY."""
        self._shared[_EXEMPT] = channel

    def rest_needed_ms(self, channel: int, duration_ms: int) -> int:
        """How long a channel must rest before it can be driven this long without fading."""
        shared = self._shared
        tiring = shared[_LIMIT] - shared[_FADE]
        allowed = max(0, tiring - (duration_ms + self._release_ms) * self._rise)
        if self._tired[channel]:
            allowed = min(allowed, tiring // 2)
        excess = self._loads[channel] - allowed
        return excess // shared[_DUTY] + 2 * self._release_ms + 50 if excess > 0 else 0

    @micropython.viper
    def count(self) -> int:
        """Bring the loads up to now."""
        shared = ptr32(self._shared)
        counts = ptr16(self._counts)
        loads = ptr32(self._loads)
        tired = ptr8(self._tired)
        elapsed_ms = int(lap_ms(self._shared))
        lag_ms = ptr32(self.lag_ms)
        if lag_ms[0] < 1000:
            lag_ms[0] += elapsed_ms
        fall = elapsed_ms * shared[_DUTY]
        rise = elapsed_ms * 100 - fall
        tiring = shared[_LIMIT] - shared[_FADE]
        any_tired = 0
        for channel in range(shared[_FIRST], shared[_END]):
            load = loads[channel]
            if counts[channel]:
                if channel != shared[_EXEMPT]:
                    loads[channel] = load + rise
                    if load + rise > tiring:
                        tired[channel] = 1
            elif not load:
                continue
            else:
                loads[channel] = load - fall if load > fall else 0
                if load - fall <= tiring >> 1:
                    tired[channel] = 0
            any_tired |= tired[channel]
        self.any_tired = any_tired
        return 0

    @micropython.viper
    def fade(self) -> int:
        """Lower the levels of the tired channels."""
        shared = ptr32(self._shared)
        levels = ptr16(self._levels)
        counts = ptr16(self._counts)
        loads = ptr32(self._loads)
        tired = ptr8(self._tired)
        for channel in range(shared[_FIRST], shared[_END]):
            if tired[channel]:
                left = shared[_LIMIT] - loads[channel]
                if left <= 0 or not counts[channel]:
                    levels[channel] = 0
                elif left < shared[_FADE]:
                    levels[channel] = levels[channel] * (left >> 6) // ((shared[_FADE] >> 6) + 1)
        return 0
