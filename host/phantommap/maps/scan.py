"""From a scan's triangles to the limb's rings: find the axis and the end, or refuse.

It works on points spread over the triangles, so winding, small holes and unjoined faces do not
matter, and the time hardly grows with the number of faces.
"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import cKDTree

from phantommap.errors import PhantomMapError
from phantommap.maps import limb_rings
from phantommap.maps.geometry import MAX_SIDE_MM
from phantommap.maps.limb_rings import MIN_GIRTH_MM, MIN_LENGTH_MM, SPOKES, Floats

MAX_FACES = 4_000_000
SAMPLES = 400_000
ROUGH = slice(20_000)  # enough of the samples to find an axis
BAND_MM = 2.0
OPEN_SHARE = 0.02  # an opening of this share of the surface is the cut; a smaller one is a hole
FLAT_COSINE = math.cos(math.radians(3))
LEVEL_COSINE = math.cos(math.radians(12))  # a cut this square to the limb gives the axis itself
LAYER_MM = 3.0  # a ray that meets surfaces further apart has met more than skin
LANDMARK_REACH_MM = 15.0
NOISE_MM = 0.3  # by which a scan may stand out of its rings


def _no_limb(why: str) -> PhantomMapError:
    return PhantomMapError(
        f"The scan is not of a residual limb: {why}. Trim it to the limb alone, from the landmark "
        "to the end, or give girths from a tape measure.",
        option="scan",
    )


def rings_from_mesh(
    vertices_mm: ArrayLike, faces: ArrayLike, landmark_mm: ArrayLike | None
) -> tuple[Floats, float]:
    """The rings in the mesh's own frame, and the straight length from the top ring to the end."""
    points, normals = _sample(np.asarray(vertices_mm, float), np.asarray(faces))
    up = _axis(points[ROUGH], normals[ROUGH])
    heights = points @ up
    low, high = np.quantile(heights[ROUGH], [0.001, 0.999])
    if not MIN_LENGTH_MM <= high - low <= MAX_SIDE_MM:
        raise _no_limb(f"it is {high - low:.0f} mm long")
    lid = (normals @ up > 0.7) & (heights > high - (high - low) / 4)
    points, heights = points[~lid], heights[~lid]
    if _flat_share(normals[~lid][ROUGH], planes=5) > 0.7:
        raise _no_limb("it is made of flat sides")

    centre = _centre_line(points[ROUGH], heights[ROUGH], low, high)
    top = float(np.quantile(heights, 0.9999))
    towards = np.eye(3)[0 if abs(up[0]) < 0.8 else 1]
    if landmark_mm is not None:
        landmark = np.asarray(landmark_mm, float)
        top = min(top, _landmark_height(landmark, points, up, low))
        towards = landmark - _along(centre, np.array(top))
    first = towards - up * (towards @ up)
    first /= np.linalg.norm(first)
    rings = _cast(points[heights <= top + BAND_MM / 2], centre, first, up, low, top)
    if landmark_mm is not None and top - rings[0].mean(axis=0) @ up > 2 * BAND_MM:
        raise _no_limb("it does not go all the way round at the landmark")
    rings = _enclosing(rings, points[:100_000])
    girths_mm = limb_rings.girths_mm(rings)
    if not MIN_GIRTH_MM <= girths_mm[0] <= girths_mm.max() <= MAX_SIDE_MM:
        raise _no_limb(f"it is {girths_mm[0]:.0f} to {girths_mm.max():.0f} mm round")
    return rings, round(float(np.ptp(rings @ up)), 1)


def _sample(vertices: Floats, faces: NDArray) -> tuple[Floats, Floats]:
    """Points spread evenly over the surface in random order, and normals away from its middle."""
    shaped = vertices.shape[1:] == faces.shape[1:] == (3,) and faces.dtype.kind in "iu"
    if not (shaped and len(faces) and 0 <= faces.min() <= faces.max() < len(vertices)):
        raise _no_limb("it has no triangles")
    if len(faces) > MAX_FACES:
        raise PhantomMapError(
            f"The scan has {len(faces):,} faces, and the limit is {MAX_FACES:,}. Simplify it."
        )
    corners = vertices.astype(np.float32)
    crossed = np.cross(*(corners[faces[:, k]] - corners[faces[:, 0]] for k in (1, 2)))
    areas = np.nan_to_num(np.linalg.norm(crossed, axis=1).astype(float), posinf=0)
    if not areas.sum() > 0:
        raise _no_limb("it has no surface")
    rng = np.random.default_rng(0)
    even = (np.arange(SAMPLES) + 0.5) / SAMPLES * areas.sum()
    chosen = rng.permutation(np.searchsorted(np.cumsum(areas), even))
    weights = rng.dirichlet(np.ones(3), SAMPLES)
    points = sum(weights[:, k, None] * vertices[faces[chosen, k]] for k in range(3))
    normals = crossed[chosen] / areas[chosen, None]
    away = points - np.mean(points, axis=0)
    # Specks of the room, far from the limb, would tilt every mean.
    distances = np.linalg.norm(away, axis=1)
    near = distances < 2 * np.quantile(distances[ROUGH], 0.9)
    normals *= np.where((away * normals).sum(axis=1) < 0, -1, 1)[:, None]
    return np.asarray(points)[near], normals[near]


