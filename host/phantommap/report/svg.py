"""Drawings as SVG, in millimetres. Text stays text, so it can be searched and edited.

Shapes carry their own positions, with no transform, since many cutters' programs read no more.
"""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from numpy.typing import NDArray

from phantommap.report.drawing import DASH_MM, FONTS, Circles, Drawing, Group, Mark, Path, Pen, Text


def to_svg(drawing: Drawing, title: str, with_text: bool = True) -> str:
    width, height = map(_number, drawing.size_mm)
    root = Element(
        "svg",
        {
            "xmlns": "http://www.w3.org/2000/svg",
            "width": f"{width}mm",
            "height": f"{height}mm",
            "viewBox": f"0 0 {width} {height}",
            "role": "img",
            "aria-label": title,
            "font-family": ", ".join([*FONTS, "sans-serif"]),
            "stroke-linejoin": "round",
        },
    )
    _add(root, drawing.marks, np.zeros(2), with_text)
    return tostring(root, encoding="unicode")


def _add(parent: Element, marks: Iterable[Mark], origin: NDArray, with_text: bool) -> None:
    for mark in marks:
        match mark:
            case Path(runs, closed, pen):
                steps = (_pairs(run + origin) + ("Z" if closed else "") for run in runs)
                SubElement(parent, "path", _style(pen), d="".join(f"M{each}" for each in steps))
            case Circles(centres, radius_mm, pen):
                group = SubElement(parent, "g", _style(pen))
                for x, y in (centres + origin).tolist():
                    SubElement(group, "circle", cx=_number(x), cy=_number(y), r=_number(radius_mm))
            case Text() if with_text:
                _add_text(parent, mark, origin)
            case Group(inner, attributes, at, None):
                _add(SubElement(parent, "g", attributes), inner, origin + at, with_text)
            case Group(inner, _, at, window) if window:
                # A nested picture clips without an id, which two pictures on a page would share.
                sides = [_number(n) for n in (*origin + window[:2], window.width, window.height)]
                place = dict(zip(("x", "y", "width", "height"), sides, strict=True))
                nested = SubElement(parent, "svg", place, viewBox=" ".join(sides))
                _add(nested, inner, origin + at, with_text)


def _add_text(parent: Element, text: Text, origin: NDArray) -> None:
    x, y = map(_number, (origin + text.at).tolist())
    style = {"font-size": _number(text.size_mm), "text-anchor": text.anchor, "fill": text.colour}
    if text.bold:
        style["font-weight"] = "bold"
    if not text.upright:
        style["transform"] = f"rotate(-90 {x} {y})"
    SubElement(parent, "text", style, x=x, y=y).text = text.text


def _style(pen: Pen) -> dict[str, str]:
    style = {"fill": pen.fill or "none"}
    if pen.colour:
        style |= {"stroke": pen.colour, "stroke-width": _number(pen.width_mm)}
    if pen.dashed:
        style["stroke-dasharray"] = " ".join(map(_number, DASH_MM))
    if pen.opacity < 1:
        style["opacity"] = _number(pen.opacity)
    return style


def _pairs(points: NDArray) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in points.round(2).tolist())


def _number(value: float) -> str:
    return f"{round(value, 2):g}"
