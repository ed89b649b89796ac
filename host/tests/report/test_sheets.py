"""True scale, measured on the rendered PDF and in the SVG's own coordinates."""

import re
from dataclasses import replace
from functools import reduce
from operator import xor
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pypdfium2
import pytest
import shapely
from scipy import ndimage

from phantommap.maps.geometry import Patch, Placement
from phantommap.maps.limb import Limb
from phantommap.report.drawing import GREY, WARNING
from phantommap.report.grid_sheet import grid_pattern, write_grid
from phantommap.report.svg import to_svg
from phantommap.report.template import template_files, template_sheet
from phantommap.session.events import FORMAT_VERSION, Described, Header
from phantommap.session.manual import ManualGrid
from phantommap.session.record import Session

PIXELS_PER_MM = 10
POINTS_PER_MM = 72 / 25.4
SVG = "{http://www.w3.org/2000/svg}"


class Printed:
    """A page as a printer would see it, in millimetres from its top left corner."""

    def __init__(self, page):
        self.size_mm = tuple(side / POINTS_PER_MM for side in page.get_size())
        picture = page.render(PIXELS_PER_MM / POINTS_PER_MM).to_pil()
        self.colours = np.asarray(picture.convert("RGB"), np.int16)
        self.lightness = np.asarray(picture.convert("L"))
        self._dark = self.lightness < 100
        self._text = page.get_textpage()
        self.text = self._text.get_text_range()

    def blobs(self, mask):
        """Rows of x, y, width, height and the share of that box which is filled."""
        parts = ndimage.find_objects(ndimage.label(mask)[0])
        edges = np.array([(x.start, y.start, x.stop, y.stop) for y, x in parts]) / PIXELS_PER_MM
        filled = [mask[part].mean() for part in parts]
        centres, sizes = (edges[:, :2] + edges[:, 2:]) / 2, edges[:, 2:] - edges[:, :2]
        return np.column_stack([centres, sizes, filled])

    def on_skin(self, blobs):
        """Without the page's head and foot."""
        return blobs[(blobs[:, 1] > 23) & (blobs[:, 1] < self.size_mm[1] - 25)]

    def dots(self):
        blobs = self.on_skin(self.blobs(self._dark))
        return blobs[(abs(blobs[:, 2:4] - 1) < 0.15).all(axis=1) & (blobs[:, 4] > 0.6), :2]

    def solids(self):
        return self.blobs(ndimage.maximum_filter(ndimage.minimum_filter(self._dark, 11), 11))

    def landmark(self):
        """Half way between the two black quarters of the landmark symbol."""
        quarters = self.on_skin(self.solids())
        assert len(quarters) == 2
        return quarters[:, :2].mean(axis=0)

    def scale_bar_mm(self):
        solids = self.solids()
        bars = solids[abs(solids[:, 3] - 2) < 0.3]
        bars = bars[bars[:, 2] > 5]
        assert len(bars) == 5
        return np.ptp(bars[:, 0]) * 10 / 8

    def words(self):
        """Where each point's name is centred."""
        places = {}
        for found in re.finditer(r"\b[A-Z]{1,2}\d+\b", self.text):
            first, last = (self._text.get_charbox(i) for i in (found.start(), found.end() - 1))
            x, y = (first[0] + last[2]) / 2, (first[1] + first[3]) / 2
            places[found[0]] = x / POINTS_PER_MM, self.size_mm[1] - y / POINTS_PER_MM
        return places


def printed(pdf):
    return [Printed(page) for page in pypdfium2.PdfDocument(pdf)]


def session_on(limb):
    session = Session(Path("p01.jsonl"), Header(FORMAT_VERSION, "P01"))
    session.apply(Described(limb))
    return session


def sleeve(circumference_mm, length_mm, spacing_mm=10):
    limb = Limb.cylinder(circumference_mm, length_mm).named("left", "elbow $x^$ #b")
    return ManualGrid(limb, spacing_mm), session_on(limb)


