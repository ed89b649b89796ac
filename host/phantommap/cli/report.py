"""`phantommap report`"""

from pathlib import Path

import click

from phantommap.cli.common import EXISTING_FILE, FILE, force_option, next_step, refuse_overwrite
from phantommap.errors import PhantomMapError


@click.command()
@click.argument("session_path", metavar="SESSION", type=EXISTING_FILE)
@click.option("--out", type=FILE, help="The page to write. By default SESSION's name with .html.")
@click.option(
    "--earlier",
    type=click.IntRange(0),
    default=2,
    show_default=True,
    metavar="N",
    help="How many earlier sessions of this limb, from the same folder, to compare with.",
)
@click.option(
    "--truth", type=EXISTING_FILE, metavar="MAP", help="The true map, to score the result against."
)
@force_option
def command(
    session_path: Path, out: Path | None, earlier: int, truth: Path | None, force: bool
) -> None:
    """Write a session's results as one printable HTML page.

    \b
    Example:
      phantommap report p01.jsonl --out p01.html
    """
    from phantommap.maps.files import read_map
    from phantommap.report.page import write_report
    from phantommap.session.mapping import estimate_map
    from phantommap.session.record import read_session

    session = read_session(session_path)
    out = out or session_path.with_suffix(".html")
    if out.suffix.lower() not in (".html", ".htm"):
        raise PhantomMapError(
            f"A report's name ends in .html. Rename {out}. For a PDF, print it from a browser."
        )
    refuse_overwrite([out], force)
    true_labels = read_map(truth) if truth else None
    estimate = estimate_map(session)
    write_report(out, session, estimate, truth=true_labels, earlier=earlier)
    click.echo(f"Wrote {out}.")
    if estimate.doubt:
        click.echo(f"It shows no map. {estimate.doubt}")
    next_step(f"open {out} in a browser, and print it from there.")
