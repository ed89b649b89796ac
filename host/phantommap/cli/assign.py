"""`phantommap assign`"""

from pathlib import Path
from typing import Any

import click

from phantommap.cli.common import EXISTING_FILE, FILE, Numbers, next_step, quoted
from phantommap.cli.fitting_common import show_socket, socket_arguments, socket_options
from phantommap.maps.geometry import Placement


@click.command()
@click.argument("session_path", metavar="SESSION", type=EXISTING_FILE)
@click.option(
    "--array",
    metavar="SOCKET",
    help="servo-4x6, hybrid-3x5, cuff-5 or a board file. By default the socket that the map was "
    "found on, or else servo-4x6.",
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
@click.option(
    "--out",
    type=FILE,
    metavar="NAME",
    help="Write the same files as layout, such as the true-scale template NAME.svg and NAME.pdf.",
)
@socket_options
def command(
    session_path: Path, place: tuple[float, ...] | None, as_json: bool, **options: Any
) -> None:
    """Place a fixed socket on the map, and assign its fingers.

    The array goes where the most fingers are felt right on a socket that sits a little crooked.
    Actuators that would probably mislead stay unused. A socket that was drilled, worn or given a
    place stays there, at later visits too.

    \b
    Example:
      phantommap assign p01.jsonl --array servo-4x6 --keep-out graft=30,60,20,10
    """
    from phantommap.report.socket_files import assign_socket

    placement = Placement(*place) if place else None
    socket = assign_socket(session_path, place=placement, **socket_arguments(**options))
    show_socket(socket, options["substitute"], as_json)
    next_step(f"with the socket attached, phantommap comfort {quoted(session_path)}, then upload")
