"""The battery's voltage and the actuators' current."""

from phantommap_protocol.viper import micropython

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from machine import ADC

_REFERENCE_MV = 3300


class Supply:
    def __init__(self, wiring: "dict[str, Any]", battery: "ADC", current: "ADC") -> None:
        self._battery = battery
        self._current = current
        self._full_scale_mv = int(_REFERENCE_MV * wiring["battery_divider"])
        self._full_scale_ma = _REFERENCE_MV * wiring["ma_per_volt"] // 1000
        self._arm_mv = wiring["arm_mv"]
        self._release_u16 = wiring["release_mv"] * 4096 // self._full_scale_mv << 4
        self._was_low = False

    def battery_mv(self) -> int:
        return min(0xFFFF, (self._battery.read_u16() >> 4) * self._full_scale_mv >> 12)

    def current_ma(self) -> int:
        """A mean of sixteen, as the ADC's noise is close to one vibrator's current."""
        total = sum([self._current.read_u16() for _ in range(16)])
        return (total >> 8) * self._full_scale_ma >> 12

    def can_start(self) -> bool:
        return self.battery_mv() >= self._arm_mv

    @micropython.native
    def is_sagging(self) -> bool:
        """Low twice running. Once may be a servo's starting current."""
        was_low = self._was_low
        self._was_low = self._battery.read_u16() < self._release_u16
        return was_low and self._was_low
