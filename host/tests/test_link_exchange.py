"""The retry logic alone: bytes and times in, bytes out."""

from random import Random

import pytest

from phantommap.link.exchange import RETRY_S, TRIES, Exchange, Reply
from phantommap.link.faults import explain_cause, explain_profile, explain_refusal
from phantommap.link.replies import Hello, Status
from phantommap_protocol.codes import Cause, ProfileState, Refusal
from phantommap_protocol.framing import NUMBER_MASK, Decoder, encode
from phantommap_protocol.messages import HELLO, REFUSED, REPLY, STATUS, STOP

TOKEN = 77


def begun(message=STOP):
    exchange = Exchange(Random(0))
    exchange.token = TOKEN
    exchange.begin(message)
    frame = exchange.to_send(0)
    return exchange, frame, Decoder().feed(frame)[0][2]


def test_a_retry_is_the_same_frame_and_waits_its_turn():
    exchange, frame, _ = begun()
    assert exchange.to_send(RETRY_S / 2) == b""
    assert exchange.to_send(RETRY_S) == frame
    assert exchange.counters.retries == 1


def test_it_gives_up_by_tries_however_long_the_host_slept():
    exchange, frame, _ = begun()
    sent = [exchange.to_send(hour * 3600) for hour in range(1, TRIES + 1)]
    assert sent == [frame] * (TRIES - 1) + [None]


@pytest.mark.parametrize("seed", range(20))
def test_a_reply_is_found_among_garbage_in_any_pieces(seed):
    chance = Random(seed)
    exchange, _, sequence = begun()
    stream = chance.randbytes(300) + b">>> " + encode(STOP.kind | REPLY, TOKEN, sequence, b"\0ok")
    cuts = sorted(chance.sample(range(len(stream)), 20))
    pieces = [stream[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    assert [r for piece in pieces if (r := exchange.receive(piece))] == [Reply(False, b"\0ok")]
    assert exchange.counters.corrupt


def test_only_the_present_requests_reply_counts():
    exchange, frame, sequence = begun()
    assert not exchange.receive(frame)  # an echo
    assert not exchange.receive(encode(STOP.kind | REPLY, TOKEN, sequence - 1))
    assert not exchange.receive(encode(STOP.kind | REPLY, TOKEN + 1, sequence))
    assert not exchange.receive(encode(STATUS.kind | REPLY, TOKEN, sequence))
    assert exchange.receive(encode(REFUSED, TOKEN, sequence, b"abc")) == Reply(True, b"abc")


def test_sequence_numbers_wrap():
    class Last(Random):
        def randint(self, low, high):
            return high

    exchange = Exchange(Last())
    exchange.begin(HELLO)
    assert Decoder().feed(exchange.to_send(0))[0][2] == NUMBER_MASK
    exchange.begin(STOP)
    assert Decoder().feed(exchange.to_send(0))[0][2] == 0


def test_a_hello_neither_interrupts_nor_resets_another_program():
    exchange = Exchange(Random(0))
    for _ in range(2000):
        exchange.begin(HELLO)
        assert not {3, 4} & set(exchange.to_send(0))


def test_the_repl_is_recognised_across_pieces():
    exchange, _, _ = begun(HELLO)
    for byte in b"\r\nraw REPL; CTRL-B to exit\r\n>":
        exchange.receive(bytes([byte]))
    assert exchange.heard_repl


def test_the_typed_replies_follow_the_message_table():
    assert list(Hello._fields) == HELLO.reply.names
    assert list(Status._fields) == STATUS.reply.names


def numbers(codes):
    return [value for name, value in vars(codes).items() if name.isupper()]


def test_every_fault_has_words_of_its_own():
    causes = [explain_cause(cause, 0x41)[0] for cause in numbers(Cause) if cause != Cause.NONE]
    states = [explain_profile(state)[0] for state in numbers(ProfileState)]
    refusals = [explain_refusal(code, 1) for code in numbers(Refusal)]
    for text in causes + states + refusals:
        assert not text.startswith(("of fault", "in state", "refusal")), text
    assert "0x41" in explain_cause(Cause.CHIP_SILENT, 0x41)[0]
    assert "phantommap flash" in explain_refusal(200, 0)
