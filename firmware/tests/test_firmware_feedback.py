"""Daily use, with no host."""

import itertools

import pytest

from phantommap_firmware.panel import blinks
from phantommap_protocol import messages as m
from phantommap_protocol.codes import Cause, Mode

THUMB, INDEX = {0, 5, 10}, {1, 6, 11}
NOTHING = [0] * 5


def levels(board):
    """What the board is asking of each servo."""
    return list(memoryview(board.call(m.LIVE)[2]).cast("H"))


@pytest.mark.parametrize("runtime", ["cpython", "micropython"])
@pytest.mark.parametrize("source", ["fsr", "ability-hand"])
def test_each_finger_moves_its_own_actuators(rig, runtime, source):
    board = rig(runtime=runtime, forces={"source": source})
    board.fit(300)
    board.arm()
    for finger in range(5):
        pressing = board.grip([5 * (each == finger) for each in range(5)])
        assert set(pressing) == {finger, finger + 5, finger + 10}
        assert board.call(m.LIVE)[0][finger] == pytest.approx(5000, rel=0.15)


def test_equal_ratios_of_force_span_each_actuators_own_comfort_in_equal_steps(session):
    comforts = [session.climb(700), session.climb(400, actuator=5, faintest=300)]
    session.call(m.END)
    session.upload(session.profile(comforts))
    session.arm()
    for share in 0.1, 0.25, 0.5, 0.75, 1, 1.2:
        session.port.write(session.frame(m.FORCES, [round(300 * (100 / 3) ** share), 0, 0, 0, 0]))
        session.sleep(0.05)
        expected = [200 + 500 * min(1, share), 300 + 100 * min(1, share)]
        assert levels(session)[0:6:5] == pytest.approx(expected, abs=4)


def test_a_light_touch_is_in_the_dead_band(worn):
    worn.control.take_contacts()
    worn.grip([0.2] * 5)
    assert worn.control.take_contacts() == []


def test_a_short_vibration_marks_contact_and_release(worn):
    worn.control.take_contacts()
    worn.grip([5, 0, 0, 0, 0], 1)
    worn.grip(NOTHING)
    cues = [c for c in worn.control.take_contacts() if c.modality == "vibration"]
    assert sorted(c.actuator for c in cues) == sorted([*THUMB] * 2)
    assert [c.duration_s for c in cues] == pytest.approx([0.12] * 6, abs=0.01)


def test_a_held_force_fades_without_a_cue_and_a_change_restores_it(worn):
    full = worn.grip([5, 0, 0, 0, 0], 3)[0]
    worn.control.take_contacts()
    assert worn.grip([5, 0, 0, 0, 0], 2)[0] == pytest.approx(full / 2, rel=0.15)
    assert not worn.grip([5, 0, 0, 0, 0], 1.5)
    assert {contact.modality for contact in worn.control.take_contacts()} == {"pressure"}
    assert worn.grip([7, 0, 0, 0, 0])[0] > full


def test_a_force_that_keeps_changing_meets_the_duty_limit(rig):
    board = rig(limits={"longest_press_ms": 7000})
    board.fit()
    board.arm()
    board.control.take_contacts()
    for step in range(40):
        board.grip([4 + step % 2 * 4, 0, 0, 0, 0], 0.5)
    presses = [c for c in board.control.take_contacts() if c.modality == "pressure"]
    durations_s = [press.duration_s for press in presses if press.actuator == 0]
    assert max(durations_s) <= 7
    assert len(durations_s) > 1
    assert sum(durations_s) <= 20 / 2 + 7 / 2


def test_the_second_button_steps_the_strength_within_comfort(worn):
    seen = []
    for _ in range(4):
        worn.grip(NOTHING)
        worn.grip([15, 0, 0, 0, 0], 0.1)
        seen.append(levels(worn)[0])
        worn.control.press_button("strength")
    assert seen == pytest.approx([700, 550, 400, 700], abs=2)


def test_feedback_is_off_after_boot_until_the_button_is_held(worn):
    worn.restart()
    assert not worn.grip([5] * 5)
    worn.grip(NOTHING)
    worn.control.press_button("arm", 1.2)
    assert not worn.grip([5] * 5)
    worn.grip(NOTHING)
    worn.arm()
    assert len(worn.grip([5] * 5)) == 15


def test_a_button_stuck_down_from_boot_does_not_arm(worn):
    worn.control.set_button("arm", True)
    worn.restart()
    worn.sleep(3)
    assert worn.status().mode == Mode.IDLE


def test_a_press_that_stops_does_not_arm_again_however_long_it_is_held(worn):
    assert worn.grip([1] * 5)
    worn.control.press_button("arm", 4)
    assert (worn.status().cause, worn.touching()) == (Cause.BUTTON, {})


