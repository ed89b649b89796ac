"""What the experiments share: how large they are, their maps and their tuned parameters."""

import hashlib
import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phantommap.learn.methods import method_class
from phantommap.learn.svm.model import Parameters
from phantommap.maps.generator import KINDS, SET_SIZE, SHAPE, set_member
from phantommap.maps.transforms import paper_transforms, resize, transform
from phantommap.research.folder import Folder
from phantommap.research.published import ACTIVE_SIZES
from phantommap.research.trials import Row, Setup, Subject, run_setups, tune


@dataclass(frozen=True)
class Scale:
    """How many maps each experiment gets, and how much it tries on them."""

    maps: int = SET_SIZE
    tuning_maps: int = 16
    tuning_values: dict[str, Any] = field(default_factory=dict)  # for `grid_search`
    reported_maps: int = 655  # the paper's five pictures with all their transforms
    active_maps: int = 20
    active_sizes: Sequence[tuple[int, int]] = ACTIVE_SIZES
    timing_maps: int = 20
    curve_maps: int = 12
    curve_answers: Sequence[int] = (20, 33, 50, 75, 100)
    limbs: int = 16
    limb_answers: int = 100


FULL = Scale()
QUICK = Scale(
    maps=8,
    tuning_maps=2,
    tuning_values={"penalties": (1, 10), "widths_mm": (10, 20)},
    reported_maps=8,
    active_maps=2,
    active_sizes=[(initial, batch) for initial, batch in ACTIVE_SIZES if initial in (70, 80)],
    timing_maps=2,
    curve_maps=2,
    curve_answers=(20, 33),
    limbs=1,
    limb_answers=50,
)


def version_of(method: str) -> str:
    """Changes whenever the method's own file does, so that no stale result is taken up again."""
    return hashlib.sha256(Path(inspect.getfile(method_class(method))).read_bytes()).hexdigest()


@dataclass(frozen=True)
class Study:
    folder: Folder
    scale: Scale = FULL
    seed: int = 0  # of the scored set of maps; the tuning maps have the next
    own_maps: Sequence[NDArray[np.int8]] = ()
    own_methods: Sequence[str] = ()  # each as module:Class

    def methods(self, ours: dict[str, dict[str, Any]]) -> list[tuple[str, dict[str, Any], str]]:
        """Ours and the user's: each one's name, its settings for `Calibration`, and its version."""
        own = [(name, {"method": name}, version_of(name)) for name in self.own_methods]
        return [*((name, settings, "") for name, settings in ours.items()), *own]

    def generated(self, count: int | None = None) -> list[Subject]:
        return [
            Subject(str(index), (self.seed, index), partial(set_member, index, self.seed))
            for index in range(count or self.scale.maps)
        ]

    def complete_with_five_regions(self) -> list[Subject]:
        return self.generated()[:: len(KINDS)]

    def reported(self) -> list[Subject]:
        """The user's maps, each with as many of the paper's transforms as the scale allows."""
        maps = self.own_maps[: self.scale.reported_maps]
        transforms = list(paper_transforms())
        each = min(self.scale.reported_maps // len(maps), len(transforms))
        subjects: list[Subject] = []
        for number, labels in enumerate(maps):
            labels = resize(labels, SHAPE)
            # Each map takes other transforms, so that a large set still meets them all.
            others = np.linspace(0, len(transforms) - 1, each - 1, endpoint=False).astype(int)
            for index in 0, *(1 + (others + number) % (len(transforms) - 1)):
                steps = transforms[index]
                name = " ".join([f"map {number + 1}", *(f"{k}={v}" for k, v in steps.items())])
                seed = (self.seed, len(subjects))
                subjects.append(Subject(name, seed, partial(transform, labels, **steps)))
        return subjects

    def tune(self, setups: Sequence[Setup]) -> list[Row]:
        on_maps = self.seed + 1, self.scale.tuning_maps, self.scale.tuning_values
        return self.folder.run("tuning", [partial(tune, setup, *on_maps) for setup in setups])

    def run(
        self, experiment: str, subjects: Sequence[Subject], setups: Sequence[Setup], **options: Any
    ) -> list[Row]:
        """Each setup on each map. Active learning has the parameters of its passive form."""
        rows = self.tune([setup.passive for setup in setups])
        parameters = [Parameters(*(row[name] for name in Parameters._fields)) for row in rows]
        tuned = list(zip(setups, parameters, strict=True))
        jobs = [partial(run_setups, subject, tuned, **options) for subject in subjects]
        return self.folder.run(experiment, jobs)
