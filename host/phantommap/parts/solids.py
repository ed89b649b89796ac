"""Solids that follow the skin, lettering, and the way from a solid to a mesh."""

from collections.abc import Iterable
from functools import cache
from itertools import product

import numpy as np
from manifold3d import CrossSection, JoinType, Manifold, Mesh64, OpType
from numpy.typing import ArrayLike
from trimesh import Trimesh

from phantommap.errors import PhantomMapError
from phantommap.maps.geometry import Patch
from phantommap.maps.limb import Limb
from phantommap.maps.limb_rings import SPOKES, Floats, closed_mesh

RELIEF_MM = 0.6
CREASE_MM = 8.0  # the radius of the tightest hollow that a shell follows
TILE_MM = 12.0  # over which the skin is nearly flat
CAP_HEIGHT_EM = 0.73  # of DejaVu Sans, which matplotlib brings


def joined(solids: Iterable[Manifold]) -> Manifold:
    return Manifold.batch_boolean(list(solids), OpType.Add)


def box(least: ArrayLike, greatest: ArrayLike) -> Manifold:
    return Manifold.cube(np.subtract(greatest, least)).translate(np.asarray(least, float))


def rod(diameter_mm: float, from_mm: float, to_mm: float) -> Manifold:
    """A cylinder along z."""
    cylinder = Manifold.cylinder(to_mm - from_mm, diameter_mm / 2, quality=32)
    return cylinder.translate((0, 0, from_mm))


def placed(solid: Manifold, origin: Floats, axes: Floats) -> Manifold:
    """From a seat's frame into the limb's."""
    return solid.transform(np.column_stack([axes.T, origin]))


def above_skin(limb: Limb, positions: ArrayLike, height_mm: ArrayLike) -> Floats:
    return limb.points_mm(positions) + limb.normals(positions) * np.expand_dims(height_mm, -1)


def swollen(limb: Limb, by_mm: float, open_top: bool = False) -> Manifold:
    """The limb, thicker all round. With `open_top` it reaches past the landmark, to hollow out."""
    x_mm = np.arange(SPOKES) / SPOKES * (limb.circumference_mm or 0)
    y_mm = np.linspace(0, limb.length_mm or 0, len(limb.rings))
    positions = np.stack(np.meshgrid(x_mm, y_mm), -1)
    rings = _bridged(above_skin(limb, positions, by_mm), limb.normals(positions))
    up = np.cross(rings[0] - rings[0].mean(0), np.roll(rings[0], -1, 0) - rings[0].mean(0)).sum(0)
    up /= np.linalg.norm(up)
    # A rim that is level with the landmark stands on a printer's bed.
    level_mm = float(limb.rings[0].mean(axis=0) @ up)
    higher = np.concatenate([rings[:1] + (30 if open_top else 20) * up, rings])
    vertices, faces = closed_mesh(higher)
    solid = Manifold(Mesh64(vertices, faces.astype(np.uint64)))
    return solid if open_top else solid.trim_by_plane(-up, -level_mm)


def _bridged(rings: Floats, normals: Floats) -> Floats:
    """Over a crease, where a surface that follows the skin would fold through itself."""
    inner = rings[1:-1]
    for _ in range(100):
        moved = False
        for pair in (rings[:-2], rings[2:]), (np.roll(inner, 1, 1), np.roll(inner, -1, 1)):
            pull = (pair[0] + pair[1]) / 2 - inner
            span_mm2 = ((pair[0] - pair[1]) ** 2).sum(axis=-1)
            # The sag under a chord gives the hollow's radius.
            creased = (pull * normals[1:-1]).sum(axis=-1) > span_mm2 / (8 * CREASE_MM) + 0.01
            inner[creased] += pull[creased] / 2
            moved |= creased.any()
        if not moved:
            break
    return rings


def column(limb: Limb, corners: Floats, from_mm: float, to_mm: float) -> Manifold:
    """The convex solid that stands on a few nearby positions, between two heights."""
    return Manifold.hull_points(np.vstack([above_skin(limb, corners, h) for h in (from_mm, to_mm)]))


def through(limb: Limb, area: Patch, to_mm: float) -> Manifold:
    """All that lies over an area of skin, up to a height."""
    tiles = []
    for lattice in limb.lattices(area.grown(0.2), TILE_MM / 3):
        rows, cols, _ = lattice.shape
        # Tiles overlap, so that no film is left between them.
        for row, col in product(range(0, max(rows - 2, 1), 2), range(0, max(cols - 2, 1), 2)):
            corners = lattice[row : row + 4, col : col + 4].reshape(-1, 2)
            if corners[:, 1].max() > 0:
                tiles.append(_past_rim(limb, corners, to_mm))
    return joined(tiles)


def _past_rim(limb: Limb, corners: Floats, to_mm: float) -> Manifold:
    """As `column`, but corners above the landmark carry on past the rim, and well clear of it."""
    up = limb.rings[0].mean(axis=0) - limb.rings[3].mean(axis=0)
    beyond = np.where(corners[:, 1:] < 0, 12 * up / np.linalg.norm(up), 0)
    points = [above_skin(limb, corners, height_mm) + beyond for height_mm in (-2, to_mm)]
    return Manifold.hull_points(np.vstack(points))


@cache
def lettering(text: str, height_mm: float) -> CrossSection:
    """Bold capitals, centred on the origin."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextPath

    font = FontProperties(family="DejaVu Sans", weight="bold")
    outlines = TextPath((0, 0), text, size=20, prop=font).to_polygons()
    letters = CrossSection([np.array(line)[:0:-1] for line in outlines])  # fonts wind clockwise
    left, bottom, right, top = letters.bounds()
    scale = height_mm / (20 * CAP_HEIGHT_EM)
    centred = letters.translate((-(left + right) / 2, -(bottom + top) / 2)).scale((scale, scale))
    return centred.offset(0.02 * height_mm, JoinType.Miter).simplify(0.02)


def embossed(limb: Limb, shape: CrossSection, position: ArrayLike, surface_mm: float) -> Manifold:
    """A flat shape in relief on a shell, upright when the limb's end points down."""
    flat = shape.extrude(2 * RELIEF_MM).refine_to_length(3)

    def wrap(points: Floats) -> Floats:
        positions = limb.moved(position, points[:, 0], -points[:, 1])
        return above_skin(limb, positions, surface_mm - RELIEF_MM + points[:, 2])

    return flat.warp_batch(wrap)


def to_mesh(solid: Manifold) -> Trimesh:
    """A mesh that is still one watertight body once a file has rounded its corners."""
    for tolerance_mm in (0.005, 0.02, 0.05):
        raw = solid.simplify(tolerance_mm).to_mesh()
        mesh = Trimesh(raw.vert_properties[:, :3], raw.tri_verts)
        if mesh.is_volume and mesh.body_count == 1:
            mesh.units = "millimeters"
            return mesh
    raise PhantomMapError(
        "A part could not be made watertight. Change its wall by 0.1 mm.", option="wall"
    )
