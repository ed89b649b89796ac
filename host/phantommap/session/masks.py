"""An array's rows and columns on the limb: what they touch, and which lie on forbidden skin."""

import math
from collections.abc import Sequence

import numpy as np

from phantommap.maps.board import Board
from phantommap.maps.geometry import Patch, Placement, Site
from phantommap.maps.limb import Limb
from phantommap.maps.limb_rings import Floats

FINE_PITCH_MM = 2.0


def is_fine(board: Board) -> bool:
    """On a fine array a site is any rectangle of cells; on a coarser one it is one actuator."""
    return board.is_matrix and max(board.pitch_mm) <= FINE_PITCH_MM


def carried(limb: Limb, area: Patch, source: Limb) -> list[Patch]:
    """An area of `source` on `limb`. A flat patch may meet it on either side of the landmark."""
    patch = area if source == limb else limb.carried(area, source)
    if limb.circumference_mm or not source.circumference_mm:
        return [patch._replace(x_mm=limb.wrapped(patch.x_mm))]
    x_mm = source.wrapped(patch.x_mm)
    ways_mm = sorted([x_mm, x_mm - source.circumference_mm], key=abs)
    return [patch._replace(x_mm=way_mm) for way_mm in ways_mm]


def actuators_over(limb: Limb, contacts: Sequence[Patch], area: Patch) -> set[int]:
    centres_mm = [contact[:2] for contact in contacts]
    return set(np.flatnonzero(limb.touches(centres_mm, contacts[0][2:], area)).tolist())


def rectangles_over(
    board: Board, placement: Placement, areas: Sequence[Patch], limb: Limb
) -> list[Site]:
    """A rig's rows and columns round each area. One that goes right round may meet it twice."""
    if not areas:
        return []
    from scipy.ndimage import find_objects, label

    centres_mm, size_mm = _cells_on(limb, board, placement)
    rectangles = []
    for area in areas:
        patches, _ = label(limb.touches(centres_mm, size_mm, area), np.ones((3, 3)))
        rectangles += [
            Site(rows.start, cols.start, rows.stop - rows.start, cols.stop - cols.start)
            for rows, cols in find_objects(patches)
        ]
    return list(dict.fromkeys(rectangles))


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


def site_under(limb: Limb, board: Board, placement: Placement, patch: Patch) -> Site:
    """The actuator nearest to a patch of the limb or, on a fine array, those inside it."""
    on_array = limb.unplace(placement, board.size_mm, patch)
    if not is_fine(board):
        actuators = range(board.count)
        return actuator_site(
            board, min(actuators, key=lambda a: math.dist(board.contact(a)[:2], on_array[:2]))
        )
    # Turned askew, a rectangle of the same size would stick out of the patch.
    angle = math.radians(placement.rotation_deg)
    longer, shorter = sorted((abs(math.cos(angle)), abs(math.sin(angle))), reverse=True)
    sides_mm = sorted(on_array[2:])
    scale = 1 / (longer + shorter * sides_mm[1] / sides_mm[0])
    first, pitch_mm = board.contact(0), board.pitch_mm

    def lines(axis: int) -> tuple[int, int]:
        count, most = board.shape[1 - axis], board.largest_site[1 - axis]
        size = min(max(1, int(scale * on_array[2 + axis] / pitch_mm[axis] + 1e-6)), most)
        start = round((on_array[axis] - first[axis]) / pitch_mm[axis] - (size - 1) / 2)
        return min(max(start, 0), count - size), size

    (col, width), (row, height) = lines(0), lines(1)
    return Site(row, col, height, width)


def _cells_on(limb: Limb, board: Board, placement: Placement) -> tuple[Floats, tuple[float, float]]:
    """As `contacts_on`, for a rig's thousands: (rows, cols, 2) centres, and one's upright size."""
    first, (rows, cols) = board.contact(0), board.shape
    half_mm = np.array(board.size_mm) / 2
    across, along = np.meshgrid(
        first.x_mm - half_mm[0] + board.pitch_mm[0] * np.arange(cols),
        first.y_mm - half_mm[1] + board.pitch_mm[1] * np.arange(rows),
    )
    angle = math.radians(placement.rotation_deg)
    cos, sin = math.cos(angle), math.sin(angle)
    y_mm = placement.y_mm + half_mm[1] + across * sin + along * cos
    x_mm = placement.x_mm + half_mm[0] + (across * cos - along * sin) / limb.scale(y_mm)
    width_mm = first.width_mm * abs(cos) + first.height_mm * abs(sin)
    height_mm = first.width_mm * abs(sin) + first.height_mm * abs(cos)
    return np.stack([x_mm, y_mm], axis=-1), (width_mm, height_mm)
