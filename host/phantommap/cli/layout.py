"""`phantommap layout`"""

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
from phantommap.errors import PhantomMapError
from phantommap_protocol.codes import MAX_SOCKET_ACTUATORS

KINDS = {"servo": ("pressure",), "vibrator": ("vibration",), "hybrid": ("pressure", "vibration")}


@click.command()
@click.argument("session_path", metavar="SESSION", type=EXISTING_FILE)
@click.option(
    "--out",
    type=FILE,
    metavar="NAME",
    help="Write the board file NAME.toml, and the drilling template NAME.svg and NAME.pdf. By "
    "default the session's name with -socket added.",
)
@click.option(
    "--actuators",
    type=click.IntRange(1, MAX_SOCKET_ACTUATORS),
    default=24,
    show_default=True,
    help="The most to place.",
)
@click.option(
    "--kind",
    type=click.Choice(list(KINDS), case_sensitive=False),
    default="servo",
    show_default=True,
    help="What each actuator is; a hybrid has both.",
)
@click.option(
    "--footprint",
    type=Numbers(1, 2),
    default="10,10",
    show_default=True,
    metavar="WIDTH,HEIGHT",
    help="The skin that one touches, in mm.",
)
@click.option(
    "--spacing",
    type=Numbers(1),
    default="14",
    show_default=True,
    metavar="MM",
    help="The least distance between two centres.",
)
@needs_options
@paper_option
@force_option
@json_option
def command(
    session_path: Path,
    out: Path | None,
    actuators: int,
    kind: str,
    footprint: tuple[float, ...],
    spacing: tuple[float],
    areas: tuple[str, ...],
    area_files: tuple[Path, ...],
    forget: bool,
    shift_mm: float,
    substitute: bool,
    paper: str,
    force: bool,
    as_json: bool,
) -> None:
    """Design a socket: a drilling template and a board file.

    Each actuator goes where it is felt as its finger even if the socket sits a little crooked.
    Where the map has no room for more of those, fewer are placed.

    \b
    Example:
      phantommap layout p01.jsonl --actuators 20 --keep-out 30,60,20,10
    """
    from phantommap.fitting.layout import ROUGH_PERCENT, Parts, layout
    from phantommap.maps.board import board_text
    from phantommap.report.output import write_private
    from phantommap.report.template import write_template
    from phantommap.session.events import Fitted
    from phantommap.session.fitting import needs_of
    from phantommap.session.journal import open_journal
    from phantommap.session.mapping import estimate_map

    asked = read_needs(areas, area_files, shift_mm, substitute)
    out = out or session_path.with_name(f"{session_path.stem}-socket")
    paths = board_path, *templates = output_paths(out, (".toml", *TEMPLATE_SUFFIXES), force)
    parts = Parts(actuators, (footprint[0], footprint[-1]), spacing[0], KINDS[kind])
    with open_journal(session_path) as journal:
        session = journal.session
        estimate = estimate_map(session)
        if not estimate.doubt and (error := estimate.expected_error_percent or 0) >= ROUGH_PERCENT:
            raise PhantomMapError(
                f"The map is only a rough guess, with {error:.0f}% of its skin expected to be "
                "wrong, and holes cannot be moved. Ask more questions with `phantommap calibrate "
                f"{quoted(session_path)} --answers N`, or use `assign` with a fixed socket."
            )
        needs = needs_of(session, estimate.grid, asked, forget)
        fitting = layout(estimate, needs, parts)
        write_template(fitting, templates, session, paper=paper)
        write_private(board_path, board_text(fitting.board))
        journal.append(Fitted(fitting, "layout"))
    show_new_fitting(fitting, needs, paths, session.simulated, as_json)
    next_step(
        f"print at 100%, build the socket, then phantommap flash --array {quoted(board_path)}"
    )
