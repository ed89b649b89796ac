"""The options that say whose limb a session is of."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phantommap.cli.common import Millimetres
from phantommap.errors import PhantomMapError
from phantommap.maps.geometry import MAX_SIDE_MM

if TYPE_CHECKING:
    from phantommap.session.events import Header, Side


@dataclass(frozen=True)
class Limb:
    """What the user gave; None for what they did not."""

    wearer: str | None = None
    side: "Side | None" = None
    landmark: str | None = None
    circumference: int | None = None

    def header(self, path: Path, may_ask: bool = False) -> "Header":
        """The header of the session at `path`: its own if it exists, which must agree."""
        from phantommap.session.journal import is_new
        from phantommap.session.record import read_header
        from phantommap.session.wearer import new_header

        if is_new(path):
            limb = self._asked(path) if may_ask and sys.stdin.isatty() else self
            return new_header(path, limb.wearer, limb.side, limb.landmark, limb.circumference)
        header = read_header(path)
        stored = Limb(header.pseudonym, header.side, header.landmark, header.circumference_mm)
        for name in (field.name for field in fields(self)):
            given, kept = getattr(self, name), getattr(stored, name)
            if given is not None and str(given).casefold().split() != str(kept).casefold().split():
                raise PhantomMapError(
                    f"{path} was started with {name} {kept or 'not given'}, not {given}. Leave "
                    f"--{name} out to go on with it, or name a new session file."
                )
        return header

    def _asked(self, path: Path) -> "Limb":
        from phantommap.session.wearer import headers_in

        wearer, side = self.wearer, self.side
        if wearer is None:
            known = {header.pseudonym for _, header in headers_in(path.parent) if header.named}
            hint = f"in this folder: {', '.join(sorted(known))}" if known else "such as P01"
            question = f"The wearer's pseudonym, never their name ({hint})"
            wearer = click.prompt(question, default="", show_default=False, err=True) or None
        if side is None:
            sides = click.Choice(["left", "right", "unknown"], case_sensitive=False)
            typed: Any = click.prompt("Which arm", type=sides, default="unknown", err=True)
            side = None if typed == "unknown" else typed
        return replace(self, wearer=wearer, side=side)


_OPTIONS = (
    click.option(
        "--wearer",
        metavar="PSEUDONYM",
        help="Whose session this is. Painful areas follow a pseudonym through its folder.",
    ),
    click.option(
        "--side", type=click.Choice(["left", "right"], case_sensitive=False), help="Which arm."
    ),
    click.option(
        "--landmark", help='What positions are measured from, such as "lateral epicondyle".'
    ),
    click.option(
        "--circumference",
        type=Millimetres(50, MAX_SIDE_MM),
        help="Around the limb, so that the map can wrap.",
    ),
)


def limb_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options. The function gets them together as `limb`."""

    @wraps(function)
    def gathered(*args: Any, **values: Any) -> Any:
        limb = Limb(**{field.name: values.pop(field.name) for field in fields(Limb)})
        return function(*args, limb=limb, **values)

    for option in reversed(_OPTIONS):
        option(gathered)
    return gathered
