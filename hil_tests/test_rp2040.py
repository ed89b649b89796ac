"""The firmware on real Pico MicroPython, on the emulated RP2040."""

import json

import pytest

from phantommap.link.device import Touch
from phantommap.maps.board import Board, load_board
from phantommap.maps.geometry import Patch, Site
from phantommap_protocol.codes import Cause, ProfileState
from phantommap_protocol.records import KEY_FILE, PROFILE_FILE, TRIM_FILE

pytestmark = pytest.mark.rp2040


@pytest.fixture
def fitted_state(rig, tmp_path):
    """Finds comfort under CPython, which is quick. The flash then moves to the emulator."""

    def fit(board):
        quick = rig(board, state=tmp_path / "state")
        quick.fit(600)
        quick.simulated.close()
        return tmp_path / "state"

    return fit


def feel_one_finger(rig, finger):
    rig.control.set_force(finger, 6)
    rig.control.sleep(0.25)
    assert rig.felt(rig.control.touching()) == {finger}


def test_flash_boot_feedback_and_a_hang(rig, simulate, attach, cli):
    fitted = rig("hybrid-3x5")
    fitted.fit(600)
    board = simulate("hybrid-3x5", "rp2040", bare=True)
    for path in TRIM_FILE, KEY_FILE, PROFILE_FILE:
        board.bench.flash.write_files({path: fitted.control.read_file(path)})
    board.control.power_cycle()

    cli("flash", "--array", "hybrid-3x5", "--port", board.port)
    assert json.loads(cli("status", "--json", "--port", board.port).stdout)
    pico = attach(board)
    assert pico.device.status().cause == Cause.REBOOT
    pico.arm()
    feel_one_finger(pico, 2)
    assert {contact.modality for contact in pico.control.take_contacts()} == {
        "pressure",
        "vibration",
    }

    pico.control.hang()
    pico.control.sleep(1)
    assert not pico.control.touching()
    pico.control.sleep(0.5)
    assert pico.device.status().cause == Cause.WATCHDOG


def test_the_hand_a_stuck_bus_and_a_reset_in_a_full_grip(rig, fitted_state, chance):
    document = load_board("servo-4x6").document
    board = Board(document | {"forces": document["forces"] | {"source": "ability-hand"}})
    pico = rig(board, "rp2040", state=fitted_state(board))
    pico.arm()
    feel_one_finger(pico, 1)
    pico.control.set_i2c_fault(0x40, "stuck")
    pico.control.sleep(1)
    assert not pico.control.touching()
    assert pico.device.status().cause == Cause.CHIP_SILENT

    pico.arm()
    pico.control.set_forces([7] * 5)
    pico.control.sleep(0.6)
    assert len(pico.control.touching()) == board.count
    pico.control.reset()
    pico.control.sleep(1)
    assert not pico.control.touching()


def test_the_dense_scan_across_the_tick_wrap(rig):
    pico = rig("dense", "rp2040")
    pico.device.begin_session("wearer")
    pico.control.jump_clock(2**30 / 1000 - 0.2 - pico.control.now_s())
    pico.control.sleep(0.05)
    sites = [Site(0, 0, 2, 2), Site(40, 90, 10, 10), Site(97, 7, 3, 4)]
    pico.device.stimulate([Touch(site, "vibration", 200) for site in sites], 300)
    pico.control.sleep(0.4)
    contacts = pico.control.take_contacts()
    assert [c.patch for c in contacts] == [
        Patch(1, 1, 2, 2),
        Patch(95, 45, 10, 10),
        Patch(9, 98.5, 4, 3),
    ]
    assert [c.level for c in contacts] == pytest.approx([190] * 3, abs=12)
    assert [c.duration_s for c in contacts] == pytest.approx([0.3] * 3, abs=0.03)


def test_a_power_cut_in_an_upload_leaves_the_old_profile(rig, fitted_state):
    pico = rig("servo-4x6", "rp2040", state=fitted_state("servo-4x6"))
    profile = pico.device.profile()
    profile.fingers = [1] * len(profile.fingers)
    assert pico.is_cut_short(lambda: pico.device.upload(profile), operation=2)
    assert pico.device.status().profile == ProfileState.VALID
    assert pico.device.profile().fingers == pico.fingers
