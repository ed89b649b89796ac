"""The operator's keys, from a terminal or a pipe."""

import os
import select
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

ENTER = "\n"
ESCAPE = "\x1b"
BACKSPACE = "\x7f"
END = "\x04"  # Ctrl-D, or the terminal has gone

if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def single_keys() -> Iterator[None]:
        yield

    def _read(timeout_s: float | None) -> str | None:
        deadline_s = None if timeout_s is None else time.monotonic() + timeout_s
        while not msvcrt.kbhit():
            if deadline_s is not None and time.monotonic() >= deadline_s:
                return None
            time.sleep(0.01)
        key = msvcrt.getwch()
        return ESCAPE + msvcrt.getwch() if key in "\x00\xe0" else key

else:
    import termios
    import tty

    @contextmanager
    def single_keys() -> Iterator[None]:
        """While this lasts, a terminal hands over each key at once, and does not echo it."""
        if not sys.stdin.isatty():
            yield
            return
        saved = termios.tcgetattr(sys.stdin)
        tty.setcbreak(sys.stdin, termios.TCSANOW)
        try:
            yield
        finally:
            if sys.stdin.isatty():  # a closed window has nothing to restore
                termios.tcsetattr(sys.stdin, termios.TCSANOW, saved)

    def _read(timeout_s: float | None) -> str | None:
        stdin = sys.stdin.fileno()
        if not select.select([stdin], [], [], timeout_s)[0]:
            return None
        key = os.read(stdin, 1)
        # An arrow or Page Up is an escape sequence with digits in it, and must not count as them.
        while _unfinished(key) and select.select([stdin], [], [], 0.02)[0]:
            key += os.read(stdin, 1) or b"~"
        return key.decode(errors="replace") or END

    def _unfinished(key: bytes) -> bool:
        if key.startswith(ESCAPE.encode()):
            return len(key) == 1 or key[1:] in (b"[", b"O") or (len(key) > 2 and key[-1] < 0x40)
        return key[:1] >= b"\xc0" and len(key) < 4 and "\ufffd" in key.decode(errors="replace")


def read_key(timeout_s: float | None = None) -> str | None:
    """One key from a terminal inside `single_keys`, or None if none came in time."""
    key = _read(timeout_s)
    return {"\r": ENTER, "\b": BACKSPACE}.get(key, key) if key else None
