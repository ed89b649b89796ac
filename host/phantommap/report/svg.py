"""Drawings as SVG, in millimetres. Text stays text, so it can be searched and edited."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, tostring

from phantommap.report.drawing import DASH_MM, Circles, Drawing, Inset, Mark, Path, Pen, Text


def to_svg(drawing: Drawing, title: str) -> str:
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
            "font-family": "Helvetica, Arial, sans-serif",
            "stroke-linejoin": "round",
        },
    )
    _add(root, drawing.marks)
    return tostring(root, encoding="unicode")


def _add(parent: Element, marks: Iterable[Mark]) -> None:
    for mark in marks:
        match mark:
            case Path(runs, closed, pen):
                end = "Z" if closed else ""
                steps = (" ".join(f"{_number(x)},{_number(y)}" for x, y in run) for run in runs)
                SubElement(parent, "path", _style(pen), d="".join(f"M{s}{end}" for s in steps))
            case Circles(centres, radius_mm, pen):
                group = SubElement(parent, "g", _style(pen))
                for x, y in centres:
                    SubElement(group, "circle", cx=_number(x), cy=_number(y), r=_number(radius_mm))
            case Text():
                _add_text(parent, mark)
            case Inset(inner, window, (x, y)):
                # A nested picture clips without an id, which two pictures on a page would share.
                width, height = _number(window.width), _number(window.height)
                corner = f"{_number(window.left - x)} {_number(window.top - y)}"
                nested = SubElement(
                    parent,
                    "svg",
                    x=_number(window.left),
                    y=_number(window.top),
                    width=width,
                    height=height,
                    viewBox=f"{corner} {width} {height}",
                )
                _add(nested, inner)


def _add_text(parent: Element, text: Text) -> None:
    x, y = map(_number, text.at)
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


def _number(value: float) -> str:
    return f"{round(value, 2):g}"
