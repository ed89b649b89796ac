"""Draws docs/parts.png from the files that `layout` exports for one made-up limb."""

from io import BytesIO
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image, ImageDraw

from phantommap.fitting.layout import layout
from phantommap.fitting.needs import Design, Needs
from phantommap.learn.questions import Estimate
from phantommap.maps.geometry import Patch
from phantommap.maps.limb import Limb
from phantommap.parts import limb_glb, part_files

PIXELS_PER_MM = 5.2  # drawn at twice the final size
VIEW_MM = (176, 180)
PLASTIC = (176, 196, 222)
FINGERS_MM = {1: (215, 112), 2: (250, 116), 3: (22, 118), 4: (55, 116), 5: (88, 112)}
GRAFT = Patch(25, 55, 26, 22)


def draw(mesh: trimesh.Trimesh, turn_deg: float, coloured: bool = False) -> Image.Image:
    """Small triangles from back to front, seen from a little below."""
    if not coloured:
        mesh = trimesh.Trimesh(
            *trimesh.remesh.subdivide_to_size(mesh.vertices, mesh.faces, 1.2, 12)
        )
    view = trimesh.transformations.euler_matrix(-np.radians(turn_deg), -0.22, 0, "szyx")[:3, :3]
    corners, normals = (mesh.triangles + np.array([0, 0, 72])) @ view.T, mesh.face_normals @ view.T
    light = 0.42 + 0.58 * (normals @ (0.72, -0.5, 0.48)).clip(0)
    linear = mesh.visual.vertex_colors[mesh.faces[:, 0], :3] / 255 if coloured else None  # type: ignore[union-attr]
    colours = (PLASTIC if linear is None else 255 * linear ** (1 / 2.2)) * light[:, None]
    flat = (corners[..., 1:] * (1, -1) + np.divide(VIEW_MM, 2)) * PIXELS_PER_MM
    size = round(VIEW_MM[0] * PIXELS_PER_MM), round(VIEW_MM[1] * PIXELS_PER_MM)
    image = Image.new("RGB", size, "white")
    pen, order = ImageDraw.Draw(image), corners[..., 0].mean(axis=1).argsort()
    for face in order[normals[order, 0] > 0]:
        pen.polygon(flat[face].ravel().tolist(), tuple(colours[face].astype(int)))
    return image.reduce(2)


def main() -> None:
    limb = Limb.from_girths([(0, 260), (60, 235), (110, 190)], 140)
    grid = limb.grid()
    labels = np.zeros(grid.shape, np.int8)
    for finger, centre in FINGERS_MM.items():
        labels[limb.distance_mm(centre, limb.centres_mm(grid)) < 14] = finger
    estimate = Estimate(labels, grid=grid, limb=limb)
    model = trimesh.load_mesh(BytesIO(limb_glb(estimate)), file_type="glb").apply_scale(1000)
    views = [draw(model, 0, coloured=True)]
    for kind, name, turn_deg in [
        ("vibrator", "cuff.stl", 10),
        ("servo", "cuff.stl", 150),
        ("vibrator", "cuff-guide.stl", 10),
    ]:
        fitting = layout(estimate, 5, needs=Needs((GRAFT,)), design=Design(kind))
        content = part_files(Path("cuff"), limb, fitting)[0][Path(name)]
        views.append(draw(trimesh.load_mesh(BytesIO(content), file_type="stl"), turn_deg))
    picture = Image.fromarray(np.hstack([np.asarray(view) for view in views]))
    picture.quantize(255).save(Path(__file__).parents[1] / "docs" / "parts.png", optimize=True)


if __name__ == "__main__":
    main()
