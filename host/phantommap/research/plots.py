"""A picture of each experiment's table."""

import io
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from phantommap.research.tables import PUBLISHED, Table, grouped

PARTS = {"E_F": "#d55e00", "E_R": "#56b4e9", "E_I": "#0072b2"}  # they add up to E_A
ERROR = "E_A (%)"


def png_bytes(experiment: str, table: Table) -> bytes:
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    figure.suptitle(f"{table.title} (simulated)")
    PLOTS[experiment](figure, table)
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=110)
    return content.getvalue()


def _bars(figure: Figure, table: Table, parts: dict[str, str], unit: str) -> Axes:
    figure.set_figheight(1.6 + 0.24 * len(table.rows))
    axes = figure.subplots()
    names = [", ".join(str(row[key]) for key in table.keys) for row in table.rows]
    left = np.zeros(len(names))
    for part, colour in parts.items():
        widths = [row[part] for row in table.rows]
        axes.barh(names, widths, left=left, color=colour, label=part)
        left = left + widths
    axes.secondary_yaxis("right").set_ticks(range(len(names)), [f"{x:.1f}" for x in left])
    axes.set(xlabel=unit, ylim=(len(names) - 0.4, -0.6))
    return axes


def _errors(figure: Figure, table: Table) -> None:
    axes = _bars(figure, table, PARTS, ERROR)
    figures = np.array([row.get("E_A" + PUBLISHED) for row in table.rows], float)
    if np.isfinite(figures).any():
        axes.plot(figures, range(len(figures)), "D", mfc="white", mec="black", label="published")
    _finish(figure, axes.axvline, table)


def _timing(figure: Figure, table: Table) -> None:
    _bars(figure, table, {"train_ms": "#0072b2", "classify_ms": "#e69f00"}, "ms")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)


def _maps(figure: Figure, table: Table) -> None:
    axes = figure.subplots()
    groups = grouped(table.per_map, table.keys)
    names = [f"{regions} regions\n{kind}\n{side}×{side}" for regions, kind, side in groups]
    axes.boxplot([[row["C_PS"] for row in rows] for rows in groups.values()], tick_labels=names)
    axes.set(ylabel="C_PS (%)")


def _active(figure: Figure, table: Table) -> None:
    panels = figure.subplots(2, 2, sharex=True, sharey=True)
    for axes, strategy in zip(panels.flat, table.values, strict=True):
        for index, ((batch,), rows) in enumerate(grouped(table.rows, ["batch"]).items()):
            for suffix, style, who in ("", "o-", "ours"), (PUBLISHED, ":", "published"):
                label = f"batch {batch}, {who}" if axes is panels[0, 0] else None
                points = np.array([(row["initial"], row[strategy + suffix]) for row in rows])
                axes.plot(*points.T, style, color=f"C{index}", markersize=3, label=label)
        axes.set(title=strategy, xlabel="Initial answers", ylabel=ERROR)
        axes.label_outer()
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(f"{figure.get_suptitle()}\nNothing everywhere: {table.baseline:.1f}%")


def _shift(figure: Figure, table: Table) -> None:
    names = [name for name in table.values if name.startswith("E_")]
    groups = grouped(table.per_map, table.keys)
    panels = figure.subplots(1, len(names), sharey=True)
    for axes, name in zip(panels, names, strict=True):
        errors = [[row[name] for row in rows] for rows in groups.values()]
        axes.boxplot(errors, tick_labels=[f"{shift}%" for (shift,) in groups], whis=(0, 100))
        figures = np.array([row.get(name + PUBLISHED) for row in table.rows], float)
        label = "published mean" if axes is panels[0] else None
        axes.plot(range(1, len(figures) + 1), figures, "D", mfc="white", mec="black", label=label)
        axes.set(title=name, xlabel="Shift")
    panels[0].set(ylabel="%")
    _finish(figure, panels[0].axhline, table)


def _curves(figure: Figure, table: Table) -> None:
    axes = figure.subplots()
    answers = [int(name) for name in table.values]
    for row, marker in zip(table.rows, itertools.cycle("osD^v<>PXph*")):
        axes.plot(answers, [row[name] for name in table.values], marker=marker, label=row["method"])
    axes.set(xlabel="Answers", ylabel=ERROR, xticks=answers)
    _finish(figure, axes.axhline, table)
    axes.set_ylim(bottom=0)


def _limbs(figure: Figure, table: Table) -> None:
    names = [f"{row['method']} ({row['wearer']})" for row in table.rows]
    titles = {
        "error": "Error, % of the fingers' area",
        "missed": "Regions missed, %",
        "served": "Fingers served, %",
    }
    colours = ["#0072b2" if row["method"] != "paper" else "#e69f00" for row in table.rows]
    for axes, name in zip(figure.subplots(1, len(titles), sharey=True), titles, strict=True):
        bars = axes.barh(names, [row[name] or 0 for row in table.rows], color=colours)
        axes.bar_label(bars, fmt="%.0f", padding=2)
        axes.set(xlabel=titles[name], ylim=(len(names) - 0.4, -0.6))
        axes.margins(x=0.15)


def _finish(figure: Figure, draw_line: Callable[..., Any], table: Table) -> None:
    draw_line(table.baseline, color="black", linestyle="--", label="nothing everywhere")
    figure.legend(loc="outside lower center", ncols=5, frameon=False, fontsize=9)


PLOTS: dict[str, Callable[[Figure, Table], None]] = {
    "maps": _maps,
    "dense": _errors,
    "reported": _errors,
    "pooling": _errors,
    "active": _active,
    "coarse": _errors,
    "shift": _shift,
    "timing": _timing,
    "curves": _curves,
    "limbs": _limbs,
}
