"""Finds boards by what USB says about them. Nothing here opens a port.

Every Pico that runs MicroPython has the same USB ID, whatever program it runs. So the host
remembers the serial numbers of those that have answered as ours.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from phantommap.link.errors import Disconnected, LinkError
from phantommap_protocol.codes import SIMULATED_ID

MICROPYTHON_PICO = (0x2E8A, 0x0005)
START_S, START_POLL_S = 20, 0.25


class Attached(NamedTuple):
    port: str
    serial_number: str | None  # the board's unique ID in hexadecimal, where the system reports it


def attached_boards() -> list[Attached]:
    """The Picos that run MicroPython, by port name."""
    from serial.tools.list_ports import comports

    return [
        Attached(info.device, info.serial_number.lower() if info.serial_number else None)
        for info in sorted(comports())
        if (info.vid, info.pid) == MICROPYTHON_PICO
    ]


def only_board() -> str:
    """The port to use when none was named."""
    ports = [board.port for board in attached_boards()]
    if not ports:
        raise Disconnected(
            "No board is attached. Connect one with a USB data cable (a new Pico first needs "
            "MicroPython: see `phantommap flash`), or name a simulated one, such as sim:cuff-5.",
            option="port",
        )
    if len(ports) > 1:
        raise LinkError(
            f"Several boards are attached: {', '.join(ports)}. Name one; `phantommap devices` "
            "tells them apart.",
            option="port",
        )
    return ports[0]


def known_boards() -> list[str]:
    """The ports of those that have answered as ours before."""
    return [board.port for board in attached_boards() if last_array(board)]


def await_new_board(before: set[Attached], port: str | None) -> str:
    """The port of a Pico that is starting: the one named, or else the one that appears."""
    for _ in range(round(START_S / START_POLL_S)):
        new = [board.port for board in attached_boards() if board not in before]
        if port and (port in new or "://" in port or os.access(port, os.W_OK)):
            return port
        if not port and len(new) == 1:
            time.sleep(START_POLL_S)  # its permissions are set just after it appears
            return new[0]
        time.sleep(START_POLL_S)
    raise Disconnected(
        "MicroPython was copied, but the board's port has not appeared. Unplug it, plug it in "
        "without BOOTSEL, and flash it again without the UF2 image."
    )


def follow(port: str) -> Callable[[], str | None]:
    """Note which board is at a port, to find it again after a reset or a pulled cable.

    The function returned gives its port, or None while it is away: the old name may be another's.
    """
    device = os.path.realpath(port) if port.startswith("/") else port  # /dev/serial/by-id/...
    number = dict(attached_boards()).get(device)

    def locate() -> str | None:
        if number is None:
            return port
        return next((each.port for each in attached_boards() if each.serial_number == number), None)

    return locate


def remember(unique_id: bytes, array: str) -> None:
    if unique_id == SIMULATED_ID:
        return
    # A home folder that cannot be written must not keep anyone from their board.
    with suppress(OSError):
        path = _notes() / unique_id.hex()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(array, encoding="utf-8")


def last_array(board: Attached) -> str | None:
    """The array that a board had when it last answered on this computer, if it ever has."""
    if not (board.serial_number and board.serial_number.isalnum()):
        return None
    try:
        return (_notes() / board.serial_number).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return None


def _notes() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("phantommap") / "boards-1"
