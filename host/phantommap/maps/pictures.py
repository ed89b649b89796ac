"""A drawn or traced picture as a label map."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageOps

from phantommap.errors import PhantomMapError
from phantommap.maps.fingers import COLOURS, NOTHING

MAX_PIXELS = 50_000_000  # a phone's photograph
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP")

WORKING_SIDE = 800  # a larger picture is sampled down to about this many pixels each way
# Distances in RGB. A colour that the user names, such as "red", is only a rough description.
OWN_TOLERANCE, NAMED_TOLERANCE = 40, 110
FLAT_RANGE = 24  # within which a pixel's neighbours stay, if it is no part of an edge
INK_BRIGHTNESS = 70  # darker pixels are outlines or writing
STRAY_SHARE = 0.002  # of the picture, that may be filled with colours that stand for no label
COLOUR_PER_PIXEL = 60  # on an edge, this much colour weighs as much as one pixel of distance


def open_picture(path: Path) -> Image.Image:
    """The picture, loaded and upright."""
    too_large = PhantomMapError(
        f"{path} has more than {MAX_PIXELS:,} pixels. Save it at a smaller size."
    )
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            picture = Image.open(file, formats=FORMATS)
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            ImageOps.exif_transpose(picture, in_place=True)
        except Image.DecompressionBombError as error:
            raise too_large from error
        except (OSError, SyntaxError, ValueError) as error:
            raise PhantomMapError(
                f"{path} is damaged, or is not a picture. Save it again as a PNG."
            ) from error
    return picture


def on_background(picture: Image.Image, colour: str) -> NDArray[np.uint8]:
    """The pixels as (rows, cols, RGB), with the colour showing through transparent ones."""
    background = Image.new("RGBA", picture.size, colour)
    return np.asarray(Image.alpha_composite(background, picture.convert("RGBA")))[..., :3]


def import_picture(
    path: Path | str, colours: Mapping[int, str] | None = None, shape: tuple[int, int] = (100, 100)
) -> NDArray[np.int8]:
    """Stretch a picture with one colour per finger to `shape`, and label each cell.

    `colours` gives each label's colour as a name or as #rrggbb; the default is `COLOURS`. White is
    "nothing" unless another colour is given. Blended edges and dark outlines go to a region beside
    them.
    """
    from scipy import ndimage  # takes 0.2 s to load, and map files are read without it

    tolerance = NAMED_TOLERANCE if colours else OWN_TOLERANCE
    colours = {NOTHING: COLOURS[NOTHING], **(colours or COLOURS)}
    palette = _palette(colours)
    picture = open_picture(Path(path))
    size = [
        min(n, max(WORKING_SIDE, side)) for n, side in zip(picture.size, shape[::-1], strict=True)
    ]
    picture = picture.resize((size[0], size[1]), Image.Resampling.NEAREST)
    pixels = on_background(picture, colours[NOTHING]).astype(np.float32)

    distances = np.array([np.linalg.norm(pixels - colour, axis=2) for colour in palette])
    known = distances.min(axis=0) <= tolerance
    flat = ndimage.morphological_gradient(pixels, (3, 3, 1)).max(axis=2) <= FLAT_RANGE
    flat |= not distances.min(axis=0).any()  # a picture of exact colours has no blends to mend
    stray = flat & ~known & (pixels.max(axis=2) > INK_BRIGHTNESS)
    if stray.mean() > STRAY_SHARE or not (flat & known).any():
        raise PhantomMapError(
            f"{path} has colours that stand for no finger: "
            f"{_main_colours(pixels, stray if stray.any() else ~flat | ~known)}. Say what each is, "
            "as in --colour thumb=red --colour nothing=#e0b090."
        )
    # A blend of two colours can look like a third, so a label spreads only from its flat areas.
    nearest = distances.argmin(axis=0)
    costs = np.minimum(distances, 2 * tolerance) / COLOUR_PER_PIXEL
    for index, cost in enumerate(costs):
        core = flat & known & (nearest == index)
        cost += ndimage.distance_transform_edt(~core) if core.any() else np.inf
    chosen = costs.argmin(axis=0)
    shares = [
        Image.fromarray((chosen == index).astype(np.float32)).resize(
            shape[::-1], Image.Resampling.BOX
        )
        for index in range(len(palette))
    ]
    return np.array(list(colours), np.int8)[np.argmax(np.array(shares), axis=0)]


def _palette(colours: Mapping[int, str]) -> NDArray[np.float32]:
    palette = []
    for colour in colours.values():
        try:
            palette.append(ImageColor.getrgb(colour)[:3])
        except ValueError as error:
            raise PhantomMapError(
                f"{colour!r} is not a colour. Use a name such as red, or #rrggbb."
            ) from error
    if len(set(palette)) < len(palette):
        raise PhantomMapError("Two labels have the same colour. Give each its own.")
    return np.array(palette, np.float32)


def _main_colours(pixels: NDArray[np.float32], where: NDArray[np.bool_]) -> str:
    rest = pixels[where]
    found: list[str] = []
    while len(found) < len(COLOURS) and len(rest) > where.sum() * STRAY_SHARE:
        values, counts = np.unique(rest[:: len(rest) // 5000 + 1], axis=0, return_counts=True)
        colour = values[counts.argmax()]
        found.append("#" + bytes(colour.astype(np.uint8)).hex())
        rest = rest[np.linalg.norm(rest - colour, axis=1) > OWN_TOLERANCE]
    return ", ".join(found)
