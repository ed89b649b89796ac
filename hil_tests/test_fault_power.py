"""Power cuts inside littlefs, and a battery that sags."""

import itertools

import pytest

from phantommap_protocol import messages
from phantommap_protocol.codes import Cause, Mode, ProfileState
from phantommap_protocol.records import PROFILE_FILE


def after_each_cut(rig, write):
    """Cut `write` short at its first flash operation, then its second, until it gets through."""
    control, flash = rig.control, rig.simulated.bench.flash
    before = bytes(flash.memory)
    for operation in itertools.count(1):
        control.power_off()
        flash.memory[:] = before
        control.power_on()
        rig.device.wait_released()
        if not rig.is_cut_short(write, operation):
            assert operation > 1
            return
        control.power_on()
        yield operation


def test_a_cut_upload_leaves_the_old_or_the_new_profile(rig, runtime, chance, long_form):
    rig = rig("hybrid-3x5", runtime)
    profile = rig.fit(250)
    # A run of uploads, so that littlefs has to compact its directory in one of them.
    for _ in range(20 if long_form else {"cpython": 8, "micropython": 1}[runtime]):
        old = rig.device.profile().encode()
        profile.fingers = [chance.randint(1, 5) for _ in profile.fingers]
        for operation in after_each_cut(rig, lambda: rig.device.upload(profile)):
            assert rig.device.status().profile == ProfileState.VALID, operation
            assert rig.device.profile().encode() in (old, profile.encode()), operation
            assert all(rig.device.trims()), operation
        assert rig.device.profile().encode() == profile.encode()


def test_a_cut_first_upload_leaves_no_profile_or_the_new_one(rig, runtime):
    profile = rig("servo-4x6").fit(250)
    rig = rig("servo-4x6", runtime)
    for operation in after_each_cut(rig, lambda: rig.device.upload(profile)):
        assert rig.device.status().profile in (ProfileState.MISSING, ProfileState.VALID), operation


def test_a_cut_rollback_leaves_one_of_the_two_profiles(rig):
    rig = rig("servo-4x6")
    profile = rig.fit(250)
    profile.fingers = [1] * rig.board.count
    rig.device.upload(profile)
    for operation in after_each_cut(rig, rig.device.roll_back):
        assert rig.device.profile().fingers in (rig.fingers, profile.fingers), operation


def test_a_cut_trim_leaves_the_old_or_the_new_trim(rig):
    rig = rig("servo-4x6")
    old = rig.device.trims()

    def trim():
        rig.device.begin_bench()
        rig.device.set_trim(0, 900, 1500)

    for operation in after_each_cut(rig, trim):
        assert rig.device.trims() in (old, [(900, 1500), *old[1:]]), operation


def test_a_cut_while_usage_is_saved_leaves_the_profile_and_the_old_or_the_new_record(rig):
    rig = rig("cuff-5")
    rig.fit(250)
    rig.arm()
    rig.device.stop()

    def arm():
        rig.control.sleep(0.1)
        rig.control.press_button("arm", 1.7)

    for operation in after_each_cut(rig, arm):
        rig.control.set_button("arm", False)
        assert rig.device.status().profile == ProfileState.VALID, operation
        assert rig.device.line.call(messages.USAGE)[1] in (1, 2), operation


def test_a_damaged_profile_drives_nothing_and_says_so(rig, chance, rounds):
    rig = rig("hybrid-3x5")
    rig.fit(250)
    whole = rig.control.read_file(PROFILE_FILE)
    for _ in rounds:
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] ^= 1 << chance.randrange(8)
        rig.control.write_file(PROFILE_FILE, bytes(damaged))
        rig.device.wait_released()
        rig.control.press_button("arm", 2)
        rig.assert_stays_released()
        assert rig.device.status().profile == ProfileState.CORRUPT


def test_a_battery_that_sags_in_a_grip_releases_before_it_browns_out(
    rig, socket_array, chance, rounds
):
    rig = rig(socket_array)
    rig.fit()
    for _ in rounds:
        rig.control.set_battery(volts := 7.4)
        rig.arm()
        rig.grip(chance)
        volts_per_s = chance.uniform(0.5, 1.5)
        while (volts := volts - volts_per_s / 50) > rig.simulated.bench.brown_out_volts:
            rig.control.set_battery(volts)
            rig.control.sleep(1 / 50)
        assert not rig.control.touching()
        rig.control.set_battery(6.6)  # recovered without its load, but not enough to start on
        rig.control.press_button("arm", 2)
        rig.assert_stays_released()
        status = rig.device.status()
        assert (status.mode, status.cause) == (Mode.IDLE, Cause.BATTERY)


@pytest.mark.parametrize("array", ["hybrid-3x5", "servo-4x6", "cuff-5", "drv2605l"])
def test_restless_fingers_stay_within_comfort_and_the_budget(rig, array, chance, rounds):
    rig = rig(array, seed=chance.randrange(1000))
    rig.fit(chance.choice([200, 400, 1000]))
    rig.arm()
    for _ in range(20 * len(rounds)):
        for finger in chance.sample(range(1, 6), chance.choice([1, 2, 5])):
            rig.control.set_force(finger, chance.choice([0, 0, 0.5, 3, 20]))
        rig.control.sleep(chance.choice([0.012, 0.03, 0.1, 0.3]))
    assert rig.device.status().mode == Mode.FEEDBACK
    assert rig.felt(rig.control.take_contacts()) == {1, 2, 3, 4, 5}


@pytest.mark.parametrize("array", ["hybrid-3x5", "dense", "pwm", "drv2605l"])
def test_nothing_moves_at_power_on_whatever_the_chips_wake_up_holding(
    simulate, array, campaign_seed, rounds
):
    control = simulate(array, seed=campaign_seed).control
    control.set_forces([8] * 5)
    for _ in rounds:
        control.power_cycle()
        control.sleep(1)
    assert not control.take_contacts()
