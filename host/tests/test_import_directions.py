"""Imports point one way; docs/architecture.md draws the same picture."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HOST = ROOT / "host" / "phantommap"
BELOW = {
    "maps": set(),
    "learn": {"maps"},
    "link": {"maps"},
    "fitting": {"maps", "learn"},
    "sim": {"maps", "link", "session"},
    "session": {"maps", "learn", "link", "fitting"},
    "parts": {"maps", "learn", "fitting"},
    "report": {"maps", "learn", "link", "fitting", "session", "parts"},
    "research": {"maps", "learn", "link", "fitting", "sim", "session", "report", "connection"},
    "web": {
        "maps",
        "learn",
        "link",
        "fitting",
        "sim",
        "session",
        "report",
        "research",
        "connection",
    },
    "cli": {
        "web",
        "maps",
        "learn",
        "link",
        "fitting",
        "sim",
        "session",
        "report",
        "research",
        "connection",
    },
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import, which this test cannot follow"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_every_package_has_a_place():
    assert {path.parent.name for path in HOST.glob("*/__init__.py")} == set(BELOW)


@pytest.mark.parametrize("package", BELOW)
def test_a_package_imports_only_those_below_it(package):
    allowed = {package, "errors", "files", *BELOW[package]}
    strays = [
        f"{path.name}: {'.'.join(name)}"
        for path in (HOST / package).rglob("*.py")
        for name in imports(path)
        if name[0] == "phantommap" and name[1] not in allowed
    ]
    assert strays == []


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("protocol/phantommap_protocol", {"phantommap", "phantommap_firmware", "machine", "os"}),
        ("firmware/phantommap_firmware", {"phantommap"}),
    ],
)
def test_the_board_s_code_needs_no_host(package, forbidden):
    used = {name[0] for path in (ROOT / package).rglob("*.py") for name in imports(path)}
    assert used
    assert not used & forbidden


def test_help_loads_no_numeric_library():
    code = (
        "import sys; from phantommap.cli.main import main; main(['--help'], standalone_mode=False);"
        "sys.exit(bool({'numpy', 'scipy', 'sklearn', 'matplotlib', 'rich'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "calibrate" in done.stdout
