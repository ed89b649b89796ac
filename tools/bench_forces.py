"""Times how long `feedback` takes to check a long file of forces, from the command's start."""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

ROWS = 400_000
HEADINGS = "time_s,thumb,index,middle,ring,little\n"
START = datetime(2026, 3, 2, 10)
LABELLED = "t:{},thumb:{},index:{},middle:{},ring:{},little:{}"
KINDS: dict[str, tuple[str, Callable[..., str]]] = {
    "seconds": (HEADINGS, lambda *values: ",".join(map(str, values))),
    "label:value": ("", LABELLED.format),
    "clock times": (
        HEADINGS,
        lambda time_s, *forces: ",".join(map(str, (START + timedelta(seconds=time_s), *forces))),
    ),
}


def main() -> None:
    forces = np.random.default_rng(0).uniform(0, 8, (ROWS, 5)).round(3).tolist()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "forces.csv")
        for name, (headings, line) in KINDS.items():
            lines = (line(index / 100, *row) for index, row in enumerate(forces))
            path.write_text(headings + "\n".join(lines))
            before_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            # A fresh simulated socket has no profile, so the command ends just before it streams.
            command = [sys.executable, "-m", "phantommap", "feedback", str(path)]
            run = subprocess.run([*command, "--port", "sim:servo-4x6"], capture_output=True)
            assert b"profile" in run.stderr, run.stderr
            cpu_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s
            print(f"{name}: {cpu_s:.2f} s of CPU for {ROWS:,} rows")


if __name__ == "__main__":
    main()
