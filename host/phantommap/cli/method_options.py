"""Choosing the method, over what a session already has."""

from typing import TYPE_CHECKING, Any

import click

from phantommap.learn.names import SVM_METHODS

if TYPE_CHECKING:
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
