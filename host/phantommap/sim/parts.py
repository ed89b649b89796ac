"""How one simulated board differs from another of the same design."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Parts:
    # Of every PWM chip. None draws each from the 23-27 MHz that real ones show.
    oscillator_mhz: float | None = None
    # Without pulses a servo goes on pressing. If False, a spring draws it back.
    holding_servos: bool = True
    # From a reset to boot.py, on the runtimes where code takes no time.
    boot_ms: int = 50
    # Every motor's time constants, over the board file's. None draws each from 0.85-1.15.
    motor_inertia: float | None = None
    # Every motor's starting voltage, over the board file's. None draws each from 0.7-1.
    motor_friction: float | None = None
    # The motors' rail. None is the highest that the board file allows.
    rail_mv: int | None = None
    # Miswired, so that a reset does not leave them as it should: the servo chips' OE, or the
    # DRV2605Ls' EN, which is then tied high.
    enables_pulled_up: bool = False
