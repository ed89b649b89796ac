"""Brings the diagrams and tables of docs/hardware.md up to date with the built-in board files."""

import re
import sys
from pathlib import Path

import click

from phantommap.maps.board import load_board
from phantommap.report.build_sheet import Table, tables
from phantommap.report.build_sheet_diagram import draw_wiring
from phantommap.report.svg import to_svg

DOCS = Path(__file__).resolve().parents[1] / "docs"
# As in <!-- generated from cuff-5: Wiring Parts -->
GENERATED = re.compile(r"(<!-- generated from (\S+): ([\w ]+) -->\n).*?(<!-- end -->)", re.DOTALL)


def markdown(table: Table) -> str:
    lines = [table.header, ["---"] * len(table.header), *table.rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def manual() -> dict[Path, str]:
    """docs/hardware.md and its pictures, as they should be."""
    files = {}

    def section(match: re.Match[str]) -> str:
        board, picture = load_board(match[2]), f"wiring/{match[2]}.svg"
        files[DOCS / picture] = to_svg(draw_wiring(board), f"Wiring of {board.name}") + "\n"
        pieces = {title: markdown(table) for title, table in tables(board).items()}
        pieces["Wiring"] = f"![Wiring of {board.name}]({picture})"
        return "\n\n".join([match[1].rstrip(), *(pieces[n] for n in match[3].split()), match[4]])

    page = DOCS / "hardware.md"
    files[page] = GENERATED.sub(section, page.read_text(encoding="utf-8"))
    return files


@click.command(help=__doc__)
@click.option("--check", is_flag=True, help="Only say whether they are up to date.")
def main(check: bool) -> None:
    for path, text in manual().items():
        if not check:
            path.write_text(text, encoding="utf-8", newline="\n")
            click.echo(path)
        elif not path.exists() or path.read_text(encoding="utf-8") != text:
            sys.exit(f"{path} is out of date. Run `python tools/make_hardware_docs.py`.")


if __name__ == "__main__":
    main()
