"""Scan files: the usual mesh formats through trimesh, and the AOP of prosthetic CAD systems."""

import math
import zipfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from phantommap.errors import PhantomMapError
from phantommap.maps.limb_rings import Floats, closed_mesh

SUFFIXES = (".stl", ".ply", ".obj", ".3mf", ".aop")
MAX_SCAN_BYTES = 400_000_000
# The longest side of any limb's box, in metres and in millimetres. Between them lie centimetres
# and inches, which cannot be told apart.
MOST_METRES, LEAST_MM = 1.5, 45


def read_scan(path: Path) -> tuple[Floats, NDArray[np.intp], float]:
    """Vertices, triangles, and the millimetres in one unit of the vertices."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise PhantomMapError(f"{path} is no scan. Export one of {', '.join(SUFFIXES)}.")
    size_bytes = path.stat().st_size
    try:
        if suffix == ".3mf":
            with zipfile.ZipFile(path) as archive:
                size_bytes = sum(member.file_size for member in archive.infolist())
        if size_bytes > MAX_SCAN_BYTES:
            raise PhantomMapError(
                f"{path} holds more than {MAX_SCAN_BYTES // 10**6} MB. Simplify the mesh."
            )
        vertices, faces, stated_mm = _read_aop(path) if suffix == ".aop" else _read_mesh(path)
        spans = np.nanquantile(vertices[:: 1 + len(vertices) // 50_000], [0.005, 0.995], axis=0)
        extent = float(np.ptp(spans, axis=0).max()) * stated_mm
    except (PhantomMapError, OSError):
        raise
    except Exception as error:  # trimesh's parsers raise whatever a damaged file leads to
        raise PhantomMapError(
            f"{path} cannot be read as {suffix[1:].upper()} triangles. Export the scan again, "
            "as a mesh."
        ) from error
    if MOST_METRES < extent < LEAST_MM:
        raise PhantomMapError(
            f"{path} is {extent:.3g} units long, which is no limb in millimetres or in metres. "
            "Export it in one of those."
        )
    return vertices, faces, stated_mm * (1000 if extent <= MOST_METRES else 1)


def _read_mesh(path: Path) -> tuple[Floats, NDArray[np.intp], float]:
    import trimesh

    scene = trimesh.load_scene(path, process=False, skip_materials=True)
    vertices, faces, count, stated_mm = [], [], 0, 1.0
    for node in scene.graph.nodes_geometry:  # `to_mesh` would copy a large scan twice more
        transform, name = scene.graph[node]
        mesh = scene.geometry[name]
        vertices.append(trimesh.transform_points(mesh.vertices, transform))
        faces.append(np.asarray(mesh.faces) + count)
        count += len(mesh.vertices)
        if mesh.units:
            stated_mm = trimesh.units.unit_conversion(mesh.units, "millimeters")
    return np.concatenate(vertices), np.concatenate(faces), stated_mm


def _read_aop(path: Path) -> tuple[Floats, NDArray[np.intp], float]:
    """Radii on spokes round the z axis, slice by slice from the distal end."""
    text = path.read_text(encoding="latin-1").partition("END COMMENTS")[2]
    lines = iter(filter(None, map(str.strip, text.splitlines())))
    if next(lines).upper() != "CYLINDRICAL":
        raise ValueError("only cylindrical coordinates are defined")
    next(lines)  # the side
    for _ in range(int(next(lines))):  # each landmark: a name, a count, three numbers per point
        next(lines)
        for _ in range(3 * int(next(lines))):
            next(lines)

    def series() -> Floats:
        """A count and a step. A step of 0 means that the values are listed."""
        count, step = int(next(lines)), float(next(lines))
        values = (index * step if step else float(next(lines)) for index in range(count))
        return np.fromiter(values, float, count=min(count, len(text)))

    angles_deg, heights_mm = series(), series()
    shape = len(heights_mm), len(angles_deg)
    radii_mm = np.fromiter(map(float, lines), float, min(math.prod(shape), len(text)))
    around = radii_mm.reshape(shape) * np.exp(1j * np.radians(angles_deg))
    rings = np.stack(np.broadcast_arrays(around.real, around.imag, heights_mm[:, None]), -1)[::-1]
    vertices, faces = closed_mesh(np.concatenate([rings, rings[-1:]]))
    return vertices, faces[: -shape[1]], 1.0
