"""Boards on each runtime, and the real command line. The skin monitor watches every board."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from phantommap.maps.board import Board, load_board
from phantommap.sim.server import SimulatedBoard

ARRAYS = ("dense", "hybrid-3x5", "servo-4x6")
COMMAND = (sys.executable, "-m", "phantommap")
TIMEOUT_S = 600  # only against hanging for ever


def pytest_generate_tests(metafunc):
    if "target" in metafunc.fixturenames:
        named = metafunc.config.getoption("--array")
        metafunc.parametrize("target", [named] if named else ARRAYS, indirect=True)


@pytest.fixture(params=["cpython", "micropython"])
def runtime(request):
    return request.param


@pytest.fixture
def simulate(request):
    """Starts simulated boards. The test fails if any of them broke the safety contract."""
    boards = []
    with ExitStack() as stack:

        def start(array, runtime="cpython", **options):
            board = array if isinstance(array, Board) else load_board(array)
            if runtime == "rp2040" and (uf2 := request.config.getoption("--uf2")):
                options.setdefault("uf2", Path(uf2))
            boards.append(stack.enter_context(SimulatedBoard(board, runtime, **options)))
            return boards[-1]

        yield start
    assert [violation for board in boards for violation in board.violations()] == []


@pytest.fixture
def target(request, simulate):
    """The board named by --port, or else a simulated one of each array: `port` and `board`."""
    board = load_board(request.param)
    port = request.config.getoption("--port") or simulate(board, real_time=True).port
    return SimpleNamespace(port=port, board=board)


@pytest.fixture
def cli(tmp_path):
    """Runs a command to its end. `ok` is whether it must succeed; None allows either."""

    def run(*arguments, input=None, ok=True):
        result = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            input=input or "",
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert ok in (None, result.returncode == 0), result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def start_cli(tmp_path):
    """Starts a command with pipes on all three streams, and kills it when the test ends."""
    with ExitStack() as stack:

        def start(*arguments):
            pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
            command = [*COMMAND, *map(str, arguments)]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=tmp_path, text=True, **pipes)
            )
            stack.callback(process.kill)
            return process

        yield start
