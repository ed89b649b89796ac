"""A whole limb's shape as it was understood: its axis, end, landmark and girths."""

from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from phantommap.files import write_whole
from phantommap.maps.limb import Limb
from phantommap.report import marks
from phantommap.report.drawing import GREY, INK, WARNING, WHITE, Box, Drawing, Pen, blank, shortened
from phantommap.report.printing import to_png
from phantommap.report.unfolding import shoulder_mm

SKIN, END = "#eceef1", "#c9d6e6"
VIEW_MM = 42.0, 100.0  # the most room for each view of the limb
HEAD_MM = 27.0


def write_shape_picture(path: Path, limb: Limb) -> None:
    """As PNG."""
    write_whole(path, to_png(shape_picture(limb)))


def shape_picture(limb: Limb) -> Drawing:
    """Facing the landmark, after a quarter turn, and from beyond the end."""
    tip_mm, turn_mm = limb.length_mm or 0, limb.circumference_mm or 0
    y_mm = np.r_[np.arange(0, tip_mm, 2.0), tip_mm]
    rings = limb.points_mm(np.stack(np.meshgrid(np.linspace(0, turn_mm, 73)[:-1], y_mm), axis=-1))
    top, tip = rings[0].mean(axis=0), rings[-1, 0]
    down = _unit(tip - top)
    front = _unit(np.cross(np.cross(down, rings[0, 0] - top), down))
    right = np.cross(front, down)
    # Each ring's points as right, down and towards the reader, for one who faces the landmark.
    seen = (rings - top) @ np.stack([right, down, front]).T
    half_mm = np.abs(seen[..., [0, 2]]).max()
    scale = min(VIEW_MM[0] / (2 * half_mm), VIEW_MM[1] / np.ptp(seen[..., 1]))
    seen = scale * (seen - (0, seen[..., 1].min(), 0))
    step = 10 if scale > 0.3 else 25  # rings between two girths
    shoulder = int(np.searchsorted(y_mm, shoulder_mm(limb)))

    picture = blank(200, HEAD_MM + max(seen[..., 1].max(), 2 * half_mm * scale + 8) + 9)
    picture.boxes([picture.area], Pen(None, fill=WHITE))
    _head(picture, limb)
    facing = seen[..., :2] + (28, HEAD_MM)
    turned = np.stack([-seen[..., 2], seen[..., 1]], axis=-1) + np.array([112, HEAD_MM])
    for points, towards in (facing, seen[..., 2]), (turned, seen[..., 0]):
        _side(picture, points, towards, shoulder, step)
    for ring in range(0, len(y_mm) - 3, step):
        y = facing[ring, :, 1].mean()
        picture.lines([[(facing[ring, :, 0].max(), y), (53, y)]], Pen(GREY, 0.1))
        girth = f"{float(limb.girth_mm(y_mm[ring])):.0f} mm round at y {y_mm[ring]:.0f}"
        picture.text((54, y), girth, 2.8)
    end = np.stack([seen[..., 0], -seen[..., 2]], axis=-1)
    end += (168, HEAD_MM + half_mm * scale + 4)
    _end(picture, limb, end, shoulder, step)
    for x, caption in (
        (28, "Facing the landmark"),
        (112, "A quarter turn on"),
        (168, "From the end"),
    ):
        picture.text((x, HEAD_MM - 6), caption, 3, "middle", bold=True)
    key = "Dashed: the axis. Blue: the end, with its tip at the cross. y runs along the skin."
    picture.text((5, picture.area.bottom - 3), key, 2.8, colour=GREY)
    return picture


def _head(picture: Drawing, limb: Limb) -> None:
    source = "scan" if limb.scan else "girths"
    picture.text((5, 5), f"The {source} as understood: {marks.side_of(limb)}", 4.2, bold=True)
    lengths = f"{limb.axial_mm:.0f} mm straight to the end, {limb.length_mm:.0f} mm along the skin."
    if limb.scan:
        places = limb.points_mm([(0, 0), (0, limb.length_mm or 0)])
        landmark, tip = (", ".join(f"{each:z.0f}" for each in place) for place in places)
        lengths += f" In the scan the landmark is at {landmark} mm, and the tip at {tip} mm."
    picture.text((5, 10.5), lengths)
    marks.landmark(picture, (6.5, 15), 1.5)
    if limb.anchored:
        picture.text((9.5, 15), f"Landmark: {shortened(limb.landmark or 'not named', 2.8, 150)}")
    else:
        advice = "No landmark was given, so positions count from this point on the scan's top edge."
        picture.text((9.5, 15), advice, colour=WARNING, bold=True)


def _side(picture: Drawing, points: NDArray, towards: NDArray, shoulder: int, step: int) -> None:
    _body(picture, points, shoulder)
    for ring, depths in zip(points[:-3:step], towards[:-3:step], strict=True):
        near = depths > depths.mean()
        pairs = np.stack([ring, np.roll(ring, -1, axis=0)], axis=1)
        picture.lines(pairs[near & np.roll(near, -1)], Pen(GREY, 0.2))
    picture.lines([points.mean(axis=1)[[0, -1]]], Pen(INK, 0.3, dashed=True))
    picture.crosses([points[-1, 0]], 1.8, Pen(INK, 0.4))
    marks.landmark(picture, points[0, 0])


def _end(picture: Drawing, limb: Limb, points: NDArray, shoulder: int, step: int) -> None:
    _body(picture, points, shoulder)
    for ring in points[:-3:step]:
        picture.lines([ring], Pen(GREY, 0.12), closed=True)
    picture.crosses([points[-1, 0]], 1.8, Pen(INK, 0.4))
    marks.landmark(picture, points[0, 0])
    box = Box(*points.min(axis=(0, 1)), *points.max(axis=(0, 1)))
    x, y = box.centre
    places = (x, box.top - 4), (box.right + 5, y), (x, box.bottom + 3), (box.left - 5, y)
    for quarter, at in enumerate(places):
        if name := limb.direction(quarter / 4 * (limb.circumference_mm or 0)):
            picture.text(at, name, 2.8, "middle", bold=True)


def _body(picture: Drawing, points: NDArray, shoulder: int) -> None:
    slices = [shapely.MultiPoint(pair).convex_hull for pair in np.hstack([points[:-1], points[1:]])]
    body = shapely.union_all(slices)
    picture.shape(body, Pen(None, fill=SKIN))
    picture.shape(shapely.union_all(slices[shoulder:]), Pen(None, fill=END))
    picture.shape(body, Pen(INK, 0.3))


def _unit(vector: NDArray) -> NDArray:
    return vector / np.linalg.norm(vector)
