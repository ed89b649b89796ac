"""From a map to the skin, through the real command line and a serial port."""

import json

import numpy as np
import pytest

from phantommap.maps.board import DRIVERS, socket_board
from phantommap.maps.files import write_map
from phantommap.maps.fingers import FINGERS
from phantommap.maps.limb import Limb
from phantommap.session.history import history_of
from phantommap.session.record import read_session
from phantommap.sim.participant import Participant
from phantommap_protocol.codes import MODALITIES


@pytest.fixture
def truth(tmp_path):
    """Five bands, one under each column of the hybrid array, and bare skin at the far end."""
    labels = np.zeros((100, 100), np.int8)
    labels[:68] = np.repeat([3, 1, 5, 2, 4], 20)
    write_map(tmp_path / "truth.png", labels)
    return labels


def calibrate(cli, port, *options):
    common = "--participant", "truth.png", "--method", "paper", "--json"
    return json.loads(cli("calibrate", "s.jsonl", "--port", port, *common, *options).stdout)


def assert_worn_socket_is_felt_right(socket, session_path, truth, least_fingers):
    session = read_session(session_path)
    placement = history_of(session).placement(socket.board)
    control, wearer = socket.control, Participant(truth, limb=session.limb)
    control.power_cycle()
    control.sleep(1)
    control.take_contacts()
    control.set_forces([5] * 5)
    control.sleep(0.5)
    assert control.take_contacts() == [], "it moved before it was armed"
    control.set_forces([0] * 5)
    control.sleep(0.2)
    control.press_button("arm", 2)
    felt = {}
    for finger in FINGERS:
        for newtons in 6, 0:
            control.set_force(finger, newtons)
            control.sleep(0.7)
        contacts = control.take_contacts()
        assert all(contact.level <= wearer.strongest for contact in contacts)
        felt[finger] = wearer.feel(contacts, socket.board.size_mm, placement)
    assert all(named in ((), (finger,)) for finger, named in felt.items()), felt
    assert sum(map(bool, felt.values())) >= least_fingers, felt


def test_a_map_from_the_dense_rig_is_felt_on_a_socket(cli, simulate, runtime, truth, tmp_path):
    rig = simulate("dense", runtime, real_time=True)
    assert calibrate(cli, rig.port)["answers"] == 100
    rig.close()
    cli("fit", "s.jsonl", "--out", "map.csv")
    assert json.loads(cli("score", "truth.png", "map.csv", "--json").stdout)["E_A"] < 10

    socket = simulate("hybrid-3x5", runtime, real_time=True)
    cli("assign", "s.jsonl", "--array", "hybrid-3x5")
    cli("upload", "s.jsonl", "--port", socket.port)
    assert_worn_socket_is_felt_right(socket, tmp_path / "s.jsonl", truth, 5)


def test_a_map_from_the_socket_itself_is_felt(
    cli, simulate, socket_array, runtime, truth, tmp_path
):
    if socket_array in DRIVERS:  # a site in the middle of each band
        centres_mm = [(10 + 20 * band, 15) for band in range(5)]
        socket_array = socket_board(
            "row", centres_mm, (10, 10), (100, 30), MODALITIES, socket_array
        )
    socket = simulate(socket_array, runtime, real_time=True)
    assert calibrate(cli, socket.port)["answers"] == socket.board.count
    cli("assign", "s.jsonl")
    uploaded = json.loads(cli("upload", "s.jsonl", "--port", socket.port, "--json").stdout)
    assert uploaded["simulated"]
    assert_worn_socket_is_felt_right(socket, tmp_path / "s.jsonl", truth, 4)


def test_a_whole_limb_is_mapped_by_hand_and_its_cuff_is_felt(cli, simulate, tmp_path):
    limb = Limb.from_girths({0: 220, 60: 190}, 100)
    spots = {1: (40, 30), 2: (110, 45), 4: (180, 75)}
    centres = limb.centres_mm(limb.grid())
    truth = sum(f * (limb.distance_mm(at, centres) < 26) for f, at in spots.items())
    write_map(tmp_path / "truth.png", truth)
    shape = "--girths", "0:220,60:190", "--length", 100
    found = cli(
        "calibrate", "s.jsonl", "--manual", *shape, "--participant", "truth.png", "--answers", 50
    )
    assert "No middle finger or little finger was found. A patch up to" in found.stdout
    cli("layout", "s.jsonl", "--actuators", 3)
    socket = simulate(str(tmp_path / "s-socket.toml"), real_time=True)
    cli("comfort", "s.jsonl", "--port", socket.port, "--participant", "truth.png")
    cli("upload", "s.jsonl", "--port", socket.port)
    assert_worn_socket_is_felt_right(socket, tmp_path / "s.jsonl", truth, 3)


def test_the_demo_is_felt_right_and_writes_its_files(cli, tmp_path):
    result = json.loads(cli("demo", "--out", "demo", "--json").stdout)
    assert all(felt in ([], [finger]) for finger, felt in result["felt"].items())
    assert sum(map(bool, result["felt"].values())) >= 4
    assert result["error_percent"]["adaptive"] < result["error_percent"]["paper"] < 20
    assert read_session(tmp_path / "demo" / "session.jsonl").simulated
    assert "<svg" in (tmp_path / "demo" / "report.html").read_text(encoding="utf-8")

    before = (tmp_path / "demo" / "session.jsonl").read_bytes()
    assert "never replaced" in cli("demo", "--out", "demo", ok=False).stderr
    assert (tmp_path / "demo" / "session.jsonl").read_bytes() == before
