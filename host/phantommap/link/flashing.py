"""Puts the firmware on a board, in an order that a power cut cannot make unsafe.

The board releases everything first. The two entry points are then removed, and written last, so
that a half-flashed board is a bare one. Trim and profile are never touched.
"""

import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from phantommap.errors import PhantomMapError
from phantommap.link.device import Device
from phantommap.link.errors import LinkError, NoFirmware, NoReply, Refused
from phantommap.link.firmware_files import ENTRY_POINTS, config_bytes, installation
from phantommap.link.line import Line
from phantommap.link.repl import Repl, checksum
from phantommap.maps.board import Board, built_in_names
from phantommap_protocol.messages import REBOOT
from phantommap_protocol.records import CONFIG_FILE

PACKAGES = ("/lib/phantommap_protocol", "/lib/phantommap_firmware")
RELEASE_AND_RESET_S = 30
ROUNDS = 4  # of asking a board that is starting
SETTLE_S = 0.2
INTERRUPT = b"\r\x03\x03"

# `sys.implementation._mpy` of a Pico, and of Unix MicroPython on a PC: format 6.3, by processor.
_ARCHES = {6 | 3 << 8 | 4 << 10: "armv6m", 6 | 3 << 8 | 2 << 10: "x64"}
_MPY_BITS = 0x3FFF

Progress = Callable[[str, int, int], None]  # a label, bytes written, and bytes to write


@dataclass(frozen=True)
class Installed:
    board: Board
    written: list[str]
    unchanged: int
    set_aside: list[str]  # the new names of another program's files


def reach_repl(line: Line) -> None:
    """Bring the board to MicroPython's prompt, with nothing driven and no watchdog running."""
    silences, end_s = 0, line.clock.now_s() + RELEASE_AND_RESET_S
    while line.clock.now_s() < end_s:
        try:
            line.greet()
        except NoFirmware:
            return
        except NoReply:
            if (silences := silences + 1) > 2:
                break
            line.write(INTERRUPT)  # some other program may be running
            continue
        # Only a reset ends the watchdog, and it may come before the reply is out.
        with suppress(NoFirmware, NoReply, Refused):
            line.call(REBOOT, True)
        line.clock.sleep(SETTLE_S)
    raise LinkError(
        f"No MicroPython prompt can be reached at {line.port}. Check the port. Then fit the "
        "board's maintenance jumper and switch it off and on, or install MicroPython with --uf2."
    )


def install(repl: Repl, board: Board | None, force: bool, progress: Progress) -> Installed:
    """Write what differs, and restart the board. Without a `board`, it keeps its board file."""
    present = repl.survey([*PACKAGES, CONFIG_FILE, *ENTRY_POINTS])
    try:
        board = board or _stored_board(repl, CONFIG_FILE in present)
        wanted = installation(board, _arch(repl))
        foreign = _foreign_files(repl, [p for p in (*ENTRY_POINTS, CONFIG_FILE) if p in present])
        if foreign and not force:
            raise LinkError(
                f"The board holds another program ({', '.join(foreign)}). Check that it is the "
                "right board. With --force, those files are renamed and the firmware is installed."
            )
    except PhantomMapError:
        repl.reset()  # nothing has changed, so let it run what it ran
        raise

    set_aside = [repl.set_aside(path) for path in foreign]
    present = {path: found for path, found in present.items() if path not in foreign}
    changed = {path for path, data in wanted.items() if present.get(path) != checksum(data)}
    obsolete = sorted(present.keys() - wanted.keys())  # a .py would hide our .mpy
    if changed or obsolete:
        changed |= ENTRY_POINTS.keys()
        for path in (*reversed(ENTRY_POINTS), *obsolete):
            if path in present:
                repl.remove(path)

    written = [path for path in wanted if path in changed]
    done, total = 0, sum(len(wanted[path]) for path in written)
    for path in written:
        progress("Flashing", done, total)
        repl.write(path, wanted[path])
        done += len(wanted[path])
    repl.reset()
    return Installed(board, written, len(wanted) - len(written), set_aside)


def await_firmware(line: Line, board: Board) -> Device:
    """The board after its restart, checked to be running what was written."""
    for _ in range(ROUNDS):
        line.clock.sleep(SETTLE_S)
        with suppress(NoReply, NoFirmware):
            device = Device(line)
            if device.hello.config_crc == zlib.crc32(config_bytes(board)):
                return device
    raise LinkError(
        f"The firmware is on the board at {line.port}, but has not started. Remove the maintenance "
        "jumper if it is fitted, switch the board off and on, then run `phantommap status`."
    )


def _stored_board(repl: Repl, has_config: bool) -> Board:
    if has_config:
        with suppress(ValueError, KeyError, TypeError, PhantomMapError):
            return Board(json.loads(repl.read(CONFIG_FILE))["board"])
    raise LinkError(
        "This board holds no usable board file. Say what is wired to it with --array: "
        f"{', '.join(built_in_names())}, or a board file."
    )


def _arch(repl: Repl) -> str | None:
    mpy = repl.evaluate("getattr(sys.implementation,'_mpy',None)")
    if mpy is None:
        return None  # it cannot load compiled modules
    if arch := _ARCHES.get(mpy & _MPY_BITS):
        return arch
    raise LinkError(
        "The firmware needs a Raspberry Pi Pico (RP2040) with MicroPython 1.23 to 1.29. Install "
        "that with `phantommap flash --uf2 FILE`."
    )


def _foreign_files(repl: Repl, paths: list[str]) -> list[str]:
    """Those of our names that hold something of someone else's."""

    def is_ours(path: str) -> bool:
        return repl.contains(path, b'"build":' if path == CONFIG_FILE else b"phantommap_firmware")

    return [path for path in paths if not is_ours(path)]
