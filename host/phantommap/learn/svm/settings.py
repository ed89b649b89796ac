"""What can be set on an SVM method, with its limits."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from phantommap.errors import PhantomMapError
from phantommap.learn.names import MAX_POOL_SIDE

Count = Annotated[int, Meta(ge=1)]
PoolSide = Annotated[int, Meta(ge=1, le=MAX_POOL_SIDE)]
# Far past the paper's search. Above it, training on answers that conflict takes minutes.
Scale = Annotated[float, Meta(ge=0.001, le=1000)]


class SvmSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The options of `make_method`. The defaults are the paper's best."""

    sampling: Literal["systematic", "random"] = "systematic"
    pool: tuple[PoolSide, PoolSide] = (2, 2)  # rows and columns of a window
    query: Literal["margin", "mclu"] | None = None  # turns active learning on
    diversity: bool = False
    initial: Count | None = None  # answers before active learning starts; by default 80%
    batch: Count | None = None  # questions between trainings; by default 2
    penalty: Scale | None = None  # C; by default as tuned, scaled to the window
    width_mm: Scale | None = None  # γ; by default as tuned, scaled to the sites' spacing
    alpha: Annotated[float, Meta(ge=0.001, le=1)] | None = None  # for the fuzzy methods


def read_settings(options: dict[str, Any], fuzzy: bool) -> SvmSettings:
    try:
        settings = msgspec.convert(options, SvmSettings)
    except msgspec.ValidationError as error:
        raise PhantomMapError(
            f"An SVM setting is wrong: {str(error).replace('$.', '')}. The settings are "
            f"{', '.join(SvmSettings.__struct_fields__)}."
        ) from error
    if not settings.query and (settings.diversity or settings.initial or settings.batch):
        raise PhantomMapError(
            "The settings diversity, initial and batch are for active learning. "
            "Choose a query as well: margin or mclu."
        )
    if settings.alpha is not None and not fuzzy:
        raise PhantomMapError("Only a fuzzy SVM has an alpha. Choose one, such as fuzzy-ovo.")
    return settings
