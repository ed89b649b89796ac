"""The I2C bus and its chips fail in mid-grip."""

import pytest

from phantommap.sim.parts import Parts
from phantommap_protocol.codes import FULL_LEVEL, Cause, Mode

PCA9685_SOCKETS = pytest.mark.parametrize("socket_array", ["hybrid-3x5", "servo-4x6"])


@pytest.fixture(params=["hybrid-3x5", "servo-4x6", "drv2605l"])
def gripping(request, rig, chance, rounds):
    """Yields a rig in mid-grip and one of its chips, each chip in turn."""
    rig = rig(request.param)
    rig.fit(800)

    def grips():
        for index in rounds:
            rig.arm()
            rig.grip(chance)
            chips = rig.board.chips
            yield rig, chips[index % len(chips)]

    return grips()


def test_a_deaf_chip_releases_the_others_and_its_own_servos_once_it_hears(gripping, chance):
    for rig, chip in gripping:
        rig.control.set_i2c_fault(chip.address, "nack")
        rig.control.sleep(chance.uniform(1, 2))
        beyond_reach = chip.actuators if chip.modality == "pressure" else []
        for contact in rig.control.touching():
            assert contact.modality == "pressure" and contact.actuator in beyond_reach
        status = rig.device.status()
        assert (status.cause, status.detail) == (Cause.CHIP_SILENT, chip.address)
        rig.control.set_i2c_fault(chip.address, None)
        rig.assert_stays_released()


def test_a_stuck_bus_is_clocked_free_and_released(gripping):
    for rig, chip in gripping:
        rig.control.set_i2c_fault(chip.address, "stuck")
        rig.assert_stays_released()
        assert rig.device.status().cause == Cause.CHIP_SILENT


def test_a_chip_that_lost_its_registers_is_set_up_again_and_released(gripping):
    for rig, chip in gripping:
        rig.control.brown_out(chip.address)
        rig.assert_stays_released()
        status = rig.device.status()
        assert (status.cause, status.detail) == (Cause.CHIP_RESET, chip.address)


@PCA9685_SOCKETS
def test_a_brown_out_while_idle_leaves_no_wrong_pulse_width(rig, socket_array):
    rig = rig(socket_array)
    rig.fit()
    for chip in rig.board.chips:
        rig.control.brown_out(chip.address)
    rig.control.sleep(1)
    rig.arm()
    rig.control.set_forces([20] * 5)
    rig.control.sleep(1)
    levels = [c.level for c in rig.control.touching() if c.modality == "pressure"]
    assert levels == pytest.approx([420] * rig.board.count, abs=15)


@PCA9685_SOCKETS
@pytest.mark.parametrize("since_trim", [False, True], ids=["trimmed-so", "changed-since"])
@pytest.mark.parametrize("mhz", [23, 25, 27])
def test_no_oscillator_takes_a_servo_past_its_maximum(rig, socket_array, mhz, since_trim):
    rig = rig(socket_array, parts=Parts(oscillator_mhz=25 if since_trim else mhz))
    rig.fit(FULL_LEVEL)
    rig.arm()
    if since_trim:
        rig.control.set_oscillators(mhz)
    rig.control.set_forces([20] * 5)
    rig.control.sleep(1)
    levels = [c.level for c in rig.control.touching() if c.modality == "pressure"]
    assert len(levels) == rig.board.count
    assert min(levels) > 600 and max(levels) <= FULL_LEVEL
    assert rig.device.status().mode == Mode.FEEDBACK
