"""What a board file may hold: each key with its type, its range and any default."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from phantommap.maps.board_microcontrollers import OWN_LED_PIN
from phantommap_protocol.codes import FULL_LEVEL, MAX_SOCKET_ACTUATORS

Pin = Annotated[int, Meta(ge=0, le=28)]
AdcPin = Annotated[int, Meta(ge=26, le=28)]
Length = Annotated[float, Meta(ge=0.1, le=1000)]
Position = Annotated[float, Meta(ge=0, le=1000)]
Side = Annotated[int, Meta(ge=1, le=128)]
Positive = Annotated[int, Meta(ge=1, le=100_000)]
Force = Annotated[int, Meta(ge=50, le=50_000)]
Pulse = Annotated[int, Meta(ge=400, le=2600)]
LowLevel = Annotated[int, Meta(ge=1, le=FULL_LEVEL // 2)]
Millivolts = Annotated[int, Meta(ge=500, le=24_000)]
Modality = Literal["pressure", "vibration"]
Driver = Literal["pca9685", "pwm", "drv2605l"]


class Table(Struct, forbid_unknown_fields=True):
    """A misspelt limit must not pass for a missing one."""


class Array(Table):
    kind: Literal["socket", "matrix"]
    modalities: Annotated[list[Modality], Meta(min_length=1, max_length=2)]
    size_mm: tuple[Length, Length]
    contact_mm: tuple[Length, Length]
    shape: tuple[Side, Side] | None = None
    pitch_mm: tuple[Length, Length] | None = None
    centres_mm: (
        Annotated[
            list[tuple[Position, Position]], Meta(min_length=1, max_length=MAX_SOCKET_ACTUATORS)
        ]
        | None
    ) = None


class Pins(Table, kw_only=True):
    arm_button: Pin
    strength_button: Pin | None = None
    maintenance_strap: Pin
    led: Pin = OWN_LED_PIN


class I2c(Table):
    sda_pin: Pin
    scl_pin: Pin
    frequency_hz: Annotated[int, Meta(ge=100_000, le=1_000_000)] = 400_000


class Chip(Table, kw_only=True):
    """A PCA9685, a group of the Pico's own pins, or a TCA9548A with a DRV2605L on each channel."""

    driver: Driver = "pca9685"
    address: Annotated[int, Meta(ge=0x40, le=0x77)] | None = None
    enable_pin: Pin | None = None
    modality: Modality
    actuators: Annotated[list[Annotated[int, Meta(ge=-1)]], Meta(min_length=1, max_length=16)]
    pins: Annotated[list[Pin], Meta(max_length=16)] | None = None


class Motor(Table):
    """Every vibration motor of the array. The defaults are those of a 10 mm coin motor."""

    kind: Literal["erm", "lra"] = "erm"
    rated_mv: Millivolts = 3000
    drive_mv: Millivolts = 3000
    lowest_mv: Millivolts = 3000
    start_mv: Annotated[int, Meta(ge=0, le=24_000)] = 2300
    rise_ms: Annotated[int, Meta(ge=1, le=500)] = 90
    coast_ms: Annotated[int, Meta(ge=1, le=1000)] = 115
    resonance_hz: Annotated[int, Meta(ge=125, le=300)] = 175


class Matrix(Table):
    clock_pin: Pin
    data_pin: Pin
    latch_pin: Pin
    enable_pin: Pin
    largest_site: tuple[Side, Side]
    slot_us: Annotated[int, Meta(ge=2000, le=5000)] = 4000
    timeout_ms: Annotated[int, Meta(ge=10, le=100)] = 20


class Fsr(Table, kw_only=True):
    """Five sensors behind a multiplexer, or up to three on `adc_pins` of their own."""

    adc_pin: AdcPin | None = None
    select_pins: tuple[Pin, Pin, Pin, Pin] | None = None
    channels: (
        Annotated[list[Literal[1, 3, 5, 7, 9, 11, 13, 15]], Meta(min_length=5, max_length=5)] | None
    ) = None
    adc_pins: Annotated[list[AdcPin], Meta(min_length=1, max_length=3)] | None = None
    divider_ohms: Annotated[int, Meta(ge=1000, le=100_000)]
    ohms_at_1_n: Annotated[int, Meta(ge=1000, le=100_000)]
    settle_us: Annotated[int, Meta(ge=10, le=1000)] = 100


class Hand(Table):
    tx_pin: Pin
    rx_pin: Pin


class Forces(Table):
    source: Literal["fsr", "ability-hand", "host"]
    fsr: Fsr | None = None
    hand: Hand | None = None


class Supply(Table, kw_only=True):
    battery_pin: AdcPin | None = None
    battery_divider: Annotated[float, Meta(ge=1, le=20)] | None = None
    release_mv: Positive | None = None
    arm_mv: Positive | None = None
    current_pin: AdcPin | None = None
    ma_per_volt: Annotated[int, Meta(ge=1, le=15_000)] | None = None
    budget_ma: Positive
    servo_ma: Positive = 650
    vibrator_ma: Positive = 60
    vibrator_start_ma: Annotated[int, Meta(ge=1, le=200_000)] = 120


class Limits(Table):
    default_level: LowLevel = 200
    comfort_step: Annotated[int, Meta(ge=1, le=200)] = 50
    longest_stimulus_ms: Annotated[int, Meta(ge=500, le=10_000)] = 3000
    watchdog_ms: Annotated[int, Meta(ge=100, le=500)] = 150
    longest_press_ms: Annotated[int, Meta(ge=2000, le=120_000)] = 20_000
    duty_percent: Annotated[int, Meta(ge=10, le=90)] = 50
    blank_level: LowLevel = 50
    pulse_us: tuple[Pulse, Pulse] = (500, 2400)
    oscillator_percent: Annotated[int, Meta(ge=0, le=15)] = 8
    travel_ms: Annotated[int, Meta(ge=20, le=1000)] = 150

    def __getitem__(self, key: str) -> Any:
        """A limit by its name in the file."""
        return getattr(self, key)


class Feedback(Table):
    dead_band_mn: Force = 300
    full_scale_mn: Force = 10_000
    largest_zero_mn: Force = 3000
    hold_ms: Annotated[int, Meta(ge=100, le=60_000)] = 4000
    fade_ms: Annotated[int, Meta(ge=100, le=10_000)] = 2000
    change_percent: Annotated[int, Meta(ge=1, le=100)] = 15
    cue_ms: Annotated[int, Meta(ge=0, le=500)] = 120
    stale_ms: Annotated[int, Meta(ge=50, le=1000)] = 200


class BoardFile(Table, kw_only=True):
    format: Literal[1]
    name: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9 ._-]{0,39}\Z")]
    microcontroller: Literal["pico", "pico-w", "pico-2", "pico-2-w"] = "pico"
    array: Array
    pins: Pins
    i2c: I2c | None = None
    chips: Annotated[list[Chip], Meta(max_length=8)] | None = None
    matrix: Matrix | None = None
    motor: Motor = field(default_factory=Motor)
    forces: Forces | None = None
    supply: Supply
    limits: Limits = field(default_factory=Limits)
    feedback: Feedback | None = None