def _flattest(normals: Floats) -> NDArray[np.bool_]:
    """The largest set of samples that face one way."""
    alike = normals[:400] @ normals.T > FLAT_COSINE
    return alike[alike.sum(axis=1).argmax()]


def _flat_share(normals: Floats, planes: int) -> float:
    rest = normals
    for _ in range(planes):
        rest = rest[~_flattest(rest)] if len(rest) else rest
    return 1 - len(rest) / len(normals)


def _axis(points: Floats, normals: Floats) -> Floats:
    """The unit vector from the end towards the body."""
    # The normals of a closed surface sum to nothing, so what is left points away from the opening.
    up = -normals.mean(axis=0)
    if np.linalg.norm(up) < OPEN_SHARE:
        up = _closed_axis(points, normals)
    cut = up = up / np.linalg.norm(up)
    for _ in range(4):  # the limb's sides are square to its axis, apart from their taper
        sides = normals[np.abs(normals @ up) < 0.5]
        if len(sides) < len(normals) / 10:
            raise _no_limb("it has no sides")
        least = np.linalg.eigh(np.cov(sides.T))[1][:, 0]
        up = least * np.sign(least @ up)
    return cut if cut @ up > LEVEL_COSINE else up


def _closed_axis(points: Floats, normals: Floats) -> Floats:
    """Towards a flat lid if there is one, else along the limb to its thicker half."""
    flat = _flattest(normals)
    up = normals[flat].mean(axis=0)
    opposite = normals @ up < -FLAT_COSINE
    if flat.mean() > 1.5 * OPEN_SHARE and opposite.sum() < 0.8 * flat.sum():
        heights = points @ up
        if np.ptp(np.quantile(heights[flat], [0.1, 0.9])) < BAND_MM:
            return up
    away = points - points.mean(axis=0)
    spreads, directions = np.linalg.eigh(np.cov(away.T))
    heights = away @ directions[:, 2]
    radii = np.linalg.norm(away @ directions[:, :2], axis=1)
    middle = (heights.min() + heights.max()) / 2
    thicker = radii[heights > middle].mean() / radii[heights < middle].mean()
    if spreads[2] < 1.2 * spreads[1] or abs(math.log(thicker)) < 0.03:
        raise _no_limb("it is closed, and neither end can be told from the other")
    return directions[:, 2] * (1 if thicker > 1 else -1)


def _centre_line(points: Floats, heights: Floats, low: float, high: float) -> Floats:
    """Coefficients of a parabola in the height, inside the limb even where it bends."""
    middle = (heights > low + 0.1 * (high - low)) & (heights < high - 0.1 * (high - low))
    return np.polyfit(heights[middle], points[middle], 2)


def _along(centre: Floats, heights: Floats) -> Floats:
    return (heights[..., None] * centre[0] + centre[1]) * heights[..., None] + centre[2]


def _landmark_height(landmark: Floats, points: Floats, up: Floats, low: float) -> float:
    away_mm = np.linalg.norm(points - landmark, axis=1).min() if landmark.shape == (3,) else np.nan
    if not away_mm <= LANDMARK_REACH_MM or landmark @ up - low < MIN_LENGTH_MM:
        raise PhantomMapError(
            f"The landmark is not on the scan's side, at least {MIN_LENGTH_MM} mm from its end. "
            "Give its X, Y and Z as a 3-D viewer shows them.",
            option="scan_landmark",
        )
    return float(landmark @ up)


