"""Draws a board's circuit as SVG: power along the top, then each block beside its Pico pins."""

from collections.abc import Iterator, Sequence
from html import escape

from wiring_circuit import Block, blocks, header_pin, power_chain

from phantommap.maps.board import Board

WIDTH = 900
MARGIN = 16
LINE = 19
GAP = 14
PICO_RIGHT = 156
BLOCK_LEFT, BLOCK_RIGHT = 216, 566
LOAD_LEFT = 616
SIGNAL, POWER = "#0072b2", "#d55e00"
FILLS = {"pico": "#e3f3ec", "block": "#eef4fa", "load": "#f5f5f5", "power": "#fcefe6"}


def draw(board: Board) -> str:
    top = 140
    y = top + LINE + GAP
    body: list[str] = []
    for block in blocks(board):
        y += LINE * bool(block.from_above)
        height = LINE * max(1 + len(block.wires) + len(block.notes), len(block.load)) + 10
        body += _block(block, y, height)
        y += height + GAP
    logic = (
        "All logic runs from the Pico's 3V3 (pin 36), with 100 nF at each chip. Join all grounds."
    )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 36}" '
            f'viewBox="0 0 {WIDTH} {y + 36}" font-family="Helvetica, Arial, sans-serif" '
            'font-size="13">',
            f"<title>Wiring of {escape(board.name)}</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            _text(MARGIN, 28, f"Wiring of {board.name}", 'font-size="17" font-weight="bold"'),
            *_power(power_chain(board), 46),
            *_box(MARGIN, top, PICO_RIGHT - MARGIN, y - top - GAP, "pico", ["Raspberry Pi Pico"]),
            *body,
            _text(MARGIN, y + 16, logic),
            "</svg>\n",
        ]
    )


def _power(chain: Sequence[Sequence[str]], y: int) -> Iterator[str]:
    link, height = 16, 3 * LINE + 10
    width = (WIDTH - 2 * MARGIN - link * (len(chain) - 1)) // len(chain)
    for index, lines in enumerate(chain):
        x = MARGIN + index * (width + link)
        if index:
            yield _line(x - link, y + height // 2, x, y + height // 2, POWER, 4)
        yield from _box(x, y, width, height, "power", lines)


def _block(block: Block, y: int, height: int) -> Iterator[str]:
    if block.from_above:
        yield _line(BLOCK_LEFT + 24, y - GAP - LINE, BLOCK_LEFT + 24, y, SIGNAL, 4)
        yield _text(BLOCK_LEFT + 34, y - 12, block.from_above, f'fill="{SIGNAL}"')
    lines = [block.title, *(name for _, name in block.wires)]
    yield from _box(BLOCK_LEFT, y, BLOCK_RIGHT - BLOCK_LEFT, height, "block", lines)
    for row, note in enumerate(block.notes, len(lines) + 1):
        yield _text(BLOCK_LEFT + 8, y + row * LINE, note, 'fill="#555" font-style="italic"')
    for row, (gp, _) in enumerate(block.wires, 2):
        baseline = y + row * LINE
        pin = f"GP{gp}, pin {header_pin(gp)}" if header_pin(gp) else f"GP{gp}"
        yield _text(PICO_RIGHT - 8, baseline, pin, 'text-anchor="end"')
        yield _line(PICO_RIGHT, baseline - 4, BLOCK_LEFT, baseline - 4, SIGNAL, 1.5)
    if block.load:
        yield _line(BLOCK_RIGHT, y + height // 2, LOAD_LEFT, y + height // 2, SIGNAL, 4)
        yield from _box(LOAD_LEFT, y, WIDTH - MARGIN - LOAD_LEFT, height, "load", block.load)


def _box(x: int, y: int, width: int, height: int, kind: str, lines: Sequence[str]) -> Iterator[str]:
    yield (
        f'<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="4" fill="{FILLS[kind]}" '
        'stroke="#333"/>'
    )
    for row, line in enumerate(lines, 1):
        yield _text(x + 8, y + row * LINE, line, 'font-weight="bold"' if row == 1 else "")


def _line(x1: int, y1: int, x2: int, y2: int, colour: str, width: float) -> str:
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="{width}"/>'


def _text(x: int, y: int, text: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}"{style and " "}{style}>{escape(text)}</text>'
