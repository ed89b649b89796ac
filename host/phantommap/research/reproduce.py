"""Run the experiments, and write their tables and plots."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from phantommap.errors import PhantomMapError
from phantommap.learn.methods import method_class
from phantommap.maps.fingers import NOTHING
from phantommap.research import experiments
from phantommap.research.claims import claims
from phantommap.research.curves import curves
from phantommap.research.folder import Folder, Progress, no_progress
from phantommap.research.limbs import limbs
from phantommap.research.names import EXPERIMENTS
from phantommap.research.plots import PLOTS, png_bytes
from phantommap.research.study import FULL, Scale, Study
from phantommap.research.tables import Table, csv_bytes

COMPARING = {"curves": curves, "limbs": limbs}


def reproduce(
    out: Path | str,
    scale: Scale = FULL,
    *,
    only: Sequence[str] = (),
    maps: Sequence[NDArray[np.int8]] = (),
    methods: Sequence[str] = (),
    seed: int = 0,
    force: bool = False,
    jobs: int = -1,
    progress: Progress = no_progress,
) -> Iterator[tuple[str, Table]]:
    """Yield each experiment's name and table, once its files are in the folder `out`.

    `maps` take the place of the paper's reported ones. `methods`, each as module:Class, are run
    beside ours in "curves" and "limbs". What the folder already holds is not worked out again,
    unless `force` is set.
    """
    if unknown := set(only) - set(EXPERIMENTS):
        raise PhantomMapError(f"{min(unknown)} is not one of {', '.join(EXPERIMENTS)}.")
    if "reported" in only and not len(maps):
        raise PhantomMapError("The paper's five maps are not public. Name map files of your own.")
    for number, labels in enumerate(maps, 1):
        if not (labels > NOTHING).any():
            raise PhantomMapError(f"Map {number} has no finger on it. Leave it out.")
    for method in methods:
        method_class(method)
    if methods and only and not set(only) & set(COMPARING):
        raise PhantomMapError(
            f"A method of your own runs only in {' and '.join(COMPARING)}.", option="only"
        )
    settings = {
        name: (scale, seed, list(maps) if name == "reported" else [])
        for name in EXPERIMENTS
        if name in (only or EXPERIMENTS) and (name != "reported" or len(maps))
    }
    folder = Folder(Path(out), jobs, progress)
    folder.reserve(settings, force)
    study = Study(folder, scale, seed, maps, tuple(dict.fromkeys(methods)))
    elsewhere: dict[str, Callable[[Study], Table]] = {"claims": claims, **COMPARING}
    for name in settings:
        table = (elsewhere.get(name) or getattr(experiments, name))(study)
        folder.save(
            name,
            partial(csv_bytes, table.rows),
            partial(csv_bytes, table.per_map) if table.per_map else None,
            partial(png_bytes, name, table) if name in PLOTS else None,
            anew=bool(methods) and name in COMPARING,  # the files may hold another method
        )
        yield name, table
