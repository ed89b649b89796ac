"""Draws a board's circuit: power along the top, then each block beside its Pico pins."""

from collections.abc import Sequence

from phantommap.maps.board import Board
from phantommap.report.build_sheet_circuit import Block, blocks, header_pin
from phantommap.report.build_sheet_power import Stage, stages
from phantommap.report.drawing import GREY, WHITE, Box, Drawing, Pen

# In millimetres of paper.
WIDTH, MARGIN, LINE, GAP, PAD, TEXT = 180, 2, 3.8, 2.8, 1.6, 2.6
PICO_RIGHT = 33
BLOCK_LEFT, BLOCK_RIGHT = 42, 113
LOAD_LEFT = 120
SIGNAL, POWER = "#0072b2", "#d55e00"
FILLS = {"pico": "#e3f3ec", "block": "#eef4fa", "load": "#f5f5f5", "power": "#fcefe6"}
LOGIC = "All logic runs from the Pico's 3V3 (pin 36), with 100 nF at each chip. Join all grounds."


def draw_wiring(board: Board) -> Drawing:
    top = MARGIN + _height(3) + 2 * GAP
    placed, y = [], top + LINE + GAP
    for block in blocks(board):
        y += LINE * bool(block.from_above)
        height = _height(max(1 + len(block.wires) + len(block.notes), len(block.load)))
        placed.append((block, y, y + height))
        y += height + GAP

    drawing = Drawing(Box(0, 0, WIDTH, y + LINE + MARGIN))
    drawing.boxes([drawing.area], Pen(None, fill=WHITE))
    _power(drawing, stages(board))
    _box(drawing, Box(MARGIN, top, PICO_RIGHT, y - GAP), "pico", [board.microcontroller.name])
    for block, block_top, bottom in placed:
        _block(drawing, block, block_top, bottom)
    drawing.text((MARGIN, y + LINE / 2), LOGIC, TEXT)
    return drawing


def _height(lines: int) -> float:
    return lines * LINE + PAD


def _middle(top: float, line: int) -> float:
    return top + PAD / 2 + (line + 0.5) * LINE


def _power(drawing: Drawing, chain: Sequence[Stage]) -> None:
    step = (WIDTH - 2 * MARGIN + GAP) / len(chain)
    y = MARGIN + _height(3) / 2
    drawing.lines([[(MARGIN, y), (WIDTH - MARGIN, y)]], Pen(POWER, 0.8))
    for index, stage in enumerate(chain):
        left = MARGIN + index * step
        box = Box(left, MARGIN, left + step - GAP, MARGIN + _height(3))
        _box(drawing, box, "power", stage.lines)


def _block(drawing: Drawing, block: Block, top: float, bottom: float) -> None:
    if block.from_above:
        x = BLOCK_LEFT + 5
        drawing.lines([[(x, top - GAP - LINE), (x, top)]], Pen(SIGNAL, 0.8))
        drawing.text((x + 2, top - (GAP + LINE) / 2), block.from_above, TEXT, colour=SIGNAL)
    lines = [block.title, *(name for _, name in block.wires)]
    _box(drawing, Box(BLOCK_LEFT, top, BLOCK_RIGHT, bottom), "block", lines)
    for line, note in enumerate(block.notes, len(lines)):
        drawing.text((BLOCK_LEFT + PAD, _middle(top, line)), note, TEXT, colour=GREY)
    for line, (gp, _) in enumerate(block.wires, 1):
        y = _middle(top, line)
        drawing.text((PICO_RIGHT - PAD, y), f"GP{gp}, pin {header_pin(gp)}", TEXT, "end")
        drawing.lines([[(PICO_RIGHT, y), (BLOCK_LEFT, y)]], Pen(SIGNAL, 0.3))
    if block.load:
        y = (top + bottom) / 2
        drawing.lines([[(BLOCK_RIGHT, y), (LOAD_LEFT, y)]], Pen(SIGNAL, 0.8))
        _box(drawing, Box(LOAD_LEFT, top, WIDTH - MARGIN, bottom), "load", block.load)


def _box(drawing: Drawing, box: Box, kind: str, lines: Sequence[str]) -> None:
    drawing.boxes([box], Pen(width_mm=0.2, fill=FILLS[kind]))
    for line, text in enumerate(lines):
        drawing.text((box.left + PAD, _middle(box.top, line)), text, TEXT, bold=not line)
