"""`phantommap fit`"""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phantommap.cli.common import (
    EXISTING_FILE,
    FILE,
    force_option,
    json_option,
    next_step,
    print_json,
    quoted,
    refuse_overwrite,
)
from phantommap.cli.limb_options import limb_options
from phantommap.cli.method_options import method_option, svm_options

if TYPE_CHECKING:
    from phantommap.session.intake import Intake


@click.command()
@click.argument("source", metavar="SESSION", type=EXISTING_FILE)
@click.option("--out", type=FILE, metavar="MAP", help="Write the map: a PNG, NPY or CSV file.")
@method_option
@click.option(
    "--save",
    type=FILE,
    metavar="SESSION",
    help="Keep a spreadsheet's answers as a new session, for `layout`, `assign` and `report`.",
)
@click.option(
    "--date",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help="With --save: the day of the visit. [default: today]",
)
@limb_options
@svm_options
@force_option
@json_option
def command(
    source: Path,
    out: Path | None,
    method: str | None,
    save: Path | None,
    date: datetime | None,
    intake: "Intake",
    svm_settings: dict[str, Any],
    force: bool,
    as_json: bool,
) -> None:
    """Learn and cross-validate the map of a session or spreadsheet.

    SESSION is a journal, or a sheet (CSV or workbook) with the columns x_mm, y_mm and finger.

    \b
    Example:
      phantommap fit p01.jsonl --out map.png
      phantommap fit clinic.xlsx --out map.png --save p02.jsonl --wearer P02
    """
    from phantommap.cli.hand_outs import limb_in_words
    from phantommap.cli.map_summary import after_upload, print_summary
    from phantommap.session.fit import fit

    refuse_overwrite(filter(None, (out, save)), force)
    found = fit(source, intake, method=method, options=svm_settings, out=out, save=save, date=date)
    if intake.scan or intake.girths:
        click.echo(limb_in_words(found.session.limb), err=True)
    if as_json:
        checked = asdict(found.validation) if found.validation else None
        grid = asdict(found.estimate.grid)
        print_json(found.summary() | {"grid": grid, "cross_validation": checked})
    else:
        print_summary(found)
    for text in found.warnings:
        click.echo(text, err=True)
    if found.session.path.exists():
        name = quoted(found.session.path)
        next_step(after_upload(found, f"phantommap layout {name}, or assign, or report"))
    else:
        next_step("add --save NAME.jsonl to fit a socket to these answers, or to report on them")
