"""The record of what a socket has delivered."""

from collections import Counter
from types import SimpleNamespace

import pytest
from littlefs import UserContext

from phantommap.sim.chips.flash import mount
from phantommap_protocol import messages as m
from phantommap_protocol.codes import Cause, Refusal
from phantommap_protocol.records import USAGE_FILE

NOTHING = [0] * 5


def usage(board):
    return SimpleNamespace(**dict(zip(m.USAGE.reply.names, board.call(m.USAGE), strict=True)))


def test_it_counts_what_reached_each_fingers_skin_and_why_it_stopped(rig):
    board = rig()
    board.upload(board.profile(board.fit(), masked=[4, 9, 14]))
    board.arm()
    for newtons, seconds in (20, 1), (0.5, 0.5):
        board.grip([0, newtons, 0, 0, newtons], seconds)
        board.grip(NOTHING)
    board.control.press_button()
    board.restart()
    used = usage(board)
    assert (used.armings, used.contacts, used.last_cause) == (1, (0, 2, 0, 0, 0), Cause.BUTTON)
    assert used.armed_ds == pytest.approx(26, abs=2)
    assert used.pressed_ds[5:10] == pytest.approx((0, 5, 0, 10, 0), abs=1)
    assert sum(used.pressed_ds) == sum(used.pressed_ds[5:10])
    assert sum(used.stops) == used.stops[Cause.BUTTON] == 1


def test_a_hang_and_a_power_cut_are_counted_at_the_next_boot_once(worn):
    worn.control.hang()
    worn.sleep(1)
    worn.restart()
    worn.arm()
    worn.restart()
    worn.restart()
    stops = usage(worn).stops
    assert (stops[Cause.WATCHDOG], stops[Cause.POWER_ON], sum(stops)) == (1, 1, 2)


def test_it_is_saved_every_five_minutes_but_only_in_a_pause(worn):
    def grip_for(seconds):
        for _ in range(2 * seconds):  # the clock leaps as far as the firmware believes
            worn.control.jump_clock(0.495)
            worn.sleep(0.005)

    operations = worn.control.flash_operations()
    grip_for(298)
    for step in range(8):
        assert worn.grip([4 + step % 2 * 4, 0, 0, 0, 0], 0.5)
    worn.grip(NOTHING, 1.5)
    assert worn.control.flash_operations() == operations
    worn.sleep(1)
    worn.restart()
    assert (usage(worn).contacts[0], usage(worn).armed_ds) == (1, pytest.approx(3040, abs=30))


def test_it_is_not_saved_while_a_servo_is_on_its_way_back_or_beyond_reach(worn):
    assert worn.grip([10] * 5)
    worn.control.press_button()
    worn.grip(NOTHING)
    worn.arm()
    assert worn.grip([10] * 5)
    worn.control.set_i2c_fault(0x40, "nack")
    worn.sleep(1)
    assert worn.touching()
    worn.control.set_i2c_fault(0x40, None)
    worn.sleep(1)
    worn.restart()
    assert usage(worn).last_cause == Cause.CHIP_SILENT


def test_ten_years_of_saving_wear_out_no_block(worn):
    record, erases = worn.control.read_file(USAGE_FILE), Counter()

    class Counting(UserContext):
        def erase(self, cfg, block):
            erases[block] += 1
            return super().erase(cfg, block)

    files = mount(Counting(buffer=bytearray(worn.simulated.bench.flash.memory)))
    for _ in range(saves := 1500):
        with files.open(USAGE_FILE + ".new", "wb") as file:
            file.write(record)
        files.rename(USAGE_FILE + ".new", USAGE_FILE)
    # Sixteen hours a day, with twenty stops. The flash is rated for 100,000 erasures of a block.
    assert 0 < max(erases.values()) * 3653 * (16 * 12 + 2 * 20) / saves < 100_000


def test_it_starts_afresh_for_another_limb_or_after_damage(worn):
    worn.upload(worn.profile(fingers=[1] * 15))
    assert usage(worn).armings == 1
    worn.upload(worn.profile(wearer="bob"), True)
    assert usage(worn).armings == 0
    worn.control.write_file(USAGE_FILE, b"damaged")
    worn.shake_hands()
    worn.arm()
    assert usage(worn).armings == 1


def test_a_matrix_has_none(rig):
    assert rig("dense").refusal(m.USAGE) == Refusal.RANGE
