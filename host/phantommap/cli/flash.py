"""`phantommap flash`."""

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
from phantommap.cli.ports import open_line, port_option
from phantommap.errors import PhantomMapError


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
      phantommap flash --array servo-4x6
      phantommap flash --array my-socket.toml --uf2 RPI_PICO.uf2
    """
    from phantommap.link import discovery, flashing
    from phantommap.link.repl import open_repl
    from phantommap.link.summary import summarise
    from phantommap.link.uf2 import install_image, read_image
    from phantommap.maps.board import load_board

    if drive and not uf2:
        raise click.UsageError("--drive goes with --uf2.")
    board = None if array is None else load_board(array)
    if uf2:
        before = set(discovery.attached_boards())
        install_image(read_image(uf2), drive)
        click.echo("MicroPython is copied. Waiting for the board to start.", err=True)
        port = discovery.await_new_board(before, port)

    with open_line(port) as (line, _):
        line.tell = lambda text: None  # the port comes and goes with each restart
        flashing.reach_repl(line)
        try:
            with progress_bar() as progress, open_repl(line) as repl:
                installed = flashing.install(repl, board, force, progress)
        except KeyboardInterrupt:
            raise PhantomMapError(
                "Flashing was interrupted. The outputs stay off until you run it again."
            ) from None
        device = flashing.await_firmware(line, installed.board)
        discovery.remember(device.unique_id, device.name)
        summary = summarise(device, device.status())

    if as_json:
        files = {"written": installed.written, "set_aside": installed.set_aside}
        print_json(summary | files)
    else:
        for path in installed.set_aside:
            click.echo(f"Kept the other program's file as {path}.")
        click.echo(
            f"Firmware {device.firmware} for {device.name} runs at {device.port}.\n"
            f"{len(installed.written)} files written and read back, {installed.unchanged} current."
        )
        if summary["profile"] == "valid":
            click.echo(f"The profile of {summary['wearer']!r} is kept.")
        elif summary["wearer"]:
            click.echo(
                f"The profile of {summary['wearer']!r} is kept, but does not fit this board."
            )
    next_step(summary["next"])
