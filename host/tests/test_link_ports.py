"""The transport on real ptys and sockets, discovery on a made-up USB bus, and UF2 files."""

import json
import os
import socket
import struct
import time
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from serial.tools.list_ports_common import ListPortInfo

from phantommap.cli.main import main
from phantommap.link import discovery, transport, uf2
from phantommap.link.errors import Disconnected, LinkError, PortBusy
from phantommap.link.transport import Transport, write_past_lock
from phantommap.maps.board_microcontrollers import RP2040, RP2350


@pytest.fixture
def pty():
    if not hasattr(os, "openpty"):
        pytest.skip("no ptys here")
    from phantommap.sim.ports import PtyPort

    ports = []

    def new():
        ports.append(PtyPort())
        return ports[-1]

    yield new
    for port in ports:
        port.close()


@pytest.fixture
def usb(monkeypatch, tmp_path):
    bus = []

    def attach(port, serial_number, vid=0x2E8A, pid=0x0005):
        bus.append(info := ListPortInfo(port, skip_link_detection=True))
        info.vid, info.pid, info.serial_number = vid, pid, serial_number

    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: bus[::-1])
    monkeypatch.setattr(discovery, "_notes", lambda: tmp_path / "notes")
    monkeypatch.setattr(uf2, "MOUNT_POINTS", (f"{tmp_path}/media/*",))
    return SimpleNamespace(attach=attach, clear=bus.clear)


def test_a_second_host_is_refused_and_the_first_keeps_its_input(pty):
    board = pty()
    first = Transport(board.name)
    board.write(b"reply")
    with pytest.raises(PortBusy, match="Another program"):
        Transport(board.name)
    assert write_past_lock(board.name, b"\0stop\n")
    assert board.read() == b"\0stop\n"
    assert first.read() == b"reply"
    first.close()
    Transport(board.name).close()


@pytest.mark.parametrize("use", [Transport.read, lambda port: port.write(b"x")])
def test_a_hang_up_is_one_error(use):
    master, slave = os.openpty()
    port = Transport(os.ttyname(slave))
    os.close(master)
    os.close(slave)
    with pytest.raises(Disconnected):
        use(port)
    port.close()


def test_a_write_that_nobody_reads_returns(pty, monkeypatch):
    monkeypatch.setattr(transport, "WRITE_TIMEOUT_S", 0.05)
    board = pty()
    port = Transport(board.name)
    port.write(bytes(1 << 20))
    assert 0 < len(board.read()) < 1 << 20
    port.close()


