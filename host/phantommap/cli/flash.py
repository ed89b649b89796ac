"""`phantommap flash`."""

import sys
from pathlib import Path

import click

from phantommap.cli.common import (
    EXISTING_FILE,
    FOLDER,
    json_option,
    next_step,
    print_json,
    progress_bar,
)
from phantommap.cli.ports import port_option


@click.command()
@port_option
@click.option(
    "--array",
    metavar="ARRAY",
    help="What is wired to the board: a built-in array or a board file.  [default: as before]",
)
@click.option(
    "--uf2", type=EXISTING_FILE, help="First install this MicroPython on a Pico in bootloader mode."
)
@click.option("--drive", type=FOLDER, help="That Pico's drive, if it is not found by itself.")
@click.option("--force", is_flag=True, help="Rename another program's main.py, and go on.")
@json_option
def command(
    port: str | None,
    array: str | None,
    uf2: Path | None,
    drive: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Install or update the firmware.

    Every file is read back. The trim and the profile are kept. If it is interrupted, the outputs
    stay off, and running it again finishes the job.

    \b
    Examples:
      phantommap flash --array cuff-5
      phantommap flash --array my-socket.toml --uf2 RPI_PICO.uf2
    """
    from phantommap.connection import open_line
    from phantommap.link import flashing
    from phantommap.link.summary import summarise
    from phantommap.maps.board import load_board
    from phantommap.maps.board_wiring import WE16_WARNING

    if drive and not uf2:
        raise click.UsageError("--drive goes with --uf2.")
    board = None if array is None else load_board(array)
    if uf2:
        click.echo("Copying MicroPython, and waiting for the board to start.", err=True)
        port = flashing.install_micropython(uf2, drive, port)
    with open_line(port) as (line, _):
        flashing.reach_repl(line, _warn)  # before the progress bar takes the screen
        with progress_bar() as progress:
            device, installed = flashing.flash(line, board, force, progress)
        summary = summarise(device, device.status())

    found = installed.board.microcontroller
    if board and board.microcontroller.has_radio and not found.has_radio:
        click.echo(
            f"The board file names a {board.microcontroller.name}, but this MicroPython is a "
            f"{found.name}'s. On a W, the LED stays dark until you install the W's image.",
            err=True,
        )
    if installed.board.forces.source == "ability-hand":
        click.echo(WE16_WARNING, err=True)
    if as_json:
        files = {"written": installed.written, "set_aside": installed.set_aside}
        print_json(summary | files | {"microcontroller": found.name})
    else:
        for path in installed.set_aside:
            click.echo(f"Kept the other program's file as {path}.")
        click.echo(
            f"Firmware {device.firmware} for {device.name} runs on a {found.name}, at "
            f"{device.port}.\n"
            f"{len(installed.written)} files written and read back, {installed.unchanged} current."
        )
        if summary["profile"] == "valid":
            click.echo(f"The profile of {summary['wearer']!r} is kept.")
        elif summary["wearer"]:
            click.echo(
                f"The profile of {summary['wearer']!r} is kept, but does not fit this board."
            )
    next_step(summary["next"])


def _warn(text: str) -> None:
    click.echo(text, err=True)
    if sys.stdin.isatty():
        click.confirm("Go on?", abort=True, err=True)
