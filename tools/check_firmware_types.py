"""Runs mypy on everything that a Pico runs, against the Pico's own modules and standard library."""

import os
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

ROOT = Path(__file__).resolve().parents[1]
# They shadow the standard library, so they get a folder of their own.
STUBS = ("micropython-rp2-rpi_pico-stubs==1.25.0.post3", "micropython-stdlib-stubs==1.29.0.post2")
FOLDER = user_cache_path("phantommap") / "-".join(["stubs", *(s.split("==")[1] for s in STUBS)])
CODE = (
    "firmware/phantommap_firmware",
    "protocol/phantommap_protocol",
    "tools/firmware_bench/on_board",
)


def main() -> int:
    if not FOLDER.is_dir():
        install = ["pip", "install", "--quiet", "--target", str(FOLDER), *STUBS]
        subprocess.run([sys.executable, "-m", *install], check=True)
    options = ["--config-file", "firmware/mypy.ini", "--custom-typeshed-dir", str(FOLDER)]
    command = [sys.executable, "-m", "mypy", *options, *CODE]
    return subprocess.run(command, cwd=ROOT, env=os.environ | {"MYPYPATH": str(FOLDER)}).returncode


if __name__ == "__main__":
    sys.exit(main())
