"""A simulated board behind a real serial port."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from filelock import FileLock, Timeout

from phantommap.errors import PhantomMapError
from phantommap.link.firmware_files import installation
from phantommap.maps.board import Board
from phantommap.sim.bench import Bench
from phantommap.sim.control import Control
from phantommap.sim.parts import Parts
from phantommap.sim.ports import PtyPort, SocketPort
from phantommap.sim.runtimes.choice import make_runtime
from phantommap.sim.simulator import Simulator
from phantommap.sim.socket_array import SocketArray
from phantommap.sim.stored import Stored
from phantommap_protocol.records import KEY_FILE, MOTORS_FILE, TRIM_FILE, encode_motors, encode_trim

FLASH_FILE = "flash.littlefs"
# The same on every fresh board, so that one accepts the comfort that another has sealed.
KEY = bytes(16)


class SimulatedBoard:
    """Use it in a `with` block. It is then booted, and flashed and trimmed unless `bare`.

    `state` is a folder that keeps its flash. Its time moves only in `control.clock.sleep`, unless
    `real_time` is set. Its port is a pty, or a loopback socket if asked or if there are no ptys.
    """

    def __init__(
        self,
        board: Board,
        runtime: str = "cpython",
        *,
        state: Path | None = None,
        bare: bool = False,
        uf2: Path | None = None,
        socket: bool = False,
        real_time: bool = False,
        seed: int = 0,
        parts: Parts | None = None,
    ):
        self.board = board
        socket = socket or not hasattr(os, "openpty")
        if bare and socket and runtime != "rp2040":
            raise PhantomMapError(
                "A bare board has only its REPL, which would let anyone who reaches the socket run "
                "programs as you. Use a pty, or the rp2040 runtime.",
                option="runtime",
            )
        with ExitStack() as stack:
            flash_path = _claim(state, stack) if state else None
            self.bench = Bench(board, parts or Parts(), seed, flash_path)
            stack.callback(self.bench.flash.close)
            self.runtime = make_runtime(runtime, self.bench, uf2, repl=not socket)
            if not bare:
                self._install()
            open_port = SocketPort if socket else PtyPort
            self._simulator = Simulator(self.bench, self.runtime, open_port, Control)
            stack.callback(self._simulator.close)
            self.control = Control(self._simulator)
            self.control.power_on()
            if not real_time:
                self._simulator.holders.add(self.control)
            self._simulator.pacer.start()
            self._stack = stack.pop_all()

    def _install(self) -> None:
        """As `flash`, `trim` and `selftest` would. A profile, and a trim that fits, are kept."""
        flash, array = self.bench.flash, self.bench.array
        present = [f"/{path}" for path in flash.list_files()]
        files: dict[str, bytes | None] = {
            path: None for path in present if path.startswith("/lib/")
        }
        files |= installation(self.board, self.runtime.architecture)
        if KEY_FILE not in present:
            files[KEY_FILE] = KEY
        if isinstance(array, SocketArray) and not Stored(self.board, flash).trims:
            trims = array.builders_trims()
            in_order = [trims.get(actuator) for actuator in range(self.board.count)]
            files[TRIM_FILE] = encode_trim(bytes.fromhex(self.board.hash), in_order)
        if isinstance(array, SocketArray) and (calibrations := array.builders_calibrations()):
            files[MOTORS_FILE] = encode_motors(bytes.fromhex(self.board.hash), calibrations)
        flash.write_files(files)

    def __enter__(self) -> "SimulatedBoard":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.violations()  # judges the touches that are still going on
        self._stack.close()

    @property
    def port(self) -> str:
        return self._simulator.port.name

    @property
    def failure(self) -> BaseException | None:
        """What stopped the board from following the wall clock, if anything has."""
        return self._simulator.failure

    def violations(self) -> list[str]:
        """Each breach of the safety contract so far."""
        with self._simulator.lock:
            self.bench.monitor.check()
            return list(self.bench.monitor.violations)

    def when(
        self, predicate: Callable[[], object], action: Callable[[], object]
    ) -> Callable[[], object]:
        """Act once, in the first simulated millisecond that the predicate holds.

        Calling the result cancels that.
        """
        with self._simulator.lock:
            self._simulator.triggers[predicate] = action
        return lambda: self._simulator.triggers.pop(predicate, None)


def _claim(state: Path, stack: ExitStack) -> Path:
    """The flash image's path. It holds a wearer's profile, so the folder is private."""
    state.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        stack.enter_context(FileLock(state / f"{FLASH_FILE}.lock", timeout=0))
    except Timeout:
        raise PhantomMapError(
            f"Another simulator is using {state}. Stop it, or choose another folder."
        ) from None
    return state / FLASH_FILE
