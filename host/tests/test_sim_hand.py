"""The simulated Ability Hand, read by its vendor's own parser."""

import json
import subprocess
import sys

import pytest
from filelock import FileLock

from phantommap.sim.chips.hand import BAUD, AbilityHand
from phantommap.sim.runtimes.base import cache_folder
from phantommap.sim.timeline import Timeline

POLL = bytes.fromhex("7e50a0107e")
VENDOR = "ability-hand==0.2.2"
PARSE = """
import json, sys
sys.path.append(sys.argv[1])
from ah_wrapper.ah_parser import parse_packet
from ah_wrapper.ppp_stuffing import PPPUnstuff
frames = filter(None, map(PPPUnstuff().unstuff_byte, sys.stdin.buffer.read()))
print(json.dumps([parse_packet(frame).fsr for frame in frames]))
"""


@pytest.fixture
def vendor_folder():
    """Outside the environment, because the package would hold matplotlib back."""
    folder = cache_folder() / VENDOR
    with FileLock(f"{folder}.lock"):
        if not (folder / "ah_wrapper").exists():
            install = ["pip", "install", "--quiet", "--no-deps", "--target", folder, VENDOR]
            subprocess.run([sys.executable, "-m", *install], check=True)
    return folder


def test_the_vendor_parser_finds_each_force_on_its_own_finger(vendor_folder, tmp_path):
    time, newtons = Timeline(), [0.0] * 5
    hand = AbilityHand(time, newtons, pytest.fail)
    grips = [[1.5 + (step * 0.07 + finger * 1.7) % 5 for finger in range(5)] for step in range(100)]
    for newtons[:] in grips:
        hand.write(BAUD, POLL)
    time.now_us += 1_000_000
    stream = hand.read()
    assert b"\x7d\x5e" in stream and b"\x7d\x5d" in stream  # both escapes are tried

    # Importing the package writes config.py into the current folder.
    command = [sys.executable, "-c", PARSE, vendor_folder]
    replies = json.loads(subprocess.check_output(command, input=stream, cwd=tmp_path))
    for (thumb, *others), sites in zip(grips, replies, strict=True):
        fingers = [sum(sites[at : at + 6]) for at in range(0, 30, 6)]
        assert fingers == pytest.approx([*others, thumb], abs=0.01)
        assert sites[5::6] == [0] * 5


def test_a_reply_takes_its_wire_time_and_needs_the_right_baud_rate_and_checksum():
    time = Timeline()
    hand = AbilityHand(time, [0.0] * 5, pytest.fail)
    hand.write(115_200, POLL)
    hand.write(BAUD, bytes.fromhex("7e50a0117e"))
    hand.write(BAUD, POLL)
    time.now_us += 1500
    first = hand.read()
    time.now_us += 10_000
    assert 0 < len(first) < len(first + hand.read()) == 74


def test_any_other_header_takes_the_hand_from_its_wearer():
    headers = []
    AbilityHand(Timeline(), [0.0] * 5, headers.append).write(BAUD, bytes.fromhex("7e5010a07e"))
    assert headers == [0x10]
