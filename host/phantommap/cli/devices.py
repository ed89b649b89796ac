"""`phantommap devices`."""

import click

from phantommap.cli.common import json_option, next_step, print_json, print_table


@click.command()
@json_option
def command(as_json: bool) -> None:
    """List the boards that are attached.

    It goes by what USB reports, and writes to none of them. The array is the one that a board had
    when this computer last used it.

    \b
    Example:
      phantommap devices
    """
    from phantommap.link.discovery import attached_boards, last_array
    from phantommap.link.uf2 import bootloader_drives

    boards = [board._asdict() | {"array": last_array(board)} for board in attached_boards()]
    drives = [str(drive) for drive in bootloader_drives()]
    if as_json:
        print_json({"boards": boards, "bootloader_drives": drives})
    elif boards or drives:
        rows = [
            (board["port"], board["serial_number"] or "", board["array"] or "not yet used here")
            for board in boards
        ]
        rows += [(drive, "", "none: in bootloader mode") for drive in drives]
        print_table(("Port", "ID", "Array"), rows)
    else:
        click.echo("No board is attached.")
    if drives:
        next_step("install everything with `phantommap flash --uf2 FILE --array ARRAY`.")
    elif boards:
        next_step(f"ask one with `phantommap status --port {boards[0]['port']}`.")
    else:
        next_step("connect one with a USB data cable, or try `phantommap simulate`.")
