"""A socket's actuators, on PCA9685s that share one I2C bus."""

import random
from collections.abc import Callable
from functools import partial

from phantommap.maps.board import Board
from phantommap.sim.chips.i2c import I2cBus
from phantommap.sim.chips.pca9685 import PERIOD_COUNTS, Pca9685
from phantommap.sim.monitor import Monitor
from phantommap.sim.motors import SERVO_MOVING_MA, Servo, Vibrator
from phantommap.sim.parts import Parts
from phantommap.sim.skin import Skin
from phantommap.sim.timeline import Timeline

NOMINAL_HZ = 25e6
OSCILLATOR_RANGE_MHZ = (23, 27)
# How a ready-made simulated socket is built: every other servo is mounted the other way round.
REST_US = (700, 2100)
MAXIMUM_US = 1400


class SocketArray:
    def __init__(
        self,
        board: Board,
        time: Timeline,
        skin: Skin,
        monitor: Monitor,
        parts: Parts,
        chance: random.Random,
    ):
        self._time, self._monitor, self._parts = time, monitor, parts
        self._supply = board.document["supply"]
        self.pins: dict[int, Callable[[float | None], None]] = {}
        self._servos: dict[int, tuple[Servo, Pca9685]] = {}
        self._vibrators: dict[int, Vibrator] = {}
        self._trims: dict[int, tuple[int, int]] = {}
        chips = []
        for wiring in board.document["chips"]:
            mhz = parts.oscillator_mhz or chance.uniform(*OSCILLATOR_RANGE_MHZ)
            chips.append(chip := Pca9685(wiring["address"], mhz * 1e6))
            self.pins[wiring["enable_pin"]] = partial(self._set_enable, chip)
            chip.set_enabled(False)
            motors: dict[int, Servo | Vibrator] = {}
            for channel, actuator in enumerate(wiring["actuators"]):
                if actuator < 0:
                    continue
                place = (time, skin, board.contact(actuator), actuator)
                if wiring["modality"] == Servo.modality:
                    motors[channel] = servo = Servo(*place)
                    self._servos[actuator] = servo, chip
                else:
                    motors[channel] = self._vibrators[actuator] = Vibrator(*place)
            chip.on_change = partial(self._follow, chip, motors)
        self.bus = I2cBus(chips)

    def power_on(self, chance: random.Random) -> None:
        for chip in self.bus.chips.values():
            chip.reset()
        self.bus.stuck = 0

    def power_off(self) -> None:
        """Only the mechanical return, which every socket must have, acts now."""
        for servo, _ in self._servos.values():
            servo.lose_pulses(holding=False)

    def disconnect(self, actuator: int, modality: str) -> None:
        is_servo = modality == Servo.modality
        (self._servos[actuator][0] if is_servo else self._vibrators[actuator]).connected = False

    def builders_trims(self) -> dict[int, tuple[int, int]]:
        """Rest and maximum as a builder would find them by eye, so in each chip's own time."""
        return {
            actuator: (
                round(REST_US[actuator % 2] * chip.oscillator_hz / NOMINAL_HZ),
                round(MAXIMUM_US * chip.oscillator_hz / NOMINAL_HZ),
            )
            for actuator, (_, chip) in self._servos.items()
        }

    def mount_servos(self) -> None:
        """Nobody can watch a simulated servo, so whatever trim is stored is taken to be right."""
        trims = self._monitor.stored.trims
        if trims is self._trims:
            return
        for actuator, (servo, chip) in self._servos.items():
            if actuator in trims and trims[actuator] != self._trims.get(actuator):
                servo.mount(*(us * NOMINAL_HZ / chip.oscillator_hz for us in trims[actuator]))
        self._trims = trims

    def current_ma(self) -> float:
        return self._draw_ma(self._time.now_us, SERVO_MOVING_MA)

    def _draw_ma(self, time_us: float, servo_ma: float) -> float:
        moving = sum(servo.moving_at(time_us) for servo, _ in self._servos.values())
        driven = sum(vibrator.drive for vibrator in self._vibrators.values()) / 1000
        return moving * servo_ma + driven * self._supply["vibrator_ma"]

    def _set_enable(self, chip: Pca9685, level: float | None) -> None:
        chip.set_enabled(level == 0)  # a resistor pulls it up while the controller lets go

    def _follow(
        self, chip: Pca9685, motors: dict[int, Servo | Vibrator], channels: list[int]
    ) -> None:
        period_us = PERIOD_COUNTS * chip.count_us
        next_pulse_us = (self._time.now_us // period_us + 1) * period_us
        self.mount_servos()
        for channel in channels:
            motor, counts = motors.get(channel), chip.counts[channel]
            if not (motor and motor.connected):
                continue
            if isinstance(motor, Vibrator):
                motor.set_drive(1000 * counts / PERIOD_COUNTS)
                self._monitor.motor_driven(motor, motor.drive)
            elif counts:
                motor.aim(level := motor.level_at(counts * chip.count_us), next_pulse_us)
                self._monitor.motor_driven(motor, level)
            else:
                motor.lose_pulses(self._parts.holding_servos)
                self._monitor.pulses_stopped(motor)
        self._monitor.drew(self._draw_ma(next_pulse_us, self._supply["servo_ma"]))
