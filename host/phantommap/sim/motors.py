"""A socket's servos and vibration motors. Levels are thousandths of the maximum."""

from phantommap.maps.geometry import Patch
from phantommap.sim.skin import Skin, Touch
from phantommap.sim.timeline import Timeline

SKIN_LEVEL = 100  # where a servo's pusher meets the skin
SERVO_SPEED = 1900 / 300_000  # pulse microseconds per microsecond: an SG90's 60 degrees in 0.1 s
SERVO_MOVING_MA = 250  # assumed; unloaded
ERM_LAG_US = 40_000
ERM_RISE_US = 90_000


class Motor:
    modality: str

    def __init__(self, time: Timeline, skin: Skin, patch: Patch, actuator: int):
        self.actuator = actuator
        self.connected = True
        self._time = time
        self._skin = skin
        self._patch = patch
        self._touch: Touch | None = None
        skin.movers.append(self.advance)

    def advance(self) -> None:
        """Work out what has happened since the last call."""
        raise NotImplementedError

    def _begin(self, time_us: float) -> Touch:
        return self._skin.begin(self._patch, self.modality, self.actuator, time_us)

    def _end(self) -> None:
        if self._touch:
            self._skin.end(self._touch)
            self._touch = None


class Servo(Motor):
    """Moves at a fixed speed, and learns of a new pulse width only when the next pulse comes."""

    modality = "pressure"

    def __init__(self, time: Timeline, skin: Skin, patch: Patch, actuator: int):
        super().__init__(time, skin, patch, actuator)
        self.mounted = False
        self.level = self.target = 0.0
        self._at_us = 0.0
        self._next: tuple[float, float] | None = None  # when, and the target from then on
        self._rest_us, self._stroke_us = 1500.0, 1000.0

    @property
    def _speed(self) -> float:
        return SERVO_SPEED * 1000 / abs(self._stroke_us)

    def mount(self, rest_us: float, maximum_us: float) -> None:
        """Fix the pulse widths at which it is drawn back and fully out. It starts drawn back."""
        self.advance()
        self._end()
        self.mounted, self._rest_us, self._stroke_us = True, rest_us, maximum_us - rest_us
        self.level = self.target = 0.0
        self._next = None

    def level_at(self, pulse_us: float) -> float:
        return 1000 * (pulse_us - self._rest_us) / self._stroke_us

    def aim(self, level: float, from_us: float) -> None:
        self.advance()
        self._next = (from_us, level)

    def lose_pulses(self, holding: bool) -> None:
        """The worst of both kinds: a digital servo presses on, and gears jam an analog one."""
        self.advance()
        self.target, self._next = max(self.level, self.target) if holding else 0.0, None

    def moving_at(self, time_us: float) -> bool:
        """Now or later, if nothing else is commanded."""
        level, target, since_us = self.level, self.target, self._at_us
        if self._next and self._next[0] <= time_us:
            level = self._level_after(self._next[0] - since_us)
            since_us, target = self._next
        return abs(target - level) > self._speed * (time_us - since_us)

    def advance(self) -> None:
        if self._next and self._next[0] <= self._time.now_us:
            self._move(self._next[0])
            self.target, self._next = self._next[1], None
        self._move(self._time.now_us)

    def _level_after(self, duration_us: float) -> float:
        reach = self._speed * duration_us
        return min(max(self.target, self.level - reach), self.level + reach)

    def _move(self, until_us: float) -> None:
        level = self._level_after(until_us - self._at_us)
        crossing_us = self._at_us + abs(SKIN_LEVEL - self.level) / self._speed
        if level >= SKIN_LEVEL and self.mounted:
            self._touch = self._touch or self._begin(crossing_us)
            self._touch.reach(level, until_us)
        elif self._touch:
            self._touch.reach(SKIN_LEVEL, crossing_us)
            self._end()
        self.level, self._at_us = level, until_us


class Vibrator(Motor):
    """An eccentric rotating mass. It takes time to spin up, and counts until its drive stops."""

    modality = "vibration"
    drive = 0.0

    def set_drive(self, level: float) -> None:
        self.advance()
        self.drive = level
        if level:
            self._touch = self._touch or self._begin(self._time.now_us)
        else:
            self._end()

    def advance(self) -> None:
        if self._touch:
            now_us = self._time.now_us
            spun = (now_us - self._touch.start_us - ERM_LAG_US) / ERM_RISE_US
            self._touch.reach(self.drive * min(max(spun, 0), 1), now_us)
