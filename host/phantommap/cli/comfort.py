"""`phantommap comfort`"""

from pathlib import Path

import click

from phantommap.cli.common import FILE, json_option, next_step, print_json, print_table, quoted
from phantommap.cli.limb import Limb, limb_options
from phantommap.cli.method_options import modalities_on, modality_option
from phantommap.cli.ports import port_option
from phantommap.cli.simulated import Simulation, participant_options
from phantommap.errors import PhantomMapError


@click.command()
@click.argument("path", metavar="SESSION", type=FILE)
@port_option
@modality_option("all that the board has")
@click.option(
    "--actuator",
    "actuators",
    type=click.IntRange(0),
    multiple=True,
    help="Only this actuator of a socket. May be given several times.",
)
@limb_options
@participant_options
@json_option
def command(
    path: Path,
    port: str | None,
    modality: str | None,
    actuators: tuple[int, ...],
    limb: Limb,
    simulation: Simulation | None,
    as_json: bool,
) -> None:
    """Find the wearer's faintest and strongest comfortable levels.

    The level rises one small step per answer, and any key that is not listed aborts. A fitted
    socket gets a range for each actuator in use; any other array gets one range.

    \b
    Example:
      phantommap comfort p01.jsonl --wearer P01 --side left
    """
    from phantommap.cli.sitting import COMFORT_NOTICE, sitting
    from phantommap.session.comfort import Staircase

    with sitting(path, port, simulation, limb.header(path, may_ask=not simulation)) as sit:
        board = sit.device.board
        modalities = modalities_on(board, modality)
        if actuators and (board.is_matrix or max(actuators) >= board.count):
            raise PhantomMapError(
                f"{board.name} has no actuator {max(actuators)} with a range of its own. "
                "Leave --actuator out."
            )
        fitting = sit.journal.session.fitting_for(board)
        actuators = actuators or (fitting.active if fitting else ())
        with sit.on_board() as (examiner, rig):
            examiner.rest(COMFORT_NOTICE)
            for each in modalities:
                if actuators:
                    Staircase(examiner, rig).for_actuators(each, actuators)
                else:
                    Staircase(examiner, rig).for_array(each)

    comforts = sorted(rig.comforts.values(), key=lambda c: (c.modality, c.actuator is None))
    if as_json:
        names = ("modality", "actuator", "faintest", "strongest")
        print_json({"comfort": [{name: getattr(c, name) for name in names} for c in comforts]})
    else:
        rest = "others" if any(comfort.actuator is not None for comfort in comforts) else "all"
        print_table(
            ("Modality", "Actuator", "Faintest", "Strongest"),
            (
                (
                    c.modality,
                    rest if c.actuator is None else c.actuator,
                    f"{c.faintest / 10:g}%" if c.strongest else "none: stays still",
                    f"{c.strongest / 10:g}%",
                )
                for c in comforts
            ),
        )
    next_step(f"phantommap {'upload' if fitting else 'calibrate'} {quoted(path)}")
