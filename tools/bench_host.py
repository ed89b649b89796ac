"""Time whole commands, as a user waits for them, on a usual limb and on a large one.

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
from phantommap.maps.limb import Limb
from phantommap.maps.stumps import generate_limb_map
from phantommap.sim.server import SimulatedBoard

COMMAND = str(Path(sys.executable).with_name("phantommap"))
MEMORY_CAP_BYTES = 2**30
# Girths, length and answers.
LIMBS = {
    "usual": ({0: 260, 60: 235, 110: 190}, 140, 100),
    "large": ({0: 420, 150: 380, 270: 300}, 320, 1000),
}

Row = tuple[str, str]  # a name and the arguments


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


def session_rows(folder: Path, name: str) -> list[Row]:
    girths, length_mm, answers = LIMBS[name]
    limb, path = Limb.from_girths(girths.items(), length_mm), f"{name}/a.jsonl"
    (folder / name).mkdir()
    truth = generate_limb_map(np.random.default_rng(11), limb, limb.grid())[0]
    write_map(folder / f"{name}.png", truth)
    shape = f"--girths {','.join(f'{at}:{mm}' for at, mm in girths.items())} --length {length_mm}"
    mapping = f"--manual --spacing 5 --participant {name}.png --wearer P --side left"
    seconds(folder, f"calibrate {path} {shape} {mapping} --answers {answers}", 1)
    shutil.copy(folder / path, folder / name / "b.jsonl")
    commands = {
        "limb": f"limb {path}",
        "fit": f"fit {path} --out {name}-map.png --force",
        "assign": f"assign {path} --array hybrid-3x5",
        "layout": f"layout {path} --out {name}-socket --force",
        "report": f"report {path} --earlier 0 --force",
        "report as PDF": f"report {path} --earlier 0 --out {name}.pdf --force",
        "compare": f"compare {path} {name}/b.jsonl",
        "export": f"export {path} --out {name}-export --force",
        "resume": f"calibrate {name}/b.jsonl {mapping} --answers {answers + 1}",
    }
    return [(f"{command}, {name}", arguments) for command, arguments in commands.items()]


def oversized_rows(folder: Path) -> list[Row]:
    Image.new("1", (30_000, 30_000)).save(folder / "huge.png")
    np.lib.format.open_memmap(folder / "huge.npy", "w+", np.int8, (50_000, 50_000))
    shutil.copy(folder / "usual" / "a.jsonl", folder / "huge.jsonl")
    os.truncate(folder / "huge.jsonl", 2**31)
    (folder / "huge.csv").write_text("x_mm,y_mm,finger\n0,0,1\n900000,900000,2\n")
    return [
        ("refuse a 900-megapixel picture", "score huge.png usual.png"),
        ("refuse a map of 2.5 billion cells", "score huge.npy usual.png"),
        ("refuse a 2 GB journal", "fit huge.jsonl"),
        ("refuse a grid of 900 m", "fit huge.csv"),
    ]


@click.command(help=__doc__)
@click.option("--repeats", type=click.IntRange(1), default=3, help="Runs behind each median.")
@click.option("--json", "as_json", is_flag=True)
def main(repeats: int, as_json: bool) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with SimulatedBoard(load_board("cuff-5"), real_time=True) as rig:
            rows: list[Row] = [
                ("--help", "--help"),
                *((each, f"{each} --port {rig.port}") for each in ("status", "stop", "usage")),
            ]
            timed = {name: seconds(folder, arguments, repeats) for name, arguments in rows}
        rows = [
            ("wiring", "wiring servo-4x6 --out wiring.html --force"),
            ("generate", "generate --out flat.png --force"),
            ("score", "score flat.png flat.png"),
            ("demo", "demo"),
            *(row for size in LIMBS for row in session_rows(folder, size)),
        ]
        timed |= {n: seconds(folder, a, repeats) for n, a in progress(rows, "Timing")}
        timed |= {n: seconds(folder, a, 1, refused=True) for n, a in oversized_rows(folder)}
    if as_json:
        click.echo(json.dumps({name: round(taken_s, 3) for name, taken_s in timed.items()}))
    else:
        print_table(("Command", "Seconds"), ((n, f"{taken_s:.2f}") for n, taken_s in timed.items()))


if __name__ == "__main__":
    main()
