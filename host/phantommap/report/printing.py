"""Drawings as PDF and PNG. Only this module needs matplotlib, which is slow to import."""

import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import matplotlib
from matplotlib import patches, path, text
from matplotlib.artist import Artist
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D, Bbox, Transform, TransformedBbox

from phantommap.report.drawing import DASH_MM, Circles, Drawing, Inset, Mark, Path, Pen, Text

MM_PER_INCH = 25.4
POINTS_PER_MM = 72 / MM_PER_INCH
PNG_DPI = 300
_ALIGNMENTS: dict[str, Literal["left", "center", "right"]] = {
    "start": "left",
    "middle": "center",
    "end": "right",
}


def to_pdf(pages: Sequence[Drawing], title: str) -> bytes:
    content = io.BytesIO()
    with _own_settings(), PdfPages(content, metadata={"Title": title}) as document:
        for page in pages:
            document.savefig(_figure(page))
    return content.getvalue()


def to_png(drawing: Drawing) -> bytes:
    content = io.BytesIO()
    with _own_settings():
        _figure(drawing).savefig(content, format="png", dpi=PNG_DPI)
    return content.getvalue()


@contextmanager
def _own_settings() -> Iterator[None]:
    # A user's matplotlibrc could crop the page, and with it the true scale.
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update({"lines.scale_dashes": False, "text.parse_math": False})
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        yield


def _figure(drawing: Drawing) -> Figure:
    width_mm, height_mm = drawing.size_mm
    figure = Figure((width_mm / MM_PER_INCH, height_mm / MM_PER_INCH))
    inches = Affine2D().translate(0, -height_mm).scale(1 / MM_PER_INCH, -1 / MM_PER_INCH)
    for artist in _artists(drawing.marks, inches + figure.dpi_scale_trans):
        artist.set_zorder(0)  # so that they are painted in order
        figure.add_artist(artist)
    return figure


def _artists(marks: Iterable[Mark], transform: Transform) -> Iterator[Artist]:
    for mark in marks:
        match mark:
            case Path(runs, closed, pen):
                parts = [path.Path(run + run[:1] if closed else run, closed=closed) for run in runs]
                yield _patch(parts, pen, transform)
            case Circles(centres, radius_mm, pen):
                yield _patch([path.Path.circle(at, radius_mm) for at in centres], pen, transform)
            case Text():
                yield text.Text(
                    *mark.at,
                    mark.text,
                    fontsize=0.9 * mark.size_mm * POINTS_PER_MM,  # DejaVu is wider than Helvetica
                    horizontalalignment=_ALIGNMENTS[mark.anchor],
                    color=mark.colour,
                    fontweight="bold" if mark.bold else "normal",
                    rotation=0 if mark.upright else 90,
                    rotation_mode="anchor",
                    transform=transform,
                )
            case Inset(inner, window, origin):
                clip = TransformedBbox(Bbox.from_extents(*window), transform)
                shown = (each for each in inner if not _hidden(each, mark))
                for artist in _artists(shown, Affine2D().translate(*origin) + transform):
                    if artist.get_clip_box() is None:  # else it is in a smaller inset
                        artist.set_clip_box(clip)
                    yield artist


def _hidden(mark: Mark, inset: Inset) -> bool:
    """Text is what takes the time, and most of a large sheet's is on other pages."""
    if not isinstance(mark, Text):
        return False
    left, top, right, bottom = inset.window.grown(len(mark.text) * mark.size_mm)
    x_mm, y_mm = mark.at[0] + inset.origin[0], mark.at[1] + inset.origin[1]
    return not (left < x_mm < right and top < y_mm < bottom)


def _patch(parts: Sequence[path.Path], pen: Pen, transform: Transform) -> Artist:
    return patches.PathPatch(
        path.Path.make_compound_path(*parts),
        facecolor=pen.fill or "none",
        edgecolor=pen.colour or "none",
        linewidth=pen.width_mm * POINTS_PER_MM,
        linestyle=(0, [mm * POINTS_PER_MM for mm in DASH_MM]) if pen.dashed else "solid",
        alpha=pen.opacity if pen.opacity < 1 else None,
        joinstyle="round",
        snap=False,
        transform=transform,
    )
