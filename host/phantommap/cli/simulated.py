"""The options that put a simulated wearer in the operator's place."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click

from phantommap.cli.common import EXISTING_FILE, Numbers
from phantommap.errors import PhantomMapError
from phantommap.maps.answers import STYLES


@dataclass(frozen=True)
class Simulation:
    """Who `--participant` stands for."""

    map_paths: tuple[Path, ...]  # felt together, the first most strongly
    style: str = "exact"
    shift_mm: tuple[float, float] = (0.0, 0.0)


def participant_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options. The function gets `simulation`, which is None for a real person."""

    @click.option(
        "--participant",
        type=EXISTING_FILE,
        metavar="MAP",
        multiple=True,
        help="Simulate a wearer with this map (CSV, NPY or PNG, a cell to the millimetre). Give a "
        "second map for skin that is felt as two fingers.",
    )
    @click.option(
        "--style", type=click.Choice(STYLES), help="How that wearer answers. [default: exact]"
    )
    @click.option(
        "--slipped",
        type=Numbers(2),
        metavar="X,Y",
        help="How many millimetres the array sits off its place on that wearer.",
    )
    @wraps(function)
    def gathered(
        *args: Any,
        participant: tuple[Path, ...],
        style: str | None,
        slipped: tuple[float, float] | None,
        **values: Any,
    ) -> Any:
        if (style or slipped) and not participant:
            raise PhantomMapError(
                "--style and --slipped describe a simulated wearer. Add --participant MAP."
            )
        simulation = None
        if participant:
            simulation = Simulation(participant, style or "exact", slipped or (0, 0))
        return function(*args, simulation=simulation, **values)

    return gathered
