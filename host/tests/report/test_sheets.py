"""True scale, measured on the rendered PDF and in the SVG's own coordinates."""

import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pypdfium2
import pytest
from scipy import ndimage

from phantommap.maps.geometry import Patch
from phantommap.report.grid_sheet import write_grid
from phantommap.report.template import write_template
from phantommap.session.events import Header, Simulated
from phantommap.session.manual import ManualGrid

PIXELS_PER_MM = 10
POINTS_PER_MM = 72 / 25.4
HEADER = Header(1, "P01", True, "left", "elbow crease $x^$", 230)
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
        return blobs[(blobs[:, 1] > 24) & (blobs[:, 1] < self.size_mm[1] - 25)]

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


def printed(path):
    return [Printed(page) for page in pypdfium2.PdfDocument(path)]


@pytest.mark.parametrize(("paper", "size_mm"), [("a4", (297, 210)), ("letter", (279.4, 215.9))])
def test_grid_points_are_where_the_session_thinks(tmp_path, paper, size_mm):
    grid = ManualGrid(230, 60)
    with matplotlib.rc_context({"savefig.bbox": "tight"}):  # as in many a matplotlibrc
        assert write_grid(tmp_path / "grid.pdf", grid, HEADER, paper=paper) == 1
    (page,) = printed(tmp_path / "grid.pdf")
    assert page.size_mm == pytest.approx(size_mm, abs=0.01)
    assert page.scale_bar_mm() == pytest.approx(100, abs=0.2)

    landmark, dots, words = page.landmark(), page.dots(), page.words()
    assert len(dots) == len(grid.points())
    for point in grid.points():
        nearest = dots[np.hypot(*(dots - words[grid.name(point)]).T).argmin()]
        assert nearest - landmark == pytest.approx(point[:2], abs=0.25)
    for mark in "P01, left limb", "elbow crease $x^$", "DISTAL END", "OUTSIDE FACE", "100 mm":
        assert mark in page.text


def test_painful_points_are_left_off_across_the_seam(tmp_path):
    write_grid(tmp_path / "grid.pdf", ManualGrid(230, 40), HEADER, pain=[Patch(0, 15, 12, 12)])
    (page,) = printed(tmp_path / "grid.pdf")
    assert not {"A2", "W2"} & page.words().keys()
    assert {"B2", "V2", "A1"} <= page.words().keys()
    assert len(page.dots()) == 23 * 4 - 2


def test_tiles_joined_at_their_marks_make_the_whole_grid(tmp_path):
    grid = ManualGrid(340, 260, spacing_mm=20)
    assert write_grid(tmp_path / "grid.pdf", grid, HEADER) == 4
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
    # A dot that the dashed line runs through is not told from it.
    assert (apart_mm.min(axis=0) < 0.4).mean() > 0.85
    assert set().union(*(page.words() for page in pages)) >= set(map(grid.name, grid.points()))
    assert all(page.scale_bar_mm() == pytest.approx(100, abs=0.2) for page in pages)


def test_template_pdf_is_true_to_scale(tmp_path, make_session, fitting):
    write_template(fitting, [tmp_path / "t.pdf"], make_session(Simulated("map.png")))
    (page,) = printed(tmp_path / "t.pdf")
    assert page.scale_bar_mm() == pytest.approx(100, abs=0.2)
    red, _, blue = np.moveaxis(page.colours, 2, 0)
    tinted = ndimage.binary_closing(blue - red > 40, iterations=3)  # only the ring finger is blue
    ((*centre, width_mm, height_mm, _),) = page.blobs(tinted)
    assert centre - page.landmark() == pytest.approx(fitting.contact(19)[:2], abs=0.25)
    assert (width_mm, height_mm) == pytest.approx(fitting.contact(19)[2:], abs=0.4)
    for mark in "ring", "23*", "SUBSTITUTE", "EMG", "left limb", "DISTAL", "SIMULATED":
        assert mark in page.text


def test_template_svg_is_true_to_scale_and_keeps_text_as_text(tmp_path, make_session, fitting):
    session = make_session(landmark="<b>&\x00elbow")
    write_template(fitting, [tmp_path / "t.svg"], session)
    root = ElementTree.parse(tmp_path / "t.svg").getroot()
    assert (root.get("width"), root.get("height")) == ("210mm", "297mm")
    skin = root.find(f"{SVG}svg")
    for each in root, skin:
        sides = [each.get(side).removesuffix("mm") for side in ("width", "height")]
        assert each.get("viewBox").split()[2:] == sides
    *holes, landmark = np.array(
        [(float(each.get("cx")), float(each.get("cy"))) for each in skin.iter(f"{SVG}circle")]
    )
    assert holes - landmark == pytest.approx(np.array([fitting.contact(a)[:2] for a in range(24)]))
    text = " ".join(root.itertext())
    assert "<b>& elbow" in text
    assert "SIMULATED" not in text
