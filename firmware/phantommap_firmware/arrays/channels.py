"""Turns levels into PWM counts, within the trim, the duty limit and the supply's budget."""

from array import array

from phantommap_protocol.viper import const, micropython, ptr8, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# One row of the table per channel. Viper reads an array many times faster than attributes.
_COUNT = const(0)  # as last commanded: 0 for no pulses, -1 for a servo that could be anywhere
_LOAD = const(1)  # rises while driven and falls at rest, in milliseconds times percent
_TIRED = const(2)
_TRAVEL_MS = const(3)  # until a servo has arrived
_REST = const(4)
_STROKE = const(5)  # counts per 1024 levels
_DIRECTION = const(6)
_PACE = const(7)  # milliseconds per 256 counts
_REGISTER = const(8)
_CHIP_BIT = const(9)
_ROW = const(10)

# Settings and state that all channels share.
_FIRST = const(0)
_END = const(1)
_SERVOS = const(2)
_DUTY = const(3)
_LOAD_LIMIT = const(4)
_FADE_LOAD = const(5)
_SETTLE_MS = const(6)
_FREE_SLOTS = const(7)  # how many more servos the supply can move
_QUEUED = const(8)  # whether a servo is waiting for one
_JOGGED = const(9)
_JOG_COUNT = const(10)

