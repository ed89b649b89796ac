import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import phantommap_firmware

TOOL = Path(__file__).parents[2] / "tools" / "make_firmware_docs.py"


def test_the_protocol_and_safety_pages_are_current_and_every_guard_is_in_the_code():
    result = subprocess.run([sys.executable, TOOL, "--check"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_firmware_has_the_packages_version():
    assert version("phantommap") == phantommap_firmware.VERSION
