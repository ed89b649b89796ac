import numpy as np
import pytest
from PIL import Image, ImageColor
from scipy import ndimage

from phantommap.errors import PhantomMapError
from phantommap.maps.files import write_map
from phantommap.maps.fingers import COLOURS
from phantommap.maps.generator import generate_map
from phantommap.maps.pictures import import_picture

MAP = generate_map(1)
PENS = {0: "white", 1: "#ed1c24", 2: "#22b14c", 3: "#2030e0", 4: "#fff200", 5: "#a349a4"}
PEN_NAMES = {1: "red", 2: "green", 3: "blue", 4: "yellow", 5: "purple"}


def drawing(colours, size, outlined=False):
    labels = MAP.repeat(6, 0).repeat(6, 1)
    pixels = np.array([ImageColor.getrgb(colours[k]) for k in range(6)], np.uint8)[labels]
    if outlined:
        pixels[ndimage.morphological_gradient(labels, 5) > 0] = 0
    return Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS)


@pytest.mark.parametrize("size", [(70, 70), (100, 100), (333, 517), (2000, 1500)])
@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_blended_edges_go_to_a_region_beside_them(tmp_path, size, suffix):
    drawing(COLOURS, size).save(path := tmp_path / f"drawn{suffix}", quality=90)
    labels = import_picture(path)
    assert np.mean(labels != MAP) < (0.05 if size[0] <= 100 else 0.002)
    for label in np.unique(labels):
        assert ndimage.maximum_filter(label == MAP, 7)[labels == label].all()


def test_named_pens_and_black_outlines(tmp_path):
    drawing(PENS, (500, 500), outlined=True).save(path := tmp_path / "traced.png")
    assert np.mean(import_picture(path, PEN_NAMES) != MAP) < 0.02


def test_transparency_and_a_named_background_are_nothing(tmp_path):
    pixels = np.array(drawing(PENS | {0: "#e0b090"}, (600, 600)).convert("RGBA"))
    pixels[:6] = 237, 28, 36, 0
    Image.fromarray(pixels).save(path := tmp_path / "skin.png")
    labels = import_picture(path, PEN_NAMES | {0: "#e0b090"})
    assert not labels[0].any()
    assert (labels[1:] == MAP[1:]).all()


def test_a_photograph_is_turned_as_its_camera_says(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    drawing(COLOURS, (600, 600)).rotate(90).save(path := tmp_path / "photo.jpg", exif=exif)
    assert np.mean(import_picture(path) != MAP) < 0.002


def test_a_map_file_comes_back_unchanged_at_any_size(tmp_path):
    labels = np.where(MAP == 2, -1, MAP)
    labels[0, 0], labels[1, 99] = 2, 5
    write_map(path := tmp_path / "map.png", labels)
    assert (import_picture(path) == labels).all()
    assert (import_picture(path, shape=(200, 300)) == labels.repeat(2, 0).repeat(3, 1)).all()


def test_colours_that_stand_for_no_finger_are_named(tmp_path):
    drawing(PENS, (600, 600)).save(path := tmp_path / "pens.png")
    with pytest.raises(PhantomMapError, match="#2030e0"):
        import_picture(path)
    with pytest.raises(PhantomMapError, match="no finger: #fff200"):
        import_picture(path, {k: name for k, name in PEN_NAMES.items() if k != 4})


@pytest.mark.parametrize("colours", [{1: "reddish"}, {1: "red", 2: "#f00"}, {1: "white"}])
def test_unusable_colours_are_refused(tmp_path, colours):
    with pytest.raises(PhantomMapError, match="colour"):
        import_picture(tmp_path / "unread.png", colours)


def test_a_huge_picture_is_refused_unread(tmp_path):
    Image.new("1", (9000, 9000)).save(path := tmp_path / "huge.png")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(PhantomMapError, match="more than 50,000,000 pixels"):
        import_picture(path)
