"""`phantommap assign`"""

from pathlib import Path

import click

from phantommap.cli.common import (
    EXISTING_FILE,
    FILE,
    Numbers,
    force_option,
    json_option,
    next_step,
    quoted,
)
from phantommap.cli.fitting_common import (
    TEMPLATE_SUFFIXES,
    needs_options,
    output_paths,
    paper_option,
    read_needs,
    show_new_fitting,
)
from phantommap.maps.geometry import Placement


@click.command()
@click.argument("session_path", metavar="SESSION", type=EXISTING_FILE)
@click.option(
    "--array",
    metavar="SOCKET",
    help="servo-4x6, hybrid-3x5 or a board file. By default the socket that the map was found on, "
    "or else servo-4x6.",
)
@click.option(
    "--at",
    "place",
    type=Numbers(2, 3),
    metavar="X,Y[,DEGREES]",
    help="Where a socket that is already made has its array's top left corner, and its turn.",
)
@click.option(
    "--move",
    "move_mm",
    type=click.IntRange(0, 100),
    metavar="MM",
    help="How far the array may move from its place, if it has one (by default not at all), or "
    "else overhang the map (by default 10).",
)
@needs_options
@click.option(
    "--out", type=FILE, metavar="NAME", help="Write a true-scale template: NAME.svg and NAME.pdf."
)
@paper_option
@force_option
@json_option
def command(
    session_path: Path,
    array: str | None,
    place: tuple[float, ...] | None,
    move_mm: int | None,
    areas: tuple[str, ...],
    area_files: tuple[Path, ...],
    forget: bool,
    shift_mm: float,
    substitute: bool,
    out: Path | None,
    paper: str,
    force: bool,
    as_json: bool,
) -> None:
    """Place a fixed socket on the map, and assign its fingers.

    The array goes where the most fingers are felt right on a socket that sits a little crooked.
    Actuators that would probably mislead stay unused. A socket that the map was found on, or that
    `layout` designed, stays where it is.

    \b
    Example:
      phantommap assign p01.jsonl --array servo-4x6 --keep-out 30,60,20,10
    """
    from phantommap.maps.board import load_board
    from phantommap.session.events import Fitted
    from phantommap.session.fitting import assign_socket, last_socket, needs_of
    from phantommap.session.journal import open_journal
    from phantommap.session.mapping import estimate_map

    asked = read_needs(areas, area_files, shift_mm, substitute)
    paths = output_paths(out, TEMPLATE_SUFFIXES, force) if out else []
    with open_journal(session_path) as journal:
        session = journal.session
        board = load_board(array) if array else last_socket(session) or load_board("servo-4x6")
        estimate = estimate_map(session)
        needs = needs_of(session, estimate.grid, asked, forget)
        placement = Placement(*place) if place else None
        fitting = assign_socket(session, estimate, board, needs, placement, move_mm)
        if paths:
            from phantommap.report.template import write_template

            write_template(fitting, paths, session, paper=paper)
        journal.append(Fitted(fitting, "assign"))
    show_new_fitting(fitting, needs, paths, session.simulated, as_json)
    next_step(f"with the socket attached, phantommap comfort {quoted(session_path)}, then upload")
