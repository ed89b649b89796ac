"""One wearer's way from a first map to a corrected socket, judged by what reaches their skin."""

import json
import math

from phantommap.maps.board import load_board
from phantommap.maps.files import write_map
from phantommap.maps.fingers import FINGERS
from phantommap.maps.generator import generate_map
from phantommap.maps.geometry import Patch
from phantommap.maps.limb import Limb
from phantommap.session.history import history_of
from phantommap.session.record import read_session
from phantommap.sim.participant import Participant

TRUTH = generate_map((903, 0), coverage=60)
SCAR = Patch(50, 50, 8, 8)
SHIFTS_MM = [
    (round(10 * math.cos(k * math.pi / 4)), round(10 * math.sin(k * math.pi / 4))) for k in range(8)
]


def grip(socket):
    """Restart with no host, arm, and press each fingertip in turn: the contacts of each press."""
    control = socket.control
    control.power_cycle()
    control.sleep(1)
    control.press_button("arm", 2)
    control.take_contacts()
    contacts = {}
    for finger in FINGERS:
        for newtons in 6, 0:
            control.set_force(finger, newtons)
            control.sleep(0.7)
        contacts[finger] = control.take_contacts()
    return contacts


def felt(presses, fitting, shift_mm):
    """For each finger pressed, what every single contact was felt as; 0 for no finger."""
    wearer = Participant(TRUTH)
    wearer.shift_mm = shift_mm
    size_mm, placement = fitting.board.size_mm, fitting.placement
    return {
        finger: [(*wearer.feel([contact], size_mm, placement), 0)[0] for contact in contacts]
        for finger, contacts in presses.items()
    }


def errors(feelings):
    return sum(label != finger for finger, labels in feelings.items() for label in labels)


def test_from_calibration_to_corrected_feedback(cli, simulate, tmp_path):
    write_map(tmp_path / "truth.png", TRUTH)
    wearer = "--participant", "truth.png"
    cli("calibrate", "s.jsonl", "--port", "sim:dense", "--wearer", "P01", "--side", "left", *wearer)

    cli("layout", "s.jsonl", "--actuators", 12, "--keep-out", "50,50,8", "--out", "socket")
    assert (tmp_path / "socket.pdf").read_bytes().startswith(b"%PDF")
    assert "OUTSIDE FACE" in (tmp_path / "socket.svg").read_text(encoding="utf-8")
    board = load_board(tmp_path / "socket.toml")
    fitting = history_of(read_session(tmp_path / "s.jsonl")).fitting(board)

    socket = simulate(board, bare=True, real_time=True)
    port = "--port", socket.port
    cli("flash", *port, "--array", "socket.toml")
    cli("trim", *port, input="yes\n" + "".join(f"{a} 1000 1800\n" for a in range(board.count)))
    socket.control.take_contacts()  # off the limb until here
    cli("comfort", "s.jsonl", *port, *wearer)
    cli("upload", "s.jsonl", *port)

    def run(command, *options):
        return json.loads(cli(command, "s.jsonl", *port, *wearer, "--json", *options).stdout)

    verified = run("verify", "--apply")
    assert verified["modalities"]["pressure"]["right_percent"] > 85
    fitted = grip(socket)
    assert errors(felt(fitted, fitting, (0, 0))) == 0
    assert sum(map(bool, fitted.values())) >= 4
    for contacts in fitted.values():
        for contact in contacts:
            assert contact.level <= Participant(TRUTH).strongest
            assert Limb().gap_mm(fitting.contact(contact.actuator), SCAR) > 5
    assert not run("recheck", "--apply")["alarm"]

    shift_mm = max(SHIFTS_MM, key=lambda shift_mm: errors(felt(fitted, fitting, shift_mm)))
    crooked = felt(fitted, fitting, shift_mm)
    assert errors(crooked) > 0
    found = run("recheck", "--slipped", "{},{}".format(*shift_mm), "--apply")
    assert found["alarm"] and found["applied"]
    assert found["questions"] <= 12
    assert math.dist(found["shift_mm"], shift_mm) <= 6

    corrected = felt(grip(socket), fitting, shift_mm)
    assert errors(corrected) == 0
    assert sum(map(bool, corrected.values())) >= 2

    cli("upload", "s.jsonl", *port, "--rollback")
    assert felt(grip(socket), fitting, shift_mm) == crooked
