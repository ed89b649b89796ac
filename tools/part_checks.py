"""Measures an exported part, knowing nothing of how it was made."""

from io import BytesIO
from typing import NamedTuple

import numpy as np
import trimesh
from manifold3d import Manifold, Mesh64

from phantommap.maps.limb_rings import Floats

RELIEF_MM = 0.7  # lettering stands out less than this, and is no wall
THICK_MM = 3.0
COMPASS = np.array([(np.cos(a), np.sin(a)) for a in np.arange(12) * np.pi / 6])


class Measured(NamedTuple):
    one_watertight_body: bool
    skin_gap_mm: float  # 0 if the part enters the limb
    axis_error_mm: float  # of the worst seat, where its axis meets the skin; infinite if missing
    thinnest_mm: float

    @property
    def sound(self) -> bool:
        apart = self.one_watertight_body and self.skin_gap_mm > 0
        return apart and self.axis_error_mm <= 1 and self.thinnest_mm >= 1.2


def solid_of(vertices: Floats, faces: np.ndarray) -> Manifold:
    return Manifold(Mesh64(np.array(vertices, float), np.array(faces, np.uint64)))


def measure(
    content: bytes, file_type: str, skin: Manifold, planned_mm: Floats, bore_mm: float
) -> Measured:
    mesh = trimesh.load_mesh(BytesIO(content), file_type=file_type)
    mesh.merge_vertices()
    part = solid_of(mesh.vertices, mesh.faces)
    return Measured(
        bool(mesh.is_volume and mesh.body_count == 1),
        part.min_gap(skin, 2.0),
        max(_axis_error_mm(mesh, skin, point, bore_mm / 2) for point in np.array(planned_mm)),
        _thinnest_mm(mesh, part),
    )


def _axis_error_mm(mesh: trimesh.Trimesh, skin: Manifold, point: Floats, radius_mm: float) -> float:
    """Finds the bore as the faces whose normals meet in one line, a radius away from each."""
    near = np.linalg.norm(mesh.triangles_center - point, axis=1) < 22
    normals, areas = mesh.face_normals[near], mesh.area_faces[near]
    centres = mesh.triangles_center[near] + radius_mm * normals
    rng, best = np.random.default_rng(0), (0.0, point, point)
    square = np.abs(((centres - point) * normals).sum(axis=1)) < 1.5
    close = np.flatnonzero(square & (np.linalg.norm(centres - point, axis=1) < 18) & (areas > 0.2))
    for first, second in rng.choice(close, (500, 2), p=areas[close] / areas[close].sum()):
        axis = np.cross(normals[first], normals[second])
        if np.linalg.norm(axis) > 0.5:
            axis /= np.linalg.norm(axis)
            if np.linalg.norm(np.cross(point - centres[first], axis)) < 3:
                on_line = np.linalg.norm(np.cross(centres - centres[first], axis), axis=1) < 0.4
                wall = on_line & (np.abs(normals @ axis) < 0.05)
                turn = np.histogram(normals[wall] @ normals[first], 8, (-1.01, 1.01))[0]
                if turn.all() and areas[wall].sum() > best[0]:
                    best = areas[wall].sum(), np.average(centres[wall], 0, areas[wall]), axis
    area_mm2, middle, axis = best
    hits = skin.ray_cast(middle - 25 * axis, middle + 25 * axis) if area_mm2 else []
    return min((float(np.linalg.norm(hit.position - point)) for hit in hits), default=np.inf)


def _thinnest_mm(mesh: trimesh.Trimesh, part: Manifold) -> float:
    """The least distance between facing surfaces, away from relief and from a wedge's edge."""
    points, faces = trimesh.sample.sample_surface(mesh, 4000, seed=0)
    thinnest_mm = THICK_MM
    for point, normal in zip(points, mesh.face_normals[faces], strict=True):
        hits = part.ray_cast(point - 0.01 * normal, point - thinnest_mm * normal)
        if hits and normal @ hits[0].normal < -0.8:
            middle = (point + hits[0].position) / 2
            sideways = np.linalg.svd(normal[None])[2][1:]
            ends = middle + RELIEF_MM * COMPASS @ sideways
            if all(part.winding_number(ends)):
                thinnest_mm = float(np.linalg.norm(hits[0].position - point))
    return thinnest_mm
