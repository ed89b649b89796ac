"""`assign`, `layout` and `compare`, from a session file to what they print, write and record."""

import itertools
import json

import numpy as np
import pytest
from click.testing import CliRunner

from phantommap.cli.main import main
from phantommap.maps.board import load_board
from phantommap.maps.geometry import Patch, Placement
from phantommap.session.events import Answer, Coverage, Pain, Trial
from phantommap.session.journal import open_journal
from phantommap.session.record import read_session
from phantommap.session.wearer import new_header
from phantommap.sim.participant import Participant

TRUTH = np.zeros((100, 100), np.int8)
TRUTH[:32] = np.repeat([1, 2, 3], [33, 34, 33])
TRUTH[32:62, :40] = 4
EVERYWHERE = [Patch(x, y, 2, 2) for x, y in itertools.product(range(4, 100, 8), repeat=2)]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, ok=True):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert (result.exit_code == 0) == ok, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return run


@pytest.fixture
def session(tmp_path):
    def make(name="s.jsonl", truth=TRUTH, sites=EVERYWHERE, board="dense", at=None, **limb):
        path, wearer = tmp_path / name, Participant(truth)
        with open_journal(path, new_header(path, **{"pseudonym": "P01"} | limb)) as journal:
            journal.append(Coverage(at or Placement(), (100, 100), load_board(board)))
            for site in sites:
                fingers = wearer.feel_patches([site])
                answer = Answer("fingers" if fingers else "stump", fingers)
                journal.append(Trial("map", "map", (site,), answer))
        return path

    return make


def contacts(result):
    return [Patch(each["x_mm"], each["y_mm"], 10, 10) for each in result["actuators"]]


def test_layout_writes_a_board_that_matches_the_session(run, session, tmp_path):
    path = session()
    text = run("layout", path, "--kind", "hybrid", "--actuators", 18, "--substitute")
    board = load_board(tmp_path / "s-socket.toml")
    fitting = read_session(path).fitting_for(board)
    assert board.modalities == ("pressure", "vibration")
    assert fitting.unserved == ()
    assert "The map has no little finger" in text
    assert "SUBSTITUTE" in text
    assert "SUBSTITUTE" in (tmp_path / "s-socket.svg").read_text(encoding="utf-8")

    before = path.read_bytes()
    assert "already exists" in run("layout", path, ok=False)
    assert path.read_bytes() == before
    # Its holes are drilled, so assigning it anew does not move it.
    again = run("assign", path, "--array", "s-socket.toml", "--json")
    assert Placement(**again["placement"]) == fitting.placement


def test_a_socket_that_the_map_was_found_on_stays_where_it_was(run, session):
    board, at = load_board("hybrid-3x5"), Placement(3, -2)
    sites = [at.to_limb(board.contact(actuator), board.size_mm) for actuator in range(15)]
    result = run("assign", session(sites=sites * 2, board=board.name, at=at), "--json")
    assert (result["board"], Placement(**result["placement"])) == (board.name, at)
    assert {each["finger"] for each in result["actuators"]} == {1, 2, 3, 4}
    for each in result["actuators"]:
        assert Participant(TRUTH).feel_patches([sites[each["actuator"]]]) == (each["finger"],)


def test_a_socket_that_is_already_made_stays_at_its_place(run, session):
    result = run("assign", session(), "--at", "1,2", "--json")
    assert Placement(**result["placement"]) == Placement(1, 2)


@pytest.mark.parametrize("command", [("assign",), ("layout", "--force")])
def test_keep_out_areas_last_and_pain_cannot_be_forgotten(run, session, tmp_path, command):
    sore, scar = Patch(16, 16, 14, 14), Patch(50, 16, 12, 12)
    with open_journal(session("earlier.jsonl", sites=[])) as journal:
        journal.append(Pain((sore,)))
    path = session()
    (tmp_path / "scars.csv").write_text("X;Y;Diameter\n50;16;12\n")

    def nearest_mm(area, *options):
        result = run(*command, path, *options, "--json")
        return min(contact.gap_mm(area) for contact in contacts(result))

    assert nearest_mm(scar, "--keep-out-file", "scars.csv") > 5
    assert nearest_mm(scar) > 5
    assert nearest_mm(sore, "--forget-keep-out") > 5
    assert nearest_mm(scar) < 5


def test_an_area_typed_a_turn_round_the_limb_is_the_same_area(run, session):
    result = run("layout", session(circumference_mm=300), "--keep-out", "350,16,12", "--json")
    assert min(contact.gap_mm(Patch(50, 16, 12, 12)) for contact in contacts(result)) > 5


def test_no_holes_are_drilled_from_a_few_answers(run, session, tmp_path):
    assert "rough guess" in run("layout", session(sites=EVERYWHERE[:40:13]), ok=False)
    assert not list(tmp_path.glob("s-socket.*"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--keep-out", "1,2"), "not an area"),
        (("--spacing", "1.4"), "millimetres"),
        (("--out", "missing/socket"), "no folder"),
        (("--keep-out", "50,50,200"), "No actuator"),
    ],
)
def test_bad_options_change_nothing(run, session, options, message):
    path = session()
    assert message in run("layout", path, *options, ok=False)
    assert read_session(path).fittings == []


def test_compare_names_the_finger_that_changed(run, session):
    changed = TRUTH.copy()
    changed[32:62, :40], changed[66:96, 55:95] = 0, 4
    paths = session("a.jsonl"), session("b.jsonl"), session("c.jsonl", changed)
    same, different = run("compare", *paths, "--json")["comparisons"]
    assert not same["changed"]
    assert [each["finger"] for each in different["fingers"] if each["changed"]] == [4]
    assert "MOVED" in run("compare", *paths[1:])


@pytest.mark.parametrize(
    "limb", [{"pseudonym": "P02"}, {"side": "right"}, {"landmark": "olecranon"}]
)
def test_compare_refuses_another_limb(run, session, limb):
    first = session("a.jsonl", sites=[], side="left", landmark="epicondyle")
    second = session("b.jsonl", sites=[], **limb)
    assert "Compare sessions" in run("compare", first, second, ok=False)
