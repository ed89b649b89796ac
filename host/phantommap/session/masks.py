"""An array's rows and columns on the limb: what they touch, and which lie on painful skin."""

import math
from collections.abc import Sequence

from phantommap.maps.board import Board
from phantommap.maps.geometry import Patch, Placement, Site

FINE_PITCH_MM = 2.0


def is_fine(board: Board) -> bool:
    """On a fine array a site is any rectangle of cells; on a coarser one it is one actuator."""
    return board.is_matrix and max(board.document["array"]["pitch_mm"]) <= FINE_PITCH_MM


def masks_for(
    board: Board, placement: Placement, areas: Sequence[Patch], circumference_mm: int | None
) -> list[Site]:
    if not board.is_matrix:
        contacts = (placement.to_limb(board.contact(a), board.size_mm) for a in range(board.count))
        return [
            actuator_site(board, actuator)
            for actuator, contact in enumerate(contacts)
            if any(contact.overlaps(area, circumference_mm) for area in areas)
        ]
    # An array that goes right round the limb can meet one area with both of its edges.
    turns_mm = (0, circumference_mm, -circumference_mm) if circumference_mm else (0,)
    middle_mm = placement.x_mm + board.size_mm[0] / 2
    near = (area.near(middle_mm, circumference_mm) for area in areas)
    copies = [area._replace(x_mm=area.x_mm + turn_mm) for area in near for turn_mm in turns_mm]
    rectangles = (_rectangle(board, placement, area) for area in copies)
    return [site for site in dict.fromkeys(rectangles) if site.height > 0 and site.width > 0]


def is_masked(site: Site, masks: Sequence[Site]) -> bool:
    return any(
        mask.row - site.height < site.row < mask.row + mask.height
        and mask.col - site.width < site.col < mask.col + mask.width
        for mask in masks
    )


def actuator_site(board: Board, actuator: int) -> Site:
    return Site(*divmod(actuator, board.shape[1]), 1, 1)


def array_patch(board: Board, site: Site) -> Patch:
    """What a rectangle of actuators touches, in the array's own millimetres."""
    cols = board.shape[1]
    first = board.contact(site.row * cols + site.col)
    last = board.contact((site.row + site.height - 1) * cols + site.col + site.width - 1)
    return Patch(
        (first.x_mm + last.x_mm) / 2,
        (first.y_mm + last.y_mm) / 2,
        last.x_mm - first.x_mm + first.width_mm,
        last.y_mm - first.y_mm + first.height_mm,
    )


def _rectangle(board: Board, placement: Placement, area: Patch) -> Site:
    """The rows and columns around an area, which lies askew on a turned array."""
    centre = placement.to_array(area, board.size_mm)
    angle = math.radians(placement.rotation_deg)
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    first = board.contact(0)
    pitch_x_mm, pitch_y_mm = board.document["array"]["pitch_mm"]
    width_mm = area.width_mm * cos + area.height_mm * sin + first.width_mm
    height_mm = area.width_mm * sin + area.height_mm * cos + first.height_mm
    row, height = _lines(centre.y_mm - first.y_mm, height_mm, pitch_y_mm, board.shape[0])
    col, width = _lines(centre.x_mm - first.x_mm, width_mm, pitch_x_mm, board.shape[1])
    return Site(row, col, height, width)


def _lines(centre_mm: float, length_mm: float, pitch_mm: float, count: int) -> tuple[int, int]:
    """The first line whose centre is strictly inside a span, and how many there are."""
    start = max(0, math.floor(round((centre_mm - length_mm / 2) / pitch_mm, 6)) + 1)
    stop = min(count, math.ceil(round((centre_mm + length_mm / 2) / pitch_mm, 6)))
    return start, stop - start
