"""What `calibrate` and `fit` say about a map, and the map in characters."""

import textwrap

import click
import numpy as np
from rich.console import Console
from rich.text import Text

from phantommap.cli.common import print_table, quoted
from phantommap.cli.web import browser_in_use
from phantommap.fitting.search import Search
from phantommap.learn.questions import Estimate
from phantommap.learn.validation import Validation
from phantommap.maps.fingers import COLOURS, FINGERS, NAMES, NOTHING, PALM, UNKNOWN
from phantommap.session.history import history_of
from phantommap.session.mapping import FoundMap

MAP_LINES = 14
COLUMNS = 78
_KEY = {".": "none", "+": "several", "h": "palm", "?": "not examined", "x": "unmapped"}


def print_summary(found: FoundMap) -> None:
    summary, estimate = found.summary(), found.estimate
    simulated = " (simulated)" if summary["simulated"] else ""
    click.echo(f"{summary['answers']} answers{simulated}, method {summary['method']}.")
    if estimate.doubt:
        click.echo(f"No map is drawn. {estimate.doubt}")
        return
    if not browser_in_use():  # whose page has a picture
        Console().print(text_map(estimate, MAP_LINES))
    others = {"palm": summary["palm_mm2"], "several fingers at once": summary["shared_mm2"]}
    areas_mm2 = summary["area_mm2"] | {name: mm2 for name, mm2 in others.items() if mm2}
    lines = [f"Area in square mm: {', '.join(f'{n} {mm2:.0f}' for n, mm2 in areas_mm2.items())}."]
    if (percent := estimate.expected_error_percent) is not None:
        share = estimate.finger_error_percent
        of_fingers = "" if share is None else f", or {share:.0f}% of the fingers' area"
        lines.append(f"Expected error: {percent:.1f}% of the mapped skin{of_fingers}.")
    if (unexamined := summary["unexamined_percent"] or 0) >= 0.5:
        lines.append(f"Not examined: {unexamined:.0f}% of the mapped skin is far from every touch.")
    unfound = [finger for finger in FINGERS if not areas_mm2[NAMES[finger]]]
    if unfound:
        lines.append(Search.of(estimate).not_found(unfound))
    elif estimate.gap_mm is not None:
        lines.append(
            f"The largest patch that could have been missed is {estimate.gap_mm:.0f} mm across."
        )
    click.echo("\n".join(textwrap.fill(line, COLUMNS) for line in lines))
    if found.validation:
        _print_validation(found.validation)


def after_upload(found: FoundMap, step: str) -> str:
    """A socket that still presses on forbidden skin comes before any other next step."""
    if history_of(found.session).uploads_due:
        return (
            f"phantommap upload {quoted(found.session.path)} with the socket attached; then {step}"
        )
    return step


def _print_validation(validation: Validation) -> None:
    click.echo(
        f"\nCross-validation by probe ({validation.repeats} x {validation.folds} folds): "
        f"{validation.error_percent:.0f}% of held-out answers were missed;\n"
        f'saying "nothing" everywhere misses {validation.baseline_error_percent:.0f}%. '
        "Questions at borders make this exceed\nthe error by area."
    )
    print_table(
        ("Answer", "Times given", "Sensitivity"),
        (
            (NAMES[label], validation.counts[label], f"{percent:.0f}%")
            for label, percent in validation.sensitivity_percent.items()
        ),
    )


def text_map(estimate: Estimate, max_lines: int) -> Text:
    """Fingers are their digits, so colour only helps. A limb narrows as its skin does."""
    grid, limb, labels = estimate.grid, estimate.limb, estimate.labels
    marks = np.where(labels == NOTHING, ".", labels.astype(str))
    if estimate.felt is not None:
        felt = estimate.felt > 0.5
        marks[felt[PALM - 1] & (labels == NOTHING)] = "h"
        marks[felt[: PALM - 1].sum(axis=0) > 1] = "+"
    if estimate.examined is not None:
        marks[~estimate.examined] = "?"
    marks[labels == UNKNOWN] = "x"

    step = max(
        grid.rows / max_lines, 2 * grid.cols / COLUMNS
    )  # a character is twice as tall as wide
    rows = np.arange(step / 2, grid.rows, step).astype(int)
    scales = limb.scale(grid.top_mm + rows * grid.cell_mm)
    widest = max(1, round(2 * grid.cols / step))
    counts = np.maximum(np.rint(widest * scales / scales.max()).astype(int), 1)
    lines = [
        "".join(marks[row, ((np.arange(n) + 0.5) * grid.cols / n).astype(int)])
        .center(widest)
        .rstrip()
        for row, n in zip(rows, counts, strict=True)
    ]
    text = Text("\n".join(lines))
    for finger in FINGERS:
        text.highlight_regex(f"{finger}+", f"black on {COLOURS[finger]}")
    key = "".join(f", {mark} {name}" for mark, name in _KEY.items() if mark in text.plain)
    size = f"{grid.width_mm:g} x {grid.height_mm:g} mm, distal end down. 1-5 fingers{key}"
    aspects = sorted(limb.aspects_mm().items(), key=lambda each: each[1])
    order = f"\nFrom the left edge: {', '.join(name for name, _ in aspects)}" * grid.wraps
    return text.append(f"\n{textwrap.fill(size, COLUMNS)}{order if aspects else ''}")
