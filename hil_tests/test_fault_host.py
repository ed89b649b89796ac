"""The host fails in mid-press: it is killed, unplugged, stops reading, or has a rival."""

import pytest
import serial

from phantommap.link.device import Device, Touch
from phantommap.link.errors import Disconnected, LinkError, Refused
from phantommap.link.line import Line
from phantommap.maps.geometry import Site
from phantommap_protocol import messages
from phantommap_protocol.codes import Cause, Mode

DURATION_S = 1.0
TRAVEL_S = 0.3
HOLD = "time_s,thumb,index,middle,ring,little\n0,6,6,6,6,6\n600,6,6,6,6,6\n"


@pytest.fixture(params=["dense", "hybrid-3x5", "servo-4x6", "pwm", "drv2605l"])
def array(request):
    return request.param


def press(rig, chance):
    """Begin a stimulus, and stop at some moment inside it."""
    rows, cols = rig.board.shape
    site = Site(chance.randrange(rows), chance.randrange(cols), 1, 1)
    rig.device.stimulate([Touch(site, chance.choice(rig.board.modalities), 200)], 1000)
    rig.control.sleep(chance.uniform(0.2, 0.8))
    assert rig.control.touching()


def assert_ended_on_time(rig):
    rig.control.sleep(DURATION_S + TRAVEL_S)
    (contact,) = rig.control.take_contacts()
    assert contact.duration_s < DURATION_S + TRAVEL_S and not rig.control.touching()


def following(rig):
    """A host that looks for the board again, as the commands do."""
    rig.device.line.close()
    rig.device = Device(Line(rig.simulated.port, rig.control.clock, rig.control.port, seed=1))
    rig.device.begin_session("wearer")
    return rig


def test_a_killed_stream_releases(rig, runtime, start_cli, tmp_path, chance):
    rig = rig("hybrid-3x5", runtime)
    rig.fit(300)
    rig.arm()
    rig.device.line.close()
    (tmp_path / "hold.csv").write_text(HOLD)
    due_s = rig.control.now_s() + chance.uniform(0.5, 2)
    process = start_cli("feedback", "hold.csv", "--port", rig.simulated.port)
    rig.simulated.when(lambda: rig.control.now_s() > due_s and rig.control.touching(), process.kill)
    assert process.wait(300) < 0
    rig.assert_stays_released()
    assert rig.device.status().cause == Cause.FORCES


def test_a_killed_session_releases_and_frees_the_port(simulate, runtime, start_cli, cli, chance):
    simulated = simulate("servo-4x6", runtime)
    control = simulated.control
    due_s = control.now_s() + chance.uniform(0, 5)
    process = start_cli("comfort", "s.jsonl", "--port", simulated.port)
    simulated.when(lambda: control.now_s() > due_s and control.touching(), process.kill)
    process.stdin.write("n\n" * 100)
    process.stdin.flush()
    assert process.wait(300) < 0, process.stderr.read()
    control.sleep(simulated.board.limits.longest_stimulus_ms / 1000 + TRAVEL_S)
    assert control.take_contacts() and not control.touching()
    cli("status", "--port", simulated.port)


def test_a_board_unplugged_in_mid_press_returns_under_another_name(
    rig, array, runtime, chance, rounds
):
    rig = following(rig(array, runtime))
    for _ in rounds:
        old_port = rig.device.port
        press(rig, chance)
        rig.control.unplug()
        assert_ended_on_time(rig)
        back_s = rig.control.now_s() + chance.uniform(0, 1)
        rig.simulated.when(lambda back_s=back_s: rig.control.now_s() > back_s, rig.control.plug)
        assert rig.device.status().mode == Mode.SESSION
        assert rig.device.port == rig.simulated.port != old_port
    assert rig.device.line.exchange.counters.reconnections == len(rounds)
    rig.device.close()


def test_a_reply_lost_with_the_cable_does_not_repeat_the_touch(rig, runtime):
    rig = following(rig("servo-4x6", runtime))
    control = rig.control
    control.set_host_reading(False)

    def pull():
        control.unplug()
        rig.simulated.bench.usb.to_host.clear()
        control.set_host_reading(True)
        back_s = control.now_s() + 2
        rig.simulated.when(lambda: control.now_s() > back_s, control.plug)

    rig.simulated.when(control.touching, pull)
    rig.device.stimulate([Touch(Site(0, 0, 1, 1), "pressure", 200)], 1000)
    assert_ended_on_time(rig)
    rig.device.close()


def test_a_board_that_stays_away_or_lost_power_ends_the_session(rig, chance):
    rig = following(rig("dense"))
    rig.control.unplug()
    with pytest.raises(Disconnected, match="Check its cable"):
        rig.device.status()
    rig.control.power_cycle()
    rig.control.plug()
    with pytest.raises(Refused, match="lost power"):
        press(rig, chance)
    assert not rig.control.take_contacts()
    rig.device.close()


def test_another_board_at_the_port_is_not_driven(simulate):
    first, second = simulate("servo-4x6"), simulate("hybrid-3x5", real_time=True)
    ports = [first.port]
    line = Line(first.port, first.control.clock, lambda: ports[-1])
    device = Device(line)
    device.begin_session("wearer")
    first.control.unplug()
    ports.append(second.port)
    line.clock = second.control.clock
    with pytest.raises(LinkError, match="Another board"):
        device.begin_bench()
    line.close()
    other = Device(Line(second.port, second.control.clock))
    assert other.status().mode == Mode.IDLE
    other.close()


def test_a_host_that_stops_reading_delays_no_release(rig, array, runtime, chance, rounds):
    rig = rig(array, runtime)
    rig.device.begin_session("wearer")
    for _ in rounds:
        press(rig, chance)
        rig.control.set_host_reading(False)
        for _ in range(50):  # far more replies than the board can queue
            rig.device.line.send(messages.STATUS)
            rig.control.sleep(0.002)
        assert_ended_on_time(rig)
        rig.control.set_host_reading(True)
        assert rig.device.status().mode == Mode.SESSION


def test_a_second_host_is_turned_away(rig, runtime, cli, chance):
    rig = rig("hybrid-3x5", runtime)
    rig.device.begin_session("wearer")
    press(rig, chance)
    for command in "status", "flash":
        assert (
            "Another program is using"
            in cli(command, "--port", rig.simulated.port, ok=False).stderr
        )
    assert_ended_on_time(rig)
    press(rig, chance)


def test_a_second_host_that_ignores_the_lock_ends_the_session(rig, runtime, chance, monkeypatch):
    rig = rig("servo-4x6", runtime)
    rig.device.begin_session("wearer")
    press(rig, chance)
    with serial.Serial(rig.simulated.port) as terminal:
        terminal.write(b"\r\x03\x03\x04help()\r\n")
    assert rig.device.status().mode == Mode.SESSION

    monkeypatch.setattr("fcntl.flock", lambda *arguments: None)
    rival = Device(Line(rig.simulated.port, rig.control.clock))
    assert rival.status().mode == Mode.IDLE
    rival.close()
    assert_ended_on_time(rig)
    with pytest.raises(Refused, match="has stopped"):
        press(rig, chance)
    assert not rig.control.take_contacts()
