"""`phantommap wiring`."""

from pathlib import Path

import click

from phantommap.cli.common import FILE, force_option, next_step, quoted, refuse_overwrite
from phantommap.files import write_whole


@click.command()
@click.argument("array")
@click.option("--out", type=FILE, help="An .html or .pdf file.  [default: NAME-build.html]")
@force_option
def command(array: str, out: Path | None, force: bool) -> None:
    """Write an array's build sheet: wiring, parts and power.

    ARRAY is a built-in array or a board file.

    \b
    Examples:
      phantommap wiring cuff-5
      phantommap wiring my-socket.toml --out my-socket.pdf
    """
    from phantommap.maps.board import load_board
    from phantommap.report.build_sheet import build_sheet

    board = load_board(array)
    out = out or Path(f"{board.name}-build.html")
    if out.suffix.lower() not in (".html", ".htm", ".pdf"):
        raise click.BadParameter("give a name that ends in .html or .pdf.", param_hint="--out")
    refuse_overwrite([out], force)
    write_whole(out, build_sheet(board, suffix=out.suffix))
    click.echo(f"Wrote {out}.")
    next_step(f"build it, then run `phantommap flash --array {quoted(array)}`.")
