"""Times the firmware on an emulated Pico: real MicroPython, at 125 MHz, with I2C at 400 kHz."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
from firmware_bench import feedback, host_side, skin
from joblib import Parallel, delayed

from phantommap.cli.common import EXISTING_FILE, print_table
from phantommap.maps.board import Board, load_board, socket_board
from phantommap_protocol.codes import MAX_SOCKET_ACTUATORS, MODALITIES

PARTS = ("touch", "vibration", "pins", "tick", "link", "scan", "heap")
HIGHER_IS_BETTER = ("speedup", "free_kb")  # as the ends of keys
TARGETS = {
    "touch_ms": 75,
    "vibration_speedup": 2,
    "cuff_latency_ms": 4,
    "latency_ms": 10,
    "overhead_ms": 1.2,
    "speedup": 2.2,
    "tick_bytes": 0,
    "stop_ms": 8,
    "free_kb": 120,
    "round_trip_speedup": 2,
    "hang_to_clear_skin_ms": 1000,
}


def largest_socket() -> Board:
    centres_mm = [(5 + 14 * (n % 8), 5 + 14 * (n // 8)) for n in range(MAX_SOCKET_ACTUATORS)]
    return socket_board("hybrid-32", centres_mm, (10, 10), (120, 60), MODALITIES)


@click.command(help=__doc__)
@click.option("--trials", default=120, type=click.IntRange(2), help="Changes of force per socket.")
@click.option("--uf2", type=EXISTING_FILE, help="A MicroPython image, in place of the cached one.")
@click.option("--jobs", default=-1, help="Emulators to run at once; all cores by default.")
@click.option(
    "--json", "as_json", is_flag=True, help="The worse socket's figures, then each board's."
)
@click.option("--only", multiple=True, type=click.Choice(PARTS), help="Run only these parts.")
def main(trials: int, uf2: Path | None, jobs: int, as_json: bool, only: tuple[str, ...]) -> None:
    hybrid, servos, cuff = map(load_board, ("hybrid-3x5", "servo-4x6", "cuff-5"))
    parts: list[tuple[list[Board], Callable[..., dict[str, float]]]] = [
        ([servos, hybrid], partial(skin.touch, trials=max(2, trials // 15))),
        ([cuff, hybrid], skin.vibration),
        ([cuff], partial(skin.pin_latency, trials=max(2, trials // 2))),
        ([servos, hybrid], partial(feedback.measure, trials=trials)),
        ([servos, hybrid], host_side.socket_figures),
        ([load_board("dense")], host_side.scan_figures),
        ([largest_socket()], feedback.measure_heap),
    ]
    runs = [
        (board, part)
        for name, (arrays, part) in zip(PARTS, parts, strict=True)
        if name in (only or PARTS)
        for board in arrays
    ]
    results = Parallel(jobs)(delayed(part)(board, uf2) for board, part in runs)
    boards: dict[str, dict[str, float]] = {board.name: {} for board, _ in runs}
    for (board, _), figures in zip(runs, results, strict=True):
        boards[board.name] |= {key: round(value, 3) for key, value in figures.items()}
    worst = {
        key: (min if key.endswith(HIGHER_IS_BETTER) else max)(
            b[key] for b in boards.values() if key in b
        )
        for figures in boards.values()
        for key in figures
    }
    if as_json:
        click.echo(json.dumps({**worst, "boards": boards}, indent=2))
        return
    rows = [
        [key, *(b.get(key, "") for b in boards.values()), TARGETS.get(key, "")] for key in worst
    ]
    print_table(["emulated", *boards, "target"], rows)


if __name__ == "__main__":
    main()
