"""Writing a journal: one writer, and each line on disk before anything else happens."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from phantommap.errors import PhantomMapError
from phantommap.session.events import AnyEvent, Header
from phantommap.session.record import MAX_JOURNAL_BYTES, Session, read_journal

OWNER_ONLY = 0o600


class Journal:
    """An open session. `session` always agrees with the file."""

    def __init__(self, file: FileIO, session: Session) -> None:
        self._file = file
        self.session = session

    def append(self, *events: AnyEvent) -> None:
        lines = msgspec.json.Encoder().encode_lines(events)
        if self._file.tell() + len(lines) > MAX_JOURNAL_BYTES:
            raise PhantomMapError(f"{self.session.path} is full. Continue in a new session.")
        _write(self._file, lines)
        for event in events:
            self.session.apply(event)


def is_new(path: Path) -> bool:
    """Whether opening this path starts a session. An empty file holds nothing to lose."""
    return not path.exists() or path.stat().st_size == 0


@contextmanager
def open_journal(path: Path, header: Header | None = None) -> Iterator[Journal]:
    """Lock a session and open it for appending. With a header, start it if it is new."""
    if not path.parent.is_dir():
        raise PhantomMapError(f"There is no folder {path.parent}. Make it, or use another path.")
    real = path.resolve()
    lock = FileLock(real.with_name(f".{real.name}.lock"), timeout=0, mode=OWNER_ONLY)
    try:
        lock.acquire()
    except Timeout:
        raise PhantomMapError(
            f"Another phantommap command is writing {path}. Let it finish, or stop it."
        ) from None
    try:
        if header is not None and is_new(path):
            _create(real, header)
        session, whole_bytes = read_journal(path)
        with FileIO(path, "r+") as file:
            file.truncate(whole_bytes)
            file.seek(whole_bytes - 1)
            if file.read(1) != b"\n":
                _write(file, b"\n")
            yield Journal(file, session)
    finally:
        lock.release()


def _create(path: Path, header: Header) -> None:
    # Renamed into place, so that a crash never leaves half a header, which nothing could resume.
    draft = path.with_name(f".{path.name}.new")
    draft.unlink(missing_ok=True)
    with FileIO(draft, "x", opener=lambda name, flags: os.open(name, flags, OWNER_ONLY)) as file:
        _write(file, msgspec.json.encode(header) + b"\n")
    draft.replace(path)
    if os.name == "posix":  # the new name itself must survive a power cut
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _write(file: FileIO, line: bytes) -> None:
    start = file.tell()
    try:
        while line:
            line = line[file.write(line) :]
        os.fsync(file.fileno())
    except OSError as error:
        with suppress(OSError):  # otherwise the next open drops the torn line
            file.truncate(start)
            file.seek(start)
        raise PhantomMapError(
            f"Could not write to {file.name}: {error.strerror}. Every earlier answer is saved. "
            "Free some disk space, then run the same command to go on."
        ) from error