def test_a_session_suspends_feedback_also_after_the_cable_is_pulled(worn):
    worn.begin()
    worn.control.unplug()
    worn.sleep(20)
    assert not worn.grip([5] * 5)
    worn.grip(NOTHING)
    worn.control.press_button()
    worn.arm()
    assert worn.grip([5] * 5)


def test_arming_zeroes_the_sensors(worn):
    worn.call(m.STOP)
    worn.grip([2, 0, 0, 0, 0])
    worn.arm()
    assert not worn.grip([2, 0, 0, 0, 0])
    assert set(worn.grip([4, 0, 0, 0, 0])) == THUMB


def test_a_grip_that_is_stopped_leaves_nothing_in_the_next_zero(worn):
    for wait_ms in range(5):  # each moment of the tick
        worn.grip([9] * 5, 0.05 + wait_ms / 1000)
        worn.control.press_button()
        worn.grip(NOTHING)
        worn.arm()
        assert worn.status().failed_sensors == 0


def test_the_zero_follows_a_drifting_sensor(worn):
    worn.control.take_contacts()
    for second in range(14):
        worn.grip([0.04 * second, 0, 0, 0, 0], 1)
    assert worn.control.take_contacts() == []


@pytest.mark.parametrize("fault", ["shorted", "noisy"])
def test_a_failed_sensor_disables_only_its_finger(worn, fault):
    if fault == "noisy":
        worn.control.set_sensor_fault(1, "noisy")
    assert set(worn.grip([1000 if fault == "shorted" else 2, 5, 0, 0, 0], 1)) == INDEX
    status = worn.status()
    assert (status.mode, status.failed_sensors) == (Mode.FEEDBACK, 0b00001)


def test_a_sensor_that_is_loaded_at_arming_counts_as_failed(worn):
    worn.call(m.STOP)
    worn.grip([0, 6, 0, 0, 0])
    worn.arm()
    assert set(worn.grip([5, 12, 0, 0, 0])) == THUMB
    assert worn.status().failed_sensors == 0b00010


@pytest.mark.parametrize("fault", ["slow", "open"])
def test_no_finger_gets_its_neighbours_force(worn, fault):
    worn.control.set_sensor_fault(2, fault)
    assert not INDEX & set(worn.grip([15, 0, 15, 15, 15]))


def test_streamed_forces_need_arming_and_release_when_stale(worn):
    def stream():
        for _ in range(8):
            worn.port.write(worn.frame(m.FORCES, [0, 5000, 0, 0, 0]))
            worn.sleep(0.05)
        return set(worn.touching("pressure"))

    assert stream() == INDEX
    worn.sleep(0.4)
    assert (worn.status().cause, worn.touching()) == (Cause.FORCES, {})
    assert stream() == set()


def test_a_stream_that_is_ended_hands_back_to_the_sensors(worn):
    worn.port.write(worn.frame(m.FORCES, [0, 5000, 0, 0, 0]))
    worn.sleep(0.1)
    worn.call(m.END)
    assert set(worn.grip([5, 0, 0, 0, 0], 1)) == THUMB


def test_a_hand_that_falls_silent_releases(rig):
    board = rig(forces={"source": "ability-hand"})
    board.fit(300)
    board.arm()
    assert board.grip([5] * 5)
    board.control.set_hand_connected(False)
    board.sleep(0.5)
    assert (board.status().cause, board.touching()) == (Cause.FORCES, {})
    assert board.call(m.LIVE)[1] == (0xFFFF,) * 5


def test_the_hand_is_polled_only_while_its_forces_are_needed_and_read_by_the_vendors_curve(rig):
    board = rig(forces={"source": "ability-hand"})
    hand = board.simulated.bench.hand
    board.fit(200)
    assert hand.polls == 0
    newtons = [0, 1.2, 2.9, 8, 17]
    board.control.set_forces(newtons)
    assert board.call(m.LIVE)[1] == pytest.approx([1000 * each for each in newtons], abs=20)
    board.grip(NOTHING)
    board.arm()
    board.call(m.STOP)
    polls = hand.polls
    board.sleep(1)
    assert hand.polls == polls > 20


def test_the_led_shows_the_state(worn):
    def watch(seconds):
        return [worn.sleep(0.05) or worn.control.led() for _ in range(round(seconds / 0.05))]

    assert all(watch(3))
    worn.control.press_button()
    runs = [(lit, len(list(run))) for lit, run in itertools.groupby(watch(9))]
    pauses = [index for index, (lit, length) in enumerate(runs) if not lit and length > 30]
    assert (pauses[1] - pauses[0]) // 2 == blinks(Cause.BUTTON) == 3
