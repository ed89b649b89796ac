import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from phantommap.cli.main import main
from phantommap.maps.files import read_map, read_maps, write_map
from phantommap.maps.generator import generate_map, generate_set
from phantommap.maps.transforms import transform


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, ok=True):
        result = CliRunner().invoke(main, line, catch_exceptions=False)
        assert (result.exit_code == 0) == ok, result.output
        return result.stdout if ok else result.stderr

    return run


def test_generate_draws_what_python_draws(run):
    summary = run("generate --out a.png --seed 7 --regions 10 --partial --coverage 25 --json")
    assert (read_map("a.png") == generate_map(7, 10, True, coverage=25)).all()
    assert json.loads(summary)["coverage_percent"] == pytest.approx(25, abs=0.5)
    run("generate --out set.npz --count 5")
    assert (read_maps("set.npz") == generate_set(5)).all()
    run("generate --out kind.npz --count 3 --complete --size 60x80 --window 20")
    assert all(
        each.shape == (60, 80) and len(np.unique(each)) == 6 for each in read_maps("kind.npz")
    )


def test_generate_imports_and_transforms(run):
    picture = Image.new("RGB", (400, 200), "white")
    picture.paste("#e01010", (40, 20, 200, 100))
    picture.save("arm.bmp")
    run("generate --out a.csv --picture arm.bmp --colour Ring=red")
    expected = np.zeros((100, 100), np.int8)
    expected[10:50, 10:50] = 4
    assert (read_map("a.csv") == expected).all()
    typed = "--rotate 30 --scale .8 --shear .2 --shift -3,4 --distortion .002"
    run(f"generate --out b.npy --from a.csv {typed}")
    steps = {"scale": (0.8, 0.8), "shear": 0.2, "shift": (-3, 4), "distortion": 0.002}
    assert (read_map("b.npy") == transform(expected, rotate_deg=30, **steps)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out old.csv", "--force"),
        ("--out new.txt", ".csv, .npy or .png"),
        ("--out new.png --count 2", ".npz"),
        ("--out new.npz --count 99999", "fewer maps"),
        ("--out new.png --from old.csv --seed 2", "--seed does not go with --from"),
        ("--out new.png --colour thumb=red", "--picture"),
        ("--out new.png --picture old.csv", "not a picture"),
        ("--out new.png --shift 3", "2 numbers"),
        ("--out no/folder.png", "no folder"),
    ],
)
def test_generate_refuses_and_writes_nothing(run, tmp_path, options, message):
    (old := tmp_path / "old.csv").write_text("1,2")
    assert message in run(f"generate {options}", ok=False)
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "1,2")


def test_score_across_formats_with_unknown_cells(run):
    write_map("truth.png", [[1, 1, 2, 0, 0]])
    write_map("estimate.csv", [[1, 2, 0, 0, -1]])
    figures = json.loads(run("score truth.png estimate.csv --json"))
    expected = {"E_A": 50, "E_F": 25, "E_R": 0, "E_I": 25, "E_P": 100 / 3, "R_PSC": 2 / 3}
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    text = run("score truth.png estimate.csv")
    assert "75.00%" in text and "Left out: 1 cells" in text


def test_reproduce_prints_ours_beside_the_published(run, tmp_path):
    text = run("reproduce --quick --only shift --jobs 2")
    assert "published   21.0" in text and 'Answering "nothing" everywhere' in text
    assert max(map(len, text.splitlines())) <= 80
    rows = json.loads(run("reproduce --quick --only shift --json"))["experiments"]["shift"]["rows"]
    assert rows[0]["E_A"] < rows[2]["E_A"] < rows[2]["baseline"]
    assert (tmp_path / "reproduction-quick" / "shift.png").exists()
    assert "maps are not public" in run("reproduce --only reported", ok=False)
