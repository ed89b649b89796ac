"""Choosing the method and the modality, over what a session already has."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from phantommap.errors import PhantomMapError
from phantommap.learn.names import SVM_METHODS
from phantommap_protocol.codes import MODALITIES

if TYPE_CHECKING:
    from phantommap.maps.board import Board
    from phantommap.session.events import Settings

method_option = click.option(
    "--method",
    type=click.Choice(("adaptive", *SVM_METHODS), case_sensitive=False),
    metavar="NAME",
    help=f"adaptive, or an SVM: {', '.join(SVM_METHODS)}. [default: the session's, or adaptive]",
)


def settings_with(
    stored: "Settings", method: str | None, options: dict[str, Any], **given: Any
) -> "Settings":
    """The stored settings, with whatever the user has given in their place."""
    from msgspec.structs import replace

    method = method or stored.method
    kept = stored.options if method == stored.method else {}
    changes = {name: value for name, value in given.items() if value is not None}
    return replace(stored, method=method, options=kept | options, **changes)


def modality_option(default: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        "--modality",
        type=click.Choice(MODALITIES, case_sensitive=False),
        help=f"How the skin is touched. [default: {default}]",
    )


def modalities_on(board: "Board", modality: str | None) -> tuple[str, ...]:
    """The one asked for, or else all that the board has, pressure first."""
    if modality is None:
        return tuple(each for each in MODALITIES if each in board.modalities)
    if modality not in board.modalities:
        raise PhantomMapError(f"{board.name} has no {modality}. Leave --modality out.")
    return (modality,)
