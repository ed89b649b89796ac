"""The drilling template of a fitted socket."""

from collections.abc import Iterable
from pathlib import Path

from phantommap.errors import PhantomMapError
from phantommap.fitting.result import Fitting
from phantommap.maps.fingers import COLOURS, NAMES
from phantommap.maps.geometry import Patch, around_mm
from phantommap.report import marks
from phantommap.report.drawing import FAINT, GREY, INK, WARNING, Box, Drawing, Pen
from phantommap.report.output import write_private
from phantommap.report.sheet import Sheet
from phantommap.report.svg import to_svg
from phantommap.session.events import Header
from phantommap.session.record import Session

BORDER_MM = 9.0  # room for labels
NEAR_MM = 40.0  # the sheet grows to hold keep-out areas that are this near
RULING_MM = 10


def write_template(
    fitting: Fitting, paths: Iterable[Path], session: Session, *, paper: str = "a4"
) -> None:
    """A PDF is spread over pages of the paper; an SVG is always in one piece."""
    sheet = template_sheet(fitting, session.header, session.simulated)
    for path in paths:
        match path.suffix.lower():
            case ".svg":
                write_private(path, to_svg(sheet.whole(paper), sheet.title))
            case ".pdf":
                from phantommap.report.printing import to_pdf

                write_private(path, to_pdf(sheet.pages(paper), sheet.title))
            case _:
                raise PhantomMapError(f"A template's name ends in .svg or .pdf. Rename {path}.")


def template_sheet(fitting: Fitting, header: Header, simulated: bool) -> Sheet:
    circumference_mm = header.circumference_mm
    contacts = [Box.of(fitting.contact(actuator)) for actuator in range(fitting.board.count)]
    middle_mm = Box.around(contacts).centre[0]

    def nearest(patch: Patch) -> Box:
        x_mm = middle_mm + around_mm(patch.x_mm - middle_mm, circumference_mm)
        return Box.of(patch._replace(x_mm=x_mm))

    landmark = nearest(Patch(0, 0, 0, 0))
    emg_areas = [nearest(area) for area in fitting.emg_areas]
    needed = Box.around([landmark, *contacts, *emg_areas])
    keep_out = marks.boxes_on(needed.grown(NEAR_MM), fitting.keep_out, circumference_mm)
    area = Box.around([needed, *keep_out]).grown(BORDER_MM)

    skin = Drawing(area)
    marks.ruling(skin, RULING_MM, Pen(FAINT, 0.1), landmark.centre)
    marks.keep_out(skin, keep_out)
    marks.emg_areas(skin, emg_areas)
    for actuator, contact in enumerate(contacts):
        _actuator(skin, fitting, actuator, contact)
    marks.landmark(skin, landmark.centre)
    skin.text((landmark.left, landmark.top - 4.2), "Landmark", 2.6, "middle", bold=True)
    # Again, for when the page's head and foot have been cut off.
    facing = f"▼ distal end  ·  {marks.side_of(header)}  ·  outside face  ·  {fitting.board.name}"
    skin.text((area.centre[0], area.bottom - 2.5), facing, 2.6, "middle", GREY)
    advice = (
        "Sizes are those of the skin: lay the sheet on the cast, and carry each cross straight out "
        "through the socket wall. Numbers are the board file's.",
        "Dashed, with *: a substitute site, which the wearer must learn. Hatched: keep out. "
        "EMG: map-free skin for an electrode.",
    )
    return Sheet("Drilling template", skin, header, advice, simulated)


def _actuator(skin: Drawing, fitting: Fitting, actuator: int, contact: Box) -> None:
    finger, (x_mm, y_mm) = fitting.fingers[actuator], contact.centre
    colour = INK if finger else GREY
    if actuator in fitting.substitutes:
        skin.boxes([contact], Pen(width_mm=0.5, dashed=True))
    else:
        skin.boxes([contact], Pen(None, fill=COLOURS[finger], opacity=0.4))
        skin.boxes([contact], Pen(colour))
    skin.circles([contact.centre], 1.2, Pen(colour, 0.15))
    skin.crosses([contact.centre], 2.3, Pen(colour, 0.15))
    # Inside a contact of the usual size, so that neither can be taken for a neighbour's.
    number = f"{actuator}*" if actuator in fitting.substitutes else str(actuator)
    skin.text((x_mm, y_mm - 3.5), number, 2.8, "middle", colour, bold=bool(finger))
    skin.text((x_mm, y_mm + 3.4), NAMES[finger] if finger else "unused", 2.5, "middle", colour)
    if actuator in fitting.substitutes:
        below_mm = max(contact.bottom, y_mm + 5) + 1.5
        skin.text((x_mm, below_mm), "SUBSTITUTE", 2.2, "middle", WARNING, bold=True)
