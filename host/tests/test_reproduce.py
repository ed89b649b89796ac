import csv
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image
from scipy.stats import t as student

from phantommap.errors import PhantomMapError
from phantommap.maps.generator import generate_map
from phantommap.research import curves, limbs
from phantommap.research.claims import Claim, judge
from phantommap.research.folder import Folder
from phantommap.research.names import EXPERIMENTS
from phantommap.research.reproduce import reproduce
from phantommap.research.study import FULL, Scale, Study

TINY = Scale(
    maps=2,
    tuning_maps=1,
    tuning_values={"penalties": (5,), "widths_mm": (15,)},
    reported_maps=2,
    active_maps=1,
    active_sizes=[(80, 2), (80, 20)],
    timing_maps=1,
    curve_maps=1,
    curve_answers=(6, 12),
    limbs=1,
    limb_answers=8,
)


def run(out, only=("shift",), **options):
    return dict(reproduce(out, TINY, only=only, jobs=1, **options))


def test_every_experiment_writes_its_table_with_the_baseline(tmp_path, monkeypatch):
    monkeypatch.setattr(limbs, "WEARERS", ["unsure"])
    own = generate_map(9, shape=(80, 120))
    own[:10] = -1
    tables = run(tmp_path, only=(), maps=[own])
    assert tuple(tables) == EXPERIMENTS
    for name, table in tables.items():
        rows = list(csv.DictReader((tmp_path / f"{name}.csv").read_text("ascii").splitlines()))
        assert len(rows) == len(table.rows)
        assert all(0 < float(row["baseline"]) < 60 for row in rows)
        if name not in ("tuning", "claims"):
            assert np.ptp(Image.open(tmp_path / f"{name}.png")) > 0
    best = next(row for row in tables["dense"].rows if row["E_A_published"])
    assert (best["svm"], best["E_A_published"]) == ("fuzzy-ovo", 8.78)
    assert 1.5 * best["E_A"] < min(row["E_A"] for row in tables["coarse"].rows)
    assert [row["mclu_published"] for row in tables["active"].rows] == [11.6, 9.66]
    assert [row["method"] for row in tables["curves"].rows] == [*curves.METHODS, curves.PEER]


def test_curves_go_on_without_the_peer(tmp_path, monkeypatch):
    monkeypatch.setattr(curves, "find_spec", lambda name: None)
    monkeypatch.setattr(curves, "METHODS", {"paper": {"method": "paper"}})
    table = run(tmp_path, ["curves"])["curves"]
    assert [row["method"] for row in table.rows] == ["paper"]
    assert "not installed" in table.note


def noted(path, number):
    if number == 2 and not path.with_suffix(".mended").exists():
        raise KeyboardInterrupt
    with path.open("a") as file:
        file.write(str(number))
    return [{"number": number}]


def test_an_interrupted_run_does_only_the_jobs_left(tmp_path):
    calls = tmp_path / "calls"
    jobs = [partial(noted, calls, number) for number in range(4)]
    (folder := Folder(tmp_path, jobs=1)).reserve({"dense": 0}, force=False)
    with pytest.raises(KeyboardInterrupt):
        folder.run("dense", jobs)
    (log,) = tmp_path.glob("*/*.ndjson")
    log.write_bytes(log.read_bytes()[:-3])
    calls.with_suffix(".mended").touch()
    for _ in range(2):
        assert Folder(tmp_path, jobs=1).run("dense", jobs) == [{"number": n} for n in range(4)]
    assert calls.read_text() == "01" + "123"


def test_no_file_is_replaced_unasked(tmp_path):
    (table := tmp_path / "shift.csv").write_text("mine")
    with pytest.raises(PhantomMapError, match="not from a run with these settings"):
        run(tmp_path)
    assert list(tmp_path.iterdir()) == [table]
    run(tmp_path, force=True)
    assert table.read_text().startswith("shift,E_A,E_A_published")
    table.write_text("edited")
    run(tmp_path, only=["maps", "shift"])
    with pytest.raises(PhantomMapError, match="not from a run with these settings"):
        run(tmp_path, seed=5)
    assert table.read_text() == "edited"


def test_the_users_maps_share_the_transforms(tmp_path):
    def names(count, most):
        study = Study(
            Folder(tmp_path), replace(FULL, reported_maps=most), 0, [generate_map()] * count
        )
        return [subject.name for subject in study.reported()]

    assert len(set(names(5, 655))) == 655
    assert names(9, 3) == [f"map {number} rotate_deg=0" for number in (1, 2, 3)]
    assert len({name.split(" ", 2)[2] for name in names(100, 655)}) == 131


def test_a_claim_meets_its_strongest_rival_in_a_paired_test():
    errors = {
        "ours": [10, 20, 30],
        "near": [11, 22, 31.5],
        "far": [40, 40, 40],
        "even": [9, 22, 30],
    }
    rows = [
        {"map": index, "svm": name, "E_A": error, "baseline": 50}
        for name, each in errors.items()
        for index, error in enumerate(each)
    ]

    def verdict(first, *rivals, denied=False):
        claim = Claim("", (), "E_A", {"svm": first}, [{"svm": name} for name in rivals], denied)
        return judge(claim, rows)

    result = verdict("ours", "far", "near")
    # The differences 1, 2 and 1.5 have the mean 1.5 and the standard deviation 0.5.
    assert result["p"] == pytest.approx(2 * student.sf(1.5 / (0.5 / 3**0.5), df=2))
    assert (result["verdict"], result["rival"]) == ("confirmed", 21.5)
    assert verdict("near", "ours")["verdict"] == "contradicted"
    assert verdict("ours", "even")["verdict"] == "not shown"
    assert verdict("ours", "even", denied=True)["verdict"] == "confirmed"
    assert verdict("ours", "near", denied=True)["verdict"] == "contradicted"
