"""`phantommap layout`"""

from pathlib import Path
from typing import Any

import click

from phantommap.cli.common import EXISTING_FILE, FILE, Numbers, next_step, quoted
from phantommap.cli.fitting_common import show_socket, socket_arguments, socket_options
from phantommap_protocol.codes import MAX_SOCKET_ACTUATORS


@click.command()
@click.argument("session_path", metavar="SESSION", type=EXISTING_FILE)
@click.option(
    "--out",
    type=FILE,
    metavar="NAME",
    help="Write the board file NAME.toml, the drilling template NAME.svg and NAME.pdf, the build "
    "sheet, and with girths or a scan the cuff NAME.stl and NAME.3mf. By default the session's "
    "name with -socket added.",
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
    type=click.Choice(["servo", "vibrator", "hybrid"], case_sensitive=False),
    help="What each actuator is; a hybrid has both.  [default: servo with pca9685, else vibrator]",
)
@click.option(
    "--driver",
    type=click.Choice(["pca9685", "pwm", "drv2605l"], case_sensitive=False),
    default="pca9685",
    show_default=True,
    help="What drives them; pwm is the Pico's own pins.",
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
@socket_options
def command(
    session_path: Path,
    kind: str | None,
    driver: str,
    footprint: tuple[float, ...],
    spacing: tuple[float],
    as_json: bool,
    **options: Any,
) -> None:
    """Design a socket: its template, board file and printed parts.

    Each actuator goes where it is felt as its finger alone, even if the socket sits a little
    crooked. Where the map has no room for more of those, fewer are placed.

    \b
    Example:
      phantommap layout p01.jsonl --actuators 5 --driver pwm --keep-out graft=30,60,20,10
    """
    from phantommap.fitting.needs import Design
    from phantommap.report.socket_files import layout_socket

    design = Design(kind, driver, (footprint[0], footprint[-1]), spacing[0])
    socket = layout_socket(session_path, design=design, **socket_arguments(**options))
    show_socket(socket, options["substitute"], as_json)
    next_step(
        f"test the sites with phantommap verify {quoted(session_path)} --manual, print at 100%, "
        f"build the socket, then phantommap flash --array {quoted(socket.paths[0])}"
    )
