"""The options that say whose limb a session is of, and what shape it has."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from phantommap.cli.common import EXISTING_FILE, Millimetres, Numbers
from phantommap.maps.geometry import MAX_SIDE_MM


class ScanPoint(Numbers):
    LARGEST = 100_000  # a scanner's frame may begin far from the limb


def _choice(*words: str) -> click.Choice[str]:
    return click.Choice(words, case_sensitive=False)


_OPTIONS: dict[str, dict[str, Any]] = {
    "--wearer": {
        "metavar": "PSEUDONYM",
        "help": "Whose session this is. What is known of a limb follows its pseudonym and side "
        "through the folder.",
    },
    "--side": {"type": _choice("left", "right"), "help": "Which arm."},
    "--landmark": {"help": 'What positions are measured from, such as "lateral epicondyle".'},
    "--facing": {
        "type": _choice("volar", "dorsal", "radial", "ulnar"),
        "help": "The aspect on which the landmark lies, if its name does not tell.",
    },
    "--circumference": {
        "type": Millimetres(50, MAX_SIDE_MM),
        "help": "Around a limb that is taken as a cylinder.",
    },
    "--girths": {
        "metavar": "MM:MM,...",
        "help": "A tapered limb with its end: distances from the landmark, and the girth at each. "
        "Needs --length.",
    },
    "--length": {
        "type": Millimetres(20, MAX_SIDE_MM),
        "help": "From the landmark to the limb's end. [default: as at the last visit, or 100]",
    },
    "--scan": {"type": EXISTING_FILE, "help": "The limb's shape: STL, PLY, OBJ, 3MF or AOP."},
    "--scan-landmark": {
        "type": ScanPoint(3),
        "metavar": "X,Y,Z",
        "help": "Where the landmark is, in the scan's own frame and units.",
    },
    "--keep-out": {
        "multiple": True,
        "metavar": "[NAME=]AREA",
        "help": "Skin to leave alone at every visit: X,Y,WIDTH,HEIGHT or X,Y,DIAMETER in mm, or "
        "squares of the printed grid such as C4:E6. Repeat for more.",
    },
    "--keep-out-file": {
        "multiple": True,
        "type": EXISTING_FILE,
        "help": "A spreadsheet of such areas.",
    },
    "--examiner": {"metavar": "NAME", "help": "Who examines, for the report."},
    "--amputation": {"metavar": "TEXT", "help": "Level, date and cause, for the report."},
}


def limb_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options. The function gets them together as `intake`."""

    @wraps(function)
    def gathered(*args: Any, **values: Any) -> Any:
        from phantommap.session.intake import Intake

        names = (flag.removeprefix("--").replace("-", "_") for flag in _OPTIONS)
        given = {name: values.pop(name) for name in names}
        intake = Intake(keep_out_files=given.pop("keep_out_file"), **given)
        return function(*args, intake=intake, **values)

    for flag, settings in reversed(_OPTIONS.items()):
        click.option(flag, **settings)(gathered)
    return gathered
