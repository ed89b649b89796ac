"""The limb's shape: distances, wrapping, scans."""

import math

import msgspec
import numpy as np
import pytest
import trimesh

from phantommap import Limb, PhantomMapError
from phantommap.maps.geometry import Patch, Placement
from phantommap.maps.limb_rings import SPOKES

GIRTHS = {0: 260, 60: 235, 110: 190}
TAPER = Limb.from_girths(GIRTHS, 140)


def anywhere(limb, count=500):
    return np.random.default_rng(0).uniform(0, 1, (count, 2)) * limb.grid().shape[::-1]


def test_the_girths_are_where_they_were_measured():
    assert TAPER.girth_mm([0, 60.1, 110.6]) == pytest.approx([260, 235, 190], abs=1)
    assert TAPER.girth_mm(TAPER.length_mm) == pytest.approx(0, abs=1e-6)
    assert np.ptp(TAPER.rings[..., 2]) == pytest.approx(140, abs=0.1)


def test_a_sleeve_with_a_half_ball_has_their_area_and_length():
    limb, radius = Limb.from_girths({0: 200}, 120), 200 / math.tau
    assert limb.length_mm == pytest.approx(120 - radius + 50, abs=0.2)
    assert limb.cell_areas_mm2(limb.grid()).sum() == pytest.approx(200 * 120, rel=0.005)


def test_distances_on_the_end_are_a_ball_s():
    limb, radius = Limb.from_girths({0: 200}, 120), 200 / math.tau
    a, b = (anywhere(limb)[part] * (1, 0.3) + (0, 97) for part in (slice(250), slice(250, None)))
    chords = np.linalg.norm(limb.points_mm(a) - limb.points_mm(b), axis=1)
    arcs = 2 * radius * np.arcsin(chords / 2 / radius)
    near = arcs < 35
    assert limb.distance_mm(a, b)[near] == pytest.approx(arcs[near], rel=0.04, abs=0.2)


@pytest.mark.parametrize("limb", [Limb(), Limb.cylinder(240, 120), TAPER])
def test_each_conversion_has_its_inverse(limb):
    positions = anywhere(limb)
    points = limb.points_mm(positions)
    assert limb.points_mm(limb.positions_mm(points)) == pytest.approx(points, abs=0.1)
    offsets = limb.offsets_mm(positions, limb.moved(positions, 3, 4))
    assert np.transpose(offsets) == pytest.approx(np.tile([3, 4], (500, 1)), abs=0.2)
    placement, size = Placement(200, 30, 25), (96, 96)
    for x, y in positions[:50]:
        on_array = limb.unplace(placement, size, Patch(x, y, 10, 10))
        assert limb.distance_mm((x, y), limb.place(placement, size, on_array)[:2]) < 0.01
    assert msgspec.json.decode(msgspec.json.encode(limb), type=Limb) == limb


def test_an_area_reaches_across_the_seam_and_over_the_tip():
    assert TAPER.overlaps(Patch(258, 20, 4, 4), Patch(3, 20, 10, 10))
    tip = TAPER.length_mm
    assert TAPER.overlaps(Patch(130, tip - 4, 4, 4), Patch(0, tip - 4, 20, 20))
    assert not TAPER.overlaps(Patch(130, tip - 20, 4, 4), Patch(0, tip - 4, 20, 20))
    cells = TAPER.under(TAPER.grid(), Patch(0, tip, 20, 20))
    assert 400 <= TAPER.cell_areas_mm2(TAPER.grid())[cells].sum() <= 480


def test_an_area_stays_on_its_skin_when_the_limb_shrinks():
    before, after = Limb.cylinder(260, 140), Limb.cylinder(240, 140)
    assert after.carried(Patch(255, 50, 24, 24), before) == pytest.approx((235.385, 50, 24, 24))
    shorter = Limb.from_girths({0: 240, 100: 180}, 130)
    on_tip = shorter.carried(Patch(0, TAPER.length_mm, 10, 10), TAPER)
    assert shorter.overlaps(Patch(100, shorter.length_mm, 1, 1), on_tip)
    on_side = shorter.carried(Patch(0, 100, 4, 4), TAPER)
    assert shorter.overlaps(Patch(0, 101, 1, 1), on_side)  # as the tape still says


def test_what_makes_two_visits_incomparable():
    right = TAPER.named("right", "Olecranon")
    assert right.mismatch(Limb.cylinder(240).named("unknown", " olecranon")) is None
    assert "left" in right.mismatch(TAPER.named("left", "olecranon"))
    assert "scar" in right.mismatch(TAPER.named("right", "scar"))
    assert "scan" in right.mismatch(Limb.from_mesh(*TAPER.mesh()))
    assert right.mismatch(Limb.from_mesh(*TAPER.mesh(), TAPER.points_mm((0, 1)))) is None


