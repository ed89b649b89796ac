"""The battery's voltage and the actuators' current. Without its sense, either reads 0."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from machine import ADC

_REFERENCE_MV = 3300


class Supply:
    def __init__(
        self, wiring: "dict[str, Any]", battery: "ADC | None", current: "ADC | None"
    ) -> None:
        self._battery = battery.read_u16 if battery else int
        self._current = current.read_u16 if current else int
        self._full_scale_mv = int(_REFERENCE_MV * wiring.get("battery_divider", 1))
        self._full_scale_ma = _REFERENCE_MV * wiring.get("ma_per_volt", 0) // 1000
        self._arm_mv = wiring.get("arm_mv", 0)
        self._release_u16 = wiring.get("release_mv", 0) * 4096 // self._full_scale_mv << 4
        self._was_low = False
        self._idle_ma = self.test_ma = 0

    def battery_mv(self) -> int:
        return min(0xFFFF, (self._battery() >> 4) * self._full_scale_mv >> 12)

    def begin_test(self) -> None:
        self._idle_ma, self.test_ma = self._current_ma(), 0

    def measure_test(self) -> None:
        self.test_ma = max(self.test_ma, self._current_ma() - self._idle_ma)

    def _current_ma(self) -> int:
        """A mean of sixteen, as the ADC's noise is close to one vibrator's current."""
        total = sum([self._current() for _ in range(16)])
        return (total >> 8) * self._full_scale_ma >> 12

    def can_start(self) -> bool:
        return self.battery_mv() >= self._arm_mv

    def is_sagging(self) -> bool:
        """Low twice running. Once may be a servo's starting current."""
        was_low = self._was_low
        self._was_low = self._battery() < self._release_u16
        return was_low and self._was_low
