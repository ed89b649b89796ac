"""A board's file system, reached through mpremote and MicroPython's raw REPL."""

import io
import struct
from ast import literal_eval
from binascii import b2a_base64, crc32
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from itertools import count
from typing import Any

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport

from phantommap.link.clock import Clock
from phantommap.link.errors import Disconnected, LinkError
from phantommap.link.line import POLL_S, Line
from phantommap.link.transport import Transport

TIMEOUT_S = 5  # of silence; erasing a block of flash can take 0.4 s
CHUNK_BYTES = 3072
STAGING = "/flashing.tmp"

# What comes out of mpremote when a reply is missing, short or garbled.
_LOST = (TransportError, struct.error, ValueError, SyntaxError, Disconnected)

Checksum = tuple[int, int]  # length and CRC-32

# Runs on the board. It reads files back there, which is quicker than sending them to the host.
# Every file is closed, an interrupted run's too: littlefs keeps pointing at one that is not.
_HELPERS = """\
import os,sys
from binascii import a2b_base64,crc32
try:f.close()
except NameError:pass
def checksum(p):
 n=c=0
 with open(p,'rb') as f:
  while 1:
   b=f.read(1024)
   if not b:return n,c
   n+=len(b);c=crc32(b,c)
def survey(p,d):
 try:m=os.stat(p)[0]
 except OSError:return d
 if m&0x4000:
  for n in os.listdir(p):survey(p+'/'+n,d)
 else:d[p]=checksum(p)
 return d
def contains(p,t):
 with open(p,'rb') as f:return t in f.read(4096)
def parents(p):
 p=p.split('/')
 for i in range(2,len(p)):
  try:os.mkdir('/'.join(p[:i]))
  except OSError:pass
"""


def checksum(data: bytes) -> Checksum:
    return len(data), crc32(data)


class Repl:
    def __init__(self, transport: SerialTransport):
        self._transport = transport

    def run(self, code: str) -> None:
        self._transport.exec(code)

    def evaluate(self, expression: str) -> Any:
        return literal_eval(self._transport.exec(f"print(repr({expression}))").decode().strip())

    def survey(self, paths: Iterable[str]) -> dict[str, Checksum]:
        """Every file at or under these paths."""
        found: dict[str, Checksum] = {}
        for path in paths:
            found |= self.evaluate(f"survey({path!r},{{}})")
        return found

    def contains(self, path: str, text: bytes) -> bool:
        return bool(self.evaluate(f"contains({path!r},{text!r})"))

    def read(self, path: str) -> bytes:
        return bytes(self._transport.fs_readfile(path, CHUNK_BYTES))

    def set_aside(self, path: str) -> str:
        """Rename a file, to a name that is free. Returns that name."""
        names = (f"{path}.{number}.bak" for number in count(1))
        name = next(name for name in names if not self.survey([name]))
        self._transport.exec(f"os.rename({path!r},{name!r})")
        return name

    def remove(self, path: str) -> None:
        self._transport.exec(f"os.remove({path!r})")

    def write(self, path: str, data: bytes) -> None:
        """The file appears whole or not at all, and only once it has been read back."""
        self._transport.exec(f"f=open({STAGING!r},'wb')")
        for start in range(0, len(data), CHUNK_BYTES):
            chunk = data[start : start + CHUNK_BYTES]
            # Less than half the length of mpremote's own encoding of compiled code.
            self._transport.exec(f"f.write(a2b_base64({b2a_base64(chunk, newline=False)!r}))")
        if self.evaluate(f"f.close() or checksum({STAGING!r})") != checksum(data):
            raise LinkError(
                f"{path} read back wrongly from the board. Try another USB cable, then run "
                "`phantommap flash` again."
            )
        self._transport.exec(f"parents({path!r});os.rename({STAGING!r},{path!r})")

    def reset(self) -> None:
        """Restart the board, which may take the port away before it has answered."""
        with suppress(*_LOST):
            self._transport.exec_raw_no_follow("import machine;machine.reset()")


class _Port:
    """Our open port, as mpremote expects one. Left to itself, it would wait for ever."""

    def __init__(self, transport: Transport, clock: Clock):
        self._transport, self._clock = transport, clock
        self._unread = bytearray()
        self.write = transport.write

    def inWaiting(self) -> int:
        self._unread += self._transport.read()
        return len(self._unread)

    def read(self, size: int) -> bytes:
        polls = 0
        while len(self._unread) < size and self.inWaiting() < size:
            if (polls := polls + 1) > TIMEOUT_S / POLL_S:
                raise TransportError("timed out")
            self._clock.sleep(POLL_S)
        data = bytes(self._unread[:size])
        del self._unread[:size]
        return data


@contextmanager
def open_repl(line: Line) -> Iterator[Repl]:
    """The board must already be at MicroPython's prompt, with no watchdog running."""
    port = line.port
    try:
        with redirect_stdout(io.StringIO()):  # mpremote prints what it did not expect
            transport = SerialTransport("loop://")  # it has to open something
            transport.serial = _Port(line.transport(), line.clock)
            transport.is_pty = True  # so that it waits in `read`, and not on the wall clock
            # Earlier greetings may have prompts on the way, which mpremote would take for its own.
            transport.serial.write(b"\r\x03\x01print(6*'sync')\x04")
            transport.read_until(1, b"sync" * 6)
            # A soft reset would run whatever boot.py is there.
            transport.enter_raw_repl(soft_reset=False)
            transport.exec(_HELPERS)
            yield Repl(transport)
    except TransportExecError as error:
        reason = error.error_output.strip().splitlines()[-1]
        if reason.endswith(("ENOSPC", " 28")):
            advice = "Its flash is full: delete other files with `mpremote rm`"
        else:
            advice = "Check the cable"
        raise LinkError(
            f"The board at {port} could not take the firmware ({reason:.80}). {advice}, then run "
            "`phantommap flash` again."
        ) from error
    except _LOST as error:
        raise LinkError(
            f"The board at {port} stopped answering during flashing. Its outputs stay off, and its "
            "profile is kept. Check its cable and power, then run `phantommap flash` again."
        ) from error
