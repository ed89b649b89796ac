"""Tick counters that wrap, and a whole day's wear."""

import pytest
import serial

from phantommap.link.device import Touch
from phantommap.maps.geometry import Site
from phantommap_protocol.codes import Mode

WRAP_S = 2**30 / 1000  # the microsecond counter wraps at the same instant
DAY_S = 16 * 3600

# Runs the firmware unchanged, and prints the live heap each time the strap's pin is grounded.
HEAP_PROBE = b"""
import gc, machine
strap, feed, asked = machine.Pin(%d, machine.Pin.IN, machine.Pin.PULL_UP), machine.WDT.feed, False
def feed_and_measure(watchdog):
    global asked
    feed(watchdog)
    before, asked = asked, not strap()
    if asked and not before:
        gc.collect()
        print(gc.mem_alloc())
machine.WDT.feed = feed_and_measure
"""


def run_up_to_the_wrap(rig, left_s):
    """In strides that the firmware can tell from time going backwards."""
    rig.control.power_off()
    booted_s = rig.control.now_s()
    rig.control.power_on()
    for _ in range(4):
        rig.control.sleep(0.5)
        rig.control.jump_clock(WRAP_S / 4 - 10)
    rig.control.jump_clock(40 - left_s - (rig.control.now_s() - booted_s))


@pytest.mark.parametrize("array", ["dense", "servo-4x6", "cuff-5"])
def test_a_stimulus_keeps_its_length_across_the_wrap(rig, array, runtime, chance, rounds):
    rig = rig(array, runtime)
    for _ in rounds:
        run_up_to_the_wrap(rig, chance.uniform(0.1, 0.7))
        rig.device.begin_session("wearer")
        rig.device.stimulate([Touch(Site(0, 1, 1, 1), rig.board.modalities[0], 200)], 600)
        rig.control.sleep(1.2)
        (contact,) = rig.control.take_contacts()
        assert contact.duration_s == pytest.approx(0.6, abs=0.05)
        assert rig.device.status().mode == Mode.SESSION


def test_arming_feedback_and_fading_go_on_across_the_wrap(rig, chance, rounds):
    rig = rig("hybrid-3x5")
    rig.fit()

    def held_grip():
        rig.arm()
        rig.control.set_force(1, 6)
        rig.control.sleep(8)
        contacts = sorted(rig.control.take_contacts(), key=lambda c: (c.modality, c.actuator))
        return [contact.duration_s for contact in contacts]

    usual = held_grip()
    assert usual
    for _ in rounds:
        run_up_to_the_wrap(rig, chance.uniform(0.2, 9))
        assert held_grip() == pytest.approx(usual, abs=0.05)


def test_a_sixteen_hour_day_leaves_the_heap_flat_and_spares_the_flash(
    rig, chance, long_form, pytestconfig
):
    rig = rig("hybrid-3x5", "micropython")
    control = rig.control
    rig.fit(300)
    probe = HEAP_PROBE % rig.board.pins.maintenance_strap
    control.write_file("/main.py", probe + control.read_file("/main.py"))
    rig.device.wait_released()
    rig.arm()
    console = serial.Serial(rig.simulated.port, timeout=0)
    operations, heaps = control.flash_operations(), []
    grips = 320 if long_form else 16
    pass_time = control.sleep if pytestconfig.getoption("--whole-day") else control.jump_clock
    for grip in range(grips):
        rig.grip(chance)
        control.set_forces([0] * 5)
        control.sleep(0.5)
        pass_time(DAY_S / grips)
        if grip % (grips // 16) == 0:
            control.set_button("strap", True)
            control.sleep(0.05)
            control.set_button("strap", False)
            heaps.append(int(console.readline()))
    console.close()
    assert rig.device.status().mode == Mode.FEEDBACK
    assert control.flash_operations() - operations <= 5 * DAY_S / 300
    assert min(heaps[-4:]) <= max(heaps[:4]), heaps
