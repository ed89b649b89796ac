"""Options and output that the commands from map to socket share."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from phantommap.cli.common import (
    EXISTING_FILE,
    force_option,
    json_option,
    print_json,
    print_table,
)
from phantommap.maps.fingers import NAMES
from phantommap.maps.geometry import Patch
from phantommap.report.paper import PAPERS

if TYPE_CHECKING:
    from phantommap.fitting.result import Fitting
    from phantommap.maps.limb import Limb
    from phantommap.report.socket_files import FittedSocket

MOST_AREAS_LISTED = 4

Command = TypeVar("Command", bound=Callable[..., Any])

paper_option = click.option(
    "--paper",
    type=click.Choice(list(PAPERS), case_sensitive=False),
    default="a4",
    show_default=True,
    help="For the drilling template.",
)


def socket_options(command: Command) -> Command:
    """--json, and the options that `socket_arguments` takes."""
    options = (
        click.option(
            "--keep-out",
            multiple=True,
            metavar="[NAME=]X,Y,WIDTH,HEIGHT",
            help="Skin to leave alone at every visit, by its centre and size in mm; X,Y,DIAMETER "
            "for a round area, or squares of the printed grid such as C4:D5. Repeat for more. "
            "Painful skin and the limb's earlier areas are kept out too.",
        ),
        click.option(
            "--keep-out-file",
            multiple=True,
            type=EXISTING_FILE,
            help="A spreadsheet of such areas: x_mm, y_mm, and width_mm, height_mm or diameter_mm.",
        ),
        click.option(
            "--forget-keep-out",
            is_flag=True,
            help="Lift the areas given earlier in this session. Painful skin stays kept out.",
        ),
        _measure("--shift", "mm", "How far off the socket may sit on an ordinary day.", 5),
        _measure("--twist", "deg", "How far it may turn round the limb, if that is further.", 8),
        _measure("--slide", "mm", "How far it may slide along the limb, if that is further.", 0),
        click.option(
            "--substitute",
            is_flag=True,
            help="Give each finger that gets no actuator a site to learn, on map-free skin.",
        ),
        _measure("--clearance", "mm", "Between the skin and the printed cuff.", 1),
        _measure("--wall", "mm", "The printed cuff's thickness.", 3),
        _measure("--socket-wall", "mm", "The thickness of the socket under the drill guide.", 4),
        paper_option,
        force_option,
        json_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


def _measure(flag: str, unit: str, text: str, default: float) -> Callable[[Command], Command]:
    name = f"{flag[2:].replace('-', '_')}_{unit}"
    metavar = "DEGREES" if unit == "deg" else "MM"
    return click.option(
        flag, name, type=float, default=default, show_default=True, metavar=metavar, help=text
    )


def socket_arguments(
    keep_out: tuple[str, ...],
    keep_out_file: tuple[Path, ...],
    shift_mm: float,
    twist_deg: float,
    slide_mm: float,
    substitute: bool,
    clearance_mm: float,
    wall_mm: float,
    socket_wall_mm: float,
    **unchanged: Any,
) -> dict[str, Any]:
    """The options as `layout_socket` and `assign_socket` take them."""
    from phantommap.fitting.needs import Cuff, Needs

    return unchanged | {
        "keep_out": [*keep_out, *keep_out_file],
        "needs": Needs((), shift_mm, twist_deg, slide_mm, substitute),
        "cuff": Cuff(clearance_mm, wall_mm, socket_wall_mm),
    }


def show_socket(socket: "FittedSocket", substitute: bool, as_json: bool) -> None:
    fitting, limb = socket.fitting, socket.limb
    if as_json:
        more = {"files": list(map(str, socket.paths)), "simulated": socket.simulated}
        print_json(fitting_json(fitting, limb) | more | {"notes": socket.notes})
    else:
        print_fitting(fitting, limb)
        if fitting.unserved:
            click.echo(
                "No map-free skin or actuator is left for a substitute site."
                if substitute
                else "With --substitute, a finger without an actuator gets a site to learn."
            )
        if fitting.keep_out:
            click.echo(f"Kept out: {_areas(fitting.keep_out, fitting.keep_out_names)}.")
        electrodes = _areas(fitting.emg_areas) or "none found"
        click.echo(f"Map-free skin for EMG electrodes: {electrodes}.")
        if in_the_way := ", ".join(map(str, fitting.under_electrodes)):
            click.echo(f"To use it, take out these unused actuators: {in_the_way}.")
        if socket.simulated:
            click.echo("The map is a simulated participant's.")
        if socket.paths:
            click.echo(f"Wrote {', '.join(map(str, socket.paths))}.")
    for note in socket.notes:
        click.echo(note, err=True)


def fitting_json(fitting: "Fitting", limb: "Limb") -> dict[str, Any]:
    placement = fitting.placement
    names = dict(zip(fitting.keep_out, fitting.keep_out_names, strict=False))
    return {
        "board": fitting.board.name,
        "placement": {
            "x_mm": round(limb.wrapped(placement.x_mm), 6),
            "y_mm": placement.y_mm,
            "rotation_deg": placement.rotation_deg,
        },
        "shift_mm": fitting.shift_mm,
        "twist_deg": fitting.twist_deg,
        "slide_mm": fitting.slide_mm,
        "actuators": [
            {
                "actuator": actuator,
                "x_mm": _x_mm(limb, fitting.contact(actuator).x_mm, 3),
                "y_mm": fitting.contact(actuator).y_mm,
                "point_mm": limb.points_mm(fitting.contact(actuator)[:2]).round(2).tolist(),
                "finger": fitting.fingers[actuator],
                "chance": fitting.chances[actuator],
                "substitute": actuator in fitting.substitutes,
            }
            for actuator in fitting.active
        ],
        "absent": fitting.absent,
        "unserved": fitting.unserved,
        "mixed": fitting.mixed,
        "gap_mm": fitting.search.gap_mm,
        "surveyed": fitting.search.surveyed,
        "keep_out": [area._asdict() for area in fitting.keep_out],
        "keep_out_names": [names.get(area, "") for area in fitting.keep_out],
        "under_electrodes": fitting.under_electrodes,
        "emg_areas": [
            area._replace(x_mm=limb.wrapped(area.x_mm))._asdict() for area in fitting.emg_areas
        ],
    }


def print_fitting(fitting: "Fitting", limb: "Limb") -> None:
    from phantommap.fitting.result import shortfalls

    placement = fitting.placement
    turned = f", turned {placement.rotation_deg:g}°" if placement.rotation_deg else ""
    click.echo(
        f"{fitting.board.name}: {len(fitting.active)} of {fitting.board.count} actuators in use, "
        f"top left corner at x {_x_mm(limb, placement.x_mm):g}, y {placement.y_mm:g} mm{turned}.\n"
    )
    print_table(
        ("Finger", "Actuator", "x mm", "y mm", f"Felt right, {fitting.shift_mm:g} mm crooked"),
        (
            (
                NAMES[fitting.fingers[actuator]],
                actuator,
                f"{_x_mm(limb, fitting.contact(actuator).x_mm):g}",
                f"{round(fitting.contact(actuator).y_mm, 1):g}",
                "SUBSTITUTE: to be learnt"
                if actuator in fitting.substitutes
                else f"{min(math.floor(100 * fitting.chances[actuator]), 99)}%",
            )
            for actuator in sorted(fitting.active, key=fitting.fingers.__getitem__)
        ),
    )
    click.echo()
    for sentence in shortfalls(fitting):
        click.echo(sentence)


def _x_mm(limb: "Limb", x_mm: float, digits: int = 1) -> float:
    """Within the girth, also after rounding."""
    return round(limb.wrapped(round(x_mm, digits)), digits)


def _areas(areas: Sequence[Patch], names: Sequence[str] = ()) -> str:
    if len(areas) > MOST_AREAS_LISTED:
        return f"{len(areas)} areas"
    return "; ".join(
        "{}{:g}×{:g} mm at x {:g}, y {:g}".format(
            name and f"{name}, ", *(round(mm, 1) for mm in (*area[2:], *area[:2]))
        )
        for area, name in zip(areas, names or [""] * len(areas), strict=True)
    )
