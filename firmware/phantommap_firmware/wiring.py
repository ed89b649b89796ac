"""Builds each part from the board file. No other module touches `machine`.

Each function imports what it builds, so that the release at boot waits for nothing else.
"""

import binascii

import machine
from machine import ADC, I2C, PWM, SPI, UART, WDT, Pin

from phantommap_firmware import storage
from phantommap_protocol.codes import Cause
from phantommap_protocol.records import TRIM_FILE, decode_trim

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from phantommap_firmware.arrays.matrix import Matrix
    from phantommap_firmware.arrays.socket import Socket
    from phantommap_firmware.panel import Panel
    from phantommap_firmware.sensors.source import ForceSource
    from phantommap_firmware.sensors.supply import Supply

_I2C_TIMEOUT_US = 8000  # a burst takes 6 ms at 100 kHz; the default would stall a release 50 ms
_SPI_HZ = 2_000_000
_ENABLE_HZ = 40_000

# `reset_cause` cannot tell `reset` from the watchdog. This register of the RP2040's watchdog
# survives both, but not a power cut.
_SCRATCH0 = 0x4005800C
_RUNNING = 0x504D01
_MAINTENANCE = 0x504D02


def array(config: "dict[str, Any]") -> "Socket | Matrix":
    board = config["board"]
    return _matrix(board) if "matrix" in board else _socket(board, config["hash"])


def _matrix(board: "dict[str, Any]") -> "Matrix":
    from phantommap_firmware.arrays.matrix import Matrix
    from phantommap_firmware.chips.shift_registers import ShiftRegisters

    pins = board["matrix"]
    clock, data = Pin(pins["clock_pin"]), Pin(pins["data_pin"])
    spi = SPI(pins["clock_pin"] // 8 % 2, baudrate=_SPI_HZ, sck=clock, mosi=data)
    # After SPI, which also claims a MISO pin that may be one of these.
    enable = PWM(Pin(pins["enable_pin"], Pin.OUT, value=0), freq=_ENABLE_HZ, duty_u16=0)
    size = sum([(lines + 7) // 8 for lines in board["array"]["shape"]])
    latch = Pin(pins["latch_pin"], Pin.OUT, value=0)
    return Matrix(board, ShiftRegisters(spi, latch, enable, size))


def _socket(board: "dict[str, Any]", board_hash: str) -> "Socket":
    from phantommap_firmware.arrays.socket import Socket
    from phantommap_firmware.chips.i2c_bus import I2cBus

    enables = [Pin(chip["enable_pin"], Pin.OUT, value=1) for chip in board["chips"]]
    sda, scl, frequency_hz = (board["i2c"][key] for key in ("sda_pin", "scl_pin", "frequency_hz"))
    bus = I2cBus(
        lambda: (Pin(sda, Pin.OPEN_DRAIN, value=1), Pin(scl, Pin.OPEN_DRAIN, value=1)),
        lambda: I2C(  # type: ignore[call-overload]  # the stubs lack `timeout`
            sda // 2 % 2, sda=Pin(sda), scl=Pin(scl), freq=frequency_hz, timeout=_I2C_TIMEOUT_US
        ),
    )
    try:
        trims = decode_trim(binascii.unhexlify(board_hash), storage.read(TRIM_FILE))
    except ValueError:
        trims = []
    return Socket(board, bus, enables, trims)


def sensors(board: "dict[str, Any]") -> "ForceSource":
    forces = board.get("forces", {"source": "host"})
    if forces["source"] == "fsr":
        from phantommap_firmware.sensors.fsr import FsrBank

        selects = [Pin(pin, Pin.OUT, value=0) for pin in forces["fsr"]["select_pins"]]
        return FsrBank(forces["fsr"], ADC(Pin(forces["fsr"]["adc_pin"])), selects)
    if forces["source"] == "ability-hand":
        from phantommap_firmware.sensors.hand import BAUD_RATE, AbilityHand

        tx, rx = forces["hand"]["tx_pin"], forces["hand"]["rx_pin"]
        uart = UART((tx + 4) // 8 % 2, baudrate=BAUD_RATE, tx=Pin(tx), rx=Pin(rx), rxbuf=256)
        return AbilityHand(uart, forces["hand"]["mn_per_count"], board["feedback"]["stale_ms"])
    from phantommap_firmware.sensors.source import ForceSource

    return ForceSource()


def supply(board: "dict[str, Any]") -> "Supply":
    from phantommap_firmware.sensors.supply import Supply

    pins = board["supply"]
    return Supply(pins, ADC(Pin(pins["battery_pin"])), ADC(Pin(pins["current_pin"])))


def panel(board: "dict[str, Any]") -> "Panel":
    from phantommap_firmware.panel import Panel

    pins = board["pins"]
    arm, strength = (Pin(pins[k], Pin.IN, Pin.PULL_UP) for k in ("arm_button", "strength_button"))
    return Panel(arm, strength, Pin(pins["led"], Pin.OUT, value=0))


class System:
    """The Pico itself: its identity, its watchdog, and why it last started."""

    def __init__(self, board: "dict[str, Any]") -> None:
        strap = Pin(board["pins"]["maintenance_strap"], Pin.IN, Pin.PULL_UP)
        self.unique_id = machine.unique_id()
        mark = machine.mem32[_SCRATCH0]
        machine.mem32[_SCRATCH0] = 0
        self.boot_cause = Cause.POWER_ON
        if machine.reset_cause() == machine.WDT_RESET:
            self.boot_cause = Cause.WATCHDOG if mark == _RUNNING else Cause.REBOOT
        self.in_maintenance = mark == _MAINTENANCE or not strap()

    def set_watchdog(self, timeout_ms: int) -> None:
        """It cannot be stopped again, but constructing another changes its time-out."""
        machine.mem32[_SCRATCH0] = _RUNNING
        self.feed_watchdog = WDT(timeout=timeout_ms).feed

    def reboot(self, maintenance: bool) -> None:
        machine.mem32[_SCRATCH0] = _MAINTENANCE if maintenance else 0
        machine.reset()

    def crash(self) -> None:
        """Reset as the watchdog would, without the wait."""
        machine.reset()
