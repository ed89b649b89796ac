"""The firmware on simulated chips, spoken to frame by frame so that no host check hides a guard."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import serial

from phantommap.maps.board import load_board
from phantommap.sim.server import SimulatedBoard
from phantommap_protocol import messages as m
from phantommap_protocol.codes import ALL_ACTUATORS, Record, Refusal
from phantommap_protocol.framing import Decoder, encode
from phantommap_protocol.profile import Profile


class Rig:
    def __init__(self, simulated):
        self.simulated = simulated
        self.board = simulated.board
        self.control = simulated.control
        self.sleep = self.control.sleep
        self.port = serial.serial_for_url(simulated.port, timeout=0)
        self.decoder = Decoder()
        self.sequence = 0
        self.shake_hands()

    def send(self, frame, wait_ms=30):
        """The first frame that comes back, or None."""
        self.port.write(frame)
        for _ in range(wait_ms):
            self.sleep(0.001)
            if frames := self.decoder.feed(self.port.read(1000)):
                return frames[0]
        return None

    def frame(self, message, *values):
        self.sequence += 1
        return encode(message.kind, self.token, self.sequence, message.request.pack(*values))

    def offer(self):
        self.sequence += 1
        reply = self.send(encode(m.HELLO.kind, m.NO_TOKEN, self.sequence), 3000)
        return m.HELLO.reply.unpack(reply[3])[1]

    def shake_hands(self):
        self.token = self.offer()
        self.status()

    def ask(self, message, *values):
        """The refusal or None, and the reply's values. It waits out a busy board."""
        for _ in range(100):
            kind, _, _, payload = self.send(self.frame(message, *values), 3000)
            if kind != m.REFUSED:
                return None, message.reply.unpack(payload)
            if payload[0] != Refusal.BUSY:
                return m.REFUSAL.unpack(payload)
            self.sleep(0.05)
        raise AssertionError("busy for ever")

    def call(self, message, *values):
        refusal, result = self.ask(message, *values)
        assert refusal is None, (refusal, result)
        return result

    def refusal(self, message, *values):
        return self.ask(message, *values)[0]

    def status(self):
        return SimpleNamespace(**dict(zip(m.STATUS.reply.names, self.call(m.STATUS), strict=True)))

    def read(self, record=Record.PROFILE):
        total, data = self.call(m.READ, record, 0)
        while len(data) < total:
            data += self.call(m.READ, record, len(data))[1]
        return data

    def restart(self):
        self.control.power_cycle()
        self.shake_hands()

    def touching(self, modality=None):
        """The level on the skin, by actuator."""
        contacts = self.control.touching()
        return {c.actuator: c.level for c in contacts if modality in (None, c.modality)}

    def site(self, actuator, level=200, modality=0):
        return m.SITE.pack(modality, *divmod(actuator, self.board.shape[1]), 1, 1, level)

    def begin(self, wearer="ada", placement=0, side=0):
        self.call(m.BEGIN_SESSION, placement, side, wearer.encode())

    def press(self, actuator=0, duration_ms=3000):
        """Start a stimulus, and wait until it is on the skin."""
        self.call(m.STIMULATE, duration_ms, self.site(actuator))
        self.sleep(0.15)
        assert actuator in self.touching()

    def climb(self, strongest, modality=0, actuator=ALL_ACTUATORS, faintest=200):
        """Run the staircase. Returns the comfort as a profile holds it."""
        on = 0 if actuator == ALL_ACTUATORS else actuator
        for level in range(200, strongest + 1, 50):
            self.call(m.COMFORT_STEP, 200, self.site(on, level, modality))
            self.sleep(0.4)
            self.call(m.CONFIRM_STEP)
        (seal,) = self.call(m.SET_COMFORT, modality, actuator, strongest)
        return modality, actuator, faintest, strongest, seal

    def profile(self, comforts=(), wearer="ada", fingers=None, masked=(), **options):
        """Unless told otherwise, actuator n stands for finger n % 5 + 1."""
        fingers = fingers or [actuator % 5 + 1 for actuator in range(self.board.count)]
        board_hash = options.pop("board_hash", bytes.fromhex(self.board.hash))
        return Profile(wearer, board_hash, fingers, list(comforts), set(masked), **options)

    def upload(self, profile, replace_wearer=False):
        """The refusal and its detail, or None."""
        record = profile if isinstance(profile, bytes) else profile.encode()
        for offset in range(0, len(record), m.CHUNK_SIZE):
            self.call(m.WRITE_PROFILE, offset, record[offset : offset + m.CHUNK_SIZE])
        refusal, detail = self.ask(m.COMMIT_PROFILE, replace_wearer)
        return refusal and (refusal, detail)

    def fit(self, strongest=700):
        """Find a comfort for each modality, and upload a profile with it."""
        self.begin()
        modalities = [("pressure", "vibration").index(name) for name in self.board.modalities]
        comforts = [self.climb(strongest, modality) for modality in modalities]
        self.call(m.END)
        assert self.upload(self.profile(comforts)) is None
        return comforts

    def arm(self):
        self.sleep(0.1)
        self.control.press_button("arm", 1.7)

    def grip(self, newtons, seconds=0.4):
        """Set the five forces and wait. Returns the pressures."""
        self.control.set_forces(newtons)
        self.sleep(seconds)
        return self.touching("pressure")


@pytest.fixture
def rig():
    """Starts a board. A keyword that names a table of the board file changes keys in it."""
    boards = []
    with ExitStack() as stack:

        def start(name="hybrid-3x5", runtime="cpython", parts=None, **tables):
            board = (load_board(name) if isinstance(name, str) else name).changed(**tables)
            boards.append(stack.enter_context(SimulatedBoard(board, runtime, parts=parts)))
            started = Rig(boards[-1])
            stack.callback(started.port.close)
            return started

        yield start
        assert [violation for board in boards for violation in board.violations()] == []


@pytest.fixture
def session(rig):
    """A hybrid socket, in a session."""
    started = rig()
    started.begin()
    return started


@pytest.fixture
def worn(rig):
    """A hybrid socket with a profile, armed."""
    started = rig()
    started.comforts = started.fit()
    started.arm()
    return started
