"""Options and output that the commands share."""

import json
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import length_hint
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import click

from phantommap.errors import PhantomMapError

T = TypeVar("T")

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
force_option = click.option("--force", is_flag=True, help="Replace files that already exist.")


class Numbers(click.ParamType):
    """Millimetres or degrees with commas between them, in one of the given counts."""

    name = "numbers"
    LARGEST = 1000

    def __init__(self, *counts: int) -> None:
        self.counts = counts

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[float, ...]:
        try:
            numbers = tuple(map(float, value.split(",")))
        except ValueError:
            numbers = ()
        if len(numbers) not in self.counts or not all(abs(n) <= self.LARGEST for n in numbers):
            self.fail(
                f"give {' or '.join(map(str, self.counts))} numbers up to {self.LARGEST} with "
                f"commas between them, such as 12.5,-4, not {value!r}."
            )
        return numbers


class Millimetres(click.IntRange):
    name = "whole number of millimetres"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return "MM"

    def fail(self, message: str, *args: Any, **kwargs: Any) -> NoReturn:
        super().fail(f"give whole millimetres, from {self.min} to {self.max}.", *args, **kwargs)


def refuse_overwrite(paths: Iterable[Path], force: bool) -> None:
    """Call this before the work starts, with every file that it will write."""
    for path in paths:
        if not path.exists():
            continue
        if path.suffix.lower() == ".jsonl":
            raise PhantomMapError(f"{path} is a session, and is never replaced. Use another name.")
        if not force:
            raise PhantomMapError(f"{path} already exists. Use another name, or add --force.")


def print_json(result: Any) -> None:
    click.echo(json.dumps(result, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    Console(markup=False, emoji=False, highlight=False).print(table)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int | None], None]]:
    """Gives a function of label, done and total. Drawn on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda label, done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda label, done, total: bar.update(
            task, description=label, completed=done, total=total
        )


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the items behind a progress bar."""
    total = total or length_hint(items) or None
    with progress_bar() as update:
        update(label, 0, total)
        for done, item in enumerate(items, 1):
            yield item
            update(label, done, total)


def next_step(text: str) -> None:
    """Every command ends with this. It goes to standard error, so results can be piped."""
    click.echo(f"Next: {text}", err=True)


def quoted(word: Path | str) -> str:
    """A name as it must be typed in a command, so that pasting the command is safe."""
    return f'"{word}"' if sys.platform == "win32" else shlex.quote(str(word))
