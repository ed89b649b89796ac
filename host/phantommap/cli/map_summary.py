"""What `calibrate` and `fit` say about a map."""

from typing import Any

import click
from rich.console import Console

from phantommap.cli.text_map import text_map
from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import FINGERS, NAMES
from phantommap.session.record import Session

MAP_LINES = 12


def summarise(session: Session, method: str, estimate: Estimate) -> dict[str, Any]:
    cell_mm2 = estimate.grid.cell_mm**2
    areas = {NAMES[f]: float((estimate.labels == f).sum() * cell_mm2) for f in FINGERS}
    return {
        "method": method,
        "answers": len(session.trials_for("map")),
        "simulated": session.simulated,
        "doubt": estimate.doubt,
        "expected_error_percent": estimate.expected_error_percent,
        "area_mm2": None if estimate.doubt else areas,
        "findings": estimate.findings,
    }


def print_summary(summary: dict[str, Any], estimate: Estimate) -> None:
    simulated = " (simulated)" if summary["simulated"] else ""
    click.echo(f"{summary['answers']} answers{simulated}, method {summary['method']}.")
    if estimate.doubt:
        click.echo(f"No map is drawn. {estimate.doubt}")
        return
    Console().print(text_map(estimate, MAP_LINES))
    areas = ", ".join(f"{name} {area:.0f}" for name, area in summary["area_mm2"].items())
    click.echo(f"Area in square mm: {areas}.")
    if estimate.expected_error_percent is not None:
        click.echo(f"Expected error: {estimate.expected_error_percent:.1f}% of the mapped skin.")
