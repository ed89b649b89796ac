"""Writes the parts list, wiring diagram, pin table and power budget that a board file implies.

python tools/make_hardware_docs.py                      # brings docs/hardware.md up to date
python tools/make_hardware_docs.py my-socket.toml --out build/
"""

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import click
from wiring_circuit import blocks, header_pin, parts, power_budget
from wiring_diagram import draw

from phantommap.cli.common import FOLDER, force_option, refuse_overwrite
from phantommap.errors import PhantomMapError
from phantommap.maps.board import Board, load_board

DOCS = Path(__file__).resolve().parents[1] / "docs"
GENERATED = re.compile(r"(<!-- generated from (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def describe(board: Board, picture: str) -> str:
    pins = sorted(
        (gp, f"{block.title}: {name}") for block in blocks(board) for gp, name in block.wires
    )
    sections = [
        f"![Wiring diagram]({picture})",
        _table(("Quantity", "Part", "Purpose"), parts(board)),
        _table(("GP", "Pin", "Goes to"), [(gp, header_pin(gp) or "", to) for gp, to in pins]),
        *([] if board.is_matrix else [_channel_table(board)]),
        _table(("Power budget", ""), power_budget(board)),
    ]
    return "\n" + "\n\n".join(sections) + "\n\n"


def _channel_table(board: Board) -> str:
    """Laid out as the array is, seen from outside the socket."""
    channels: list[list[str]] = [[] for _ in range(board.count)]
    for chip in board.document["chips"]:
        for channel, actuator in enumerate(chip["actuators"]):
            if actuator >= 0:
                channels[actuator].append(f"{chip['address']:#04x}/{channel}")
    cells = [f"**{actuator}**: {', '.join(each)}" for actuator, each in enumerate(channels)]
    rows, cols = board.shape
    if rows == 1:
        contacts = map(board.contact, range(board.count))
        return _table(
            ("**Actuator**: chip/channel", "x (mm)", "y (mm)"),
            [
                (cell, f"{at.x_mm:g}", f"{at.y_mm:g}")
                for cell, at in zip(cells, contacts, strict=True)
            ],
        )
    return _table(
        ("**Actuator**: chip/channel", *[""] * (cols - 1)),
        [cells[row * cols : (row + 1) * cols] for row in range(rows)],
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def manual() -> dict[Path, str]:
    """docs/hardware.md and its pictures, as they should be."""
    files = {}

    def section(match: re.Match[str]) -> str:
        board, picture = load_board(match[2]), f"wiring/{match[2]}.svg"
        files[DOCS / picture] = draw(board)
        return match[1] + describe(board, picture) + match[3]

    page = DOCS / "hardware.md"
    files[page] = GENERATED.sub(section, page.read_text(encoding="utf-8"))
    return files


@click.command(help=__doc__.splitlines()[0])
@click.argument("array", required=False)
@click.option("--out", type=FOLDER, default=".", help="Where ARRAY's wiring.md and wiring.svg go.")
@click.option("--check", is_flag=True, help="Only say whether docs/hardware.md is up to date.")
@force_option
def main(array: str | None, out: Path, check: bool, force: bool) -> None:
    try:
        if array:
            board = load_board(array)
            page = f"# Building {board.name}\n{describe(board, 'wiring.svg')}"
            files = {out / "wiring.md": page, out / "wiring.svg": draw(board)}
            refuse_overwrite(files, force)
        else:
            files = manual()
    except PhantomMapError as error:
        raise click.ClickException(str(error)) from error
    for path, text in files.items():
        if not check:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", newline="\n")
            click.echo(path)
        elif not path.exists() or path.read_text(encoding="utf-8") != text:
            sys.exit(f"{path} is out of date. Run `python tools/make_hardware_docs.py`.")


if __name__ == "__main__":
    main()
