"""Options and output that the commands share."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from phantommap.errors import PhantomMapError

T = TypeVar("T")

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
force_option = click.option("--force", is_flag=True, help="Replace files that already exist.")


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


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
    """Yield the items behind a progress bar, drawn on standard error if that is a terminal."""
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    yield from track(
        items, label, total, console=console, transient=True, disable=not console.is_terminal
    )


def next_step(text: str) -> None:
    """Every command ends with this. It goes to standard error, so results can be piped."""
    click.echo(f"Next: {text}", err=True)
