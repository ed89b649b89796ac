"""Writing results. They are about a person, so they are as private as the session."""

import tempfile
from pathlib import Path

from phantommap.errors import PhantomMapError


def write_private(path: Path, content: bytes | str) -> None:
    """Readable by its owner only. A failure leaves any earlier file whole."""
    if not path.parent.is_dir():
        raise PhantomMapError(f"There is no folder {path.parent}. Make it, or use another path.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
            draft = Path(folder, path.name)
            draft.touch(0o600)
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error  # not the draft's name
