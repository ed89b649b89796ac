"""What `verify` and `recheck` share: changing the profile of a socket that is being worn."""

from typing import TYPE_CHECKING

import click

from phantommap.cli.common import quoted

if TYPE_CHECKING:
    from phantommap.session.sitting import Sitting

apply_option = click.option(
    "--apply/--no-apply",
    default=None,
    help="Whether to make the suggested changes. By default a terminal asks, and a pipe does not "
    "upload.",
)


def step_to_daily_use(sit: "Sitting", changed: bool) -> str:
    from phantommap.session.profile import holds_fitting

    upload = f"phantommap upload {quoted(sit.session.path)}"
    if not holds_fitting(sit):
        return f"the socket does not hold this fitting yet: {upload}"
    undo = f"; {upload} --rollback undoes the change" * changed
    return f"hold the socket's button to start feedback{undo}"