@pytest.mark.parametrize(("paper", "size_mm"), [("a4", (297, 210)), ("letter", (279.4, 215.9))])
def test_grid_points_are_where_the_session_thinks(tmp_path, paper, size_mm):
    grid, session = sleeve(230, 60)
    assert write_grid(tmp_path / "grid.pdf", grid, session, paper=paper) == 1
    assert re.search(rb"/PrintScaling\s*/None", (tmp_path / "grid.pdf").read_bytes())
    (page,) = printed(tmp_path / "grid.pdf")
    assert page.size_mm == pytest.approx(size_mm, abs=0.01)
    assert page.scale_bar_mm() == pytest.approx(100, abs=0.2)

    landmark, dots, words = page.landmark(), page.dots(), page.words()
    assert len(dots) == len(grid.points())
    for point in grid.points():
        nearest = dots[np.hypot(*(dots - words[grid.name(point)]).T).argmin()]
        assert nearest - landmark == pytest.approx(point[:2], abs=0.25)
    for mark in "P01, left limb", "elbow $x^$ #b", "DISTAL END", "OUTSIDE FACE", "100 mm":
        assert mark in page.text


def test_painful_points_are_left_off_across_the_seam(tmp_path):
    write_grid(tmp_path / "grid.pdf", *sleeve(230, 40), forbidden={Patch(0, 15, 12, 12): "scar"})
    (page,) = printed(tmp_path / "grid.pdf")
    assert not {"A2", "W2"} & page.words().keys()
    assert {"B2", "V2", "A1"} <= page.words().keys()
    assert len(page.dots()) == 23 * 4 - 2
    assert page.text.count("scar") == 1


def test_tiles_joined_at_their_marks_make_the_whole_grid(tmp_path):
    grid, session = sleeve(340, 260, spacing_mm=20)
    assert write_grid(tmp_path / "grid.pdf", grid, session) == 4
    pages = printed(tmp_path / "grid.pdf")

    def diamonds(page):
        # Their sides are the only lines at 45 degrees.
        side = np.eye(19, dtype=bool)
        outline = np.block([[side[::-1], side], [side, side[::-1]]])
        found = page.blobs(ndimage.binary_erosion(page.lightness < 200, outline))
        return found[:, :2]

    # The first page is the top left one, so its neighbours lie past its right and lower marks.
    marks = [diamonds(page) for page in pages]
    assert [len(each) for each in marks] == [4] * 4

    def last(page, axis):
        return marks[page][np.argsort(marks[page][:, axis])[-2:]].mean(axis=0)

    def first(page, axis):
        return marks[page][np.argsort(marks[page][:, axis])[:2]].mean(axis=0)

    right = last(0, 0) - first(1, 0)
    offsets = [0, right, last(0, 1) - first(2, 1), right + last(1, 1) - first(3, 1)]
    dots = np.vstack([page.dots() + offset for page, offset in zip(pages, offsets, strict=True)])
    dots -= pages[0].landmark()
    expected = np.array([point[:2] for point in grid.points()])
    apart_mm = np.linalg.norm(dots[:, None] - expected, axis=2)
    assert apart_mm.min(axis=1).max() < 0.4
    assert apart_mm.min(axis=0).max() < 0.4
    assert set().union(*(page.words() for page in pages)) >= set(map(grid.name, grid.points()))
    assert all(page.scale_bar_mm() == pytest.approx(100, abs=0.2) for page in pages)


