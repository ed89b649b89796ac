"""One wearer's highest levels during a session, and the staircase that alone can raise them."""

from phantommap_firmware.safety.refusal import Refused
from phantommap_protocol.codes import ALL_ACTUATORS, Refusal


class Comfort:
    def __init__(self, default_level: int, step: int) -> None:
        self._default_level = default_level
        self._step = step
        self.levels: dict[tuple[int, int], int] = {}  # by modality and actuator
        self._confirmed: dict[tuple[int, int], int] = {}  # likewise

    def ceiling(self, modality: int, actuator: int) -> int:
        general = self.levels.get((modality, ALL_ACTUATORS), self._default_level)
        return self.levels.get((modality, actuator), general)

    def check_stimulus(self, modality: int, actuator: int, level: int) -> None:
        _check(level, self.ceiling(modality, actuator))

    def check_step(self, modality: int, actuator: int, level: int) -> None:
        next_step = self._confirmed.get((modality, actuator), 0) + self._step
        _check(level, max(next_step, self.ceiling(modality, actuator)))

    def confirm(self, modality: int, actuator: int, level: int) -> None:
        self._confirmed[modality, actuator] = max(
            level, self._confirmed.get((modality, actuator), 0)
        )

    def set(self, modality: int, actuator: int, level: int) -> None:
        """Adopt a level confirmed on this actuator or, for all of them, on any one."""
        climbs = [key for key in self._confirmed if key[0] == modality]
        climbs = [key for key in climbs if actuator in (key[1], ALL_ACTUATORS)]
        _check(
            level, max([self.ceiling(modality, actuator)] + [self._confirmed[k] for k in climbs])
        )
        self.levels[modality, actuator] = level


def _check(level: int, highest: int) -> None:
    if level > highest:
        raise Refused(Refusal.COMFORT, highest)
