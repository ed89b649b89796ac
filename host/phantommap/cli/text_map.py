"""A map in characters."""

import numpy as np
from rich.text import Text

from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import COLOURS, NOTHING, UNKNOWN

_MARKS = {UNKNOWN: "x", NOTHING: "."}


def text_map(estimate: Estimate, max_lines: int, max_columns: int = 78) -> Text:
    """Fingers are their digits, so colour only helps. A character is twice as tall as wide."""
    rows, cols = estimate.labels.shape
    step = max(rows / max_lines, 2 * cols / max_columns)
    picked = estimate.labels[np.arange(step / 2, rows, step).astype(int)]
    picked = picked[:, np.arange(step / 4, cols, step / 2).astype(int)]
    lines = [
        Text.assemble(
            *(_MARKS.get(label) or (str(label), f"black on {COLOURS[label]}") for label in line)
        )
        for line in picked.tolist()
    ]
    size = f"{estimate.grid.width_mm:g} x {estimate.grid.height_mm:g} mm"
    return Text("\n").join(
        [*lines, Text(f"{size}, distal end down. 1-5 fingers, . none, x unmapped")]
    )
