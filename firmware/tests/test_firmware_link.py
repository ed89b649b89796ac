"""Which frames the board acts on."""

import random

import pytest

from phantommap_protocol import messages as m
from phantommap_protocol.codes import Cause, Mode, Record, Refusal
from phantommap_protocol.framing import encode


def test_a_damaged_frame_moves_nothing_and_the_next_good_one_works(session):
    frame = session.frame(m.STIMULATE, 300, session.site(0, modality=1))
    for index in range(1, len(frame) - 1):
        damaged = bytearray(frame)
        damaged[index] ^= 1
        assert session.send(damaged, 5) is None
    session.port.write(b">>> print('\x03\x04')\r\n" + frame[:9])
    assert session.control.take_contacts() == []
    assert session.send(frame)[0] == m.STIMULATE.kind | m.REPLY
    assert session.status().corrupt >= len(frame) - 2


def test_a_retry_is_answered_but_not_carried_out_again(session):
    frame = session.frame(m.STIMULATE, 200, session.site(0, modality=1))
    reply = session.send(frame)
    session.sleep(0.5)
    assert session.send(frame) == reply
    session.status()
    assert session.send(frame) is None
    session.sleep(0.5)
    assert len(session.control.take_contacts()) == 1
    assert session.status().repeated == 2


def test_a_frame_from_an_earlier_handshake_moves_nothing(session):
    session.sequence += 100
    stale = session.frame(m.STIMULATE, 200, session.site(0, modality=1))
    session.sequence -= 100
    session.shake_hands()
    session.begin()
    assert session.send(stale)[3][0] == Refusal.STALE
    session.sleep(0.2)
    assert session.control.take_contacts() == []


def test_a_recording_of_a_whole_handshake_does_not_work_again(rig):
    board = rig()
    board.sequence = 500
    board.shake_hands()
    recording = [
        encode(m.HELLO.kind, m.NO_TOKEN, 501),
        board.frame(m.BEGIN_SESSION, 0, 0, b"ada"),
        board.frame(m.STIMULATE, 200, board.site(0, modality=1)),
    ]
    board.control.power_cycle()
    for frame in recording:
        board.send(frame)
    board.sleep(0.2)
    assert board.control.take_contacts() == []


def test_a_hello_alone_disturbs_nothing_but_a_new_host_ends_the_session(session):
    session.press()
    hello = encode(m.HELLO.kind, m.NO_TOKEN, 77)
    assert session.send(hello) == session.send(hello)
    assert session.status().mode == Mode.SESSION
    session.shake_hands()
    session.sleep(0.2)
    assert (session.status().mode, session.touching()) == (Mode.IDLE, {})


def test_looking_at_a_worn_socket_leaves_feedback_on(worn):
    worn.shake_hands()
    worn.read(Record.CONFIG)
    worn.call(m.LIVE)
    worn.call(m.END)
    assert set(worn.grip([5, 0, 0, 0, 0])) == {0, 5, 10}


def test_stop_needs_no_handshake_and_gets_no_reply(session):
    session.press()
    assert session.send(encode(m.STOP.kind, m.NO_TOKEN, 0), 200) is None
    assert (session.status().cause, session.touching()) == (Cause.STOP, {})


def test_a_host_that_does_not_read_cannot_stall_the_loop(session):
    session.press(duration_ms=1500)
    session.control.set_host_reading(False)
    for _ in range(20):
        session.port.write(session.frame(m.STATUS))
        session.sleep(0.1)
    assert not session.touching()
    session.control.set_host_reading(True)
    session.sleep(0.1)
    session.port.read(10_000)
    assert session.status().mode == Mode.SESSION


@pytest.mark.parametrize("requests", [5, 6, 8, 40])
def test_a_cable_that_is_pulled_with_replies_unread_leaves_feedback_on(worn, requests):
    worn.control.set_host_reading(False)
    for _ in range(requests):
        worn.port.write(worn.frame(m.STATUS))
        worn.sleep(0.02)
    worn.control.unplug()
    worn.sleep(1)
    assert worn.grip([5] * 5)


@pytest.mark.parametrize(
    ("name", "runtime", "count"),
    [("hybrid-3x5", "cpython", 400), ("dense", "cpython", 300), ("servo-4x6", "micropython", 80)],
)
def test_random_requests_never_crash_the_board(rig, name, runtime, count):
    chance = random.Random(1)
    kinds = [kind for kind in m.BY_KIND if kind not in (m.REBOOT.kind, m.FORCES.kind)] + [0, 99]
    board = rig(name, runtime)
    for index in range(count):
        if index % 20 == 0:
            board.call(m.BEGIN_BENCH)
        elif index % 5 == 0:
            board.begin()
        kind = chance.choice(kinds)
        size = m.BY_KIND[kind].request.size if kind in m.BY_KIND else 0
        size += chance.choice([0, 0, 0, 1, 7, 7, 14, 140])
        payload = bytes(chance.choice([0, 0, 0, 1, 1, 2, 4, 200, 255]) for _ in range(size))
        board.sequence += 1
        reply = board.send(encode(kind, board.token, board.sequence, payload), 1000)
        assert reply[0] == kind | m.REPLY or reply[3][0] != Refusal.STALE, (kind, payload)
