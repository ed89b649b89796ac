"""The firmware under real Unix MicroPython, in a child process.

The child's REPL is on a pty of its own, which is joined to the simulated USB once main.py ends.
"""

import asyncio
import json
import os
import select
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock

from phantommap.errors import PhantomMapError
from phantommap.sim.bench import Bench
from phantommap.sim.ports import raw_pty
from phantommap.sim.runtimes.base import cache_folder
from phantommap.sim.runtimes.hosted import HostedRuntime
from phantommap.sim.runtimes.pico import CTRL_C, Pico

VERSION = "1.29"
START = Path(__file__).with_name("guest") / "unix_start.py"
CRASHED = "Unix MicroPython crashed. Start the simulator again."
RAW_BANNER = b"raw REPL; CTRL-B to exit\r\n"
# The REPL runs in wall time, while simulated time waits: briefly after most keys, and after one
# that starts something, until the next prompt.
ECHO_S = 0.01
WORK_S = 10.0
COMMAND_KEYS = b"\x01\x02\x04"
PROMPTS = (b"\n>", b"\x04>", b">>> ", b"\x00\x01")  # the last invites a raw paste


def micropython_path() -> Path:
    """The interpreter, fetched from conda-forge into the user's cache on first use."""
    prefix = cache_folder() / f"micropython-{VERSION}"
    complete = prefix / "complete"
    with FileLock(f"{prefix}.lock"):
        if not complete.exists():
            try:
                asyncio.run(_fetch(prefix))
            except Exception as error:  # rattler's errors share no base class
                raise PhantomMapError(
                    f"Unix MicroPython {VERSION} could not be fetched: {error}. It needs Linux or "
                    "macOS, a network and the dev extra. Try again, or use the cpython runtime.",
                    option="runtime",
                ) from error
            complete.touch()
    return prefix / "bin" / "micropython"


async def _fetch(prefix: Path) -> None:
    import rattler

    packages = await rattler.solve(
        ["conda-forge"],
        [f"micropython={VERSION}"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, prefix, show_progress=False)


class UnixRuntime(HostedRuntime):
    def __init__(self, bench: Bench, repl: bool):
        super().__init__(bench, repl)
        self._program = micropython_path()

    def interpret(self, pico: Pico, raw_repl: bool) -> bool:
        scripts = ["boot.py"] if raw_repl else ["boot.py", "main.py"]
        with ExitStack() as stack:
            child = _Child(self._program, scripts, pico, stack)
            child.serve_scripts()
            self.admit_to_repl(pico)
            return child.serve_repl(raw_repl)


class _Child:
    """One run of the interpreter. A soft reset ends the process."""

    def __init__(self, program: Path, scripts: list[str], pico: Pico, stack: ExitStack):
        self._pico = pico
        self._in_repl = False
        self._terminal, childs_terminal = raw_pty()
        childs_input, replies = os.pipe()
        requests, childs_output = os.pipe()
        self._childs_terminal = childs_terminal
        stack.callback(os.close, childs_terminal)
        stack.callback(os.close, self._terminal)
        self._replies = stack.enter_context(open(replies, "wb", buffering=0))  # noqa: SIM115
        self._requests = stack.enter_context(open(requests, "rb"))  # noqa: SIM115
        self._outputs = [self._terminal, requests]
        process = subprocess.Popen(
            [program, "-i", START, str(childs_input), str(childs_output), *scripts],
            stdin=childs_terminal,
            stdout=childs_terminal,
            stderr=childs_terminal,
            pass_fds=(childs_input, childs_output),
            env={},
            start_new_session=True,  # Ctrl-C in the user's terminal is for the host
        )
        stack.callback(process.wait)
        stack.callback(process.kill)
        os.close(childs_input)
        os.close(childs_output)

    def serve_scripts(self) -> None:
        while not self._in_repl:
            ready = select.select(self._outputs, [], [])[0]
            if self._terminal in ready:
                self._pass_on(self._read_terminal())
            elif not self._serve_request():
                raise PhantomMapError(CRASHED)

    def serve_repl(self, raw_repl: bool) -> bool:
        """Pass bytes both ways until the process ends. True if it ended in raw mode."""
        pico, typed = self._pico, self._pico.bench.usb.to_board
        pico.set_interrupt(-1)
        # Input is discarded until the REPL has set the terminal up and shown its prompt.
        greeting = self._read_until(b">>> ")
        if raw_repl:
            os.write(self._terminal, b"\x01")
            self._read_until(RAW_BANNER + b">")
            greeting = RAW_BANNER + b">"
        pico.write_usb(greeting)
        recent, working, patience_s = b"", False, 0.0
        while True:
            ready = select.select(self._outputs, [], [], WORK_S if working else patience_s)[0]
            if self._terminal in ready:
                recent = (recent + (output := self._read_terminal()))[-4:]
                working, patience_s = working and not recent.endswith(PROMPTS), 0.0
                self._pass_on(output)
            elif ready:
                if not self._serve_request():
                    return recent == b"OK\r\n"
                working = True
            elif select.select([self._childs_terminal], [], [], 0)[0] and patience_s:
                continue  # it has yet to read what was typed
            else:
                working, patience_s = False, 0.0
                pico.set_interrupt(-1)
                if pico.poll_usb(1000) & 1:
                    keys = pico.read_usb(min(len(typed), 256))
                    os.write(self._terminal, keys)
                    working, patience_s = keys[-1] in COMMAND_KEYS, ECHO_S
                    pico.set_interrupt(CTRL_C)  # for the program that these keys may start

    def _pass_on(self, output: bytes) -> None:
        with suppress(KeyboardInterrupt):  # a Ctrl-C from the port, during a stalled write
            self._pico.write_usb(output)

    def _read_terminal(self) -> bytes:
        return os.read(self._terminal, 4096)

    def _read_until(self, ending: bytes) -> bytes:
        text = b""
        while not text.endswith(ending):
            if self._terminal not in select.select(self._outputs, [], [])[0]:
                raise PhantomMapError(CRASHED)
            text += self._read_terminal()
        return text

    def _serve_request(self) -> bool:
        """Carry out one batch of calls. False if the process has ended."""
        line = self._requests.readline()
        if not line:
            return False
        result, interrupted = None, False
        for name, *arguments in json.loads(line):
            if name == "enter_repl":
                self._in_repl, result = True, None
                continue
            arguments = [bytes.fromhex(a) if isinstance(a, str) else a for a in arguments]
            try:
                result = getattr(self._pico, name)(*arguments)
            except KeyboardInterrupt:
                interrupted = True
        result = result.hex() if isinstance(result, bytes) else result
        pico = self._pico
        state = [pico.uptime_us(), pico.bench.inputs, pico.usb_ready(), pico.bench.usb.room]
        reply = json.dumps([result, interrupted, *state]).encode()
        self._replies.write(len(reply).to_bytes(4) + reply)
        return True
