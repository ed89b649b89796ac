"""Files in flash."""

import os


def read(path: str) -> bytes:
    """Empty if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def write(path: str, data: bytes) -> None:
    """Replace a file. littlefs renames atomically, so a power cut leaves the old or the new."""
    partial = path + ".new"
    with open(partial, "wb") as file:
        file.write(data)
    os.rename(partial, path)
