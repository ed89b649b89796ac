"""The generated parts of docs/hardware.md."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from phantommap.maps.board import board_text, socket_board

TOOL = Path(__file__).parents[2] / "tools" / "make_hardware_docs.py"


def run(*arguments):
    return subprocess.run([sys.executable, TOOL, *arguments], capture_output=True, text=True)


def test_the_manual_matches_the_board_files():
    result = run("--check")
    assert result.returncode == 0, result.stderr


def test_a_labs_own_board_file_gets_its_own_wiring(tmp_path):
    centres_mm = [(10 + 15 * (n % 6), 10 + 15 * (n // 6)) for n in range(17)]
    board = socket_board("lab", centres_mm, (10, 10), (100, 60), ["pressure"])
    (tmp_path / "lab.toml").write_text(
        board_text(board).replace("arm_button = 14", "arm_button = 21")
    )
    arguments = (tmp_path / "lab.toml", "--out", tmp_path)
    assert run(*arguments).returncode == 0

    page = (tmp_path / "wiring.md").read_text(encoding="utf-8")
    assert "| 21 | 27 | Controls: arm and stop button |" in page
    assert "| **16**: 0x41/0 | 70 | 40 |" in page
    assert "| 17 | Micro servo" in page and "Coin motor" not in page
    labels = list(ElementTree.parse(tmp_path / "wiring.svg").getroot().itertext())
    assert {"GP21, pin 27", "Servos 0–15", "Servos 16", "address pins high: A0"} <= set(labels)
    assert "already exists" in run(*arguments).stderr
