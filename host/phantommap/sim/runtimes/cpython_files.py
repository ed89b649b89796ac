"""MicroPython's `os` and `open` for the CPython runtime, on real littlefs."""

from collections.abc import Callable, Iterator
from typing import Any

from littlefs import LFSFile, LittleFSError, UserContext, lfs

from phantommap.sim.chips.flash import BLOCK_BYTES, mount
from phantommap.sim.runtimes.pico import EIO, Halt, Pico

DIRECTORY, REGULAR = 0x4000, 0x8000


class _Device(UserContext):
    """An exception cannot pass through littlefs, so a halt becomes an I/O error on the way."""

    def __init__(self, pico: Pico):
        self._pico = pico

    def read(self, cfg: Any, block: int, off: int, size: int) -> bytearray:
        return bytearray(self._pico.read_flash(block * BLOCK_BYTES + off, size))

    def prog(self, cfg: Any, block: int, off: int, data: bytes) -> int:
        return self._write(self._pico.program_flash, block * BLOCK_BYTES + off, bytes(data))

    def erase(self, cfg: Any, block: int) -> int:
        return self._write(self._pico.erase_flash, block * BLOCK_BYTES)

    def _write(self, operation: Callable[..., None], *arguments: Any) -> int:
        try:
            operation(*arguments)
        except Halt:
            return -EIO
        return 0


class FileSystem:
    """Stands in for the `os` module."""

    def __init__(self, pico: Pico):
        self._pico = pico
        self.urandom = pico.random_bytes
        self.open_files: list[LFSFile] = []  # littlefs points at these until they are closed
        try:
            self._mounted = mount(_Device(pico))
        finally:
            pico.check()

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._pico.check()
        try:
            return function(self._mounted.fs, *arguments)
        except LittleFSError as error:
            raise OSError(-error.code, error.name.replace("LFS_ERR_", "E")) from None
        finally:
            self._pico.check()

    def open(self, path: str, mode: str = "r") -> "File":
        return File(self, self.call(lfs.file_open, path, mode.replace("t", "")), "b" in mode)

    def read(self, path: str) -> bytes | None:
        try:
            with self.open(path, "rb") as file:
                return file.read()
        except OSError:
            return None

    def mkdir(self, path: str) -> None:
        self.call(lfs.mkdir, path)

    def remove(self, path: str) -> None:
        self.call(lfs.remove, path)

    rmdir = remove

    def rename(self, old: str, new: str) -> None:
        self.call(lfs.rename, old, new)

    def sync(self) -> None:
        """littlefs keeps nothing back once a file is closed."""

    def stat(self, path: str) -> tuple[int, ...]:
        entry = self.call(lfs.stat, path or "/")
        kind, size = (DIRECTORY, 0) if entry.type == entry.TYPE_DIR else (REGULAR, entry.size)
        return (kind, 0, 0, 0, 0, 0, size, 0, 0, 0)

    def listdir(self, path: str = "/") -> list[str]:
        return self.call(lambda _: self._mounted.listdir(path or "/"))

    def ilistdir(self, path: str = "/") -> Iterator[tuple[str, int, int, int]]:
        for name in self.listdir(path):
            entry = self.stat(f"{path}/{name}")
            yield name, entry[0], 0, entry[6]


class File:
    def __init__(self, files: FileSystem, handle: LFSFile, binary: bool):
        self._files, self._handle, self._binary = files, handle, binary
        files.open_files.append(handle)

    def __enter__(self) -> "File":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self, size: int = -1) -> Any:
        size = self._call(lfs.file_size) if size < 0 else size
        data = self._call(lfs.file_read, size)
        return data if self._binary else data.decode()

    def readinto(self, buffer: bytearray) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def write(self, data: Any) -> int:
        return self._call(lfs.file_write, data.encode() if isinstance(data, str) else bytes(data))

    def flush(self) -> None:
        self._call(lfs.file_sync)

    def close(self) -> None:
        if self._handle in self._files.open_files:
            try:
                self._call(lfs.file_close)
            finally:
                self._files.open_files.remove(self._handle)

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        if self._handle not in self._files.open_files:
            raise ValueError("the file is closed")
        return self._files.call(function, self._handle, *arguments)
