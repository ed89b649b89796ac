"""What is put beside a session before anything is asked: the limb's shape, and the grid."""

import zlib
from pathlib import Path

from phantommap.maps.limb import Limb
from phantommap.session.history import history_of
from phantommap.session.manual import grid_of
from phantommap.session.person import Field, Person, StoppedError
from phantommap.session.record import Session


def print_grid(session: Session, paper: str) -> Path:
    """Its name holds the limb's size and shape, so that an old print is never reused."""
    grid, limb = grid_of(session), session.limb
    shape = f"-{_fingerprint(limb)}" if limb.has_end else ""
    size = f"{grid.width_mm:g}x{grid.height_mm:.0f}{shape}-{grid.spacing_mm}mm-{paper}"
    sheet = session.path.with_name(f"{session.path.stem}-grid-{size}.pdf")
    forbidden = {area.patch: area.label for area in history_of(session).areas}
    if forbidden or not sheet.exists():
        from phantommap.report.grid_sheet import write_grid  # slow to load, so not on resuming

        write_grid(sheet, grid, session, paper=paper, forbidden=forbidden)
    return sheet


def show_shape(session: Session, person: Person) -> None:
    """Say what was understood. A scan is also drawn, and an operator at hand must accept it."""
    limb = session.limb
    person.say(limb_in_words(limb))
    if limb.scan:
        from phantommap.report.shape_picture import write_shape_picture

        picture = session.path.with_name(f"{session.path.stem}-limb-{_fingerprint(limb)}.png")
        write_shape_picture(picture, limb)
        person.say(f"{picture} shows its axis, its end and where positions start.")
        said = person.fill_in([Field("shape", "Is that the limb", ("yes", "no"), "yes")])
        if said and said["shape"] == "no":
            raise StoppedError(
                "Nothing was saved. Point out the landmark with --scan-landmark, or measure the "
                "limb and give --girths and --length."
            )


def _fingerprint(limb: Limb) -> str:
    return f"{zlib.crc32(limb.rings.round(1).tobytes()) & 0xFFFF:04x}"


def limb_in_words(limb: Limb) -> str:
    """What was understood of a limb with an end, to hold against a tape measure."""
    length_mm = limb.length_mm or 0
    depths_mm = [round(share * length_mm) for share in (0, 0.25, 0.5, 0.75)]
    girths = ", ".join(f"{girth_mm:.0f}" for girth_mm in limb.girth_mm(depths_mm))
    text = (
        f"The {'scan' if limb.scan else 'limb'} is {limb.axial_mm:.0f} mm long, or "
        f"{length_mm:.0f} mm along the skin to its tip, with "
        f"{limb.cell_areas_mm2(limb.grid()).sum() / 100:.0f} square cm of skin. At "
        f"{', '.join(map(str, depths_mm))} mm down the skin, it is {girths} mm round."
    )
    if limb.scan:
        tip, origin = (
            ", ".join(str(round(mm)) for mm in limb.points_mm((0, y_mm))) for y_mm in (length_mm, 0)
        )
        start = (
            "the landmark" if limb.anchored else "a point of its top edge, for want of a landmark"
        )
        text += (
            f" In the scan's millimetres the tip is at {tip}. Positions are from {start}: {origin}."
        )
    return text
