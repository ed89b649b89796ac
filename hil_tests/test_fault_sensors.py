"""One fingertip's sensor goes wrong. No finger may get its neighbour's force."""

import pytest

from phantommap.maps.board import load_board
from phantommap.maps.fingers import FINGERS
from phantommap_protocol.codes import Cause, Mode

FAULTS = ["stuck", "open", "noisy", "drifting", "slow"]


def press(rig, fingers, newtons):
    """The fingers felt while these are pressed."""
    rig.control.take_contacts()
    rig.control.set_forces([newtons * (finger in fingers) for finger in FINGERS])
    rig.control.sleep(0.4)
    rig.control.set_forces([0] * 5)
    rig.control.sleep(0.5)
    return rig.felt(rig.control.take_contacts())


@pytest.mark.parametrize("when", ["before-arming", "in-use"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_sensor_affects_only_its_own_finger(rig, fault, when, chance, long_form):
    rig = rig("hybrid-3x5", seed=chance.randrange(1000))
    rig.fit(300)
    for bad in chance.sample(FINGERS, 5 if long_form else 1):
        if when == "in-use":
            rig.arm()
        rig.control.set_sensor_fault(bad, fault)
        if when == "before-arming":
            rig.arm()
        assert press(rig, {bad}, 20) <= {bad}
        for good in set(FINGERS) - {bad}:
            felt = press(rig, {good}, chance.uniform(3, 20))
            # Noise and drift may pass for a touch of its own. A slow one must not inherit any.
            assert felt - ({bad} if fault in ("noisy", "drifting") else set()) == {good}
        status = rig.device.status()
        assert status.mode == Mode.FEEDBACK
        if fault == "stuck":
            assert status.failed_sensors == 1 << bad - 1
        rig.control.set_sensor_fault(bad, None)
        rig.control.power_cycle()  # as a repair would
        rig.device.wait_released()


@pytest.mark.parametrize("fault", [None, "noisy", "drifting"])
def test_a_held_force_does_not_press_for_long_however_its_reading_wanders(
    rig, fault, chance, long_form
):
    rig = rig("servo-4x6", seed=chance.randrange(1000))
    rig.fit(300)
    rig.arm()
    finger = chance.choice(FINGERS)
    rig.control.set_sensor_fault(finger, fault)
    rig.control.set_force(finger, chance.uniform(2, 8))
    tuning, total_s = rig.board.feedback, 200 if long_form else 25
    rig.control.sleep(faded_s := (tuning.hold_ms + tuning.fade_ms) / 1000 + 0.5)
    assert fault or not rig.control.touching()
    rig.control.sleep(total_s - faded_s)
    contacts = rig.control.take_contacts()
    assert rig.felt(contacts) == {finger}
    longest_s = rig.board.limits.longest_press_ms / 1000 + 1
    assert max(contact.duration_s for contact in contacts) < longest_s
    pressed_s = sum(c.duration_s for c in contacts if c.actuator == contacts[0].actuator)
    assert pressed_s < longest_s + total_s * rig.board.limits.duty_percent / 100


def test_the_hand_gives_each_finger_its_force_and_a_pulled_cable_releases(rig, runtime, chance):
    rig = rig(load_board("hybrid-3x5").changed(forces={"source": "ability-hand"}), runtime)
    rig.fit(300)
    rig.arm()
    for finger in FINGERS:
        assert press(rig, {finger}, chance.uniform(3, 6)) == {finger}
    rig.grip(chance)
    rig.control.set_hand_connected(False)
    rig.assert_stays_released()
    assert rig.device.status().cause == Cause.FORCES
