import numpy as np
import pytest

from phantommap.errors import PhantomMapError
from phantommap.maps.generator import generate_map
from phantommap.maps.transforms import paper_transforms, resize, transform

MAP = generate_map(0)


def square(rows, cols):
    labels = np.zeros((100, 100), np.int8)
    labels[slice(*rows), slice(*cols)] = 3
    return labels


def test_no_change_and_quarter_turns_are_exact():
    assert (transform(MAP) == MAP).all()
    assert (transform(MAP, rotate_deg=90) == np.rot90(MAP, -1)).all()
    assert (transform(MAP, scale=(-1, 1)) == np.fliplr(MAP)).all()


def test_shift_and_scale_take_x_first():
    labels = square((40, 60), (30, 70))
    assert (transform(labels, shift=(10, -5)) == square((35, 55), (40, 80))).all()
    assert (transform(labels, scale=(0.5, 1)) == square((40, 60), (40, 60))).all()


def test_shear_moves_lower_rows_right():
    sheared = transform(square((0, 100), (45, 55)), shear=0.5)
    assert np.flatnonzero(sheared[90]).mean() - np.flatnonzero(sheared[10]).mean() == 40


@pytest.mark.parametrize("distortion", [0.01, -0.005])
def test_distortion_follows_the_cubic(distortion):
    middle_row = transform(square((48, 52), (78, 82)), distortion=distortion)[50]
    radius = (np.flatnonzero(middle_row).mean() - 49.5) / 10
    assert radius + distortion * radius**3 == pytest.approx(3, abs=0.06)


def test_a_strong_pincushion_shows_nothing_twice():
    assert not transform(square((45, 55), (45, 55)), distortion=-0.05)[:30].any()


def test_the_papers_transforms_differ_and_invent_no_label():
    labels = np.where(MAP == 2, -1, MAP)
    results = [transform(labels, **steps) for steps in paper_transforms()]
    assert len({result.tobytes() for result in results}) == len(results) == 131
    assert set(np.unique(results)) == set(np.unique(labels))


def test_resizing_undoes_an_enlargement():
    assert (resize(MAP.repeat(3, 0).repeat(2, 1), (100, 100)) == MAP).all()


@pytest.mark.parametrize("steps", [{"scale": (0, 1)}, {"rotate_deg": float("inf")}])
def test_a_meaningless_transform_is_refused(steps):
    with pytest.raises(PhantomMapError):
        transform(MAP, **steps)
