"""`phantommap reproduce`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phantommap.cli.common import (
    EXISTING_FILE,
    FOLDER,
    json_option,
    next_step,
    print_json,
    print_table,
    progress,
)
from phantommap.research.names import EXPERIMENTS

if TYPE_CHECKING:
    from phantommap.research.tables import Table

BESIDE_COLUMNS = 4  # with more, a published figure in each cell does not fit 80 columns


@click.command()
@click.argument("maps", nargs=-1, type=EXISTING_FILE)
@click.option("--out", type=FOLDER, help="[default: reproduction, or reproduction-quick]")
@click.option("--quick", is_flag=True, help="A few maps only: a check, not a result.")
@click.option(
    "--only",
    type=click.Choice(EXPERIMENTS),
    metavar="NAME",
    multiple=True,
    help=f"Run this experiment; may be repeated. One of {', '.join(EXPERIMENTS)}.",
)
@click.option(
    "--method",
    "methods",
    metavar="MODULE:CLASS",
    multiple=True,
    help="A method of your own, to run beside ours in curves and limbs; may be repeated.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="Of the generated maps.")
@click.option("--jobs", type=click.IntRange(1, 256), help="Processes. [default: one per core]")
@click.option("--force", is_flag=True, help="Work the results out again, and replace the files.")
@json_option
def command(
    maps: tuple[Path, ...],
    out: Path | None,
    quick: bool,
    only: tuple[str, ...],
    methods: tuple[str, ...],
    seed: int,
    jobs: int | None,
    force: bool,
    as_json: bool,
) -> None:
    """Repeat the paper's experiments, and compare methods on whole limbs.

    Each experiment writes CSV tables and a plot. MAPS are map files or NPZ sets of your own, which
    take the place of the paper's five reported maps. The same command resumes an interrupted run.

    \b
    Example:
      phantommap reproduce --quick
      phantommap reproduce --only limbs
      phantommap reproduce arm1.png arm2.csv --only reported
    """
    from phantommap.maps.files import read_maps

    own = [labels for path in maps for labels in read_maps(path)]

    from phantommap.research.reproduce import reproduce
    from phantommap.research.study import FULL, QUICK

    out = out or Path("reproduction-quick" if quick else "reproduction")
    options: dict[str, Any] = {"seed": seed, "force": force, "jobs": jobs or -1}
    results = {}
    for name, table in reproduce(
        out,
        QUICK if quick else FULL,
        only=only,
        maps=own,
        methods=methods,
        progress=progress,
        **options,
    ):
        results[name] = {"title": table.title, "note": table.note, "rows": table.rows}
        if not as_json:
            _print(table)
    if as_json:
        print_json({"out": str(out), "quick": quick, "experiments": results})
    then = " For figures to quote, run it without --quick." if quick else ""
    next_step(f"open the tables and plots in {out}.{then}")


def _print(table: "Table") -> None:
    from phantommap.research.tables import PUBLISHED

    beside = len(table.values) <= BESIDE_COLUMNS
    lines, bracketed = [], False
    for row in table.rows:
        ours = [_text(name, row[name]) for name in table.values]
        theirs = [_text(name, row.get(name + PUBLISHED)) for name in table.values]
        keys = " ".join(str(row[key]) for key in table.keys)
        if beside:
            bracketed |= any(theirs)
            ours = [f"{a} ({b})" if b else a for a, b in zip(ours, theirs, strict=True)]
        lines.append([keys, *ours])
        if any(theirs) and not beside:
            lines.append(["  published", *theirs])
    maps = {row.get("maps") for row in table.rows}
    count = f"{maps.pop()} maps, " if len(maps) == 1 and None not in maps else ""
    click.echo(f"{table.title} ({count}simulated)")
    print_table([", ".join(table.keys), *table.values], lines)
    click.echo(f'Answering "nothing" everywhere: E_A {table.baseline:.1f}%.', nl=False)
    click.echo(" In brackets: as published." if bracketed else "")
    click.echo(f"{table.note}\n" if table.note else "")


def _text(name: str, value: object) -> str:
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if name == "p":
        return f"{value:.2g}"
    return f"{value:.2f}" if value < 9.995 else f"{value:.1f}"