def test_the_thumb_side_is_mirrored_between_arms():
    # From behind the elbow, end down, a right arm has its thumb on the viewer's right.
    assert TAPER.named("right", "olecranon").direction(65) == "radial"
    assert TAPER.named("left", "olecranon").direction(65) == "ulnar"
    assert TAPER.named("left", "a mole").direction(65) is None


def lumpy(open_top, short=False):
    """An oval, bent limb in a frame of its own, half of its faces wound wrongly."""
    limb = Limb.from_girths({0: 280, 40: 260}, 80) if short else TAPER
    vertices, faces = limb.mesh()
    vertices = vertices * (1.1, 0.9, 1) + np.outer(vertices[:, 2] ** 2, (5e-4, 0, 0))
    faces = (faces[:-SPOKES] if open_top else faces).copy()
    faces[::2] = faces[::2, ::-1]
    turn = trimesh.transformations.euler_matrix(1, 2, 0.5)
    turn[:3, 3] = 300, -40, 900
    return trimesh.Trimesh(trimesh.transform_points(vertices, turn), faces, process=False)


@pytest.mark.parametrize(
    ("suffix", "open_top", "short", "unit_mm"),
    [
        ("stl", True, False, 1),
        ("PLY", False, False, 1000),
        ("obj", False, True, 1),
        ("3mf", True, True, 1),
    ],
)
def test_a_scan_is_understood_however_it_comes(tmp_path, suffix, open_top, short, unit_mm):
    mesh = lumpy(open_top, short)
    mesh.copy().apply_scale(1 / unit_mm).export(path := tmp_path / f"limb.{suffix}")
    limb = Limb.from_scan(path)
    skin, tip = mesh.vertices[2 * SPOKES : -1], mesh.vertices[-2]
    assert np.linalg.norm(limb.points_mm(limb.positions_mm(skin)) - skin, axis=1).max() < 0.6
    assert limb.positions_mm(tip)[1] > limb.length_mm - 10
    assert limb.circumference_mm == pytest.approx(280 if short else 260, abs=4)
    assert trimesh.Trimesh(*limb.mesh()).is_volume


def test_a_scan_starts_at_its_landmark():
    mesh = lumpy(open_top=True)
    landmark = mesh.vertices[10 * SPOKES + 20]
    limb = Limb.from_mesh(mesh.vertices, mesh.faces, landmark)
    assert np.linalg.norm(limb.points_mm((0, 0)) - landmark) < 1
    with pytest.raises(PhantomMapError, match="landmark is not on"):
        Limb.from_mesh(mesh.vertices, mesh.faces, (0, 0, 0))


def test_an_aop_file_gives_its_radii(tmp_path):
    radii = [min(40, 8 * math.sqrt(1 + z)) for z in range(0, 120, 3) for _ in range(36)]
    head = ["AAOP1", "by hand", "END COMMENTS", "CYLINDRICAL", "LEFT", 1, "OLE", 1, 0, 40, 117]
    (path := tmp_path / "a.aop").write_text("\r\n".join(map(str, [*head, 36, 10, 40, 3, *radii])))
    limb = Limb.from_scan(path)
    assert (limb.circumference_mm, limb.axial_mm) == pytest.approx((251, 117), abs=2)


def tube():
    mesh = trimesh.creation.cylinder(40, 150, sections=64)
    mesh.update_faces(np.abs(mesh.face_normals[:, 2]) < 0.5)
    return mesh


@pytest.mark.parametrize(
    "mesh",
    [
        trimesh.creation.box((80, 60, 150)),
        trimesh.creation.icosphere(3, 60),
        trimesh.creation.torus(60, 15),
        trimesh.creation.cylinder(40, 150),
        tube(),
        trimesh.Trimesh([[0, 0, 0], [100, 0, 0], [0, 100, 0]], [[0, 1, 2]]),
    ],
    ids=["box", "ball", "ring", "can", "tube", "sheet"],
)
def test_what_is_no_limb_is_refused(mesh):
    with pytest.raises(PhantomMapError, match="not of a residual limb"):
        Limb.from_mesh(mesh.vertices, mesh.faces)


def test_files_that_cannot_be_understood_are_refused(tmp_path):
    lumpy(True).apply_scale(0.1).export(tmp_path / "cm.stl")
    with pytest.raises(PhantomMapError, match="millimetres or in metres"):
        Limb.from_scan(tmp_path / "cm.stl")
    for name in "a.stl", "a.ply", "a.obj", "a.3mf", "a.aop":
        (tmp_path / name).write_text("not a mesh")
        with pytest.raises(PhantomMapError, match="cannot be read"):
            Limb.from_scan(tmp_path / name)


@pytest.mark.parametrize(
    ("girths", "length"),
    [({0: 26, 6: 23}, 14), ({0: 260, 150: 200}, 140), ({}, 140), ([(0, 260), (0, 250)], 140)],
)
def test_girths_that_fit_no_limb_are_refused(girths, length):
    with pytest.raises(PhantomMapError, match="in millimetres"):
        Limb.from_girths(girths, length)
