"""Lays out sockets on made-up limbs and on any scans given, and measures the exported parts."""

import json
import sys
import time
from pathlib import Path

import click
import numpy as np
import trimesh
from manifold3d import Manifold
from part_checks import Measured, measure, solid_of

from phantommap.errors import PhantomMapError
from phantommap.fitting.layout import layout
from phantommap.fitting.needs import KINDS, Design, Needs
from phantommap.learn.questions import Estimate
from phantommap.maps.geometry import Patch
from phantommap.maps.limb import Limb
from phantommap.maps.seats import seat_for
from phantommap.maps.stumps import generate_limb_map, random_limb
from phantommap.parts import part_files
from phantommap.parts.mounts import PILOT_MM


def scanned_skin(path: Path) -> Manifold:
    """The scan's own triangles, with a lid on its opening."""
    mesh = trimesh.load_mesh(path)
    mesh.fix_normals()
    rim = mesh.edges[trimesh.grouping.group_rows(mesh.edges_sorted, require_count=1)]
    if not len(rim):
        return solid_of(mesh.vertices, mesh.faces)
    lid = np.column_stack([rim[:, ::-1], np.full(len(rim), len(mesh.vertices))])
    middle = mesh.vertices[rim[:, 0]].mean(axis=0)
    return solid_of(np.vstack([mesh.vertices, middle]), np.vstack([mesh.faces, lid]))


def trial(seed: int, scan: Path | None = None) -> tuple[dict[str, Measured], list[str], float]:
    """Each part's measures, what was left out, and the seconds that layout and parts took."""
    rng = np.random.default_rng(seed)
    limb = Limb.from_scan(scan) if scan else random_limb(rng)
    grid, design = limb.grid(), Design(list(KINDS)[seed % len(KINDS)])
    while True:  # until the map has room for an actuator
        estimate = Estimate(generate_limb_map(rng, limb, grid)[0], grid=grid, limb=limb)
        areas = rng.uniform((0, 0, 10, 10), (grid.cols, grid.rows, 45, 45), (rng.integers(4), 4))
        needs = Needs(tuple(Patch(*area) for area in areas.tolist()))
        start_s = time.perf_counter()
        try:
            fitting = layout(estimate, needs=needs, design=design)
            break
        except PhantomMapError:
            continue
    files, notes = part_files(Path("cuff"), limb, fitting)
    seconds = time.perf_counter() - start_s

    skin = scanned_skin(scan) if scan else solid_of(*limb.mesh())
    planned_mm = limb.points_mm([fitting.contact(a)[:2] for a in fitting.active])
    bore_mm = seat_for(design.modalities, design.footprint_mm).bore_mm
    bores_mm = {"cuff.stl": bore_mm, "cuff.3mf": bore_mm, "cuff-guide.stl": PILOT_MM}
    measures = {
        path.name: measure(content, path.suffix[1:], skin, planned_mm, bores_mm[path.name])
        for path, content in files.items()
        if path.name in bores_mm
    }
    return measures, notes, seconds


@click.command(help=__doc__)
@click.argument("scans", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--limbs", default=50, show_default=True)
@click.option("--first", default=0, help="The first seed.")
def main(scans: tuple[Path, ...], limbs: int, first: int) -> None:
    cases: list[tuple[int, Path | None]] = [(seed, None) for seed in range(first, first + limbs)]
    cases += [(first + kind, scan) for scan in scans for kind in range(len(KINDS))]
    parts: list[Measured] = []
    left_out, slowest_s = 0, 0.0
    for seed, scan in cases:
        measures, notes, seconds = trial(seed, scan)
        parts += measures.values()
        left_out, slowest_s = left_out + len(notes), max(slowest_s, seconds)
        for fault in [*notes, *(item for item in measures.items() if not item[1].sound)]:
            click.echo(f"Seed {seed} {scan or ''}: {fault}", err=True)
    figures = {
        "parts": len(parts),
        "left_out": left_out,
        "watertight": sum(part.one_watertight_body for part in parts),
        "least_skin_gap_mm": min(part.skin_gap_mm for part in parts),
        "worst_axis_error_mm": max(part.axis_error_mm for part in parts),
        "thinnest_wall_mm": min(part.thinnest_mm for part in parts),
        "slowest_s": slowest_s,
    }
    click.echo(json.dumps({name: round(value, 2) for name, value in figures.items()}))
    sys.exit(bool(left_out) or not all(part.sound for part in parts))


if __name__ == "__main__":
    main()
