"""`sys.stdin` and `sys.stdout`, over USB."""

import _pico


class _Bytes:
    def read(self, count: int) -> bytes:
        return _pico.read_usb(count)

    def readinto(self, buffer: bytearray, count: int | None = None) -> int:
        count = len(buffer) if count is None else min(count, len(buffer))
        buffer[:count] = _pico.read_usb(count)
        return count

    def write(self, data: bytes, *limits: int) -> int:
        """As any MicroPython stream: `limits` is a length, or an offset and a length."""
        start, count = ((0, len(data)), (0,) + limits, limits)[len(limits)]  # noqa: RUF005
        return _pico.write_usb(bytes(data[start : start + count]))


class _Text:
    def __init__(self) -> None:
        self.buffer = _Bytes()

    def read(self, count: int) -> str:
        return self.buffer.read(count).decode().replace("\r", "\n")

    def write(self, text: str) -> int:
        return self.buffer.write(text.replace("\n", "\r\n").encode())


stdin = _Text()
stdout = _Text()
