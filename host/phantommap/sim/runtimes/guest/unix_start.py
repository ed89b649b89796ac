"""Turns Unix MicroPython into a Pico, and boots it. The real REPL follows when this ends.

Arguments: the descriptors of the pipes from and to the simulator, then the scripts to run.
"""

import io
import json
import os
import sys

import micropython
import vfs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_BLOCK_BYTES = 4096
_BLOCK_COUNT = 352


class Pipe:
    """Stands in for `runtimes.pico.Pico`. Calls without a result go with the next that has one."""

    def __init__(self) -> None:
        self._replies = open(int(sys.argv[1]), "rb")  # noqa: SIM115
        self._requests = open(int(sys.argv[2]), "wb")  # noqa: SIM115
        self._calls: list[list] = []
        self._uptime_us = 0
        for name in "drive", "feed_watchdog":
            setattr(self, name, lambda *arguments, name=name: self._post(name, arguments))
        self.write_spi = lambda mosi, hertz, data: self._post(
            "write_spi", (mosi, hertz, data), len(data) * 8_000_000 // hertz
        )
        self._call("wait", (0,))

    def __getattr__(self, name: str) -> "Any":
        return lambda *arguments: self._call(name, arguments)

    def uptime_us(self) -> int:
        return self._uptime_us

    def wait(self, duration_us: int) -> None:
        self._post("wait", (duration_us,), duration_us)
        if duration_us >= 1000 or len(self._calls) > 100:
            self._call("wait", (0,))

    def _post(self, name: str, arguments: tuple, duration_us: int = 0) -> None:
        self._calls.append([name, [a.hex() if isinstance(a, bytes) else a for a in arguments]])
        self._uptime_us += duration_us

    def _call(self, name: str, arguments: tuple) -> object:
        self._post(name, arguments)
        self._requests.write(json.dumps(self._calls) + "\n")  # type: ignore[arg-type]
        self._calls = []
        size = self._replies.read(4)
        if not size:
            sys.exit()  # the simulator has gone
        reply = json.loads(self._replies.read(int.from_bytes(size, "big")))
        result, self._uptime_us, interrupted = reply
        if interrupted:
            raise KeyboardInterrupt
        return bytes.fromhex(result) if isinstance(result, str) else result


class Flash:
    def readblocks(self, block: int, buffer: bytearray, offset: int = 0) -> None:
        buffer[:] = pico.read_flash(block * _BLOCK_BYTES + offset, len(buffer))

    def writeblocks(self, block: int, data: bytearray, offset: int = 0) -> None:
        pico.program_flash(block * _BLOCK_BYTES + offset, bytes(data))

    def ioctl(self, operation: int, block: int) -> int:
        if operation == 6:
            pico.erase_flash(block * _BLOCK_BYTES)
        return {4: _BLOCK_COUNT, 5: _BLOCK_BYTES}.get(operation, 0)


class Altered:
    """A built-in module with some names replaced."""

    def __init__(self, module: object, **names: object):
        self._module = module
        for name, value in names.items():
            setattr(self, name, value)

    def __getattr__(self, name: str) -> object:
        return getattr(self._module, name)


def install_modules() -> None:
    modules: dict = sys.modules
    modules["_pico"] = pico
    for name in "machine", "select", "time":
        modules[name] = __import__("pico_" + name)
    stdio = __import__("pico_stdio")
    modules["sys"] = Altered(sys, stdin=stdio.stdin, stdout=stdio.stdout, platform="rp2")
    modules["os"] = Altered(os, urandom=pico.random_bytes)
    modules["micropython"] = Altered(micropython, kbd_intr=pico.set_interrupt)


def mount_flash() -> None:
    try:
        files = vfs.VfsLfs2(Flash(), progsize=256)
    except OSError:
        vfs.VfsLfs2.mkfs(Flash(), progsize=256)
        files = vfs.VfsLfs2(Flash(), progsize=256)
    vfs.umount("/")
    vfs.mount(files, "/")
    os.chdir("/")
    sys.path[:] = ["", ".frozen", "/lib"]


def run_scripts() -> None:
    scope = {"__name__": "__main__"}
    try:
        for name in sys.argv[3:]:
            if name in os.listdir():
                with open(name) as file:
                    source = file.read()
                pico.set_interrupt(3)
                exec(compile(source, name, "exec"), scope)
    except (KeyboardInterrupt, SystemExit):
        pass
    except Exception as error:
        text = io.StringIO()
        sys.print_exception(error, text)  # type: ignore[attr-defined]
        pico.report_crash(text.getvalue().encode())


pico = Pipe()
install_modules()
mount_flash()
run_scripts()
pico.enter_repl()
