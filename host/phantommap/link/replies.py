"""What a board reports. The message table says what each field means."""

from typing import NamedTuple

from phantommap_protocol.codes import Mode

MODE_NAMES = {
    Mode.IDLE: "idle",
    Mode.FEEDBACK: "feedback",
    Mode.SESSION: "session",
    Mode.BENCH: "bench",
}
FAILED_READING = 0xFFFF  # a shorted or noisy sensor, or a hand that does not answer


class Hello(NamedTuple):
    version: int
    token: int
    firmware: bytes
    build: int
    unique_id: bytes
    board_hash: bytes
    config_crc: int
    rows: int
    cols: int
    default_level: int
    comfort_step: int
    longest_stimulus_ms: int
    name: bytes


class Status(NamedTuple):
    mode: int
    cause: int
    detail: int
    released: int
    profile: int
    strength_percent: int
    streaming: int
    failed_sensors: int
    failed_chips: int
    buttons: int
    untrimmed: int
    battery_mv: int
    test_ma: int
    frames: int
    corrupt: int
    stale: int
    repeated: int


class Live(NamedTuple):
    forces_mn: tuple[int, ...]  # after zeroing, from the thumb
    readings_mn: tuple[int, ...]  # before
    levels: dict[str, tuple[int, ...]]  # a socket's, by modality and actuator
    sites: list[tuple[int, ...]]  # a matrix's: row, column, height, width and level


class MotorReport(NamedTuple):
    state: int  # a MotorState
    calibration: bytes


class Totals(NamedTuple):
    armed_ds: int
    armings: int
    contacts: tuple[int, ...]
    pressed_ds: tuple[int, ...]
    stops: tuple[int, ...]
    last_cause: int


def set_bits(bits: int) -> list[int]:
    return [index for index in range(bits.bit_length()) if bits >> index & 1]
