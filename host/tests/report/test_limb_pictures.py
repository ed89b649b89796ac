"""Pictures of limbs, read back from their SVG."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from PIL import Image

from phantommap.maps.answers import Answer
from phantommap.maps.fingers import PALM
from phantommap.maps.geometry import Grid, Patch
from phantommap.maps.limb import Limb
from phantommap.report.hand import hand_svg
from phantommap.report.marks import COLOURS, UNEXAMINED
from phantommap.report.plot import Plot, limb_picture
from phantommap.report.regions import middles, of_cells, of_patch
from phantommap.report.shape_picture import shape_picture, write_shape_picture
from phantommap.report.svg import to_svg

SVG = "{http://www.w3.org/2000/svg}"


def runs(path):
    steps = re.findall(r"M([^MZ]*)", path.get("d"))
    return [np.array([pair.split(",") for pair in each.split()], float) for each in steps]


def fill_at(svg, point):
    """The colour that was painted last."""
    return [
        path.get("fill")
        for path in ElementTree.fromstring(svg).iter(f"{SVG}path")
        if path.get("fill") != "none"
        if sum(shapely.contains_xy(shapely.Polygon(run), *point) for run in runs(path)) % 2
    ][-1]


def texts(svg):
    found = ElementTree.fromstring(svg).iter(f"{SVG}text")
    return [(text.text, float(text.get("x")), float(text.get("y"))) for text in found]


def test_outlines_keep_place_area_and_holes():
    cells = np.zeros((60, 80), bool)
    cells[10:50, 0:40] = True
    cells[20:30, 5:15] = False
    cells[5:9, 70:74] = True
    shape = of_cells(cells, Grid(60, 80, left_mm=-20, top_mm=100))
    assert len(shapely.get_rings(shapely.get_parts(shape))) == 3
    assert shape.area == pytest.approx(cells.sum(), rel=0.01)
    large, small = middles(shape)
    assert large.at == pytest.approx((6, 136), abs=2)
    assert small.at == pytest.approx((52, 107), abs=1)


@pytest.mark.parametrize(
    "area",
    [Patch(3, 70, 30, 20), Patch(40, 150, 30, 24), Patch(9, 158, 20, 20), Patch(0, 40, 400, 9)],
)
def test_an_area_is_drawn_on_the_skin_that_the_limb_forbids(stump, area):
    positions = stump.centres_mm(stump.grid())[::2, ::2].reshape(-1, 2)
    x_mm = area.x_mm + stump.around_mm(positions[:, 0] - area.x_mm)
    drawn = shapely.intersects_xy(of_patch(stump, area), x_mm, positions[:, 1])
    assert drawn[stump.touches(positions, (0, 0), area.grown(-0.4))].all()
    assert stump.gaps_mm(positions[drawn], (0, 0), area).max() < 0.4


@pytest.mark.parametrize("room_mm", [(180, 70), (120, 160)])
def test_a_click_leads_back_to_the_skin(stump, room_mm):
    oval = Limb.from_mesh(stump.mesh()[0] * (1.2, 0.8, 1), stump.mesh()[1])
    for limb in stump, oval, Limb.cylinder(240, 90), Limb():
        plot, grid = Plot(limb, room_mm), limb.grid()
        positions = np.random.default_rng(0).uniform(0, (grid.cols, grid.rows - 1), (200, 2))
        clicked = [plot.position_at(point) for point in plot.points(positions)]
        assert np.array(clicked) == pytest.approx(positions, abs=0.01)
        assert plot.position_at((1, 1)) is None
        assert (np.array(plot.view.size_mm) <= np.add(room_mm, 0.01)).all()


def test_the_sides_the_end_the_palm_and_unexamined_skin(stump, stump_map):
    plot = limb_picture(stump, estimate=stump_map)
    svg = plot.svg()
    places = {
        (255, 60): COLOURS[1],
        (40, 60): COLOURS[2],
        (10, 157): COLOURS[4],
        (70, 100): COLOURS[PALM],
        (200, 10): UNEXAMINED,
        (200, 80): COLOURS[0],
    }
    assert [fill_at(svg, point) for point in plot.points(places)] == list(places.values())
    # Where the thumb is strongest the index is felt too, and is drawn as stripes.
    paths = ElementTree.fromstring(svg).findall(f".//{SVG}path[@stroke='{COLOURS[2]}']")
    stripes = shapely.MultiLineString([run for path in paths for run in runs(path)])
    shared, alone = shapely.points(plot.points([(13, 60), (0.5, 60)]))
    assert stripes.distance(shared) < 1 < 3 < stripes.distance(alone)
    assert "T+I" in [text for text, *_ in texts(svg)]


@pytest.mark.parametrize(("side", "rightwards"), [("right", "ulnar"), ("left", "radial")])
def test_aspects_are_named_for_the_side(stump, side, rightwards):
    """One who faces a hanging right arm's volar side has its little finger's side on the right."""
    limb = stump.named(side, "elbow crease")
    plot = Plot(limb, (180, 70))
    names = [each for each in texts(plot.svg()) if each[0] in limb.aspects_mm()]
    over_sides, round_end = sorted(names[:-4], key=lambda each: each[1]), names[-4:]
    assert [name for name, *_ in over_sides[:3]] == ["volar", rightwards, "dorsal"]
    for name, x, y in round_end:
        ((tip_x, tip_y),) = plot.points([(0, limb.length_mm)])
        x_mm, _ = plot.position_at(((x + tip_x) / 2, (y + tip_y) / 2))
        assert limb.direction(x_mm) == name
    assert not {"volar", "dorsal"} & {
        text for text, *_ in texts(Plot(stump.named(), (180, 70)).svg())
    }


def test_touches_pins_and_the_next_point(stump):
    site = Patch(300, 150, 4, 4)  # on the end, and a turn away
    touches = [((site,), Answer("stump")), ((site,), Answer.of((3, PALM)))]
    plot = limb_picture(stump, touches=touches, pins={(90, 20): "<7>"}, highlighted=[(10, 30)])
    svg = plot.svg()
    ((x, y),) = [at for text, *at in texts(svg) if text == "M"]
    assert stump.distance_mm(plot.position_at((x, y)), site[:2]) < 2
    assert "<7>" in [text for text, *_ in texts(svg)]
    target = ElementTree.fromstring(svg).find(f".//{SVG}g[@class='highlight']//{SVG}circle")
    at = float(target.get("cx")), float(target.get("cy"))
    assert plot.position_at(at) == pytest.approx((10, 30), abs=0.1)


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_hand_has_a_shape_for_each_segment_and_the_palm(side):
    parts = ElementTree.fromstring(hand_svg(side)).findall(f"{SVG}g[@data-part]")
    assert [part.get("data-part") for part in parts] == list("123456")
    *fingers, palm = parts
    palm = shapely.Polygon(runs(palm.find(f"{SVG}path"))[0])
    tips = []
    for finger in fingers:
        groups = finger.findall(f"{SVG}g[@data-segment]")
        shapes = {g.get("data-segment"): shapely.Polygon(runs(g[0])[0]) for g in groups}
        assert sorted(shapes, key=lambda s: shapes[s].distance(palm)) == ["base", "middle", "tip"]
        assert min(shape.area for shape in shapes.values()) > 20
        tips.append(shapes["tip"].centroid.x)
    assert tips == sorted(tips, reverse=side == "right")


def test_a_scan_is_shown_as_it_was_understood(tmp_path, stump):
    vertices, faces = stump.mesh()
    lying = Limb.from_mesh(vertices[:, [1, 2, 0]] + (0, 500, 0), faces)
    words = " ".join(text for text, *_ in texts(to_svg(shape_picture(lying), "")))
    assert "No landmark was given" in words
    tip = re.search(r"the tip at (-?\d+), (-?\d+), (-?\d+) mm", words).groups()
    assert np.array(tip, float) == pytest.approx((0, 360, 0), abs=3)
    assert int(re.search(r"(\d+) mm round at y 60", words)[1]) == pytest.approx(235, abs=5)
    write_shape_picture(tmp_path / "limb.png", lying)
    assert Image.open(tmp_path / "limb.png").width > 2000
