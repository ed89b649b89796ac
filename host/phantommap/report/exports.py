"""A session's map and answers, as files for other programs."""

import csv
import io
import math
import re
import tempfile
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phantommap.learn.questions import Estimate
from phantommap.maps.files import write_map
from phantommap.maps.fingers import FINGERS, LABEL_COUNT, NAMES, UNKNOWN
from phantommap.report import marks
from phantommap.report.drawing import GREY, WARNING, WHITE, Drawing, Pen, blank
from phantommap.report.hand import hand
from phantommap.report.pictures import Pictures
from phantommap.report.svg import to_svg
from phantommap.session.events import Trial
from phantommap.session.record import Session

FORMAT_VERSION = 1
FIGURE_ROOM_MM = (150.0, 120.0)


def exported_files(
    session: Session, estimate: Estimate, formats: Collection[str]
) -> dict[str, bytes]:
    """By name. Where the answers support no map, no file holds one."""
    files = {}
    answers = _answers(session)
    if "csv" in formats:
        files["answers.csv"] = _csv(list(answers[0]), (row.values() for row in answers))
        notes = ((_time(note.time), _as_text(note.text)) for note in session.notes)
        files["notes.csv"] = _csv(("time", "note"), notes)
        if not estimate.doubt:
            files["map.csv"] = _map_file(estimate, "map.csv")
            files["cells.csv"] = _cells(estimate)
    if "png" in formats and not estimate.doubt:
        files["map.png"] = _map_file(estimate, "map.png")
    if "png" in formats or "svg" in formats:
        for name, figure in _figures(session, estimate).items():
            if "svg" in formats:
                files[f"{name}-figure.svg"] = to_svg(figure, f"Phantom hand {name}").encode()
            if "png" in formats:
                from phantommap.report.printing import to_png

                files[f"{name}-figure.png"] = to_png(figure)
    if "mat" in formats:
        files["session.mat"] = _matlab(session, estimate, answers)
    return files


def _answers(session: Session) -> list[dict[str, Any]]:
    """A row for each site of each question, in the columns that `maps.spreadsheet` reads."""
    return [
        {
            "x_mm": site and site.x_mm,
            "y_mm": site and site.y_mm,
            "finger": _answer(trial),
            "width_mm": site and site.width_mm,
            "height_mm": site and site.height_mm,
            "question_id": number,
            "question_kind": trial.kind,
            "asked_by": "calibrate" if trial.purpose == "map" else trial.purpose,
            "modality": _as_text(trial.modality),
            "level": trial.levels[index] if index < len(trial.levels) else None,
            "duration_ms": trial.duration_ms,
            "actuator": trial.actuator,
            "expected": trial.expected,
            "time": _time(trial.time),
            "simulated": int(session.simulated),
        }
        for number, trial in enumerate(session.trials, 1)
        for index, site in enumerate(trial.sites or [None])
    ]


def _answer(trial: Trial) -> str:
    # Names, since a spreadsheet program turns "1,2" into a number and "1/2" into a date.
    return "+".join(NAMES[finger] for finger in trial.answer.fingers) or trial.answer.kind


def _time(time: datetime) -> str:
    return time.isoformat(timespec="seconds")


def _as_text(text: str) -> str:
    """A spreadsheet program runs a cell that starts like a formula, unless a quote comes first."""
    # Where the list separator is ";" or a tab, such a program also starts a cell after each one.
    return re.sub(r'(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])', r"\1'", text)  # noqa: RUF001


def _csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents


