"""Boards on each runtime, and the real command line. The skin monitor watches every board."""

import random
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from phantommap.link.device import Device, Touch
from phantommap.link.line import Line
from phantommap.maps.board import Board, load_board, socket_board
from phantommap.maps.geometry import Site
from phantommap.sim.server import SimulatedBoard
from phantommap_protocol.codes import ALL_ACTUATORS, MODALITIES, Mode
from phantommap_protocol.profile import Profile

ARRAYS = ("dense", "hybrid-3x5", "servo-4x6")
DRIVERS = {"pwm": 5, "drv2605l": 10}  # beside the PCA9685, each with its sites
COMMAND = (sys.executable, "-m", "phantommap")
TIMEOUT_S = 600  # only against hanging for ever


def board_named(name):
    """A built-in board, a board file, or a hybrid socket on one of `DRIVERS`."""
    if name not in DRIVERS:
        return load_board(name)
    centres_mm = [(5 + 14 * actuator, 5) for actuator in range(DRIVERS[name])]
    return socket_board(name, centres_mm, (10, 10), (14 * DRIVERS[name], 10), MODALITIES, name)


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
            board = array if isinstance(array, Board) else board_named(array)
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
        assert "Unsafe:" not in result.stderr, result.stderr  # from the monitor of a sim:ARRAY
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


class Rig:
    """A simulated board with a host attached, and the steps that the campaigns share."""

    def __init__(self, simulated):
        self.simulated = simulated
        self.board, self.control = simulated.board, simulated.control
        self.device = Device(Line(simulated.port, self.control.clock, seed=0))
        self.fingers = [actuator % 5 + 1 for actuator in range(self.board.count)]
        self.device.wait_released()

    def raise_comfort(self, modality, level):
        """In a session. Returns the seal."""
        limits = self.board.limits
        for step in range(limits.default_level, level + 1, limits.comfort_step):
            self.device.comfort_step(Touch(Site(0, 0, 1, 1), modality, step), 300)
            self.control.sleep(0.6)
            self.device.confirm_step()
        return self.device.set_comfort(modality, level)

    def fit(self, strongest=500):
        """Upload a profile that uses every actuator."""
        self.device.begin_session("wearer")
        comforts = [
            (
                MODALITIES.index(name),
                ALL_ACTUATORS,
                200,
                strongest,
                self.raise_comfort(name, strongest),
            )
            for name in self.board.modalities
        ]
        self.device.end()
        board_hash = bytes.fromhex(self.board.hash)
        profile = Profile("wearer", board_hash, self.fingers, comforts, set(), simulated=True)
        self.device.upload(profile)
        return profile

    def arm(self):
        self.control.set_forces([0] * 5)
        self.control.sleep(0.1)
        self.control.press_button("arm", 2)
        assert self.device.status().mode == Mode.FEEDBACK
        self.control.take_contacts()

    def grip(self, chance):
        """Press every fingertip, then lift one, so that servos travel and a cue vibrates."""
        self.control.set_forces([chance.uniform(2, 10) for _ in range(5)])
        self.control.sleep(chance.uniform(0.15, 0.6))
        self.control.set_force(chance.randint(1, 5), 0)
        self.control.sleep(chance.uniform(0.01, 0.1))
        assert self.control.touching()

    def felt(self, contacts):
        return {self.fingers[contact.actuator] for contact in contacts}

    def is_cut_short(self, write, operation):
        """Cut the power at that flash operation of `write`, if it has so many."""

        def give_up():
            raise InterruptedError  # sooner than the host would

        self.control.cut_power_at_flash_operation(operation)
        cancel = self.simulated.when(lambda: not self.control.powered(), give_up)
        try:
            write()
        except InterruptedError:
            return True
        finally:
            self.simulated.bench.flash.cut_at = None
            cancel()
        return False

    def assert_stays_released(self):
        """Within the contract's second, and until it is armed again."""
        self.control.sleep(1)
        assert not self.control.touching()
        self.control.take_contacts()
        for newtons in 0, 8:
            self.control.set_forces([newtons] * 5)
            self.control.sleep(0.3)
        assert not self.control.take_contacts()


@pytest.fixture
def attach():
    """Makes a rig of a simulated board."""
    with ExitStack() as stack:

        def start(simulated):
            started = Rig(simulated)
            stack.callback(started.device.line.close)
            return started

        yield start


@pytest.fixture
def rig(simulate, attach):
    """As `simulate`, with a host attached."""
    return lambda *arguments, **options: attach(simulate(*arguments, **options))


@pytest.fixture(params=["hybrid-3x5", "servo-4x6", *DRIVERS])
def socket_array(request):
    return request.param


@pytest.fixture
def chance(campaign_seed):
    return random.Random(campaign_seed)


@pytest.fixture
def rounds(long_form):
    """How often a campaign repeats its fault, each time at another moment."""
    return range(25 if long_form else 3)