@pytest.mark.parametrize(
    ("girths", "length_mm"),
    [
        ({0: 260, 60: 235, 110: 190}, 140),
        ({0: 230, 40: 270, 150: 170, 190: 175}, 220),  # a belly and a waist
        ({0: 300, 40: 190}, 55),  # a short, steep cone
        ({0: 150}, 80),
    ],
)
@pytest.mark.parametrize("spacing_mm", [10, 15])
def test_the_grid_wraps_onto_the_taper_and_the_end(girths, length_mm, spacing_mm):
    limb = Limb.from_girths(girths, length_mm)
    grid = ManualGrid(limb, spacing_mm)
    pattern = grid_pattern(grid)
    # One piece of paper, with as much area as the skin: nothing is missing or doubled.
    assert pattern.outline.geom_type == "Polygon"
    assert pattern.outline.area == pytest.approx(limb.cell_areas_mm2(limb.grid()).sum(), rel=0.03)
    dots = pattern.points(np.array(grid.points())[:, :2])
    assert shapely.distance(pattern.outline.boundary, shapely.points(dots)).min() > 2
    # Neighbouring dots with no cut between them are as far apart as on the skin, but for a dart
    # that is too narrow to cut.
    positions = np.array(grid.points())[:, :2]
    on_skin_mm = limb.distance_mm(positions[:, None], positions)
    one, other = np.nonzero((on_skin_mm > 0) & (on_skin_mm < 1.6 * spacing_mm))
    ways = shapely.linestrings(np.stack([dots[one], dots[other]], axis=1))
    shapely.prepare(pattern.outline)
    uncut = shapely.contains(pattern.outline, ways)
    uncut &= abs(positions[one, 0] - positions[other, 0]) < grid.width_mm / 2  # not the seam
    assert uncut.mean() > 0.5
    apart_mm = on_skin_mm[one, other]
    assert (abs(shapely.length(ways) - apart_mm) < 1 + 0.03 * apart_mm)[uncut].all()
    # Each ring of paper is as long as the girth, and a petal's middle as long as the skin.
    for y_mm in np.arange(3.3, limb.length_mm - 5, 10):
        ring = pattern.lines([[(0, y_mm), (grid.width_mm, y_mm)]])
        assert ring.length == pytest.approx(limb.girth_mm(y_mm), abs=0.5)
    columns = ([(x_mm, 0), (x_mm, limb.length_mm)] for x_mm in np.arange(1.1, grid.width_mm, 7))
    lengths_mm = [pattern.lines([column]).length for column in columns]
    assert min(lengths_mm) == pytest.approx(limb.length_mm, abs=0.3)


def test_on_a_bent_scan_the_paper_is_as_long_as_each_side(stump):
    vertices, faces = stump.mesh()
    bent = vertices + np.outer(vertices[:, 2] ** 2 / 700, (1, 0, 0))
    limb = Limb.from_mesh(bent, faces)
    pattern, y_mm = grid_pattern(ManualGrid(limb)), np.linspace(0, 110, 56)
    assert pattern.outline.geom_type == "Polygon"
    sides_mm = []
    for x_mm in np.arange(7, limb.circumference_mm, 20):
        way = np.column_stack([0 * y_mm + x_mm, y_mm])
        sides_mm.append(np.linalg.norm(np.diff(limb.points_mm(way), axis=0), axis=1).sum())
        assert pattern.lines([way]).length == pytest.approx(sides_mm[-1], abs=0.7)
    assert np.ptp(sides_mm) > 3


def test_every_point_of_a_whole_limb_is_printed(tmp_path, stump):
    grid = ManualGrid(stump)
    write_grid(tmp_path / "grid.pdf", grid, session_on(stump))
    text = " ".join(
        page.get_textpage().get_text_range()
        for page in pypdfium2.PdfDocument(tmp_path / "grid.pdf")
    )
    assert set(text.split()) >= {*map(grid.name, grid.points()), "volar", "radial", "petals"}


def test_template_pdf_is_true_to_scale(fitting):
    session = session_on(Limb().named("left"))
    session.simulated = True
    pdf = template_files(fitting, session)[".pdf"]
    assert re.search(rb"/PrintScaling\s*/None", pdf)
    (page,) = printed(pdf)
    assert page.scale_bar_mm() == pytest.approx(100, abs=0.2)
    red, _, blue = np.moveaxis(page.colours, 2, 0)
    tinted = ndimage.binary_closing(blue - red > 40, iterations=3)  # only the ring finger is blue
    ((*centre, width_mm, height_mm, _),) = page.blobs(tinted)
    assert centre - page.landmark() == pytest.approx(fitting.contact(19)[:2], abs=0.25)
    assert (width_mm, height_mm) == pytest.approx(fitting.contact(19)[2:], abs=0.4)
    for mark in "ring", "23*", "SUBSTITUTE", "EMG", "left limb", "DISTAL", "SIMULATED":
        assert mark in page.text


def shapes_in(svg, group):
    """The closed outlines of a group, by their stroke."""
    paths = ElementTree.fromstring(svg).findall(f".//{SVG}g[@id='{group}']/{SVG}path")
    return [
        (path.get("stroke"), shapely.Polygon([p.split(",") for p in run.split()]))
        for path in paths
        for run in re.findall(r"M([^MZ]*)Z", path.get("d"))
    ]


