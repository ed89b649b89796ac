"""Puts the parts together and runs them."""

import gc
import select
import sys

from phantommap_firmware import boot, wiring

TYPE_CHECKING = False
if TYPE_CHECKING:
    from phantommap_firmware.controller import Controller
    from phantommap_firmware.port import Port


def build(system: wiring.System) -> "tuple[Controller, Port]":
    # Imported here, so that maintenance still works if one of them is broken.
    from phantommap_firmware.commands import Commands
    from phantommap_firmware.controller import Controller
    from phantommap_firmware.port import Port
    from phantommap_firmware.requests import Requests

    config, array = boot.release()
    board = config["board"]
    sensors, supply, panel = wiring.sensors(board), wiring.supply(board), wiring.panel(board)
    controller = Controller(config, array, sensors, supply, panel, system)
    readable, writable = select.poll(), select.poll()
    readable.register(sys.stdin, select.POLLIN)
    writable.register(sys.stdout, select.POLLOUT)
    requests = Requests(Commands(config, controller), controller)
    return controller, Port(sys.stdin.buffer, sys.stdout.buffer, readable, writable, requests)


def run() -> None:
    """Returns, to the REPL, only for maintenance."""
    config, _ = boot.release()
    system = wiring.System(config["board"])
    if system.in_maintenance:
        return
    controller, port = build(system)
    gc.collect()
    system.set_watchdog(config["board"]["limits"]["watchdog_ms"])
    try:
        while True:
            controller.step(port)
    except Exception:
        # At the REPL the outputs would stay as they are, and frames would run as code.
        system.crash()
