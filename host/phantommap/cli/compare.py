"""`phantommap compare`"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from phantommap.cli.common import (
    EXISTING_FILE,
    json_option,
    next_step,
    print_json,
    print_table,
    quoted,
)
from phantommap.maps.fingers import NAMES

if TYPE_CHECKING:
    from phantommap.fitting.compare import Comparison
    from phantommap.session.record import Session


@click.command()
@click.argument("paths", metavar="SESSION SESSION...", nargs=-1, type=EXISTING_FILE)
@json_option
def command(paths: tuple[Path, ...], as_json: bool) -> None:
    """Show how a map has changed between sessions.

    Each session is compared with the one before it in time. A ± is how much two maps of unchanged
    skin could differ, given how sure each one is. A shift that the fingers share is stated once,
    and taken out.

    \b
    Example:
      phantommap compare p01-march.jsonl p01-june.jsonl
    """
    if len(paths) < 2:
        raise click.UsageError("Name at least two sessions to compare.")
    from phantommap.session.comparison import compare_sessions
    from phantommap.session.record import read_session

    sessions = list(map(read_session, paths))
    results = compare_sessions(sessions)
    if as_json:
        comparisons = [
            {"before": str(before.path), "after": str(after.path), "changed": comparison.changed}
            | asdict(comparison)
            for before, after, comparison in results
        ]
        print_json({"simulated": any(s.simulated for s in sessions), "comparisons": comparisons})
    else:
        for before, after, comparison in results:
            click.echo(f"From {_name(before)} to {_name(after)},")
            _print(comparison)
    latest = results[-1][1].path
    if results[-1][2].changed:
        next_step(
            "the map has changed, so fit the socket again: "
            f"phantommap assign {quoted(latest)} --array SOCKET"
        )
    else:
        next_step(f"phantommap report {quoted(latest)}")


def _name(session: "Session") -> str:
    simulated = ", simulated" if session.simulated else ""
    return f"{session.path} ({session.header.time.astimezone():%Y-%m-%d}{simulated})"


def _print(comparison: "Comparison") -> None:
    click.echo(f"on the {comparison.shared_mm2 / 100:.0f} cm² that both mapped:\n")
    if comparison.shift:
        click.echo(f"{comparison.shift.sentence}\nApart from that:\n")
    print_table(
        ("Finger", "Area, mm²", "Difference", "Moved, mm", "Overlap", "Verdict"),
        (
            (
                NAMES[f.finger],
                f"{f.area_before_mm2:.0f} to {f.area_after_mm2:.0f}",
                f"{f.area_after_mm2 - f.area_before_mm2:+.0f} ±{f.area_margin_mm2:.0f}",
                "-" if f.moved_mm is None else f"{f.moved_mm:.1f} ±{f.moved_margin_mm:.1f}",
                "-" if f.overlap_percent is None else f"{f.overlap_percent:.0f}%",
                f.verdict.upper() if f.changed else f.verdict,
            )
            for f in comparison.fingers
        ),
    )
    click.echo(f"\n{comparison.left_out}\n" if comparison.left_out else "")