def test_template_svg_is_flat_true_to_scale_and_keeps_text_as_text(fitting):
    svg = template_files(fitting, session_on(Limb().named("left", "<b>&\x00elbow")))[".svg"]
    root = ElementTree.fromstring(svg)
    assert (root.get("width"), root.get("height")) == ("210mm", "297mm")
    assert root.get("viewBox") == "0 0 210 297"
    assert not root.findall(f".//{SVG}svg") + root.findall(".//*[@transform]")
    *holes, landmark, _ = np.array(
        [(float(each.get("cx")), float(each.get("cy"))) for each in root.iter(f"{SVG}circle")]
    )
    assert holes - landmark == pytest.approx(np.array([fitting.contact(a)[:2] for a in range(24)]))
    text = " ".join(root.itertext())
    assert "<b>& elbow" in text
    assert "SIMULATED" not in text


def test_each_area_is_drawn_once_and_named_electrodes_differ_from_suggested_ones(fitting):
    areas = Patch(118, 50, 20, 30), Patch(-2, 50, 20, 30), Patch(60, 115, 20, 10)  # two are one
    fitting = replace(fitting, keep_out=areas, keep_out_names=("", "graft", "EMG flexor"))
    svg = template_files(fitting, session_on(Limb.cylinder(120)))[".svg"]
    drawn = shapes_in(svg, "areas")
    assert sum(s.area for stroke, s in drawn if stroke == WARNING) == pytest.approx(800, abs=5)
    assert sum(s.area for stroke, s in drawn if stroke == GREY) == pytest.approx(600, abs=5)
    texts = ElementTree.fromstring(svg).findall(f".//{SVG}g[@id='areas']/{SVG}text")
    names = sorted((text.text, text.get("fill")) for text in texts)
    assert names == [("EMG flexor", WARNING), ("graft", WARNING), ("suggested EMG", GREY)]


def test_no_dart_or_seam_passes_through_a_hole(stump, fitting):
    for x_mm in -40, 7, 111:
        placed = replace(fitting, emg_areas=()).on(stump, Placement(x_mm, 35))
        svg = to_svg(template_sheet(placed, session_on(stump)).whole("a4"), "")
        outline = reduce(xor, (ring for _, ring in shapes_in(svg, "outline")))
        for actuator in range(24):
            _, hole = shapes_in(svg, f"actuator-{actuator}")[0]
            assert (hole.area, hole.length) == pytest.approx((100, 40), abs=0.2)
            assert outline.contains(hole)


def test_no_hole_is_split_across_pages(fitting):
    """Turned, the array leaves no straight line between its holes."""
    placed = fitting.on(Limb(), Placement(130, 160, 37))
    placed = replace(placed, emg_areas=(Patch(320, 340, 30, 20),))
    pages = [to_svg(page, "") for page in template_sheet(placed, session_on(Limb())).pages("a4")]
    assert len(pages) > 2
    shown = set()
    for svg in pages:
        window = ElementTree.fromstring(svg).find(f"{SVG}svg")
        x, y, width, height = map(float, window.get("viewBox").split())
        dashed = window.findall(f"{SVG}path[@stroke-dasharray]")[-1].get("d")
        runs = [[p.split(",") for p in run.split()] for run in dashed.split("M")[1:]]
        join = shapely.MultiLineString([np.array(run, float) for run in runs])
        for actuator in range(24):
            for _, hole in shapes_in(svg, f"actuator-{actuator}"):
                assert shapely.box(x, y, x + width, y + height).contains(hole)
                assert not join.intersects(hole)
                shown.add(actuator)
    assert len(shown) == 24


def test_any_script_is_printed_with_a_font_that_has_it(tmp_path):
    """DejaVu Sans Mono comes with Typst, so these do not depend on the system's fonts."""
    words = "Кисть", "αγκώνας", "ქართული", "Հայերեն"
    limb = Limb.cylinder(100, 20).named("left", " ".join(words))
    write_grid(tmp_path / "grid.pdf", ManualGrid(limb), session_on(limb))
    text = pypdfium2.PdfDocument(tmp_path / "grid.pdf")[0].get_textpage().get_text_range()
    assert all(word in text for word in words)
