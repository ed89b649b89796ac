"""`phantommap monitor`."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from phantommap.cli.common import json_option, next_step, print_json
from phantommap.cli.ports import open_device, port_option
from phantommap.maps.fingers import FINGERS, NAMES

if TYPE_CHECKING:
    from phantommap.link.device import Device

BAR_CHARS = 40
LEVELS_PER_ROW = 12

Sample = dict[str, Any]


@click.command()
@port_option
@click.option(
    "--seconds", type=click.IntRange(min=0), metavar="N", help="Leave after this long; 0 for once."
)
@click.option(
    "--rate",
    "rate_hz",
    type=click.IntRange(1, 100),
    metavar="HZ",
    default=10,
    show_default=True,
    help="Samples per second.",
)
@json_option
def command(port: str | None, seconds: int | None, rate_hz: int, as_json: bool) -> None:
    """Watch forces, outputs and link counters live.

    Press q to leave with feedback still running, or Ctrl-C to release everything. Into a pipe, it
    prints a line per sample: CSV that `feedback` can replay, or with --json everything.

    \b
    Examples:
      phantommap monitor
      phantommap monitor --seconds 1 --port sim:hybrid-3x5
    """
    from phantommap.link.summary import advise, watch

    with open_device(port) as connection, connection.real_time():
        device = connection.device
        samples = watch(device, seconds, rate_hz)
        if as_json:
            for sample in samples:
                print_json(sample)
        elif sys.stdout.isatty():
            _show(device, samples)
        else:
            _print_table(samples)
        next_step(advise(device, device.status()))


def _print_table(samples: Iterator[Sample]) -> None:
    for index, sample in enumerate(samples):
        row = {
            "time_s": sample["time_s"],
            **{NAMES[finger]: n for finger, n in zip(FINGERS, sample["forces_n"], strict=True)},
            "mode": sample["mode"],
            "battery_v": sample["battery_v"],
            **sample["link"],
            **{
                f"{modality}_{actuator}": level
                for modality, levels in sample["levels"].items()
                for actuator, level in enumerate(levels)
            },
        }
        if not index:
            click.echo(",".join(row))
        click.echo(",".join("" if cell is None else str(cell) for cell in row.values()))


def _show(device: "Device", samples: Iterator[Sample]) -> None:
    from rich.live import Live
    from rich.text import Text

    from phantommap.cli.keys import END, read_key, single_keys

    with single_keys(), Live(auto_refresh=False) as screen:
        for sample in samples:
            screen.update(Text("\n".join(_screen(device, sample))), refresh=True)
            if sys.stdin.isatty() and read_key(0) in ("q", "Q", END):
                return


def _screen(device: "Device", sample: Sample) -> Iterator[str]:
    from phantommap.link.summary import describe_link

    board = device.board
    battery = "" if sample["battery_v"] is None else f", battery {sample['battery_v']:.1f} V"
    yield f"{device.name} at {device.port}{battery}"
    yield sample["state"]
    yield ""
    if board.is_matrix:
        for row, col, height, width, level in sample["sites"]:
            yield f"{height}×{width} cells at row {row}, column {col}: level {level}"
        yield from ["No cell is driven."] * (not sample["sites"])
    else:
        full_n = board.feedback.full_scale_mn / 1000
        for finger, force_n in zip(FINGERS, sample["forces_n"], strict=True):
            bar = "#" * round(BAR_CHARS * min(1, force_n / full_n))
            failed = NAMES[finger] in sample["failed_sensors"]
            yield f"{NAMES[finger]:7}{force_n:5.1f} N |{'FAILED' if failed else bar:{BAR_CHARS}}|"
    cols = min(board.shape[1], LEVELS_PER_ROW)
    for modality, levels in sample["levels"].items():
        yield f"{modality} (0–1000)"
        for start in range(0, len(levels), cols):
            yield "".join(f"{level or '.':>6}" for level in levels[start : start + cols])
    yield ""
    yield from describe_link(sample["link"])
    yield "q leave     Ctrl-C release everything"
