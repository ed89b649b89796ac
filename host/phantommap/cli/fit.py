"""`phantommap fit`"""

from dataclasses import asdict
from datetime import UTC, datetime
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
    print_table,
    quoted,
    refuse_overwrite,
)
from phantommap.cli.limb import Limb, limb_options
from phantommap.cli.method_options import method_option, settings_with
from phantommap.cli.svm_options import svm_options
from phantommap.errors import PhantomMapError
from phantommap.maps.fingers import NAMES

if TYPE_CHECKING:
    from phantommap.learn.validation import Validation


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
    limb: Limb,
    svm_settings: dict[str, Any],
    force: bool,
    as_json: bool,
) -> None:
    """Learn and cross-validate the map of a session or spreadsheet.

    SESSION is a journal, or a CSV, TSV or XLSX sheet with the columns x_mm, y_mm and finger.

    \b
    Example:
      phantommap fit p01.jsonl --out map.png
      phantommap fit clinic.xlsx --out map.png --save p02.jsonl --wearer P02
    """
    from msgspec.structs import replace

    from phantommap.cli.map_summary import print_summary, summarise
    from phantommap.learn.validation import cross_validate
    from phantommap.maps.files import check_map_path, write_map
    from phantommap.maps.tables import TABLE_SUFFIXES
    from phantommap.session.from_sheet import sheet_events
    from phantommap.session.journal import OWNER_ONLY, open_journal
    from phantommap.session.mapping import answered_calibration
    from phantommap.session.record import Session, read_session

    is_sheet = source.suffix.lower() in TABLE_SUFFIXES
    if save and not is_sheet:
        raise PhantomMapError(f"--save is for a spreadsheet, and {source} is none. Leave it out.")
    if date and not save:
        raise PhantomMapError("--date is the date of a saved session. Add --save NAME.jsonl.")
    if out:
        check_map_path(out)
        if out.exists() and out.samefile(source):
            raise PhantomMapError(f"The map would replace the answers in {out}. Use another name.")
    refuse_overwrite(filter(None, (out, save)), force)

    if is_sheet:
        events = sheet_events(source)
        # Unless saved, the session is only in memory, under a name that no file has.
        path = save or source.with_name(f"{source.name}.jsonl")
        header = limb.header(path)
        session = Session(path, replace(header, time=date.replace(tzinfo=UTC)) if date else header)
        for event in events:
            session.apply(event)
    else:
        limb.header(source)
        session = read_session(source)
    settings = settings_with(session.settings, method, svm_settings)
    calibration = answered_calibration(session, settings)
    estimate = calibration.estimate()
    if save:
        with open_journal(save, session.header) as journal:
            journal.append(settings, *events)
    if estimate.doubt:
        saved = f" The answers are saved in {save}." if save else ""
        raise PhantomMapError(f"No map is drawn from {source}. {estimate.doubt}{saved}")
    if out:
        out.touch(OWNER_ONLY)
        write_map(out, estimate.labels)

    validation = cross_validate(calibration.method, calibration.surface, calibration.observations)
    summary = summarise(session, settings.method, estimate)
    if as_json:
        checked = asdict(validation) if validation else None
        print_json(summary | {"grid": asdict(estimate.grid), "cross_validation": checked})
    else:
        print_summary(summary, estimate)
        if validation:
            _print_validation(validation)
    if is_sheet and not save:
        next_step("add --save NAME.jsonl to fit a socket to these answers, or to report on them")
    else:
        next_step(f"phantommap layout {quoted(save or source)}, or assign, or report")


def _print_validation(validation: "Validation") -> None:
    click.echo(
        f"\nCross-validation by probe ({validation.repeats} x {validation.folds} folds): "
        f"{validation.error_percent:.0f}% of held-out answers were missed;\n"
        f'saying "nothing" everywhere misses {validation.baseline_error_percent:.0f}%. '
        "Questions at borders make this exceed\nthe error by area."
    )
    print_table(
        ("Answer", "Times given", "Sensitivity"),
        (
            (NAMES[label], validation.counts[label], f"{percent:.0f}%")
            for label, percent in validation.sensitivity_percent.items()
        ),
    )
