"""Forces as people save them, and as programs pipe them."""

import os
import time

import pytest

from phantommap.errors import PhantomMapError
from phantommap.link import force_pipe
from phantommap.link.force_pipe import open_pipe
from phantommap.link.forces import read_recording
from phantommap.link.streaming import REPEAT_S, Recording

HEADINGS = "time_s,thumb,index,middle,ring,little\n"
CLEAN = HEADINGS + "0,0,0,0,0,0\n0.5,1.5,2,0,0,4\n"
ROWS = [(0, (0, 0, 0, 0, 0)), (0.5, (1500, 2000, 0, 0, 4000))]


@pytest.fixture
def read(tmp_path):
    def run(text, rate_hz=None, encoding="utf-8"):
        (tmp_path / "f.csv").write_bytes(text.encode(encoding))
        return read_recording(tmp_path / "f.csv", rate_hz)

    return run


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "0,0,0,0,0,0\n0.5,1.5,2,0,0,4",
        "Index grip, trial 2\n\n" + CLEAN + "\n# the end\n",
        "Thumb\n" + CLEAN,
        "time,thumb,index,little\n[ms],N,N,mN\n0,0,0,0\n500,1.5,2,4000\n",
        "Time (s);Thumb (N);Index finger [N];MIDDLE;ring;Pinky\r\n"
        "0;0;0;0;0;0\r\n0,5;1,5;2;0;0;4\r\n",
        "little_mN\tt_ms\tindex\tthumb\n0\t7000\t-0.2\t0\n4000\t7500\t2\t1.5\n",
        "timestamp,finger 1,finger_2,F3,f4,f5,note\n"
        "1700000000,0,0,0,0,0\n1700000000.5,1.5,2,0,0,4,x",
        CLEAN.replace("0.5,", HEADINGS + "0.5,"),
    ],
)
def test_files_as_people_save_them_give_the_clean_result(read, text):
    assert read(text) == ROWS
    assert read(text, encoding="utf-16") == ROWS


def test_a_rate_stands_in_for_the_time(read):
    assert read("0,0,0,0,0\n1.5,2,0,0,4\n", 2) == ROWS
    with pytest.raises(PhantomMapError, match="--rate"):
        read("0,0,0,0,0\n1.5,2,0,0,4\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADINGS, "holds no forces"),
        (CLEAN + "1,2,nan,0,0,0", 'Line 4 .* "nan" for index'),
        (CLEAN + "1,2,,0,0,0", "Line 4 .* nothing for index"),
        (CLEAN + "1,2,3", "Line 4 .* nothing for middle"),
        (CLEAN + "1,2,5,0,0,0,0", "Line 4 .* more numbers"),
        (CLEAN + "0.2,0,0,0,0,0", "Line 4 .* must rise"),
        (CLEAN + "1,1500,0,0,0,0", "Line 4 .* thumb_mN"),
        (CLEAN.replace("middle", "midle"), '"midle"'),
        (CLEAN.replace("thumb", "thumb (kgf)"), "kgf"),
        (CLEAN.replace("ring", "index"), "two columns for index"),
        ("a,b,c,d,e,f\n0,0,0,0,0,0\n", "Line 1 .* names no finger"),
        ("0,1,2\n1,2,3\n", "Line 1 .* no headings"),
        ("0,x,y,z,0,0\n1,0,0,0,0,0\n", "Line 1"),
    ],
)
def test_what_is_ambiguous_is_named(read, text, message):
    with pytest.raises(PhantomMapError, match=message):
        read(text)


def test_a_recording_holds_each_row_and_skips_those_that_are_past():
    a, b, c = (1,) * 5, (2,) * 5, (3,) * 5
    recording = Recording([(0, a), (1, b), (1.001, c)])
    assert recording.forces(None) == (0,) * 5
    times_s = (0, REPEAT_S / 2, REPEAT_S, 1.002)
    assert [recording.forces(time_s) for time_s in times_s] == [a, None, a, c]
    assert not recording.ended
    recording.forces(2)
    assert recording.ended


def test_a_pipe_that_ends_is_a_recording(monkeypatch):
    monkeypatch.setattr(force_pipe, "WHOLE_S", 60)
    reading, writing = os.pipe()
    os.write(writing, CLEAN.encode())
    os.close(writing)
    source = open_pipe(reading, None)
    assert source.duration_s == 0.5
    assert source.forces(0.5) == ROWS[1][1]


def test_a_live_pipe_gives_its_newest_whole_row_once():
    def soon(look):
        while not (found := look()):
            time.sleep(0.005)
        return found

    reading, writing = os.pipe()
    os.write(writing, b"index;thumb\r\n" + b"9;9\r\n" * 500 + b"1,5;2\r\n3")
    source = open_pipe(reading, None)
    assert source.duration_s is None
    assert source.forces(0) == (2000, 1500, 0, 0, 0)
    assert source.forces(1) is None
    os.write(writing, b";4\r\n")
    assert soon(lambda: source.forces(2)) == (4000, 3000, 0, 0, 0)
    os.write(writing, b"3;oops\r\n")
    with pytest.raises(PhantomMapError, match=r'Line 504 of standard input has "oops"'):
        soon(lambda: source.forces(3))
    os.close(writing)
    assert soon(lambda: source.forces(4) or source.ended) is True