def _cast(
    points: Floats, centre: Floats, first: Floats, up: Floats, low: float, top: float
) -> Floats:
    """The skin along rays: level ones from the centre line, and a fan of them over the end."""
    heights = points @ up
    sides = heights < low + 0.4 * (top - low)
    girdle_mm = np.median(np.linalg.norm((points - _along(centre, heights))[sides], axis=1))
    level_bands = max(1, round((top - low - min(girdle_mm, (top - low) / 2)) / BAND_MM))
    waist = top - level_bands * BAND_MM
    fan_bands = max(8, round(math.pi / 2 * girdle_mm / BAND_MM))
    bands = level_bands + fan_bands + 1
    second = np.cross(up, first)

    rays = points - _along(centre, np.maximum(heights, waist))
    lengths = np.linalg.norm(rays, axis=1)
    dip = np.arcsin(np.clip(-(rays @ up) / (lengths + 1e-9), 0, 1))
    rows = np.rint((top - np.maximum(heights, waist)) / BAND_MM + dip * fan_bands / (math.pi / 2))
    cols = np.rint(np.arctan2(rays @ second, rays @ first) * SPOKES / math.tau) % SPOKES
    cells = (rows.clip(0, bands - 1) * SPOKES + cols).astype(int)
    lower, radii, upper = _quantiles(cells, lengths, bands * SPOKES).reshape(3, bands, SPOKES)
    start = _first_whole_band(radii, upper - lower, level_bands)

    dips = (np.arange(bands) - level_bands).clip(0) / fan_bands * math.pi / 2
    angles = np.arange(SPOKES) * math.tau / SPOKES
    around = np.outer(np.cos(angles), first) + np.outer(np.sin(angles), second)
    directions = np.cos(dips)[:, None, None] * around - np.sin(dips)[:, None, None] * up
    origins = _along(centre, np.maximum(top - np.arange(bands) * BAND_MM, waist))
    rings = origins[start:, None] + _filled(radii[start:])[..., None] * directions[start:]
    return limb_rings.evened(rings)


def _enclosing(rings: Floats, points: Floats) -> Floats:
    """Raised over ridges that the rings cut through, so that no part made from them presses."""
    for _ in range(3):
        vertices, faces = limb_rings.closed_mesh(rings)
        corners = vertices[faces := faces[:-SPOKES]]
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
        away_mm, nearest = cKDTree(corners.mean(axis=1)).query(points, distance_upper_bound=5)
        points, nearest = points[away_mm < 5], nearest[away_mm < 5]
        out_mm = ((points - corners[nearest, 0]) * normals[nearest]).sum(axis=1) - NOISE_MM
        points, nearest, out_mm = points[out_mm > 0], nearest[out_mm > 0], out_mm[out_mm > 0]
        lifts_mm, ways = np.zeros(len(vertices)), np.zeros_like(vertices)
        np.maximum.at(lifts_mm, faces[nearest], out_mm[:, None])
        np.add.at(ways, faces, normals[:, None])
        vertices += ways * (lifts_mm / (np.linalg.norm(ways, axis=1) + 1e-9))[:, None]
        rings = np.vstack([vertices[:-2], vertices[[-2] * SPOKES]]).reshape(rings.shape)
    return rings


def _quantiles(cells: NDArray[np.intp], values: Floats, count: int) -> Floats:
    """(3, count): the 10%, 50% and 90% points of each cell's values; NaN where it has none."""
    ordered = values[np.lexsort((values, cells))]
    sizes = np.bincount(cells, minlength=count)
    picks = np.cumsum(sizes) - sizes + np.outer([0.1, 0.5, 0.9], sizes).astype(int)
    return np.where(sizes > 0, ordered[picks.clip(max=len(ordered) - 1)], np.nan)


def _first_whole_band(radii: Floats, spreads: Floats, level_bands: int) -> int:
    """The top of the skin that goes all the way round, and is one layer from there to the end."""
    seen = np.isfinite(radii).mean(axis=1)
    layered = (spreads > LAYER_MM + radii / 10).mean(axis=1) > 0.25
    tip = slice(-max(3, (len(radii) - level_bands) // 3), -1)
    if seen[tip].mean() < 0.3:
        raise _no_limb("it is open at both ends")
    broken = np.flatnonzero(((seen < 0.7) | layered)[: tip.start])
    start = broken[-1] + 1 if len(broken) else 0
    whole = np.flatnonzero(seen[start:level_bands] > 0.97)
    if not len(whole) or start > level_bands / 2:
        raise _no_limb("it is not one skin round an axis")
    side = radii[start:level_bands]
    if np.median(np.nanmin(side, axis=1) / np.nanmax(side, axis=1)) < 0.35:
        raise _no_limb("it is too flat")
    return int(start + whole[0])


def _filled(radii: Floats) -> Floats:
    """With holes bridged round their ring, and one tip."""
    filled, spokes = radii.copy(), np.arange(SPOKES)
    for row, ring in enumerate(radii):
        seen = np.isfinite(ring)
        known = spokes[seen], ring[seen]
        filled[row] = np.interp(spokes, *known, period=SPOKES) if seen.any() else filled[row - 1]
    filled[-1] = filled[-1].mean()
    return filled
