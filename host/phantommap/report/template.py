"""The drilling template of a fitted socket."""

import math
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import shapely
from shapely.affinity import rotate
from shapely.geometry.base import BaseGeometry

from phantommap.fitting.result import Fitting
from phantommap.maps.geometry import Patch
from phantommap.maps.limb import Limb
from phantommap.report import marks, regions
from phantommap.report.drawing import FAINT, GREY, INK, WARNING, Box, Drawing, Pen, Point
from phantommap.report.marks import COLOURS, NAMES
from phantommap.report.printing import to_pdf
from phantommap.report.sheet import DARTS, Sheet, name_aspects
from phantommap.report.svg import to_svg
from phantommap.report.unfolding import Unfolding, true_to_scale
from phantommap.session.record import Session

BORDER_MM = 7.0  # of skin, around all that is drawn
NEAR_MM = 40.0  # the sheet grows to hold keep-out areas that are this near
RULING_MM = 10
RIM_MM = 0.9  # of paper round a hole: just under half the least socket between two
LANDMARK = Patch(0, 0, 5, 5)


def template_files(fitting: Fitting, session: Session, paper: str = "a4") -> dict[str, bytes]:
    """By suffix. The PDF is spread over pages of the paper; the SVG is always in one piece."""
    sheet = template_sheet(fitting, session)
    return {
        ".svg": to_svg(sheet.whole(paper), sheet.title).encode(),
        ".pdf": to_pdf(sheet.pages(paper), sheet.title),
    }


def template_pattern(fitting: Fitting, limb: Limb) -> tuple[Box, Unfolding]:
    """The skin that the template covers, which is one turn of a round limb, and its pattern."""
    contacts = [fitting.contact(actuator) for actuator in range(fitting.board.count)]

    def box(patch: Patch) -> Box:
        return Box(*regions.of_patch(limb, patch).bounds)

    needed = Box.around(map(box, [LANDMARK, *contacts, *fitting.emg_areas]))
    if turn_mm := limb.circumference_mm:
        seam_mm = _seam_mm(limb, [LANDMARK, *contacts], [*fitting.keep_out, *fitting.emg_areas])
        needed = needed._replace(left=seam_mm, right=seam_mm + turn_mm)
    reach = needed.grown(NEAR_MM).shape
    near = (box(limb.near(area, needed.centre[0])) for area in fitting.keep_out)
    skin = Box.around([needed, *(each for each in near if reach.intersects(each.shape))])
    skin = skin.grown(BORDER_MM)
    if turn_mm:
        skin = skin._replace(left=needed.left, right=needed.right)
    if limb.has_end and limb.length_mm:
        skin = skin._replace(bottom=min(skin.bottom, limb.length_mm))
    whole = [regions.of_patch(limb, each.grown(RIM_MM)) for each in contacts]
    if not any(limb.gap_mm(LANDMARK, contact) < RIM_MM for contact in contacts):
        whole.append(Box.of(LANDMARK).shape)
    return skin, true_to_scale(limb, skin, whole)


def template_sheet(fitting: Fitting, session: Session) -> Sheet:
    limb = session.limb
    covered, pattern = template_pattern(fitting, limb)
    area = Box(*pattern.outline.bounds).grown(1)
    skin = Drawing(area._replace(top=area.top - 5 * bool(limb.aspects_mm())))
    advice = (
        "Sizes are those of the skin: lay the sheet on the cast, and carry each cross straight out "
        "through the socket wall.",
        DARTS if pattern.has_darts else "",
        "Numbers are the board file's.",
        "Dashed, with *: a substitute site, which the wearer must learn."
        * bool(fitting.substitutes),
        "Hatched: keep out. The wearer's own electrodes are among these." * bool(fitting.keep_out),
        "Dashed, grey: map-free skin suggested for an electrode." * bool(fitting.emg_areas),
    )
    sheet = Sheet(
        "Drilling template", skin, session, " ".join(filter(None, advice)), session.simulated
    )
    with skin.group({"id": "ruling"}):
        skin.shape(pattern.lines(marks.ruling(covered.grown(-0.05), RULING_MM)), Pen(FAINT, 0.1))
    with skin.group({"id": "areas"}):
        for patch, name in _named_areas(fitting, limb).items():
            marks.keep_out(skin, pattern.patch(patch), name)
        for patch in fitting.emg_areas:
            marks.suggested_electrode(skin, pattern.patch(patch), "suggested EMG")
    with skin.group({"id": "outline"}):
        skin.shape(pattern.outline, Pen(width_mm=0.35))
    name_aspects(skin, pattern, covered.top)
    for actuator in range(fitting.board.count):
        contact = fitting.contact(actuator)
        shape = _laid_rigid(pattern, contact)
        hole = sheet.hole(shape)
        with hole.group({"id": f"actuator-{actuator}"}):
            _actuator(hole, fitting, actuator, shape, pattern.points(contact[:2])[0])
    ((x, y),) = pattern.points(LANDMARK[:2])
    landmark = sheet.hole(shapely.Point(x, y).buffer(2.5))
    with landmark.group({"id": "landmark"}):
        marks.landmark(landmark, (x, y))
        marks.tag(landmark, (x, y - 4.2), "Landmark", 2.6)
    # Again, for when the page's head and foot have been cut off.
    facing = f"▼ distal  ·  {marks.side_of(limb)}  ·  outside face  ·  {fitting.board.name}"
    _, far_mm = max((abs(limb.around_mm(x_mm)), x_mm) for x_mm in _quarters_mm(covered))
    marks.tag(skin, pattern.points((far_mm, covered.top + 4.5))[0], facing, 2.2, GREY)
    return sheet


