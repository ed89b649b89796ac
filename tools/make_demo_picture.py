"""Run the demo, and draw its results as the README's picture, docs/demo.png."""

import io
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from phantommap.learn.questions import Estimate
from phantommap.maps.files import read_map
from phantommap.maps.fingers import FINGERS
from phantommap.maps.metrics import felt_error_percent
from phantommap.report.drawing import GREY, Drawing, blank
from phantommap.report.hand import hand
from phantommap.report.pictures import Pictures
from phantommap.report.printing import to_png
from phantommap.session.mapping import estimate_map
from phantommap.session.record import read_session

PICTURE = Path(__file__).parents[1] / "docs" / "demo.png"
ROOM_MM = (125.0, 62.0)
HEADING_MM = 13
WIDTH_PIXELS = 1800


def draw(folder: Path) -> Drawing:
    session, paper = read_session(folder / "session.jsonl"), read_session(folder / "paper.jsonl")
    truth, estimate = read_map(folder / "true-map.png"), estimate_map(session)
    pictures, fitting = Pictures(session, estimate), session.fittings[-1].fitting

    true_map = pictures.map(ROOM_MM, Estimate(truth, grid=estimate.grid, limb=estimate.limb))
    panels = [("True map", "of a simulated forearm: its sides unrolled, and its end", true_map)]
    for title, each in ("The paper's method", paper), ("Adaptive method", session):
        found = estimate_map(each)
        assert found.felt is not None
        percent = felt_error_percent(truth, found.felt, found.limb.cell_areas_mm2(found.grid))
        error = f"error {percent:.0f}% of the fingers' area (darkened)"
        result = f"{len(each.trials_for('map'))} answers, {error}"
        panels.append((title, result, pictures.errors(ROOM_MM, found, truth)))
    in_use = f"{len(fitting.active)} vibrators, placed from the adaptive map"
    panels.append(("The cuff", in_use, pictures.layout(ROOM_MM, fitting)))

    legend = hand(session.header.side, FINGERS)
    row_mm = HEADING_MM + max(panel.size_mm[1] for *_, panel in panels) + 3
    picture = blank(legend.size_mm[0] + 2 * ROOM_MM[0] + 2, 2 * row_mm)
    picture.inset(legend, (1, row_mm - legend.size_mm[1] / 2))
    for index, (title, result, panel) in enumerate(panels):
        left_mm, top_mm = legend.size_mm[0] + index % 2 * ROOM_MM[0] + 1, index // 2 * row_mm
        middle_mm = left_mm + panel.size_mm[0] / 2
        picture.text((middle_mm, top_mm + 4), title, 4.6, "middle", bold=True)
        picture.text((middle_mm, top_mm + 9.5), result, 3.4, "middle", GREY)
        picture.inset(panel, (left_mm, top_mm + HEADING_MM))
    return picture


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "phantommap", "demo", "--out", folder], check=True)
        picture = Image.open(io.BytesIO(to_png(draw(Path(folder))))).convert("RGB")
    picture.thumbnail((WIDTH_PIXELS, WIDTH_PIXELS), Image.Resampling.LANCZOS)
    picture.quantize(256).save(PICTURE, optimize=True)
    print(f"Wrote {PICTURE}.")


if __name__ == "__main__":
    main()
