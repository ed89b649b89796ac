"""Writing results. They are about a person, so they are as private as the session."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from phantommap.errors import PhantomMapError


def write_private(path: Path, content: bytes | str) -> None:
    """Readable by its owner only. A failure leaves any earlier file whole."""
    if not path.parent.is_dir():
        raise PhantomMapError(f"There is no folder {path.parent}. Make it, or use another path.")
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".")
    try:
        with open(descriptor, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(draft)
