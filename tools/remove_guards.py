"""Removes each safety guard in turn, on a copy of the tree, and shows that its test then fails."""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

import click

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = ("firmware/phantommap_firmware", "protocol/phantommap_protocol")
TESTS = "firmware/tests"


class Guard(NamedTuple):
    rule: str
    hazard: str
    guard: str
    file: str
    code: str
    removed: str
    test: str

    @property
    def path(self) -> str:
        """The file that holds the code, from the root."""
        paths = [f"{package}/{self.file}" for package in PACKAGES]
        holders = [path for path in paths if _count(ROOT / path, self.code) == 1]
        if len(holders) != 1:
            raise click.ClickException(f"{self.file} must hold {self.code!r} exactly once.")
        return holders[0]

    @property
    def test_path(self) -> str:
        for path in (ROOT / TESTS).glob("test_*.py"):
            if _count(path, f"def {self.test}("):
                return f"{TESTS}/{path.name}"
        raise click.ClickException(f"There is no {self.test} in {TESTS}.")


def _count(path: Path, text: str) -> int:
    return path.read_text(encoding="utf-8").count(text) if path.is_file() else 0


def read_guards() -> list[Guard]:
    text = Path(__file__).with_name("guards.toml").read_text(encoding="utf-8")
    return [Guard(**entry) for entry in tomllib.loads(text)["guards"]]


def run_tests(copy: Path, guards: list[Guard]) -> int:
    """pytest's exit status: 0 if the tests pass, and 1 if one fails."""
    tests = sorted({f"{guard.test_path}::{guard.test}" for guard in guards})
    # Bytecode is cached by size and second, which two versions of one file can share.
    search = os.pathsep.join(str((copy / package).parent) for package in PACKAGES)
    environment = {"PYTHONPATH": search, "PYTHONDONTWRITEBYTECODE": "1"}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    command = [sys.executable, "-m", "pytest", "-x", "--import-mode=importlib", *tests]
    result = subprocess.run(command, cwd=copy, env=os.environ | environment, capture_output=True)
    return result.returncode


@click.command(help=__doc__)
@click.argument("words", nargs=-1)
def main(words: tuple[str, ...]) -> None:
    guards = [g for g in read_guards() if not words or any(word in g.test for word in words)]
    unnoticed = 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder)
        for part in (*PACKAGES, TESTS):
            shutil.copytree(ROOT / part, copy / part, ignore=shutil.ignore_patterns("__pycache__"))
        if not guards or run_tests(copy, guards) != 0:
            raise click.ClickException(
                "These tests must exist, and pass with their guards in place."
            )
        for guard in guards:
            source = (copy / guard.path).read_text(encoding="utf-8")
            mutant = source.replace(guard.code, guard.removed)
            compile(mutant, guard.path, "exec")  # a syntax error would fail any test
            (copy / guard.path).write_text(mutant, encoding="utf-8")
            noticed = run_tests(copy, [guard]) == 1
            (copy / guard.path).write_text(source, encoding="utf-8")
            unnoticed += not noticed
            click.echo(f"{'fails' if noticed else 'STILL PASSES':12} {guard.hazard}")
    click.echo(f"{len(guards) - unnoticed} of {len(guards)} tests fail without their guard.")
    sys.exit(bool(unnoticed))


if __name__ == "__main__":
    main()
