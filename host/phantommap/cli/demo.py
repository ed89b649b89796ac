"""`phantommap demo`"""

from itertools import count
from pathlib import Path

import click

from phantommap.cli.common import (
    FOLDER,
    json_option,
    next_step,
    print_json,
    print_table,
)
from phantommap.cli.web import open_pages, web_flag
from phantommap.maps.fingers import NAMES

DEFAULT_FOLDER = "phantommap-demo"


@click.command()
@click.option("--out", type=FOLDER, help=f"Where to write. [default: a new {DEFAULT_FOLDER}]")
@click.option(
    "--seed", type=click.IntRange(0, 2**31), default=0, metavar="N", help="Another wearer's map."
)
@web_flag
@json_option
def command(out: Path | None, seed: int, web: bool, as_json: bool) -> None:
    """Run the whole path on a simulated limb, wearer and board.

    It maps a whole forearm, with the adaptive method and with the paper's. It then designs a cuff
    to print, uploads the profile, power-cycles the cuff, and presses each fingertip with no host.
    With --web you are the operator, and press the fingertips yourself.

    \b
    Example:
      phantommap demo --out demo
      phantommap demo --web
    """
    from phantommap.research.demo import Demo

    if out is None:
        names = (f"{DEFAULT_FOLDER}-{n}" if n > 1 else DEFAULT_FOLDER for n in count(1))
        out = next(path for path in map(Path, names) if not path.exists())
    demo = Demo(out, seed, say=lambda text: click.echo(text, err=as_json))
    if web:
        from phantommap.web.demo import play

        with open_pages() as desk:
            play(desk, demo)
        return
    errors_percent, finger_errors_percent, felt, socket = demo.run()
    if as_json:
        print_json(
            {
                "simulated": True,
                "error_percent": errors_percent,
                "finger_error_percent": finger_errors_percent,
                "files": [str(path) for path in socket.paths],
                "felt": {NAMES[finger]: [NAMES[f] for f in felt[finger]] for finger in felt},
                "report": str(demo.report),
            }
        )
    else:
        click.echo()
        print_table(
            ("Fingertip pressed", "The simulated wearer felt"),
            (
                (NAMES[finger], " and ".join(NAMES[f] for f in fingers) or "no finger")
                for finger, fingers in felt.items()
            ),
        )
        click.echo()
    next_step(f"open {demo.report} in a browser")
