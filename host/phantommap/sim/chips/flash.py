"""The part of the Pico's flash chip that holds littlefs."""

import mmap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from littlefs import LittleFS, UserContext

from phantommap.errors import PhantomMapError

BLOCK_BYTES = 4096
BLOCK_COUNT = 352
PAGE_BYTES = 256
SIZE_BYTES = BLOCK_BYTES * BLOCK_COUNT
ERASE_US = 45_000
PROGRAM_US = 700


class Flash:
    """NOR flash that can lose power half way through an operation. With a path, it persists."""

    def __init__(self, path: Path | None = None):
        self.memory: Any = bytearray(b"\xff") * SIZE_BYTES
        if path:
            if not path.exists():
                path.write_bytes(self.memory)
            if path.stat().st_size != SIZE_BYTES:
                raise PhantomMapError(
                    f"{path} is no flash image. Remove it, or use another folder."
                )
            with path.open("r+b") as file:
                self.memory = mmap.mmap(file.fileno(), SIZE_BYTES)
        self.operations = 0
        self.cut_at: int | None = None  # the value of `operations` that is left half done
        self.on_write: Callable[[], None] = lambda: None

    def close(self) -> None:
        if isinstance(self.memory, mmap.mmap):
            self.memory.close()

    def read(self, address: int, size: int) -> bytes:
        return bytes(self.memory[address : address + size])

    def program(self, address: int, data: bytes) -> bool:
        """Clear bits. False if the power failed."""
        bits = int.from_bytes(self.read(address, len(data))) & int.from_bytes(data)
        return self._write(address, bits.to_bytes(len(data)))

    def erase(self, address: int) -> bool:
        """Set every bit of a block. False if the power failed."""
        return self._write(address, b"\xff" * BLOCK_BYTES)

    def _write(self, address: int, data: bytes) -> bool:
        self.operations += 1
        self.on_write()
        survived = self.operations != self.cut_at
        size = len(data) if survived else len(data) // 2
        self.memory[address : address + size] = data[:size]
        return survived

    def list_files(self) -> list[str]:
        walk = self._snapshot().walk("/")
        return sorted(f"{top}/{name}".lstrip("/") for top, _, names in walk for name in names)

    def read_file(self, path: str) -> bytes:
        files = self._snapshot()
        with files.open(path, "rb") as file:
            return file.read()

    def write_files(self, contents: Mapping[str, bytes | None]) -> None:
        """Change files as a chip programmer would, with the board off. None removes one."""
        files = self._snapshot()
        for path, data in contents.items():
            if data is None:
                files.remove(path)
                continue
            files.makedirs(path.rpartition("/")[0], exist_ok=True)
            with files.open(path, "wb") as file:
                file.write(data)
        self.memory[:] = files.context.buffer

    def _snapshot(self) -> LittleFS:
        """A copy of the file system, as a boot would find it now."""
        return mount(UserContext(buffer=bytearray(self.memory)))


def mount(device: UserContext) -> LittleFS:
    """Mount with MicroPython's settings. Like the Pico, format whatever fails to mount."""
    return LittleFS(
        device,
        block_size=BLOCK_BYTES,
        block_count=BLOCK_COUNT,
        read_size=32,
        prog_size=PAGE_BYTES,
        cache_size=4 * PAGE_BYTES,
        lookahead_size=32,
        block_cycles=100,
    )
