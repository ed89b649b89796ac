"""`simulate`, its ports and its control channel."""

import os
import random
import signal
import stat
import subprocess
import sys
import time

import pytest
import serial

from phantommap.errors import PhantomMapError
from phantommap.sim import channel
from phantommap.sim.control import find_control
from phantommap_protocol.framing import Decoder, encode
from phantommap_protocol.messages import HELLO, NO_TOKEN, REPLY
from phantommap_protocol.records import TRIM_FILE


def mpremote(port, *arguments):
    command = [sys.executable, "-m", "mpremote", "connect", port, *map(str, arguments)]
    return subprocess.check_output(command, text=True, timeout=300)


@pytest.mark.parametrize("options", [[], ["--socket"]])
def test_a_plain_serial_client_is_answered_in_real_time(start_cli, options):
    server = start_cli("simulate", "--array", "servo-4x6", *options)
    port = server.stdout.readline().strip()
    assert port.startswith("socket://127.0.0.1:" if options else "/dev/")
    with serial.serial_for_url(port, timeout=30) as link:
        link.write(encode(HELLO.kind, NO_TOKEN, 1))
        decoder = Decoder()
        while not (frames := decoder.feed(byte := link.read(1))):
            assert byte
    assert frames[0][0] == HELLO.kind | REPLY
    server.send_signal(signal.SIGINT)
    assert server.wait(60) == 0
    assert find_control(port) is None


def test_another_process_controls_the_board_and_holds_its_clock(start_cli):
    server = start_cli("simulate", "--array", "hybrid-3x5")
    with find_control(server.stdout.readline().strip()) as control:
        start_s = control.clock.now_s()
        control.clock.sleep(100)
        assert control.clock.now_s() == pytest.approx(start_s + 100, abs=1e-6)
        assert control.read_file(TRIM_FILE).startswith(b"PMT")
        with pytest.raises(PhantomMapError, match="no finger 6"):
            control.set_force(6, 1.0)
        server.kill()
        server.wait()
        with pytest.raises(PhantomMapError, match="simulator has stopped"):
            control.touching()


def test_the_port_and_the_control_channel_are_this_users_alone(simulate):
    port = simulate("dense").port
    for path in port, os.path.dirname(channel._address(port)):
        assert stat.S_IMODE(os.stat(path).st_mode) & 0o077 == 0


def test_finding_the_control_imports_no_numpy():
    code = "import sys, phantommap.sim.control as c; c.find_control('x'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "littlefs", "phantommap.sim.bench"} & set(modules)


def test_state_outlasts_the_simulator_and_serves_one_at_a_time(simulate, cli, tmp_path):
    first = simulate("hybrid-3x5", state=tmp_path / "state")
    first.control.write_file("/note", b"kept")
    assert "Another simulator" in cli("simulate", "--array=dense", "--state=state", ok=False).stderr
    first.close()
    second = simulate("hybrid-3x5", "micropython", state=tmp_path / "state")
    assert second.control.read_file("/note") == b"kept"


def test_a_run_repeats_exactly_however_slow_the_host_is(rig, runtime):
    def run(delay_s):
        worn = rig("hybrid-3x5", runtime, seed=3)
        worn.fit(200)
        time.sleep(delay_s)
        worn.arm()
        worn.control.set_sensor_fault(2, "noisy")
        time.sleep(delay_s)
        worn.grip(random.Random(0))
        return worn.control.take_contacts()

    assert run(0) == run(0.2)


def test_a_named_port_gets_only_the_tests_that_need_no_simulator(pytestconfig):
    def collect(*options):
        command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "hil_tests", *options]
        return subprocess.run(command, cwd=pytestconfig.rootpath, capture_output=True, text=True)

    listed = collect("--port=/dev/named", "--array=servo-4x6").stdout.splitlines()
    tests = [line for line in listed if "::" in line]
    assert tests and all("servo-4x6" in test and "test_fault" not in test for test in tests)
    assert "go together" in collect("--array=servo-4x6").stderr


def test_mpremote_works_on_a_bare_board(simulate, runtime, tmp_path):
    board = simulate("servo-4x6", runtime, bare=True, real_time=True)
    assert board.control.files() == []
    (tmp_path / "data").write_bytes(data := bytes(range(256)) * 5)
    code = "import sys, machine; print(sys.implementation.name, machine.unique_id().hex())"
    output = mpremote(board.port, "cp", tmp_path / "data", ":data", "+", "exec", code)
    assert f"{runtime} ffffffffffffffff" in output
    assert board.control.read_file("/data") == data


def test_mpremote_works_on_a_flashed_board_with_the_strap_on(simulate, runtime):
    board = simulate("servo-4x6", runtime, real_time=True)
    board.control.set_button("strap", True)
    board.control.power_cycle()
    assert "main.py" in mpremote(board.port, "ls")


def test_a_program_started_at_the_repl_moves_pins_and_can_be_interrupted(simulate, runtime):
    board = simulate("dense", runtime, bare=True)
    steps = [
        (b"\x01", b">"),
        (b"import machine, time; machine.Pin(25, machine.Pin.OUT, value=1)\x04", b"\x04>"),
        (b"while True: time.sleep(0.1)\x04", b"OK"),
        (b"\x03", b"KeyboardInterrupt"),
    ]
    with serial.Serial(board.port, timeout=0) as link:
        for keys, expected in steps:
            link.write(keys)
            board.control.sleep(0.5)
            assert expected in link.read(4096)
    assert board.control.led()


def test_a_socket_never_reaches_the_repl(simulate, runtime):
    board = simulate("dense", runtime, socket=True)
    board.control.write_file("/main.py", b"pass")
    with serial.serial_for_url(board.port, timeout=0) as link:
        link.write(b"\x01print(6 * 7)\x04")
        board.control.sleep(1)
        assert link.read(100) == b""


def test_a_host_that_does_not_read_stalls_a_careless_writer(simulate, runtime):
    board = simulate("dense", runtime, bare=True)
    board.control.set_host_reading(False)
    script = """
import sys, time
start = time.ticks_ms()
written = sys.stdout.buffer.write(bytes(300))
with open("result", "w") as file:
    file.write("%d %d" % (written, time.ticks_diff(time.ticks_ms(), start)))
"""
    board.control.write_file("/main.py", script.encode())
    written, stalled_ms = map(int, board.control.read_file("/result").split())
    assert written == 256 and stalled_ms >= 500


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--array", "nonesuch"], "nonesuch"),
        (["--array", "dense", "--bare", "--socket"], "REPL"),
        (["--array", "dense", "--uf2", "notes.txt"], "not a UF2"),
        (["--array", "dense", "--uf2", "notes.txt", "--runtime", "cpython"], "Only the emulated"),
    ],
)
def test_bad_options_are_refused(cli, tmp_path, options, cause):
    (tmp_path / "notes.txt").write_text("no image")
    result = cli("simulate", *options, ok=False)
    assert cause in result.stderr and not result.stdout
