"""The circuit that a board file describes: its parts, its connections and its power."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from math import ceil

from phantommap.maps.board import Board
from phantommap.maps.fingers import FINGERS, NAMES

SHUNT_GAIN = 100  # INA186A3
DIVIDER_LOW_KOHM = 10
TIMEOUT_NF = 220
TIMEOUT_K = 0.55  # the 74HC123's pulse over RC: 0.45 at 5 V to 0.55 at 2 V; this one errs short
E12 = (10, 12, 15, 18, 22, 27, 33, 39, 47, 56, 68, 82)
SERVO_VOLTS, MOTOR_VOLTS, MATRIX_VOLTS = 5, 3, 9


@dataclass(frozen=True)
class Block:
    """A part of the circuit that the Pico is wired to."""

    title: str
    wires: tuple[tuple[int, str], ...]  # a GP number, and where it goes
    notes: tuple[str, ...] = ()
    load: tuple[str, ...] = ()  # what hangs on the other side
    from_above: str = ""  # the signals that come from the block before


def header_pin(gp: int) -> int | None:
    """Where a GP number is on the Pico's edge. Every fifth pin from 3 is ground."""
    if gp <= 21:
        return gp + 1 + (gp + 2) // 4
    return {22: 29, 26: 31, 27: 32, 28: 34}.get(gp)


def blocks(board: Board) -> list[Block]:
    pins, supply = board.document["pins"], board.document["supply"]
    controls = [(pins["arm_button"], "arm and stop button")]
    if not board.is_matrix:
        controls.append((pins["strength_button"], "strength button"))
    controls.append((pins["maintenance_strap"], "maintenance jumper"))
    shunt = (f"IN+ and IN− across the {_shunt_mohm(board):.3g} mΩ shunt; REF to ground",)
    sensing = [
        Block(
            "Battery divider",
            ((supply["battery_pin"], "middle"),),
            (f"{_divider_kohm(board):g} kΩ to the switch, {DIVIDER_LOW_KOHM} kΩ to ground",),
        ),
        Block("INA186A3", ((supply["current_pin"], "OUT"),), shunt),
    ]
    led = "the Pico's own" if header_pin(pins["led"]) is None else "through 1 kΩ to ground"
    return [
        *(_matrix_blocks(board) if board.is_matrix else _socket_blocks(board)),
        *sensing,
        Block("Controls", tuple(controls), ("each connects its pin to ground",)),
        Block("LED", ((pins["led"], led),)),
    ]


def _socket_blocks(board: Board) -> Iterable[Block]:
    i2c, forces = board.document["i2c"], board.document["forces"]
    for index, chip in enumerate(board.document["chips"]):
        bus = () if index else ((i2c["sda_pin"], "SDA"), (i2c["scl_pin"], "SCL"))
        used = [(channel, each) for channel, each in enumerate(chip["actuators"]) if each >= 0]
        if chip["modality"] == "pressure":
            kind, drive = "Servos", f"powered from the {SERVO_VOLTS} V rail"
        else:
            kind, drive = "Motors", f"MOSFET and diode each, {MOTOR_VOLTS} V rail"
        high = [f"A{bit}" for bit in range(6) if chip["address"] >> bit & 1]
        yield Block(
            f"PCA9685 at {chip['address']:#04x}",
            (*bus, (chip["enable_pin"], "OE, with 10 kΩ to 3.3 V")),
            (f"address pins high: {', '.join(high) or 'none'}",),
            (
                f"{kind} {_ranges(each for _, each in used)}",
                f"on channels {_ranges(channel for channel, _ in used)}",
                drive,
            ),
            "SDA, SCL" if index else "",
        )
    if forces["source"] == "fsr":
        fsr = forces["fsr"]
        inputs = zip(FINGERS, fsr["channels"], strict=True)
        yield Block(
            "74HC4067 multiplexer",
            (
                (fsr["adc_pin"], "Z (SIG)"),
                *((p, f"S{i}") for i, p in enumerate(fsr["select_pins"])),
            ),
            ("E and every other input to ground",),
            (
                "Force sensors",
                *(f"{NAMES[finger]} on Y{channel}" for finger, channel in inputs),
                f"each from 3.3 V; {fsr['divider_ohms'] / 1000:g} kΩ to ground",
            ),
        )
    elif forces["source"] == "ability-hand":
        wires = ((forces["hand"]["tx_pin"], "its RX"), (forces["hand"]["rx_pin"], "its TX"))
        yield Block("Ability Hand", wires, ("3.3 V UART; join the grounds",))


