"""Areas land on the skin that was meant, and what they outdate is said."""

import numpy as np
import pytest
from click.testing import CliRunner

import phantommap as pm
from phantommap.cli.main import main
from phantommap.maps.board import load_board
from phantommap.session import areas, events
from phantommap.session.history import history_of
from phantommap.session.journal import open_journal
from phantommap.session.manual import grid_of
from phantommap.session.mapping import visit_map
from phantommap.session.overview import change_limb

TAPER = {"girths": "0:260, 60:235, 110:190", "length": 140}
SOCKET = load_board("servo-4x6")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved_sheet(name, turn_mm=0, **said):
    fingers = np.repeat([1, 2, 3, 4, 5, 0, 0, 0], 3)
    rows = [
        f"{(10 * col + 5 + turn_mm) % 240},{y},{finger}"
        for y in range(5, 100, 10)
        for col, finger in enumerate(fingers)
    ]
    with open("sheet.csv", "w") as file:
        print("x_mm,y_mm,finger", *np.random.default_rng(0).permutation(rows), sep="\n", file=file)
    return pm.fit("sheet.csv", pm.Intake("P01", circumference=240, **said), save=name).session


@pytest.mark.parametrize("block", ["A9:X10", "C6:X7", "E12:V12", "K13:O14", "A14:X15"])
def test_every_square_of_a_block_is_forbidden_on_a_taper(block):
    session = pm.draft_session("p.jsonl", pm.Intake("P01", keep_out=[block], **TAPER))
    history, grid = history_of(session), grid_of(session)
    first, last = block.split(":")
    for letter in map(chr, range(ord(first[0]), ord(last[0]) + 1)):
        for row in range(int(first[1:]), int(last[1:]) + 1):
            if square := grid.square_named(f"{letter}{row}"):
                assert history.forbids(pm.Patch(*square[:2], 1, 1)), (letter, row)
    assert not history.forbids(pm.Patch(130, 10, 4, 4))


def test_squares_are_those_of_the_sheet_in_use():
    limb = "--manual --wearer P01 --circumference 240 --length 100 --spacing 20"
    CliRunner().invoke(main, f"calibrate a.jsonl {limb} --keep-out C2:F4", input="quit\n")
    history = change_limb("b.jsonl", pm.Intake("P01", keep_out=["later=C2:F4"]))
    assert [area.patch for area in history.areas] == [(80, 50, 80, 60)] * 2


def test_late_pain_is_the_last_real_touch_and_follows_a_board_to_its_place():
    touched = events.Touched((pm.Patch(*SOCKET.contact(8)),), SOCKET.hash)
    with open_journal(pm.draft_session("a.jsonl", pm.Intake("P01", circumference=240))) as journal:
        journal.append(touched)
    saved_sheet("b.jsonl")
    assert change_limb("a.jsonl", pain=["last"]).areas[0].patch[:2] == touched.sites[0][:2]
    with open_journal("a.jsonl") as journal:
        areas.place(journal, SOCKET, pm.Placement(120))
        assert 8 in journal.history.masked(SOCKET)


def test_a_template_fixes_its_socket_s_place_and_is_outdated_by_pain():
    saved_sheet("a.jsonl")
    drilled = pm.assign_socket("a.jsonl", SOCKET, out="drill").fitting
    saved_sheet("b.jsonl", turn_mm=20)
    later = pm.assign_socket("b.jsonl", SOCKET).fitting
    assert later.placement == drilled.placement
    x_mm, y_mm, *_ = later.contact(later.active[0])
    assert "Do not drill" in change_limb("b.jsonl", pain=[f"{x_mm},{y_mm},4"]).warnings[0]


def test_no_area_goes_without_a_word(tmp_path):
    saved_sheet("a.jsonl")
    with pytest.raises(pm.PhantomMapError, match="only in a session"):
        pm.fit("sheet.csv", pm.Intake("P01", keep_out=["30,30,10"]))
    with pytest.raises(pm.PhantomMapError, match="beyond the limb's tip"):
        change_limb("b.jsonl", pm.Intake("P02", **TAPER), pain=["50,240,10"])
    (tmp_path / "emptied.jsonl").touch()
    assert "emptied.jsonl is empty" in history_of(pm.read_session("a.jsonl")).notices[0]


def test_a_tape_s_reading_names_the_skin_that_the_screen_described():
    history = change_limb("p.jsonl", pm.Intake("P01", **TAPER), pain=["82R,115,10", "82L,115,10"])
    right, left = (history.limb.describe(area.patch[:2]) for area in history.areas)
    assert "82 mm right" in right and "82 mm left" in left
    with pytest.raises(pm.PhantomMapError, match="centimetres"):
        change_limb("p.jsonl", pain=["3,6,2"])


def test_slips_in_describing_a_limb_are_pointed_out():
    change_limb("a.jsonl", pm.Intake("P01", **TAPER))
    assert "also has: P01" in change_limb("b.jsonl", pm.Intake("PO1")).notices[0]
    assert "was 260" in change_limb("c.jsonl", pm.Intake("P01", circumference=154)).notices[0]


def test_later_pain_leaves_an_earlier_visit_s_map_as_it_was():
    before = visit_map(saved_sheet("a.jsonl")).labels
    change_limb("b.jsonl", pm.Intake("P01"), pain=["45,50,20"])
    assert (visit_map(pm.read_session("a.jsonl")).labels == before).all()
    assert pm.estimate_map(pm.read_session("a.jsonl")).labels[50, 45] == -1


def test_a_sheet_s_pain_counts_at_a_blank_and_in_a_test_of_the_socket(tmp_path):
    saved_sheet("a.jsonl")
    rows = ["x_mm,y_mm,finger,question_kind,asked_by"]
    rows += [f"{row},map,map" for row in (tmp_path / "sheet.csv").read_text().split()[1:]]
    rows += ["200,20,0,map,map", ",,pain,blank,map", "180,80,pain,map,verify"]
    (tmp_path / "sheet.csv").write_text("\n".join(rows))
    session = pm.fit("sheet.csv", pm.Intake("P02", circumference=240), save="b.jsonl").session
    assert [area[:2] for area in session.pain] == [(200, 20), (180, 80)]


def test_late_pain_masks_where_a_slipped_socket_pressed():
    touched = events.Touched((pm.Patch(50, 50, 10, 10),), slipped_mm=(18, 0))
    with open_journal(pm.draft_session("a.jsonl", pm.Intake("P01", circumference=240))) as journal:
        journal.append(touched)
    assert change_limb("a.jsonl", pain=["last"]).forbids(pm.Patch(78, 50, 4, 4))