def _map_file(estimate: Estimate, name: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        write_map(path := Path(folder, name), estimate.labels)
        return path.read_bytes()


def _centres_mm(estimate: Estimate) -> tuple[NDArray, NDArray]:
    grid = estimate.grid
    return (
        grid.left_mm + (np.arange(grid.cols) + 0.5) * grid.cell_mm,
        grid.top_mm + (np.arange(grid.rows) + 0.5) * grid.cell_mm,
    )


def _cells(estimate: Estimate) -> bytes:
    header = ["x_mm", "y_mm", "label"]
    columns = [*np.meshgrid(*_centres_mm(estimate)), estimate.labels]
    if estimate.probabilities is not None:
        header += [f"p_{NAMES[label]}" for label in range(LABEL_COUNT)]
        columns += list(estimate.probabilities.round(4))
    content = io.BytesIO()
    table = np.stack(columns, axis=-1)[estimate.labels != UNKNOWN]
    np.savetxt(content, table, "%.4g", ",", header=",".join(header), comments="")
    return content.getvalue()


def _figures(session: Session, estimate: Estimate) -> dict[str, Drawing]:
    pictures = Pictures(session, estimate)
    key = "Letter: strongest finger. ● none. ○ one of several sites. ? unsure. × pain."
    named = {finger for trial in session.trials_for("map") for finger in trial.answer.fingers}
    figures = {"answers": _figure(session, pictures.probes(FIGURE_ROOM_MM), named, key)}
    if not estimate.doubt:
        key = "Seen from outside. White: no finger. Grey: not mapped. Hatched: painful."
        present = [finger for finger in FINGERS if (estimate.labels == finger).any()]
        figures["map"] = _figure(session, pictures.map(FIGURE_ROOM_MM), present, key)
    return figures


def _figure(session: Session, plot: Drawing, present: Collection[int], key: str) -> Drawing:
    header, legend = session.header, hand(session.header.side, present)
    plot_width_mm = max(plot.size_mm[0], 90)
    height_mm = max(plot.size_mm[1], legend.size_mm[1])
    figure = blank(plot_width_mm + legend.size_mm[0] + 8, height_mm + 21)
    figure.boxes([figure.area], Pen(None, fill=WHITE))
    title = f"{header.pseudonym}, {marks.side_of(header)}, {marks.day(header.time)}"
    figure.text((4, 5), title, 4, bold=True)
    if session.simulated:
        figure.text((4, 10), marks.SIMULATED, colour=WARNING, bold=True)
    figure.inset(plot, (3, 13))
    figure.inset(legend, (plot_width_mm + 5, 13 + (height_mm - legend.size_mm[1]) / 2))
    figure.text((4, height_mm + 17), key, 2.6, colour=GREY)
    return figure


def _matlab(session: Session, estimate: Estimate, answers: list[dict[str, Any]]) -> bytes:
    from scipy.io import savemat

    header = session.header
    columns: dict[str, Any] = {}
    for name in answers[0]:
        values = [row[name] for row in answers]
        # Text makes a cell array, and a missing number NaN.
        columns[name] = np.array(values, object if isinstance(values[0], str) else float)
    felt = [session.trials[row["question_id"] - 1].answer.fingers for row in answers]
    columns["felt"] = np.array([[finger in each for finger in FINGERS] for each in felt])
    variables = {
        "format": float(FORMAT_VERSION),
        "session": {
            "pseudonym": header.pseudonym,
            "side": header.side,
            "landmark": header.landmark,
            "circumference_mm": float(header.circumference_mm or math.nan),
            "started": _time(header.time),
            "method": session.settings.method,
            "simulated": session.simulated,
            "doubt": estimate.doubt or "",
        },
        "answers": columns,
        "notes": np.array([note.text for note in session.notes], object),
    }
    if not estimate.doubt:
        x_mm, y_mm = _centres_mm(estimate)
        variables |= {"labels": estimate.labels, "x_mm": x_mm, "y_mm": y_mm}
        if estimate.probabilities is not None:
            chances = np.where(estimate.labels == UNKNOWN, np.nan, estimate.probabilities)
            variables["probabilities"] = np.moveaxis(chances, 0, -1).astype(np.float32)
    content = io.BytesIO()
    savemat(content, variables, oned_as="column", do_compression=True)
    return content.getvalue()