def _matrix_blocks(board: Board) -> Iterable[Block]:
    matrix = board.document["matrix"]
    rows, cols = board.shape
    yield Block(
        "Time-out: 74HC123 and 74HC00",
        (
            (matrix["latch_pin"], "74HC123 1B"),
            (matrix["enable_pin"], "74HC00 1A, with 10 kΩ to ground"),
        ),
        (
            "74HC123: 1A low, 1RD high, 1Q to 74HC00 1B",
            f"{_timeout_kohm(board):g} kΩ and {TIMEOUT_NF} nF: under {matrix['timeout_ms']} ms",
        ),
    )
    yield Block(
        f"Row registers: {ceil(rows / 8)} × 74HC595",
        ((matrix["data_pin"], "DS"), (matrix["clock_pin"], "SHCP"), (matrix["latch_pin"], "STCP")),
        ("MR high; 10 kΩ from each Q to ground",),
        (
            "TBD62783A (sources)",
            f"Q0 upwards: rows 0–{rows - 1}",
            f"VCC on the {MATRIX_VOLTS} V rail",
        ),
        "74HC00 1Y to OE",
    )
    yield Block(
        f"Column registers: {ceil(cols / 8)} × 74HC595",
        (),
        ("MR high; 10 kΩ from each Q to ground",),
        (
            "TBD62083A (sinks)",
            f"Q0 upwards: columns 0–{cols - 1}",
            f"COM on the {MATRIX_VOLTS} V rail",
        ),
        "Q7S to DS; SHCP, STCP, OE",
    )


def power_chain(board: Board) -> list[tuple[str, ...]]:
    """The boxes from the source to the actuators."""
    amps = board.document["supply"]["budget_ma"] / 1000
    switch = ("Fuse, power switch", f"{_fuse_a(board):g} A", "then the battery divider")
    shunt = ("Shunt", f"{_shunt_mohm(board):.3g} mΩ")
    if board.is_matrix:
        source = ("Supply", f"{MATRIX_VOLTS} V, {amps:g} A")
        return [source, switch, shunt, (f"{MATRIX_VOLTS} V rail", "drivers")]
    regulator = ("Regulator", f"{SERVO_VOLTS} V, {amps:g} A", "and diode to Pico VSYS")
    rail: tuple[str, ...] = (f"{SERVO_VOLTS} V rail",)
    if "pressure" in board.modalities:
        rail += ("servos",)
    if "vibration" in board.modalities:
        rail += (f"{MOTOR_VOLTS} V regulator, motors",)
    return [("Battery", "2-cell Li-ion"), switch, regulator, shunt, rail]


def parts(board: Board) -> list[tuple[int, str, str]]:
    """Quantity, part and purpose."""
    return [
        (1, "Raspberry Pi Pico", "Runs the firmware"),
        *(_matrix_parts(board) if board.is_matrix else _socket_parts(board)),
        (1, f"Power switch and {_fuse_a(board):g} A fuse", "**Required**, in the wearer's reach"),
        (
            2,
            f"Resistor, {_divider_kohm(board):g} kΩ and {DIVIDER_LOW_KOHM} kΩ, 1%",
            "Battery divider",
        ),
        (
            1,
            f"INA186A3 and {_shunt_mohm(board):.3g} mΩ shunt",
            "Lets `selftest` find dead channels",
        ),
        (1 if board.is_matrix else 2, "Push button, normally open", _buttons(board)),
        (1, "Jumper", "Starts the board without the firmware"),
    ]


def _buttons(board: Board) -> str:
    return "Stop" if board.is_matrix else "Arm and stop; strength"


def _socket_parts(board: Board) -> Iterable[tuple[int, str, str]]:
    supply, forces = board.document["supply"], board.document["forces"]
    chips, count = len(board.document["chips"]), board.count
    yield chips, "PCA9685 board", "PWM; remove its pull-down on OE"
    yield chips, "Resistor, 10 kΩ", "Holds OE high while the Pico resets"
    if "pressure" in board.modalities:
        yield (
            count,
            f"Micro servo (SG90 class), at most {supply['servo_ma']} mA stalled",
            "Pressure",
        )
        yield count, "Pusher with a return spring and a hard stop", "**Required**"
    if "vibration" in board.modalities:
        yield count, f"Coin motor (ERM), {MOTOR_VOLTS} V, {supply['vibrator_ma']} mA", "Vibration"
        yield count, "Logic-level N-MOSFET, 100 kΩ from gate to ground", "Switches a motor"
        yield count, "Schottky diode", "Flyback, across a motor"
        amps = ceil(count * supply["vibrator_ma"] / 500) / 2
        yield 1, f"Linear regulator, {MOTOR_VOLTS} V, {amps:g} A", "Motors' rail"
    if forces["source"] == "fsr":
        yield len(FINGERS), "Force-sensing resistor, FSR 402", "One per fingertip"
        yield len(FINGERS), f"Resistor, {forces['fsr']['divider_ohms'] / 1000:g} kΩ", "Its divider"
        yield 1, "74HC4067", "Five sensors on one ADC pin"
    yield 1, "Li-ion battery, 2 cells, with protection", "Power"
    yield (
        1,
        f"Step-down regulator, {SERVO_VOLTS} V, {supply['budget_ma'] / 1000:g} A",
        "Actuators' rail",
    )
    yield 1, "Schottky diode, 1 A", "From that regulator to VSYS"


