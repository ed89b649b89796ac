"""Error against the number of answers, for every method as a live session runs it."""

from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phantommap.learn.calibration import Calibration
from phantommap.learn.questions import Observation, Probe
from phantommap.learn.svm.pooling import pool
from phantommap.maps.fingers import NOTHING
from phantommap.research.study import Study
from phantommap.research.tables import Table, summarise
from phantommap.research.trials import Row, Subject, measures

PEER = "scikit-activeml"
# This person names one finger per site, so each fuzzy SVM is its plain one, and "ovo" is "paper".
METHODS: dict[str, dict[str, Any]] = {
    "adaptive, 1 site": {"method": "adaptive", "max_sites": 1},
    "adaptive, 3 sites": {"method": "adaptive", "max_sites": 3},
    "paper": {"method": "paper"},
    "ova": {"method": "ova"},
    "dag": {"method": "dag"},
    "bt": {"method": "bt"},
    "paper, random": {"method": "paper", "sampling": "random"},
    "paper, margin": {"method": "paper", "query": "margin"},
    "paper, mclu": {"method": "paper", "query": "mclu"},
    "paper, margin+abd": {"method": "paper", "query": "margin", "diversity": True},
    "paper, mclu+abd": {"method": "paper", "query": "mclu", "diversity": True},
}


def curves(study: Study) -> Table:
    subjects, budgets = study.generated(study.scale.curve_maps), study.scale.curve_answers
    methods = study.methods(METHODS)
    jobs = [partial(_sessions, each, budgets, *method) for method in methods for each in subjects]
    note = ""
    if find_spec("skactiveml"):
        jobs += [partial(peer_sessions, subject, budgets) for subject in subjects]
    else:
        note = f"{PEER} is not installed, so the outside peer is left out. It is in the dev extra."
    rows = [row | {str(row["answers"]): row["E_A"]} for row in study.folder.run("curves", jobs)]
    title = "E_A by number of answers"
    return summarise(title, rows, ["method"], [str(answers) for answers in budgets], note=note)


def _sessions(
    subject: Subject, budgets: Sequence[int], name: str, settings: dict[str, Any], _: str
) -> list[Row]:
    """Methods plan for their budget, so each budget is a session of its own."""
    truth, rows = subject.truth(), []
    for answers in budgets:
        calibration = Calibration(max_answers=answers, seed=subject.seed[1], **settings)
        while probe := calibration.ask():
            calibration.tell(_felt(truth, probe))
        figures = measures(truth, calibration.estimate().labels)
        rows.append({"map": subject.name, "method": name, "answers": answers} | figures)
    return rows


def peer_sessions(subject: Subject, budgets: Sequence[int], **choice: Any) -> list[Row]:
    from phantommap.research.peer import peer_sites

    truth, rows = subject.truth(), []
    for answers in budgets:
        calibration = Calibration("paper", max_answers=answers)
        probes = (Probe((site,)) for site in peer_sites(truth, answers, subject.seed[1], **choice))
        calibration.observations = [Observation(p, tuple(_felt(truth, p))) for p in probes]
        figures = measures(truth, calibration.estimate().labels)
        rows.append({"map": subject.name, "method": PEER, "answers": answers} | figures)
    return rows


def _felt(truth: NDArray[np.int8], probe: Probe) -> set[int]:
    return {sample.label for sample in pool(truth, probe.sites)} - {NOTHING}
