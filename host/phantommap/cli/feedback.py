"""`phantommap feedback`."""

import sys
from contextlib import nullcontext
from math import ceil, isnan
from pathlib import Path

import click

from phantommap.cli.common import json_option, next_step, print_json, progress_bar
from phantommap.cli.ports import open_device, port_option


@click.command()
@click.argument(
    "forces",
    type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path),
    default="-",
)
@port_option
@click.option(
    "--rate",
    "rate_hz",
    type=click.FloatRange(0.1, 100_000),
    metavar="HZ",
    help="Rows per second, for a recording with no time column.",
)
@click.option(
    "--wait",
    "wait_s",
    type=click.IntRange(min=0),
    metavar="SECONDS",
    default=60,
    show_default=True,
    help="How long to wait for the wearer to arm the socket.",
)
@json_option
def command(
    forces: Path, port: str | None, rate_hz: float | None, wait_s: int, as_json: bool
) -> None:
    """Drive a socket with forces from a file or a pipe.

    FORCES is a table with the columns time_s, thumb, index, middle, ring and little, in newtons.
    Without it, standard input is read, and a live source's rows are sent as they arrive. The wearer
    arms the socket as usual. Everything is released when the forces end or stall, and on Ctrl-C.

    \b
    Examples:
      phantommap feedback grasp.csv
      python read_glove.py | phantommap feedback
    """
    from phantommap.link.force_pipe import open_pipe
    from phantommap.link.forces import read_recording
    from phantommap.link.streaming import Recording, await_arming, check_ready, stream

    if rate_hz and isnan(rate_hz):
        raise click.UsageError("--rate takes a number.")
    piped = str(forces) == "-"
    if piped and sys.stdin.isatty():
        raise click.UsageError("Name a file of forces, or pipe them in.")
    recording = None if piped else Recording(read_recording(forces, rate_hz))

    def prompt() -> None:
        click.echo("Hold the socket's arm button for 2 s.", err=True)

    with open_device(port) as connection:
        device = connection.device
        check_ready(device)
        source = recording or open_pipe(sys.stdin.fileno(), rate_hz)
        with connection.real_time():
            await_arming(device, source, wait_s, prompt)
        click.echo("Streaming. Ctrl-C releases.", err=True)
        live = source.duration_s is None
        total = None if source.duration_s is None else ceil(source.duration_s)
        with connection.real_time() if live else nullcontext(), progress_bar() as progress:
            seconds = stream(device, source, lambda done_s: progress("Forces", int(done_s), total))
    if as_json:
        print_json({"seconds": round(seconds, 2), "live": live})
    else:
        click.echo(f"Streamed {seconds:.1f} s of forces, then released.")
    next_step("hold the arm button for 2 s to give feedback from the socket's own sensors.")