def test_a_socket_is_read_whole_and_closes_without_sleeping(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = Transport(f"socket://127.0.0.1:{server.getsockname()[1]}")
        with server.accept()[0] as board:
            board.sendall(b"several bytes")
            while not (data := port.read()):
                time.sleep(0.01)
            assert data == b"several bytes"
            monkeypatch.setattr(time, "sleep", pytest.fail)
            port.close()
            assert board.recv(1) == b""


def test_what_is_no_port_is_named_and_left_alone(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    for name in (str(notes), str(tmp_path), str(tmp_path / "ttyACM0"), "nonsense://x", ""):
        with pytest.raises(Disconnected, match="phantommap devices"):
            Transport(name)
    assert notes.read_text() == "mine"


def test_the_only_pico_is_chosen_among_other_devices(usb):
    with pytest.raises(LinkError, match="No board is attached"):
        discovery.only_board()
    usb.attach("/dev/ttyS0", None, None, None)
    usb.attach("/dev/ttyACM0", "85736", 0x2341, 0x0043)
    usb.attach("/dev/ttyACM1", None)
    assert discovery.only_board() == "/dev/ttyACM1"
    usb.attach("/dev/ttyACM2", "E661")
    with pytest.raises(LinkError, match="ttyACM1, /dev/ttyACM2"):
        discovery.only_board()


def test_a_board_is_followed_by_its_serial_number(usb):
    usb.attach("/dev/ttyACM0", "E661")
    locate = discovery.follow("/dev/ttyACM0")
    usb.clear()
    usb.attach("/dev/ttyACM0", "AAAA")
    assert locate() is None
    usb.attach("/dev/ttyACM1", "e661")
    assert locate() == "/dev/ttyACM1"


def test_a_new_pico_is_told_from_those_already_there(usb, monkeypatch):
    usb.attach("/dev/ttyACM0", "AAAA")
    before = set(discovery.attached_boards())
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with pytest.raises(LinkError, match="has not appeared"):
        discovery.await_new_board(before, None)
    usb.attach("/dev/ttyACM1", "E661")
    assert discovery.await_new_board(before, None) == "/dev/ttyACM1"


def test_nothing_is_written_to_a_device_that_was_not_meant(usb, pty, monkeypatch):
    printer, stranger, ours = pty(), pty(), pty()
    usb.attach(printer.name, "1", 0x2341, 0x0043)
    usb.attach(stranger.name, "AAAA")
    usb.attach(ours.name, "E661")
    discovery.remember(bytes.fromhex("e661"), "servo-4x6")

    listed = json.loads(CliRunner().invoke(main, ["devices", "--json"]).stdout)["boards"]
    assert {b["port"]: b["array"] for b in listed} == {stranger.name: None, ours.name: "servo-4x6"}
    assert "servo-4x6" in CliRunner().invoke(main, ["devices"]).stdout
    assert "Several boards" in CliRunner().invoke(main, ["status"]).stderr
    assert not ours.read()

    monkeypatch.setattr("phantommap.link.exchange.RETRY_S", 0)
    stop = CliRunner().invoke(main, ["stop"])
    assert stop.exit_code and "not confirmed" in stop.stderr
    assert ours.read()
    assert not printer.read() and not stranger.read()


def image(blocks=3, family=RP2040.uf2_family):
    return b"".join(
        struct.pack("<8I", 0x0A324655, 0x9E5D5157, 0x2000, 0x10000000, 256, n, blocks, family)
        + bytes(476)
        + struct.pack("<I", 0x0AB16F30)
        for n in range(blocks)
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a UF2"),
        (b"<html>".ljust(512), "not a UF2"),
        (image()[:-1], "not a UF2"),
        (image()[:-512], "incomplete"),
        (image(family=0xE48BFF5A), "RISC-V"),
    ],
    ids=["empty", "web page", "torn", "short", "RISC-V"],
)
def test_a_bad_image_is_refused(tmp_path, content, message):
    (tmp_path / "a.uf2").write_bytes(content)
    with pytest.raises(LinkError, match=message):
        uf2.read_image(tmp_path / "a.uf2")


def test_an_image_goes_only_to_a_picos_bootloader(usb, tmp_path):
    def mount(name, board_id):
        (drive := tmp_path / "media" / name).mkdir(parents=True)
        (drive / "INFO_UF2.TXT").write_text(f"UF2 Bootloader v3.0\nBoard-ID: {board_id}\n")
        return drive

    other = mount("FEATHERBOOT", "SAMD21G18A-Feather-v0")
    for drive in (None, other):
        with pytest.raises(LinkError, match="no Pico in bootloader mode"):
            uf2.install_image(uf2.Image(image(), RP2040), drive)
    pico = mount("RPI-RP2", "RPI-RP2")
    uf2.install_image(uf2.Image(image(), RP2040), None)
    assert [path.read_bytes() for path in tmp_path.glob("media/*/*.uf2")] == [image()]
    assert list(pico.glob("*.uf2"))
    mount("RPI-RP21", "RPI-RP2")
    with pytest.raises(LinkError, match="Several"):
        uf2.install_image(uf2.Image(image(), RP2040), None)


def test_a_pico_2_takes_only_its_own_image(tmp_path):
    (tmp_path / "INFO_UF2.TXT").write_text("UF2 Bootloader v1.0\nBoard-ID: RP2350\n")
    (path := tmp_path / "image").write_bytes(image(1, 0xE48BFF57) + image(family=0xE48BFF59))
    assert uf2.read_image(path).processor == RP2350
    with pytest.raises(LinkError, match=r"for an RP2040, and the board at .* has an RP2350"):
        uf2.install_image(uf2.Image(image(), RP2040), tmp_path)
    assert not list(tmp_path.glob("*.uf2"))
    uf2.install_image(uf2.read_image(path), tmp_path)
    assert (tmp_path / "micropython.uf2").read_bytes() == path.read_bytes()
