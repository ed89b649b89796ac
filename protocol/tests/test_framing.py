import binascii
import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phantommap_protocol.framing import MAX_PAYLOAD, NUMBER_MASK, Decoder, encode, is_later

quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)
numbers = st.integers(0, NUMBER_MASK)
frames = st.tuples(st.integers(0, 255), numbers, numbers, st.binary(max_size=MAX_PAYLOAD))


def test_the_wire_format_is_cobs_with_the_standard_crc():
    body = bytes([3, 0x11, 0x22, 0x33, 1, 0, 0]) + b"hi"
    blocks = (body + binascii.crc32(body).to_bytes(4, "little")).split(b"\0")
    stuffed = b"".join(bytes([len(block) + 1]) + block for block in blocks)
    assert encode(3, 0x332211, 1, b"hi") == b"\0" + stuffed + b"\0"


@quick
@given(st.lists(frames, max_size=4), st.integers(1, 50))
def test_frames_survive_any_chunking(sent, chunk):
    stream, decoder = b"".join(encode(*frame) for frame in sent), Decoder()
    chunks = [stream[at : at + chunk] for at in range(0, len(stream), chunk)]
    assert [frame for part in chunks for frame in decoder.feed(part)] == sent
    assert decoder.corrupt == 0


@quick
@given(st.binary(max_size=600), frames)
def test_the_next_frame_is_found_after_any_garbage(garbage, frame):
    assert Decoder().feed(garbage + encode(*frame)) == [frame]


def test_no_flipped_dropped_or_doubled_byte_and_no_cut_gives_a_frame():
    stuffed, decoder = encode(10, 0x00AB00, 7, bytes([0, 1, 0, 0, 255]))[1:-1], Decoder()
    for at, byte in enumerate(stuffed):
        changes = [bytes([other]) for other in range(256) if other != byte] + [
            b"",
            bytes([byte] * 2),
        ]
        for change in changes:
            assert decoder.feed(stuffed[:at] + change + stuffed[at + 1 :] + b"\0") == []
        assert decoder.feed(stuffed[:at] + b"\0") == []


def test_frames_spliced_at_random_give_nothing_that_was_not_sent():
    chance, decoder = random.Random(0), Decoder()
    sent = [(4, 99, number, chance.randbytes(number)) for number in range(20)]
    wire = [encode(*frame) for frame in sent]
    for one, other in itertools.product(wire, repeat=2):
        for _ in range(10):
            splice = one[: chance.randrange(len(one))] + other[chance.randrange(len(other)) :]
            assert all(frame in sent for frame in decoder.feed(splice))
    assert decoder.corrupt > 3000


def test_length_is_bounded_at_both_ends():
    longest, decoder = encode(1, 1, 1, b"x" * MAX_PAYLOAD), Decoder()
    assert len(longest) < 256
    assert decoder.feed(longest[:-1] + b"x" * 5000 + b"\0") == []
    assert decoder.corrupt == 1
    with pytest.raises(ValueError, match="too long"):
        encode(1, 1, 1, bytes(MAX_PAYLOAD + 1))


def test_sequence_numbers_wrap():
    assert is_later(0, NUMBER_MASK)
    assert is_later(5, 4)
    assert not is_later(4, 4)
    assert not is_later(NUMBER_MASK, 0)
