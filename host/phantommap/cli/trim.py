"""`phantommap trim`."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack

import click

from phantommap.cli.bench import KeyTrimmer, TerminalBuilder, read_line
from phantommap.cli.common import json_option, next_step, print_json
from phantommap.cli.ports import open_device, port_option


@click.command()
@port_option
@click.option(
    "--servo",
    "servos",
    type=click.IntRange(min=0),
    metavar="N",
    multiple=True,
    help="Trim this servo, counting from 0. Can be repeated.  [default: those with no trim]",
)
@click.option("--all", "every", is_flag=True, help="Trim every servo again.")
@click.option("--show", is_flag=True, help="Only print the stored trim.")
@json_option
def command(
    port: str | None, servos: Sequence[int], every: bool, show: bool, as_json: bool
) -> None:
    """Set each servo's rest and maximum, off the limb.

    At a terminal, the arrow keys move the servo. From a pipe, the first line is "yes", and each
    other line is SERVO REST_US MAXIMUM_US, as --show prints them. Each servo is stored at once.

    \b
    Examples:
      phantommap trim
      phantommap trim --show --port sim:hybrid-3x5
    """
    from phantommap.link import trimming
    from phantommap.link.summary import advise

    piped = not show and not sys.stdin.isatty()
    if piped and (servos or every):
        raise click.UsageError("From a pipe, each line names its servo.")
    with open_device(port) as connection:
        device = connection.device
        before = trimming.stored_trims(device)
        if piped:
            trimming.restore_trims(device, TerminalBuilder(), iter(read_line, None))
        elif not show and (chosen := servos or [i for i, t in enumerate(before) if every or not t]):
            with connection.real_time(), ExitStack() as stack:
                trimming.trim_servos(device, KeyTrimmer(stack), chosen)
        trims, advice = device.trims(), advise(device, device.status())

    if as_json:
        pairs = [trim and {"rest_us": trim[0], "maximum_us": trim[1]} for trim in trims]
        print_json({"array": device.name, "trims": pairs})
    else:
        click.echo("servo  rest_us  maximum_us")
        for servo, trim in enumerate(trims):
            click.echo("{:5}  {:>7}  {:>10}".format(servo, *trim or ("-", "-")))
    if any(old and old != new for old, new in zip(before, trims, strict=True)):
        next_step("run `phantommap comfort SESSION` and `upload` again: a new trim voids comfort.")
    elif None in trims or show:
        next_step(advice)
    elif trims == before:
        next_step("nothing has changed. Use --servo N or --all to trim again.")
    else:
        next_step("check the wiring with `phantommap selftest`.")
