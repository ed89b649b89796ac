"""The options that choose the method, its settings and the modality."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from phantommap.learn.names import MAX_POOL_SIDE, QUERIES, SAMPLINGS, SVM_METHODS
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


class Size(click.ParamType):
    """Rows by columns, typed as 2x3, or as 2 for a square."""

    name = "ROWSxCOLS"

    def __init__(self, least: int, most: int) -> None:
        self.least, self.most = least, most

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[int, int]:
        if isinstance(value, tuple):
            return value
        match = re.fullmatch(r"(\d{1,9})(?:[x×](\d{1,9}))?", value.replace(" ", "").lower())
        sides = (int(match[1]), int(match[2] or match[1])) if match else None
        if not sides or min(sides) < self.least or max(sides) > self.most:
            self.fail(f"give rows x columns, each from {self.least} to {self.most}, not {value!r}.")
        return sides


OPTIONS: dict[str, dict[str, Any]] = {
    "sampling": {
        "type": click.Choice(SAMPLINGS),
        "help": "SVM: where the sites lie. [default: systematic]",
    },
    "pool": {
        "type": Size(1, MAX_POOL_SIDE),
        "help": "SVM: the window touched, in mm. [default: 2x2]",
    },
    "query": {
        "type": click.Choice(QUERIES),
        "help": "SVM: use active learning, with this strategy.",
    },
    "diversity": {"is_flag": True, "help": "SVM: spread each batch of active learning."},
    "initial": {"type": int, "help": "SVM: answers before active learning starts. [default: 80%]"},
    "batch": {"type": int, "help": "SVM: active questions between trainings. [default: 2]"},
    "penalty": {"type": float, "help": "SVM: the paper's C. [default: tuned]"},
    "width_mm": {"type": float, "help": "SVM: the paper's gamma, a width. [default: tuned]"},
    "alpha": {
        "type": float,
        "help": "SVM: a mixed window's weight in a fuzzy SVM. [default: 0.25]",
    },
}


def svm_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options. The function gets those given as `svm_settings`, a dict of JSON values."""

    @wraps(function)
    def gathered(*args: Any, **values: Any) -> Any:
        given = {name: values.pop(name) for name in OPTIONS}
        settings = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in given.items()
            if value is not None and value is not False
        }
        return function(*args, svm_settings=settings, **values)

    for name, details in reversed(OPTIONS.items()):
        click.option("--" + name.replace("_", "-"), **details)(gathered)
    return gathered
