"""Time whole commands, as a user waits for them, at the usual size and at ten times that.

    python tools/bench_host.py [--json]

It needs POSIX, and a machine that is doing nothing else.
"""

import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
from PIL import Image

from phantommap.cli.common import print_table, progress
from phantommap.maps.board import load_board
from phantommap.maps.files import write_map
from phantommap.maps.generator import generate_map
from phantommap.sim.server import SimulatedBoard

COMMAND = str(Path(sys.executable).with_name("phantommap"))
MEMORY_CAP_BYTES = 2**30
LARGE_SIDE_MM = 316  # ten times the usual cells

Row = tuple[str, str, float | None]  # a name, the arguments, and the target in seconds


def run(folder: Path, arguments: str, capped: bool = False) -> tuple[float, int, str]:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))

    start_s = time.perf_counter()
    done = subprocess.run(
        [COMMAND, *arguments.split()],
        cwd=folder,
        input="",
        capture_output=True,
        text=True,
        preexec_fn=cap if capped else None,
    )
    return time.perf_counter() - start_s, done.returncode, done.stderr


def seconds(folder: Path, arguments: str, repeats: int, refused: bool = False) -> float:
    runs = [run(folder, arguments, capped=refused) for _ in range(repeats)]
    for _, code, errors in runs:
        if bool(code) != refused or "Traceback" in errors:
            raise click.ClickException(f"`{arguments}` ended with {code}:\n{errors}")
    return statistics.median(taken_s for taken_s, _, _ in runs)


def session_rows(folder: Path, name: str, answers: int, where: str, resume: str) -> list[Row]:
    path = f"{name}.jsonl"
    simulated = f"--participant {name}.png --wearer {name} --answers {answers}"
    seconds(folder, f"calibrate {path} {where} {simulated}", 1)
    # Comfort is set, and the pipe is empty: it asks one question and stops.
    shutil.copy(folder / path, folder / "resumed" / path)
    target_s = 3.0 if name == "usual" else None
    return [
        (f"fit, {name}", f"fit {path} --out {name}-map.png --force", target_s),
        (f"assign, {name}", f"assign {path} --array servo-4x6", target_s),
        (f"layout, {name}", f"layout {path} --out {name}-socket --force", target_s),
        (f"report, {name}", f"report {path} --force", target_s),
        (
            f"resume, {name}",
            f"calibrate resumed/{path} {resume} --answers {answers + 1}",
            target_s and 2.0,
        ),
    ]


def oversized_rows(folder: Path) -> list[Row]:
    Image.new("1", (30_000, 30_000)).save(folder / "huge.png")
    np.lib.format.open_memmap(folder / "huge.npy", "w+", np.int8, (50_000, 50_000))
    shutil.copy(folder / "usual.jsonl", folder / "resumed" / "huge.jsonl")
    os.truncate(folder / "resumed" / "huge.jsonl", 2**31)
    (folder / "huge.csv").write_text("x_mm,y_mm,finger\n0,0,1\n900000,900000,2\n")
    return [
        ("refuse a 900-megapixel picture", "score huge.png usual.png", None),
        ("refuse a map of 2.5 billion cells", "score huge.npy usual.png", None),
        ("refuse a 2 GB journal", "fit resumed/huge.jsonl", None),
        ("refuse a grid of 900 m", "fit huge.csv", None),
    ]


@click.command(help=__doc__)
@click.option("--repeats", type=click.IntRange(1), default=3, help="Runs behind each median.")
@click.option("--json", "as_json", is_flag=True)
def main(repeats: int, as_json: bool) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "resumed").mkdir()
        write_map(folder / "usual.png", generate_map(11))
        write_map(folder / "tenfold.png", generate_map(12, 10, shape=(LARGE_SIDE_MM,) * 2))
        by_hand = f"--manual --circumference {LARGE_SIDE_MM} --length {LARGE_SIDE_MM} --spacing 5"
        with SimulatedBoard(load_board("dense"), real_time=True) as rig:
            port = f"--port {rig.port}"
            rows: list[Row] = [
                ("--help", "--help", 0.25),
                ("status", f"status {port}", 0.25),
                ("stop", f"stop {port}", 0.25),
                ("demo", "demo", 20.0),
                *session_rows(folder, "usual", 100, port, port),
                *session_rows(folder, "tenfold", 1000, by_hand, "--participant tenfold.png"),
            ]
            timed = [(n, seconds(folder, a, repeats), t) for n, a, t in progress(rows, "Timing")]
        timed += [(n, seconds(folder, a, 1, refused=True), t) for n, a, t in oversized_rows(folder)]
    if as_json:
        click.echo(json.dumps({name: round(taken_s, 3) for name, taken_s, _ in timed}))
    else:
        print_table(
            ("Command", "Seconds", "Target"),
            ((name, f"{taken_s:.2f}", target_s or "") for name, taken_s, target_s in timed),
        )


if __name__ == "__main__":
    main()
