"""Options and output that the commands from map to socket share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from phantommap.cli.common import EXISTING_FILE, print_json, print_table, refuse_overwrite
from phantommap.errors import PhantomMapError
from phantommap.fitting.needs import ORDINARY, Needs
from phantommap.fitting.result import Fitting
from phantommap.maps.fingers import NAMES
from phantommap.maps.geometry import Patch
from phantommap.report.paper import PAPERS

TEMPLATE_SUFFIXES = (".svg", ".pdf")

Command = TypeVar("Command", bound=Callable[..., Any])


def needs_options(command: Command) -> Command:
    """The options that `read_needs` takes, and --forget-keep-out."""
    options = (
        click.option(
            "--keep-out",
            "areas",
            multiple=True,
            metavar="X,Y,WIDTH,HEIGHT",
            help="Skin to leave alone, by its centre and size in mm; X,Y,DIAMETER for a round "
            "area. Repeat for more. Painful skin and the session's earlier areas are kept out too.",
        ),
        click.option(
            "--keep-out-file",
            "area_files",
            multiple=True,
            type=EXISTING_FILE,
            help="A spreadsheet of such areas: x_mm, y_mm, and width_mm, height_mm or diameter_mm.",
        ),
        click.option(
            "--forget-keep-out",
            "forget",
            is_flag=True,
            help="Drop the areas given earlier. Painful skin stays kept out.",
        ),
        click.option(
            "--shift",
            "shift_mm",
            type=click.IntRange(0, 20),
            default=round(ORDINARY.shift_mm),
            show_default=True,
            metavar="MM",
            help="How crooked the socket may sit on an ordinary day.",
        ),
        click.option(
            "--substitute",
            is_flag=True,
            help="Give each finger that gets no actuator a site to learn, on map-free skin.",
        ),
    )
    for option in reversed(options):
        command = option(command)
    return command


paper_option = click.option(
    "--paper",
    type=click.Choice(list(PAPERS), case_sensitive=False),
    default="a4",
    show_default=True,
    help="For the drilling template.",
)


def output_paths(stem: Path, suffixes: tuple[str, ...], force: bool) -> list[Path]:
    """The files that --out names. Any one of their suffixes may have been typed with it."""
    if not stem.name:
        raise PhantomMapError("--out needs a name, such as p01-socket.")
    if not stem.parent.is_dir():
        raise PhantomMapError(f"There is no folder {stem.parent}. Make it, or use another path.")
    name = stem.stem if stem.suffix.lower() in suffixes else stem.name
    paths = [stem.with_name(name + suffix) for suffix in suffixes]
    refuse_overwrite(paths, force)
    return paths


def read_needs(
    areas: tuple[str, ...], area_files: tuple[Path, ...], shift_mm: float, substitute: bool
) -> Needs:
    from phantommap.fitting.keep_out import parse_area, read_areas

    keep_out = [parse_area(text) for text in areas]
    for path in area_files:
        keep_out += read_areas(path)
    return Needs(tuple(keep_out), shift_mm, substitute)


def show_new_fitting(
    fitting: Fitting, needs: Needs, paths: list[Path], simulated: bool, as_json: bool
) -> None:
    if as_json:
        print_json(fitting_json(fitting) | {"files": list(map(str, paths)), "simulated": simulated})
        return
    print_fitting(fitting)
    if fitting.unserved:
        click.echo(
            "No map-free skin or actuator is left for a substitute site."
            if needs.substitute
            else "With --substitute, a finger without an actuator gets a site to learn."
        )
    if fitting.keep_out:
        click.echo(f"Kept out: {_areas(fitting.keep_out)}.")
    click.echo(f"Map-free skin for EMG electrodes: {_areas(fitting.emg_areas) or 'none found'}.")
    if in_the_way := ", ".join(map(str, fitting.under_electrodes)):
        click.echo(f"To use it, take out these unused actuators: {in_the_way}.")
    if simulated:
        click.echo("The map is a simulated participant's.")
    if paths:
        click.echo(f"Wrote {', '.join(map(str, paths))}.")


def fitting_json(fitting: Fitting) -> dict[str, Any]:
    placement = fitting.placement
    return {
        "board": fitting.board.name,
        "placement": {
            "x_mm": placement.x_mm,
            "y_mm": placement.y_mm,
            "rotation_deg": placement.rotation_deg,
        },
        "shift_mm": fitting.shift_mm,
        "actuators": [
            {
                "actuator": actuator,
                "x_mm": fitting.contact(actuator).x_mm,
                "y_mm": fitting.contact(actuator).y_mm,
                "finger": fitting.fingers[actuator],
                "chance": fitting.chances[actuator],
                "substitute": actuator in fitting.substitutes,
            }
            for actuator in fitting.active
        ],
        "absent": fitting.absent,
        "unserved": fitting.unserved,
        "keep_out": [area._asdict() for area in fitting.keep_out],
        "under_electrodes": fitting.under_electrodes,
        "emg_areas": [area._asdict() for area in fitting.emg_areas],
    }


def print_fitting(fitting: Fitting) -> None:
    placement = fitting.placement
    turned = f", turned {placement.rotation_deg:g}°" if placement.rotation_deg else ""
    click.echo(
        f"{fitting.board.name}: {len(fitting.active)} of {fitting.board.count} actuators in use, "
        f"top left corner at x {placement.x_mm:g}, y {placement.y_mm:g} mm{turned}.\n"
    )
    print_table(
        ("Finger", "Actuator", "x mm", "y mm", f"Felt right, {fitting.shift_mm:g} mm crooked"),
        (
            (
                NAMES[fitting.fingers[actuator]],
                actuator,
                f"{fitting.contact(actuator).x_mm:g}",
                f"{fitting.contact(actuator).y_mm:g}",
                "SUBSTITUTE: to be learnt"
                if actuator in fitting.substitutes
                else f"{min(math.floor(100 * fitting.chances[actuator]), 99)}%",
            )
            for actuator in sorted(fitting.active, key=fitting.fingers.__getitem__)
        ),
    )
    click.echo()
    for finger in fitting.absent:
        click.echo(f"The map has no {finger_name(finger)}.")
    for finger in sorted(set(fitting.unserved) - set(fitting.absent)):
        click.echo(f"No actuator would reliably be felt as the {finger_name(finger)}.")


def finger_name(finger: int) -> str:
    return NAMES[finger] if finger == 1 else f"{NAMES[finger]} finger"


def _areas(areas: tuple[Patch, ...]) -> str:
    if len(areas) > 4:
        return f"{len(areas)} areas"
    return "; ".join(
        f"{a.width_mm:g}×{a.height_mm:g} mm at x {a.x_mm:g}, y {a.y_mm:g}" for a in areas
    )
