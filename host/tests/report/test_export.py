import csv
import io
import os
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image
from scipy.io import loadmat

from phantommap.cli.main import main
from phantommap.learn.questions import Estimate
from phantommap.maps.files import read_map
from phantommap.maps.geometry import Grid, Patch
from phantommap.maps.spreadsheet import read_answers
from phantommap.report.exports import exported_files
from phantommap.session.events import Answer, Note, Simulated, Trial
from phantommap.session.mapping import estimate_map

SITES = Patch(15, 15.5, 3, 2), Patch(70, 20, 3, 2)
MORE = (
    Trial("map", "screen", SITES, Answer("fingers", (2, 1)), "vibration", levels=(400, 500)),
    Trial("map", "blank", (), Answer("nothing")),
    *(Trial("map", "repeat", SITES[:1], Answer(kind)) for kind in ("other", "unsure", "pain")),
    Trial("verify", "map", SITES[:1], Answer("fingers", (5,)), actuator=3, expected=1, run=1),
)


def rows_of(content, delimiter=","):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig")), delimiter=delimiter))


def test_command_writes_private_files_that_read_back(tmp_path, make_session):
    session = make_session(*MORE, Simulated("map.png"))
    assert CliRunner().invoke(main, ["export", str(session.path)]).exit_code == 0
    folder = tmp_path / "p01-export"
    labels = estimate_map(session).labels
    assert (read_map(folder / "map.csv") == labels).all()
    assert (read_map(folder / "map.png") == labels).all()
    assert [record[1:] for record in read_answers(folder / "answers.csv")] == [
        (trial.sites, trial.answer.kind, trial.answer.fingers, trial.kind, True)
        for trial in session.trials_for("map")
    ]
    for name in "map", "answers":
        text = "".join(ElementTree.parse(folder / f"{name}-figure.svg").getroot().itertext())
        assert "SIMULATED" in text
        assert "thumb" in text
        colours = Image.open(folder / f"{name}-figure.png").convert("RGB").getcolors(10**6)
        assert (0xD5, 0x5E, 0x00) in {rgb for count, rgb in colours if count > 5000}
    assert os.name != "posix" or not any(path.stat().st_mode & 0o77 for path in folder.iterdir())


def test_nothing_is_written_if_anything_would_be_replaced(tmp_path, make_session):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "map.csv").write_text("mine")
    command = ["export", str(make_session().path), "--out", str(tmp_path / "out"), "--format=csv"]
    assert "--force" in CliRunner().invoke(main, command).output
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]


@pytest.mark.parametrize("note", ["=1+1", "+1", "-1+1", "@SUM(1)", " \t=1", "a;=1+1", "a\n=1"])
def test_notes_never_become_formulas(make_session, labels, note):
    content = exported_files(make_session(Note(note)), Estimate(labels), ["csv"])["notes.csv"]
    assert rows_of(content)[1][1].replace("'", "") == note
    for delimiter in ",;\t":
        cells = [cell for row in rows_of(content, delimiter) for cell in row]
        assert not any(cell.strip().startswith(tuple("=+-@")) for cell in cells)


def test_cells_and_matlab_agree_on_where_things_are(make_session, labels):
    labels[0, 0] = -1
    chances = np.moveaxis(np.eye(6)[labels] * 0.94 + 0.01, -1, 0)
    estimate = Estimate(labels, chances, Grid(left_mm=-20, top_mm=5))
    files = exported_files(make_session(*MORE, Note("Müller")), estimate, ["csv", "mat"])

    header, *cells = rows_of(files["cells.csv"])
    assert len(cells) == 9999
    cell = dict(zip(header, cells[15 * 100 + 85 - 1], strict=True))
    assert [cell[key] for key in ("x_mm", "y_mm", "label", "p_index")] == [
        "65.5",
        "20.5",
        "2",
        "0.95",
    ]

    mat = loadmat(io.BytesIO(files["session.mat"]), simplify_cells=True)
    assert (mat["labels"] == labels).all()
    assert (mat["x_mm"][85], mat["y_mm"][15]) == (65.5, 20.5)
    assert mat["probabilities"][15, 85, 2] == pytest.approx(0.95)
    assert np.isnan(mat["probabilities"][0, 0]).all()
    answers = mat["answers"]
    assert answers["finger"][100] == "index+thumb"
    assert answers["felt"][100].tolist() == [1, 1, 0, 0, 0]
    assert answers["level"][100:102].tolist() == [400, 500]
    assert np.isnan(answers["x_mm"][102])
    assert (mat["notes"], mat["session"]["side"]) == ("Müller", "left")


def test_a_doubted_map_is_in_no_file(make_session, labels):
    estimate = Estimate(labels, doubt="The answers look like guessing.")
    files = exported_files(make_session(), estimate, ["csv", "svg", "mat"])
    assert files.keys() == {"answers.csv", "notes.csv", "answers-figure.svg", "session.mat"}
    assert "labels" not in loadmat(io.BytesIO(files["session.mat"]))
