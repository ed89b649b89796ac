"""Scan files: STL, PLY and OBJ through trimesh, 3MF, and the AOP of prosthetic CAD systems."""

import math
import zipfile
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from phantommap.errors import PhantomMapError
from phantommap.maps.limb_rings import Floats, closed_mesh

SUFFIXES = (".stl", ".ply", ".obj", ".3mf", ".aop")
MAX_SCAN_BYTES = 400_000_000
# The longest side of any limb's box, in metres and in millimetres. Between them lie centimetres
# and inches, which cannot be told apart.
MOST_METRES, LEAST_MM = 1.5, 45
MAX_OBJECTS = 20  # in a 3MF, counting each use
IDENTITY = "1 0 0 0 1 0 0 0 1 0 0 0"
UNITS_MM = {
    "micron": 1e-3,
    "millimeter": 1,
    "centimeter": 10,
    "inch": 25.4,
    "foot": 304.8,
    "meter": 1e3,
}


def read_scan(path: Path) -> tuple[Floats, NDArray[np.intp], float]:
    """Vertices, triangles, and the millimetres in one unit of the vertices."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise PhantomMapError(f"{path} is no scan. Export one of {', '.join(SUFFIXES)}.")
    size_bytes = path.stat().st_size
    reader = {".aop": _read_aop, ".3mf": _read_3mf}.get(suffix, _read_mesh)
    try:
        if suffix == ".3mf":
            with zipfile.ZipFile(path) as archive:
                size_bytes = sum(member.file_size for member in archive.infolist())
        if size_bytes > MAX_SCAN_BYTES:
            raise PhantomMapError(
                f"{path} holds more than {MAX_SCAN_BYTES // 10**6} MB. Simplify the mesh."
            )
        vertices, faces, stated_mm = reader(path)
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

    # Not `load_mesh`, which would copy a large scan twice more.
    meshes = trimesh.load_scene(path, process=False, skip_materials=True).geometry.values()
    return *_joined([(mesh.vertices, mesh.faces) for mesh in meshes]), 1.0


def _joined(meshes: Sequence[tuple[Floats, NDArray[np.intp]]]) -> tuple[Floats, NDArray[np.intp]]:
    firsts = np.cumsum([0, *(len(vertices) for vertices, _ in meshes)])
    faces = [faces + first for (_, faces), first in zip(meshes, firsts, strict=False)]
    return np.concatenate([vertices for vertices, _ in meshes]), np.concatenate(faces)


@dataclass
class _Object:
    """A 3MF object or build: its own triangles, and other objects with their transforms."""

    vertices: array = field(default_factory=lambda: array("d"))
    faces: array = field(default_factory=lambda: array("q"))
    members: list[tuple[str, Floats]] = field(default_factory=list)


def _read_3mf(path: Path) -> tuple[Floats, NDArray[np.intp], float]:
    """Streamed, since trimesh builds the whole XML tree: 1.6 GB for a million faces."""
    objects = {"build": _Object()}
    current, part, unit = objects["build"], "", "millimeter"

    def start(tag: str, values: dict[str, str]) -> None:
        nonlocal current, unit
        if tag == "triangle":
            current.faces.extend((int(values["v1"]), int(values["v2"]), int(values["v3"])))
        elif tag == "vertex":
            current.vertices.extend((float(values["x"]), float(values["y"]), float(values["z"])))
        elif tag == "object":
            current = objects[f"/{part}#{values['id']}"] = _Object()
        elif tag in ("item", "component"):
            home = next((v for name, v in values.items() if name.endswith(":path")), f"/{part}")
            matrix = np.array(values.get("transform", IDENTITY).split(), float).reshape(4, 3)
            owner = objects["build"] if tag == "item" else current
            owner.members.append((f"{home}#{values['objectid']}", matrix))
        elif tag == "model":
            unit = values.get("unit", unit)

    with zipfile.ZipFile(path) as archive:
        for part in (name for name in archive.namelist() if name.lower().endswith(".model")):
            parser = expat.ParserCreate()
            parser.StartElementHandler = start
            with archive.open(part) as file:
                parser.ParseFile(file)
    budget = iter(range(MAX_OBJECTS))

    def flattened(each: _Object) -> tuple[Floats, NDArray[np.intp]]:
        next(budget)
        meshes = [(np.reshape(each.vertices, (-1, 3)), np.reshape(each.faces, (-1, 3)))]
        for name, matrix in each.members:
            vertices, faces = flattened(objects[name])
            meshes.append((vertices @ matrix[:3] + matrix[3], faces))
        return _joined(meshes)

    return *flattened(objects["build"]), UNITS_MM[unit]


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
