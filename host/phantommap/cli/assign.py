"""`phantommap assign`"""

from pathlib import Path

import click

from phantommap.cli.common import EXISTING_FILE, json_option, next_step, print_json
from phantommap.cli.fitting_common import (
    fitting_json,
    needs_options,
    print_fitting,
    print_spare_skin,
    read_needs,
)


@click.command()
@click.argument("session_path", metavar="SESSION", type=EXISTING_FILE)
@click.option(
    "--array",
    help="The socket: servo-4x6, hybrid-3x5 or a board file. By default the one that the session "
    "was last on, or else servo-4x6.",
)
@needs_options
@json_option
def command(
    session_path: Path,
    array: str | None,
    areas: tuple[str, ...],
    area_files: tuple[Path, ...],
    forget: bool,
    shift_mm: float,
    substitute: bool,
    as_json: bool,
) -> None:
    """Place a fixed socket on the map, and give its actuators fingers.

    \b
    Example:
      phantommap assign p01.jsonl --array servo-4x6 --keep-out 30,60,20,10
    """
    from phantommap.fitting.assign import assign
    from phantommap.maps.board import load_board
    from phantommap.session.events import Fitted
    from phantommap.session.fitting import check_fits_round, needs_of, worn_placement
    from phantommap.session.journal import open_journal
    from phantommap.session.mapping import estimate_map

    asked = read_needs(areas, area_files, shift_mm, substitute)
    with open_journal(session_path) as journal:
        session = journal.session
        board = load_board(array or "servo-4x6")
        check_fits_round(session, board)
        estimate = estimate_map(session)
        placement = worn_placement(session, board)
        needs = needs_of(session, estimate.grid, asked, forget)
        fitting = assign(
            estimate, board, needs, placement=placement, move_mm=0 if placement else 10
        )
        journal.append(Fitted(fitting, "assign"))
    if as_json:
        print_json(fitting_json(fitting))
    else:
        print_fitting(fitting)
        print_spare_skin(fitting, substitute)
    next_step(f"phantommap upload {session_path}")