def _matrix_parts(board: Board) -> Iterable[tuple[int, str, str]]:
    rows, cols = board.shape
    row_chips, col_chips = ceil(rows / 8), ceil(cols / 8)
    yield board.count, f"Coin motor (ERM), {MOTOR_VOLTS} V", "One per cell"
    yield board.count, "Schottky diode, 1 A", "In series with each motor, against ghost cells"
    yield board.count, "Schottky diode, 1 A", "Flyback, across each motor"
    yield row_chips + col_chips, "74HC595", "Selects rows and columns"
    yield row_chips, "TBD62783A", "Row driver"
    yield col_chips, "TBD62083A", "Column driver"
    yield rows + cols + 1, "Resistor, 10 kΩ", "Holds the drivers' inputs and the enable pin low"
    yield 1, f"74HC123, {_timeout_kohm(board):g} kΩ, {TIMEOUT_NF} nF", "**Required** time-out"
    yield 1, "74HC00", "Joins the time-out and the enable pin"
    amps = board.document["supply"]["budget_ma"] / 1000
    yield (
        1,
        f"Battery or medical-grade supply, {MATRIX_VOLTS} V, {amps:g} A",
        "Motors; USB powers the Pico",
    )


def power_budget(board: Board) -> list[tuple[str, str]]:
    supply, limits = board.document["supply"], board.document["limits"]
    rows = [("The supply must deliver", _amps(supply["budget_ma"]))]
    if board.is_matrix:
        height, width = board.document["matrix"]["largest_site"]
        each_ma = supply["vibrator_ma"]
        rows += [
            (
                f"Largest site, {height}×{width} cells; one is on at a time",
                _amps(height * width * each_ma),
            ),
            ("Through one row or column driver", _amps(max(height, width) * each_ma)),
        ]
    else:
        motors_ma = board.count * supply["vibrator_ma"] if "vibration" in board.modalities else 0
        if motors_ma:
            rows.append((f"All {board.count} motors", _amps(motors_ma)))
        if "pressure" in board.modalities:
            group = min(board.count, (supply["budget_ma"] - motors_ma) // supply["servo_ma"])
            rows += [
                (f"The {group} servos that may move at once", _amps(group * supply["servo_ma"])),
                (f"All {board.count} servos stalled", _amps(board.count * supply["servo_ma"])),
                (
                    "Retracting all servos",
                    f"{ceil(board.count / group)} × {limits['travel_ms']} ms",
                ),
            ]
    return [
        *rows,
        ("Nothing starts below", f"{supply['arm_mv'] / 1000:g} V"),
        ("Everything is released below", f"{supply['release_mv'] / 1000:g} V"),
    ]


def _amps(milliamps: int) -> str:
    return f"{milliamps / 1000:g} A"


def _fuse_a(board: Board) -> float:
    return ceil(board.document["supply"]["budget_ma"] * 1.25 / 500) / 2


def _shunt_mohm(board: Board) -> float:
    return 1e6 / (board.document["supply"]["ma_per_volt"] * SHUNT_GAIN)


def _divider_kohm(board: Board) -> float:
    return (board.document["supply"]["battery_divider"] - 1) * DIVIDER_LOW_KOHM


def _timeout_kohm(board: Board) -> float:
    most_kohm = board.document["matrix"]["timeout_ms"] * 1000 / (TIMEOUT_K * TIMEOUT_NF)
    return max(step * scale for scale in (0.1, 1, 10) for step in E12 if step * scale <= most_kohm)


def _ranges(numbers: Iterable[int]) -> str:
    """Such as "0–3, 7"."""
    runs: list[list[int]] = [
        [number for _, number in run]
        for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    ]
    return ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs)
