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
