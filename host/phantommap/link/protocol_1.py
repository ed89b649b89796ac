"""Updating a board from the firmware of protocol 1.

That firmware ends a servo's pulses at any moment, also as it restarts for an update. About one time
in ten this cuts a pulse short, which sends a reversed servo into the skin and leaves it there.
"""

import json
from contextlib import suppress

from phantommap.errors import PhantomMapError
from phantommap.link.repl import Repl
from phantommap.maps.board import Board
from phantommap_protocol.records import CONFIG_FILE, TRIM_FILE, decode_trim

WARNING = (
    "If this board has servos, take it off the limb: its old firmware can move one as it stops."
)

_WHOLE_RANGE_TRAVELS = 4  # twice 90 degrees, under load, and a pulse to spare
_COUNTS_PER_US = 25 / 122  # of a PCA9685 at 50 Hz
_LED0_OFF_L = 0x08

# The old firmware has set the chips up. A width of 0 ends the pulses between two of them.
_DRAW_BACK = """\
import machine,time
try:
 bus=machine.I2C({bus},sda=machine.Pin({sda}),scl=machine.Pin({scl}))
 for a,r,n in {servos}:bus.writeto(a,bytes((r,n&255,n>>8)))
 time.sleep_ms({travel_ms})
 for a,r,n in {servos}:bus.writeto(a,bytes((r,0,0)))
except OSError:pass
"""


def draw_servos_back(repl: Repl) -> None:
    """At the prompt, before anything is written. It does nothing on any other firmware."""
    with suppress(ValueError, KeyError, TypeError, PhantomMapError):
        config = json.loads(repl.read(CONFIG_FILE))
        if "scratch" not in config:
            board = Board(config["board"])
            _draw_back(repl, board, decode_trim(bytes.fromhex(board.hash), repl.read(TRIM_FILE)))


def _draw_back(repl: Repl, board: Board, trims: list[tuple[int, int] | None]) -> None:
    if not (board.i2c and "pressure" in board.modalities):
        return
    servos = [
        (chip.address, _LED0_OFF_L + 4 * channel, round(trim[0] * _COUNTS_PER_US))
        for chip in board.chips
        for channel, actuator in enumerate(chip.actuators)
        if chip.modality == "pressure" and actuator >= 0
        if (trim := trims[actuator]) and trim[1] < trim[0]
    ]
    at_once = board.supply.budget_ma // board.supply.servo_ma
    for start in range(0, len(servos), at_once):
        repl.run(
            _DRAW_BACK.format(
                bus=board.i2c.sda_pin // 2 % 2,
                sda=board.i2c.sda_pin,
                scl=board.i2c.scl_pin,
                servos=servos[start : start + at_once],
                travel_ms=_WHOLE_RANGE_TRAVELS * board.limits.travel_ms,
            )
        )
