"""Forces on standard input: a whole recording, or a live source."""

import os
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty, Queue

from phantommap.errors import PhantomMapError
from phantommap.link.forces import SampleReader, read_recording
from phantommap.link.streaming import Forces, Recording, Source
from phantommap.maps.tables import MAX_BYTES, Row

NAME = "standard input"
WHOLE_S = 0.3  # input that ends this soon after its first byte is a recording
CHUNK_BYTES, CHUNKS = 1 << 16, 16
MAX_LINE_BYTES = 10_000
OLDEST_LINES = 50  # of a backlog, these may hold the headings; then only the newest matters


def open_pipe(descriptor: int, rate_hz: float | None) -> Source:
    """With a rate, the input is a recording however long it takes to arrive."""
    chunks: Queue[bytes] = Queue(CHUNKS)

    def pump() -> None:  # on a thread, since Windows cannot poll a pipe
        with suppress(OSError):
            while chunk := os.read(descriptor, CHUNK_BYTES):
                chunks.put(chunk)
        chunks.put(b"")

    threading.Thread(target=pump, daemon=True).start()
    content = bytearray(chunk := chunks.get())
    end_s = time.monotonic() + WHOLE_S
    try:
        while chunk and len(content) <= MAX_BYTES:
            wait_s = None if rate_hz else max(0.0, end_s - time.monotonic())
            content += (chunk := chunks.get(timeout=wait_s))
    except Empty:
        return LivePipe(chunks, bytes(content))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "forces.csv")
        path.write_bytes(content)
        try:
            return Recording(read_recording(path, rate_hz))
        except PhantomMapError as error:
            raise PhantomMapError(str(error).replace(str(path), NAME)) from None


class LivePipe:
    """Each row is sent once, as it arrives, so that a source that stalls releases the socket."""

    duration_s: float | None = None

    def __init__(self, chunks: Queue[bytes], start: bytes):
        self.ended = False
        self._chunks = chunks
        self._unread = start
        self._reader = SampleReader(NAME)
        self._line_count = 0

    def forces(self, playing_s: float | None) -> Forces | None:
        for _ in range(self._chunks.qsize()):
            chunk = self._chunks.get()
            self._unread += chunk
            self.ended |= not chunk
        *lines, self._unread = self._unread.split(b"\n")
        if len(self._unread) > MAX_LINE_BYTES:
            raise PhantomMapError(f"A line of {NAME} does not end. Send a line per sample.")
        numbered = list(enumerate(lines, self._line_count + 1))
        self._line_count += len(lines)
        newest = None
        for number, line in numbered[:OLDEST_LINES] + numbered[OLDEST_LINES:][-1:]:
            if cells := _cells(line.decode("utf-8-sig", "replace").strip()):
                newest = self._reader.take(Row(number, cells)) or newest
        return newest.forces_mn if newest else None


def _cells(line: str) -> list[str]:
    separator = next((each for each in "\t;," if each in line), None)
    cells = [cell.strip(' "') for cell in line.rstrip("\t;,").split(separator)]
    return cells if any(cells) else []
