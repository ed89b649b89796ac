"""What a board file may hold: each key with its type, its range and any default."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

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
Modality = Literal["pressure", "vibration"]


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


class Pins(Table):
    arm_button: Pin
    strength_button: Pin
    maintenance_strap: Pin
    led: Pin


class I2c(Table):
    sda_pin: Pin
    scl_pin: Pin
    frequency_hz: Annotated[int, Meta(ge=100_000, le=1_000_000)] = 400_000


class Chip(Table):
    address: Annotated[int, Meta(ge=0x40, le=0x6F)]  # every PCA9685 answers 0x70 too
    enable_pin: Pin
    modality: Modality
    actuators: Annotated[list[Annotated[int, Meta(ge=-1)]], Meta(min_length=1, max_length=16)]


class Matrix(Table):
    clock_pin: Pin
    data_pin: Pin
    latch_pin: Pin
    enable_pin: Pin
    largest_site: tuple[Side, Side]
    slot_us: Annotated[int, Meta(ge=2000, le=5000)] = 4000
    timeout_ms: Annotated[int, Meta(ge=10, le=100)] = 20


class Fsr(Table):
    adc_pin: AdcPin
    select_pins: tuple[Pin, Pin, Pin, Pin]
    channels: Annotated[list[Literal[1, 3, 5, 7, 9, 11, 13, 15]], Meta(min_length=5, max_length=5)]
    divider_ohms: Annotated[int, Meta(ge=1000, le=100_000)]
    ohms_at_1_n: Annotated[int, Meta(ge=1000, le=100_000)]
    settle_us: Annotated[int, Meta(ge=10, le=1000)] = 100


class Hand(Table):
    tx_pin: Pin
    rx_pin: Pin
    mn_per_count: Annotated[int, Meta(ge=1, le=100)] = 2


class Forces(Table):
    source: Literal["fsr", "ability-hand", "host"]
    fsr: Fsr | None = None
    hand: Hand | None = None


class Supply(Table):
    battery_pin: AdcPin
    battery_divider: Annotated[float, Meta(ge=1, le=20)]
    release_mv: Positive
    arm_mv: Positive
    current_pin: AdcPin
    ma_per_volt: Annotated[int, Meta(ge=1, le=15_000)]
    budget_ma: Positive
    servo_ma: Positive = 650
    vibrator_ma: Positive = 60


class Limits(Table):
    default_level: LowLevel = 200
    comfort_step: Annotated[int, Meta(ge=1, le=200)] = 50
    longest_stimulus_ms: Annotated[int, Meta(ge=500, le=10_000)] = 3000
    watchdog_ms: Annotated[int, Meta(ge=100, le=500)] = 250
    longest_press_ms: Annotated[int, Meta(ge=2000, le=120_000)] = 20_000
    duty_percent: Annotated[int, Meta(ge=10, le=90)] = 50
    blank_level: LowLevel = 50
    pulse_us: tuple[Pulse, Pulse] = (500, 2400)
    oscillator_percent: Annotated[int, Meta(ge=0, le=15)] = 8
    travel_ms: Annotated[int, Meta(ge=20, le=1000)] = 150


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
    array: Array
    pins: Pins
    i2c: I2c | None = None
    chips: Annotated[list[Chip], Meta(max_length=8)] | None = None
    matrix: Matrix | None = None
    forces: Forces | None = None
    supply: Supply
    limits: Limits
    feedback: Feedback | None = None