_FRAME_MS = const(30)  # a new width waits for the next pulse, at worst 22 ms away, and for a tick
_FULL_OFF = const(0x1000)
_MOTOR_STROKE = const(4095 * 1024 // 1000)


class Channels:
    """A channel is numbered by its actuator, plus the actuator count if it is a vibrator."""

    def __init__(self, board: "dict[str, Any]", count: int, registers: bytearray) -> None:
        limits, supply = board["limits"], board["supply"]
        modalities = board["array"]["modalities"]
        vibrators = count if "vibration" in modalities else 0
        slots = max(
            1, (supply["budget_ma"] - vibrators * supply["vibrator_ma"]) // supply["servo_ma"]
        )
        self._travel_ms = limits["travel_ms"]
        settle_ms = self._travel_ms + _FRAME_MS
        fade_ms = board["feedback"]["fade_ms"]
        # The fade ends early enough for the servo to be back within the longest press.
        press_ms = max(fade_ms, limits["longest_press_ms"] - settle_ms * -(-count // slots))
        rise = 100 - limits["duty_percent"]
        self._shared = array("i", [0] * (_JOG_COUNT + 1))
        self._shared[_FIRST] = 0 if "pressure" in modalities else count
        self._shared[_END] = count + vibrators
        self._shared[_SERVOS] = count
        self._shared[_DUTY] = limits["duty_percent"]
        self._shared[_LOAD_LIMIT] = press_ms * rise
        self._shared[_FADE_LOAD] = fade_ms * rise
        self._shared[_SETTLE_MS] = settle_ms
        self._shared[_FREE_SLOTS] = slots
        self._shared[_JOGGED] = -1
        self._table = array("i", bytes(4 * _ROW * 2 * count))
        self._registers = registers
        self.levels = array("H", bytes(2 * 2 * count))
        self.released = False  # True once no channel has pulses, or is waiting for them

    def wire(self, channel: int, chip: int, register: int) -> None:
        row = channel * _ROW
        self._table[row + _REGISTER] = register
        self._table[row + _CHIP_BIT] = 1 << chip
        if channel >= self._shared[_SERVOS]:
            self._table[row + _STROKE] = _MOTOR_STROKE
            self._table[row + _DIRECTION] = 1

    def trim(self, servo: int, rest: int, maximum: int) -> None:
        """In counts. Until this is called, every level means no pulses."""
        row, stroke = servo * _ROW, abs(maximum - rest)
        self._table[row + _REST] = rest
        self._table[row + _STROKE] = stroke * 1024 // 1000
        self._table[row + _DIRECTION] = 1 if maximum > rest else -1
        self._table[row + _PACE] = self._travel_ms * 256 // max(1, stroke) + 1

    def forget(self, chip: int) -> None:
        """The chip was restarted with its channels off, but its servos may still be pressing."""
        for row in range(0, len(self._table), _ROW):
            if self._table[row + _CHIP_BIT] == 1 << chip:
                self._table[row + _COUNT] = -1 if self._table[row + _REST] else 0

    def jog(self, servo: int, count: int) -> None:
        self._shared[_JOGGED] = servo
        self._shared[_JOG_COUNT] = count

    @micropython.viper
    def clear(self) -> int:
        levels = ptr16(self.levels)
        shared = ptr32(self._shared)
        for channel in range(shared[_END]):
            levels[channel] = 0
        shared[_JOGGED] = -1
        return 0

    def rest_needed_ms(self, channel: int, duration_ms: int) -> int:
        """How long a channel must rest before it can be driven this long without fading."""
        shared, row = self._shared, channel * _ROW
        press_load = (duration_ms + shared[_SETTLE_MS]) * (100 - shared[_DUTY])
        allowed = max(0, shared[_LOAD_LIMIT] - shared[_FADE_LOAD] - press_load)
        if self._table[row + _TIRED]:
            allowed = min(allowed, (shared[_LOAD_LIMIT] - shared[_FADE_LOAD]) // 2)
        excess = self._table[row + _LOAD] - allowed
        return excess // shared[_DUTY] + 3 * shared[_SETTLE_MS] if excess > 0 else 0

    @micropython.viper
    def update(self, elapsed_ms: int) -> int:
        """Bring the registers nearer to the levels. Returns a bit for each chip that changed."""
        shared = ptr32(self._shared)
        table = ptr32(self._table)
        levels = ptr16(self.levels)
        registers = ptr8(self._registers)
        jogged = shared[_JOGGED]
        was_queued = shared[_QUEUED]
        rise = elapsed_ms * (100 - shared[_DUTY])
        tiring = shared[_LOAD_LIMIT] - shared[_FADE_LOAD]
        changed = 0
        queued = 0
        driven = 0
        for channel in range(shared[_FIRST], shared[_END]):
            row = channel * _ROW
            count = table[row]
            level = levels[channel]
            load = table[row + _LOAD]
            travel_ms = table[row + _TRAVEL_MS]
            if not (count | level | load | travel_ms) and channel != jogged:
                continue

            if not count:
                load -= elapsed_ms * shared[_DUTY]
                if load <= tiring >> 1:
                    table[row + _TIRED] = 0
                table[row + _LOAD] = load if load > 0 else 0
            elif channel != jogged:
                load += rise
                table[row + _LOAD] = load
                if load > tiring:
                    table[row + _TIRED] = 1
            if table[row + _TIRED]:
                left = shared[_LOAD_LIMIT] - load
                if count <= 0 or left <= 0:
                    level = 0
                elif left < shared[_FADE_LOAD]:
                    level = level * (left >> 6) // ((shared[_FADE_LOAD] >> 6) + 1)

            rest = table[row + _REST]
            target = rest + (table[row + _STROKE] * level >> 10) * table[row + _DIRECTION]
            if channel < shared[_SERVOS]:
                if channel == jogged:
                    target = shared[_JOG_COUNT]
                arrived = 0
                if travel_ms:
                    travel_ms -= elapsed_ms
                    if travel_ms <= 0:
                        travel_ms = 0
                        arrived = 1
                        shared[_FREE_SLOTS] += 1
                if target == rest and (count == rest or not count):
                    if not (travel_ms and count):
                        target = 0
                elif target != count:
                    # While others wait, a servo cannot keep its slot except to go back to rest.
                    yielding = was_queued if target != rest and (travel_ms | arrived) else 0
                    if yielding or not (travel_ms | shared[_FREE_SLOTS]):
                        target = count
                        queued = 1
                    else:
                        if not travel_ms:
                            shared[_FREE_SLOTS] -= 1
                        distance = target - (count if count > 0 else rest)
                        if distance < 0:
                            distance = 0 - distance
                        if travel_ms < _FRAME_MS:
                            travel_ms = _FRAME_MS
                        travel_ms += (distance * table[row + _PACE] >> 8) + 1
                        if target == rest or travel_ms > shared[_SETTLE_MS]:
                            travel_ms = shared[_SETTLE_MS]
                table[row + _TRAVEL_MS] = travel_ms

            driven |= target
            if target != count:
                table[row] = target
                changed |= table[row + _CHIP_BIT]
                if not target:
                    target = _FULL_OFF
                register = table[row + _REGISTER]
                registers[register] = target & 0xFF
                registers[register + 1] = target >> 8
        shared[_QUEUED] = queued
        self.released = driven | queued == 0
        return changed
