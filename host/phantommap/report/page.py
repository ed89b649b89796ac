"""The report: one HTML page that needs no other file."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from numpy.typing import NDArray

from phantommap.fitting.layout import ROUGH_PERCENT
from phantommap.learn.questions import Estimate
from phantommap.learn.reliability import assess
from phantommap.maps.fingers import COLOURS, FINGERS, NAMES, UNKNOWN
from phantommap.maps.metrics import score
from phantommap.report import marks
from phantommap.report.drawing import Drawing
from phantommap.report.hand import hand
from phantommap.report.history import earlier_sessions, visit
from phantommap.report.output import write_private
from phantommap.report.pictures import DOUBT_SHADES, Pictures, label_chances
from phantommap.report.regions import middles
from phantommap.report.svg import to_svg
from phantommap.session.mapping import estimate_map, observations_of
from phantommap.session.record import Session
from phantommap.session.surface import onto
from phantommap.session.verify import is_of, last_run, run_trials, verifications
from phantommap.session.wearer import pain_areas

EARLIER = 2  # each costs an estimate
WIDE = 1.5  # a map this many times as wide as it is long gets the whole width of the page


def write_report(
    path: Path,
    session: Session,
    estimate: Estimate | None = None,
    *,
    truth: NDArray[np.int8] | None = None,
    others: Mapping[str, Estimate] | None = None,
    earlier: int = EARLIER,
) -> None:
    """With `truth`, the map and those of `others`, by their methods' names, are scored against it.

    The map is compared with those of the limb's last `earlier` sessions in the same folder.
    """
    estimate = estimate or estimate_map(session)
    pictures = Pictures(session, estimate)
    trials = session.trials_for("map")
    before = [] if estimate.doubt else earlier_sessions(session)
    shown = before[-earlier:] if earlier else []
    fingers = [] if estimate.doubt else _fingers(estimate)
    maps = {session.settings.method: estimate, **(others or {})}
    latest = {each.fitting.board.name: each for each in session.fittings}.values()
    fittings = [each for each in reversed(session.fittings) if any(each is kept for kept in latest)]
    tested = run_trials(session, "verify", last_run(session, "verify"))
    page = _environment().get_template("report.html")
    html = page.render(
        session=session,
        header=session.header,
        estimate=estimate,
        pictures=pictures,
        wide=estimate.grid.width_mm > WIDE * estimate.grid.height_mm,
        hand=hand(session.header.side, [each["finger"] for each in fingers if each["patches"]]),
        fingers=fingers,
        mapped_cm2=_area_cm2(estimate.labels != UNKNOWN, estimate),
        has_unknown=bool((estimate.labels == UNKNOWN).any()),
        pain=pain_areas(session),
        truth=None if truth is None else Estimate(truth, grid=estimate.grid),
        scored=[] if truth is None else [(n, e, score(truth, e.labels)) for n, e in maps.items()],
        trials=trials,
        answer_counts=Counter(trial.answer.kind for trial in trials),
        most_sites=max((len(trial.sites) for trial in trials), default=0),
        reliability=assess(observations_of(session, estimate.grid), estimate.grid),
        fittings=fittings,
        verifications=verifications(session),
        tested_as_fitted=any(is_of(each.fitting, tested) for each in fittings),
        visits=[visit(each, session, estimate) for each in shown],
        visits_left_out=len(before) - len(shown),
    )
    write_private(path, html)


def _fingers(estimate: Estimate) -> list[dict[str, Any]]:
    chances = label_chances(estimate)
    return [
        {
            "finger": finger,
            "area_cm2": _area_cm2(cells, estimate),
            "patches": middles(cells, estimate.grid),
            "chance": chances[cells].mean() if cells.any() else None,
        }
        for finger in FINGERS
        for cells in [estimate.labels == finger]
    ]


def _area_cm2(cells: NDArray[np.bool_], estimate: Estimate) -> float:
    return float(cells.sum()) * estimate.grid.cell_mm**2 / 100


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("phantommap.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(svg=_inline, day=marks.day, fixed=_fixed, chance=_chance)
    environment.globals.update(
        COLOURS=COLOURS,
        DOUBT_SHADES=DOUBT_SHADES,
        FINGERS=FINGERS,
        NAMES=NAMES,
        ROUGH_PERCENT=ROUGH_PERCENT,
        marks=marks,
        onto=onto,
        today=datetime.now(),
        version=version("phantommap"),
    )
    return environment


def _inline(drawing: Drawing, title: str) -> Markup:
    return Markup(to_svg(drawing, title))  # whose serialiser has escaped all text


def _fixed(number: float | None, decimals: int = 0) -> str:
    return "–" if number is None else f"{number:z.{decimals}f}".replace("-", "−")


def _chance(chance: float | None) -> str:
    """Rounded down, since nothing here is certain."""
    return "–" if chance is None else f"{min(int(100 * chance), 99)}%"
