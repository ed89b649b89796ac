"""What `verify` and `recheck` share: changing the profile of a socket that is being worn."""

import sys
from typing import TYPE_CHECKING

import click

from phantommap.cli.common import quoted
from phantommap.fitting.result import Fitting

if TYPE_CHECKING:
    from phantommap.cli.sitting import Sitting

apply_option = click.option(
    "--apply/--no-apply",
    default=None,
    help="Whether to upload the suggested changes. By default a terminal asks, and a pipe does not "
    "upload.",
)


def may_ask(apply: bool | None) -> bool:
    return apply is None and sys.stdin.isatty()


def put_into_use(sit: "Sitting", fitting: Fitting, by: str) -> None:
    from phantommap.session.events import Fitted
    from phantommap.session.profile import upload

    sit.journal.append(Fitted(fitting, by))
    upload(sit.journal, sit.device)


def step_to_daily_use(sit: "Sitting", changed: bool) -> str:
    from phantommap.session.profile import fitting_on, other_wearer

    session, stored = sit.journal.session, sit.device.profile()
    fingers = list(fitting_on(session, sit.device).fingers)
    if not stored or stored.fingers != fingers or other_wearer(session, sit.device):
        return (
            f"the socket does not hold this fitting yet: phantommap upload {quoted(session.path)}"
        )
    undo = (
        f"; phantommap upload {quoted(session.path)} --rollback undoes the change"
        if changed
        else ""
    )
    return f"hold the socket's button to start feedback{undo}"
