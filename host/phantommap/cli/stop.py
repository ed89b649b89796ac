"""`phantommap stop`."""

import click

from phantommap.cli.common import json_option, next_step, print_json
from phantommap.cli.ports import port_option
from phantommap.errors import PhantomMapError

BY_HAND = "If anything still presses, push the board's button or switch it off."


@click.command()
@port_option
@json_option
def command(port: str | None, as_json: bool) -> None:
    """Release everything at once.

    Feedback or a session ends, also if another program holds the port (except on Windows). With
    no --port, every board that this computer has used before is stopped.

    \b
    Example:
      phantommap stop --port sim:servo-4x6
    """
    from phantommap.connection import stop
    from phantommap.link import discovery

    ports = [port] if port else discovery.known_boards() or [discovery.only_board()]
    stopped, failures = [], []
    for each in ports:
        try:
            stopped.append({"port": each, "confirmed": stop(each)})
        except PhantomMapError as error:
            failures.append(str(error))
    if as_json:
        print_json({"stopped": stopped})
    else:
        for board in stopped:
            held = "Sent a stop to {port}. Another program holds the port, so it is not confirmed."
            click.echo(("Stopped {port}." if board["confirmed"] else held).format_map(board))
    if failures:
        raise PhantomMapError(" ".join(["The stop is not confirmed.", BY_HAND, *failures]))
    if all(board["confirmed"] for board in stopped):
        next_step("the wearer can start feedback again by holding the arm button for 2 s.")
    else:
        next_step(f"check that it has released. {BY_HAND}")
