"""The build sheet of a board file: its wiring, its parts and its power."""

from collections.abc import Sequence
from typing import NamedTuple

from phantommap.maps.board import Board
from phantommap.maps.board_wiring import WE16_WARNING, actuator_wiring
from phantommap.maps.fingers import NAMES
from phantommap.report.build_sheet_circuit import blocks, header_pin, parts
from phantommap.report.build_sheet_diagram import draw_wiring
from phantommap.report.build_sheet_power import power_budget
from phantommap.report.documents import document


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


def tables(board: Board, fingers: Sequence[int] = ()) -> dict[str, Table]:
    """`fingers` has each actuator's finger, or 0, where that is known."""
    pins = sorted(
        (gp, header_pin(gp), f"{block.title}: {name}")
        for block in blocks(board)
        for gp, name in block.wires
    )
    listed = [
        Table("Parts", ("Quantity", "Part", "Purpose"), parts(board)),
        Table("Pins", ("GP", "Pin", "Goes to"), pins),
        *([] if board.is_matrix else [_actuators(board, fingers)]),
        Table("Power", ("Load or limit", "Figure"), list(power_budget(board))),
    ]
    return {table.title: table for table in listed}


def _actuators(board: Board, fingers: Sequence[int]) -> Table:
    header = ["Actuator", *["Finger"] * bool(fingers), "x (mm)", "y (mm)"]
    header += ["Servo" if modality == "pressure" else "Motor" for modality in board.modalities]
    rows = []
    for actuator in range(board.count):
        at = board.contact(actuator)
        finger = [NAMES[fingers[actuator]] if fingers[actuator] else "spare"] if fingers else []
        wiring = [actuator_wiring(board, modality, actuator) for modality in board.modalities]
        rows.append([actuator, *finger, f"{at.x_mm:.0f}", f"{at.y_mm:.0f}", *wiring])
    return Table("Actuators", header, rows)


def build_sheet(
    board: Board, fingers: Sequence[int] = (), suffix: str = ".html", paper: str = "a4"
) -> bytes:
    """One page of HTML, or a PDF."""
    return document(
        suffix,
        "build_sheet.html",
        f"Building {board.name}",
        paper=paper,
        board=board,
        wiring=draw_wiring(board),
        tables=tables(board, list(fingers)),
        drivers={(chip.driver, chip.modality) for chip in board.chips},
        we16_warning=WE16_WARNING,
    )
