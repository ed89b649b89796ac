"""PDF and PNG, set by Typst, which shapes any script and finds the system's font for it.

Typst is given data alone, never source, so users' text stays text.
"""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import typst

from phantommap.report.drawing import FONTS, Drawing, Group, Mark, Text
from phantommap.report.svg import to_svg

PNG_DPI = 300
_TEMPLATES = Path(__file__).with_name("templates")


def to_pdf(pages: Sequence[Drawing], title: str) -> bytes:
    """A page for each drawing, which viewers are asked to print at its true size."""
    return _unscaled(typeset("pages.typ", title=title, pages=list(map(as_data, pages))))


def to_png(drawing: Drawing) -> bytes:
    return typeset("pages.typ", "png", title="", pages=[as_data(drawing)])


def typeset(template: str, kind: Literal["pdf", "png"] = "pdf", **data: Any) -> bytes:
    inputs = {"data": json.dumps({"fonts": [*FONTS, "DejaVu Sans"], **data})}
    return typst.compile(_TEMPLATES / template, format=kind, ppi=PNG_DPI, sys_inputs=inputs)


def as_data(drawing: Drawing, title: str = "") -> dict[str, Any]:
    """For `drawing.typ`. Text is kept apart, since inside an SVG it would mix scripts badly."""
    return {
        "size_mm": drawing.size_mm,
        "title": title,
        "shapes": to_svg(drawing, title, with_text=False),
        "texts": [text._asdict() for text in _texts(drawing.marks)],
    }


def _texts(marks: Iterable[Mark]) -> Iterator[Text]:
    for mark in marks:
        if isinstance(mark, Text):
            yield mark
        elif isinstance(mark, Group):
            for text in _texts(mark.marks):
                x_mm, y_mm = at = text.at[0] + mark.origin[0], text.at[1] + mark.origin[1]
                box = mark.window
                if not box or (box.left < x_mm < box.right and box.top < y_mm < box.bottom):
                    yield text._replace(at=at)


def _unscaled(pdf: bytes) -> bytes:
    from pypdf import PdfWriter  # which a report does without
    from pypdf.generic import NameObject

    writer = PdfWriter(clone_from=io.BytesIO(pdf))
    writer.create_viewer_preferences()[NameObject("/PrintScaling")] = NameObject("/None")
    content = io.BytesIO()
    writer.write(content)
    return content.getvalue()
