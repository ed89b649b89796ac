"""Files in flash."""

import json
import os

from phantommap_protocol.records import CONFIG_FILE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def config() -> "dict[str, Any]":
    """It takes several kilobytes, so parts copy what they need and let it go."""
    return json.loads(read(CONFIG_FILE))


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
