"""The limb with its map in colour, for any 3-D viewer."""

import numpy as np
from trimesh import Scene, Trimesh
from trimesh.exchange.gltf import export_glb

from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import COLOURS, LABEL_COUNT, NOTHING, UNKNOWN
from phantommap.maps.limb_rings import closed_mesh

STEP_MM = 1.5


def limb_glb(estimate: Estimate) -> bytes:
    """In the limb's frame, but in metres as glTF requires. Skin not examined is grey."""
    limb, grid = estimate.limb, estimate.grid
    girth_mm, length_mm = limb.circumference_mm or 0, limb.length_mm or 0
    x_mm = np.linspace(0, girth_mm, round(girth_mm / STEP_MM), endpoint=False)
    y_mm = np.linspace(0, length_mm, round(length_mm / STEP_MM))
    vertices, faces = closed_mesh(limb.points_mm(np.stack(np.meshgrid(x_mm, y_mm), -1)))

    cols = (limb.wrapped(x_mm - grid.left_mm) // grid.cell_mm).astype(int)
    rows = ((y_mm.clip(max=length_mm - 1) - grid.top_mm) // grid.cell_mm).astype(int)
    labels = estimate.labels
    if estimate.examined is not None:
        labels = np.where(estimate.examined | (labels > NOTHING), labels, UNKNOWN)
    framed = np.pad(labels, 1, constant_values=UNKNOWN)
    labels = framed[np.ix_(rows.clip(-1, grid.rows) + 1, cols.clip(-1, grid.cols) + 1)]
    labels = np.r_[labels[:-1].ravel(), labels[-1, 0], UNKNOWN]  # the tip, and the lid

    srgb = np.array([[*bytes.fromhex(COLOURS[k][1:])] for k in (*range(LABEL_COUNT), UNKNOWN)])
    linear = np.rint(255 * (srgb / 255) ** 2.2).astype(np.uint8)  # as glTF takes vertex colours
    mesh = Trimesh(vertices / 1000, faces, vertex_colors=linear[labels], process=False)
    return export_glb(Scene(mesh), include_normals=True)
