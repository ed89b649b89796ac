"""`phantommap report`"""

from pathlib import Path

import click

from phantommap.cli.common import (
    EXISTING_FILE,
    FILE,
    force_option,
    next_step,
    quoted,
    refuse_overwrite,
)
from phantommap.report.paper import PAPERS


@click.command()
@click.argument("session_path", metavar="SESSION", type=EXISTING_FILE)
@click.option(
    "--out", type=FILE, help="Ends in .pdf or .html. By default SESSION's name with .html."
)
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
@click.option(
    "--paper",
    type=click.Choice(list(PAPERS), case_sensitive=False),
    default="a4",
    show_default=True,
    help="The PDF's paper size.",
)
@force_option
def command(
    session_path: Path, out: Path | None, earlier: int, truth: Path | None, paper: str, force: bool
) -> None:
    """Write a session's results as one web page, or as a PDF for the patient's file.

    \b
    Example:
      phantommap report p01.jsonl --out p01.pdf
    """
    from phantommap.maps.files import read_map
    from phantommap.report.page import write_report
    from phantommap.session.history import history_of
    from phantommap.session.mapping import estimate_map
    from phantommap.session.record import read_session

    session = read_session(session_path)
    out = out or session_path.with_suffix(".html")
    refuse_overwrite([out], force)
    true_labels = read_map(truth) if truth else None
    estimate = estimate_map(session)
    write_report(out, session, estimate, truth=true_labels, earlier=earlier, paper=paper)
    click.echo(f"Wrote {out}.")
    if estimate.doubt:
        click.echo(f"It shows no map. {estimate.doubt}")
    for warning in history_of(session).warnings:
        click.echo(warning, err=True)
    if out.suffix.lower() == ".pdf":
        next_step(f"open {out} to read or print it.")
    else:
        next_step(
            f"open {out} in a browser. For a PDF, add --out {quoted(out.with_suffix('.pdf'))}"
        )
