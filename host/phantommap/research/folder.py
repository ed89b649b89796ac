"""The folder that `reproduce` fills. It keeps every finished job, so a run can be resumed."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib

from phantommap.errors import PhantomMapError
from phantommap.files import write_whole
from phantommap.research.trials import Row

FORMAT_VERSION = 2
WORK = ".reproduce"

Job = partial[list[Row]]
Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]


def no_progress(items: Iterable[Any], label: str, total: int) -> Iterable[Any]:
    return items


class Folder:
    def __init__(self, path: Path, jobs: int = -1, progress: Progress = no_progress) -> None:
        self.path, self.jobs, self.progress = path, jobs, progress
        self._software = FORMAT_VERSION, version("phantommap")
        self._worked_on: set[str] = set()

    def reserve(self, settings: Mapping[str, object], force: bool) -> None:
        """Take the files of these experiments, each given with what its results depend on.

        Files that came from other settings are refused. With `force`, each starts afresh.
        """
        marks = {name: str(joblib.hash((self._software, each))) for name, each in settings.items()}
        for name, mark in marks.items():
            marker = self._work(name, ".settings")
            ours = marker.exists() and marker.read_text("ascii", "replace") == mark
            taken = [path for path in self._results(name) if path.exists()]
            if taken and not ours and not force:
                raise PhantomMapError(
                    f"{taken[0]} is not from a run with these settings and maps. Use another "
                    "folder, or have it replaced.",
                    option="force",
                )
        (self.path / WORK).mkdir(parents=True, exist_ok=True)
        for name, mark in marks.items():
            for path in (*self._results(name), self._work(name, ".ndjson")) if force else ():
                path.unlink(missing_ok=True)
            write_whole(self._work(name, ".settings"), mark.encode())

    def run(self, experiment: str, jobs: Sequence[Job]) -> list[Row]:
        """The rows of all the jobs, in order. Only those not yet in the folder are worked out."""
        log = self._work(experiment, ".ndjson")
        done: dict[str, list[Row]] = {}
        for line in log.read_bytes().splitlines() if log.exists() else ():
            with suppress(ValueError):  # a line that an interruption cut short
                done.update(json.loads(line))
        keys = [str(joblib.hash((self._software, job))) for job in jobs]
        todo = {key: job for key, job in zip(keys, jobs, strict=True) if key not in done}
        if todo:
            self._worked_on.add(experiment)
            parallel = joblib.Parallel(self.jobs, return_as="generator_unordered")
            results = parallel(joblib.delayed(_keyed)(*item) for item in todo.items())
            with log.open("a", encoding="utf-8") as file:
                for result in self.progress(results, experiment, len(todo)):
                    file.write("\n" + json.dumps(result))
                    file.flush()
                    done.update(result)
        return [row for key in keys for row in done[key]]

    def save(
        self, experiment: str, *contents: Callable[[], bytes] | None, anew: bool = False
    ) -> None:
        """Write an experiment's table, its rows per map and its plot, where it has them.

        If nothing new has been worked out, a file that is there stays, with any edits.
        """
        for path, content in zip(self._results(experiment), contents, strict=True):
            if content and (anew or experiment in self._worked_on or not path.exists()):
                write_whole(path, content())

    def _results(self, experiment: str) -> list[Path]:
        return [self.path / (experiment + ending) for ending in (".csv", "-per-map.csv", ".png")]

    def _work(self, experiment: str, suffix: str) -> Path:
        return self.path / WORK / (experiment + suffix)


def _keyed(key: str, job: Job) -> dict[str, list[Row]]:
    return {key: job()}
