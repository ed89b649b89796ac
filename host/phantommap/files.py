"""Writing results. They are about a person, so they are as private as the session."""

import os
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from phantommap.errors import PhantomMapError


def write_whole(path: Path, content: bytes | str) -> None:
    """Readable by its owner only. A failure leaves any earlier file whole."""
    write_together({path: content})


def write_together(contents: Mapping[Path, bytes | str]) -> None:
    """As `write_whole`, and no file is replaced until all of them are on the disk."""
    with ExitStack() as folders:
        drafts = {}
        try:
            for path, content in contents.items():
                if not path.parent.is_dir():
                    raise PhantomMapError(
                        f"There is no folder {path.parent}. Make it, or use another path."
                    )
                folder = tempfile.TemporaryDirectory(dir=path.parent, prefix=".")
                drafts[path] = Path(folders.enter_context(folder), path.name)
                drafts[path].touch(0o600)
                with drafts[path].open("wb") as file:
                    file.write(content.encode() if isinstance(content, str) else content)
                    file.flush()
                    os.fsync(file.fileno())
            for path, draft in drafts.items():
                draft.replace(path)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from error  # not the draft's name
