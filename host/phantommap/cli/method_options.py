"""The options that choose the method and the modality."""

from collections.abc import Callable
from typing import Any

import click

from phantommap.learn.names import SVM_METHODS
from phantommap_protocol.codes import MODALITIES

method_option = click.option(
    "--method",
    metavar="NAME",
    help=f"adaptive, an SVM ({', '.join(SVM_METHODS)}), or your own as module:Class. "
    "[default: the session's, or adaptive]",
)


def modality_option(default: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option(
        "--modality",
        type=click.Choice(MODALITIES, case_sensitive=False),
        help=f"How the skin is touched. [default: {default}]",
    )