def _named_areas(fitting: Fitting, limb: Limb) -> dict[Patch, str]:
    """Each keep-out area once, however often and at whichever turn it was given."""
    areas: dict[Patch, str] = {}
    for area, name in zip_longest(fitting.keep_out, fitting.keep_out_names):
        once = area._replace(x_mm=round(limb.wrapped(area.x_mm), 3))
        areas[once] = areas.get(once) or name or ""
    return areas


def _laid_rigid(pattern: Unfolding, patch: Patch) -> BaseGeometry:
    """At its exact size, and turned as its ring runs on the paper."""
    centre, beside = pattern.points([patch[:2], (patch.x_mm + 0.5, patch.y_mm)])
    across_mm, down_mm = beside - centre
    upright = Box.of(Patch(centre[0], centre[1], patch.width_mm, patch.height_mm)).shape
    return rotate(upright, math.atan2(down_mm, across_mm), use_radians=True)


def _quarters_mm(skin: Box) -> list[float]:
    return [skin.left + share * skin.width for share in (0.25, 0.5, 0.75)]


def _seam_mm(limb: Limb, holes: Sequence[Patch], areas: Sequence[Patch]) -> float:
    """The x at which to part a band: clear of the holes first, and then of the areas."""
    x_mm = np.arange(-(limb.circumference_mm or 0), 0, 0.5)

    def clearance_mm(patches: Sequence[Patch]) -> np.ndarray:
        boxes = [Box(*regions.of_patch(limb, patch).bounds) for patch in patches]
        gaps = [np.abs(limb.around_mm(x_mm - box.centre[0])) - box.width / 2 for box in boxes]
        # One on the tip meets every seam.
        return np.min([gap for gap in gaps if gap.max() > 0] or [0 * x_mm], axis=0)

    from_holes = clearance_mm(holes)
    score = 10 * np.minimum(from_holes, 5) + np.clip(clearance_mm(areas), -1, 5) + from_holes / 100
    return float(x_mm[score.argmax()])


def _actuator(
    skin: Drawing, fitting: Fitting, actuator: int, contact: BaseGeometry, at: Point
) -> None:
    finger, (x_mm, y_mm) = fitting.fingers[actuator], at
    colour = INK if finger else GREY
    if actuator in fitting.substitutes:
        skin.shape(contact, Pen(width_mm=0.5, dashed=True))
    else:
        skin.shape(contact, Pen(None, fill=COLOURS[finger], opacity=0.4))
        skin.shape(contact, Pen(colour))
    skin.circles([at], 1.2, Pen(colour, 0.15))
    skin.crosses([at], 2.3, Pen(colour, 0.15))
    # Inside a contact of the usual size, so that neither can be taken for a neighbour's.
    number = f"{actuator}*" if actuator in fitting.substitutes else str(actuator)
    skin.text((x_mm, y_mm - 3.5), number, 2.8, "middle", colour, bold=bool(finger))
    skin.text((x_mm, y_mm + 3.4), NAMES[finger] if finger else "unused", 2.5, "middle", colour)
    if actuator in fitting.substitutes:
        below_mm = max(contact.bounds[3], y_mm + 5) + 1.5
        skin.text((x_mm, below_mm), "SUBSTITUTE", 2.2, "middle", WARNING, bold=True)
