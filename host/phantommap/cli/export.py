"""`phantommap export`"""

from pathlib import Path

import click

from phantommap.cli.common import (
    EXISTING_FILE,
    FOLDER,
    force_option,
    next_step,
    quoted,
    refuse_overwrite,
)
from phantommap.errors import PhantomMapError

FORMATS = ("csv", "png", "svg", "mat")


@click.command()
@click.argument("session_path", metavar="SESSION", type=EXISTING_FILE)
@click.option("--out", type=FOLDER, help="The folder to fill. By default SESSION's name + -export.")
@click.option(
    "--format",
    "formats",
    type=click.Choice(FORMATS, case_sensitive=False),
    multiple=True,
    help="Write only this kind of file; mat is for MATLAB. Repeat for more.",
)
@force_option
def command(session_path: Path, out: Path | None, formats: tuple[str, ...], force: bool) -> None:
    """Write the map and answers as CSV, PNG, SVG and MATLAB files.

    \b
    Example:
      phantommap export p01.jsonl --out p01-export
    """
    from phantommap.report.exports import exported_files
    from phantommap.report.output import write_private
    from phantommap.session.mapping import estimate_map
    from phantommap.session.record import read_session

    session = read_session(session_path)
    if out and out.suffix.lower()[1:] in FORMATS and not out.is_dir():
        raise click.UsageError(
            f"--out names a folder, not a file. Use --out {out.with_suffix('')} "
            f"--format {out.suffix[1:]}."
        )
    out = out or session_path.with_name(f"{session_path.stem}-export")
    estimate = estimate_map(session)
    if estimate.doubt and any([*out.glob("map*"), *out.glob("cells.csv")]):
        raise PhantomMapError(
            f"{out} holds a map that the answers no longer support. Use another --out."
        )
    files = exported_files(session, estimate, formats or FORMATS)
    refuse_overwrite((out / name for name in files), force)
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name, content in sorted(files.items()):
        write_private(out / name, content)
        click.echo(out / name)
    if estimate.doubt:
        click.echo(f"No map was written. {estimate.doubt}", err=True)
    next_step(f"for a page to print, phantommap report {quoted(session_path)}")
