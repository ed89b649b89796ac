import os
import re
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from phantommap.cli.main import main
from phantommap.learn.questions import Estimate
from phantommap.maps.geometry import Grid, Patch
from phantommap.report.page import write_report
from phantommap.report.regions import middles, outlines
from phantommap.session.events import Answer, Fitted, Simulated, Trial


@pytest.fixture
def report(tmp_path):
    """The words of each section of a report, by its id."""

    def report(session, estimate=None, **options):
        write_report(tmp_path / "r.html", session, estimate, **options)
        html = re.sub(r"<svg.*</svg>", " PICTURE ", (tmp_path / "r.html").read_text("utf-8"))
        sections = re.findall(r'<section id="(\w+)"(.*?)</section>', html, re.DOTALL)
        return {name: " ".join(re.sub("<.*?>", " ", text).split()) for name, text in sections}

    return report


def test_outlines_keep_place_area_and_holes():
    cells = np.zeros((60, 80), bool)
    cells[10:50, 0:40] = True
    cells[20:30, 5:15] = False
    cells[5:9, 70:74] = True
    grid = Grid(60, 80, left_mm=-20, top_mm=100)
    rings = [np.array(ring).T for ring in outlines(cells, grid)]
    areas = [(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in rings]
    assert len(rings) == 3
    assert abs(sum(areas)) == pytest.approx(cells.sum(), rel=0.01)
    large, small = middles(cells, grid)
    assert large.at == pytest.approx((6, 136), abs=2)
    assert small.at == pytest.approx((52, 107), abs=1)


def test_areas_errors_and_missing_fingers(make_session, labels, report):
    other = labels.copy()
    other[:5] = 3
    sections = report(
        make_session(method="adaptive"),
        Estimate(labels, expected_error_percent=4.26),
        truth=labels,
        others={"paper": Estimate(other)},
    )
    for row in "thumb 12.0", "index 6.0", "ring 6.0", "middle not found", "little not found":
        assert row in sections["map"]
    assert "Adaptive method 0.0% wrong" in sections["methods"]
    assert "method 5.0% wrong" in sections["methods"]
    assert "4.3%" in sections["uncertainty"]
    assert "SIMULATED" not in "".join(sections.values())


def test_only_a_rough_map_is_called_one(make_session, labels, report):
    session = make_session()
    assert "rough guess" in report(session, Estimate(labels, expected_error_percent=40))["map"]
    assert "rough guess" not in report(session, Estimate(labels, expected_error_percent=9))["map"]


def test_every_section_of_a_simulated_session_says_so(make_session, labels, report):
    sections = report(make_session(Simulated("map.png")), Estimate(labels))
    assert len(sections) == 7
    assert all("SIMULATED" in text for text in sections.values())


def test_doubt_is_shown_instead_of_any_map(tmp_path, make_session, labels, fitting, report):
    session = make_session(Fitted(fitting, "assign"))
    sections = report(session, Estimate(labels, doubt="The answers look like guessing."))
    assert "look like guessing" in sections["map"]
    assert "PICTURE" not in sections["map"]
    assert not {"uncertainty", "change"} & sections.keys()
    patch = r'<path fill="#d55e00"[^>]* d="[^"]{200}'
    assert not re.search(patch, (tmp_path / "r.html").read_text("utf-8"))
    report(session, Estimate(labels))
    assert re.search(patch, (tmp_path / "r.html").read_text("utf-8"))


def test_reliability(make_session, labels, report):
    thumb, site = Answer("fingers", (1,)), (Patch(15, 15, 2, 2),)
    session = make_session(
        *(Trial("map", "blank", (), answer) for answer in [thumb, *[Answer("nothing")] * 3]),
        Trial("map", "repeat", site, thumb),
        Trial("map", "repeat", (Patch(5, 5, 2, 2),), thumb),
    )
    text = report(session, Estimate(labels))["reliability"]
    assert "False alarms 1 of 4 (25%)" in text
    assert "Consistency 1 of 2 (50%)" in text


def test_layout_and_verification(make_session, labels, fitting, report):
    def touch(actuator, felt):
        site, answer = fitting.contact(actuator), Answer("fingers", (felt,))
        meant = fitting.fingers[actuator]
        return Trial(
            "verify", "map", (site,), answer, "pressure", actuator=actuator, expected=meant, run=1
        )

    events = [Fitted(fitting, "assign"), *[touch(0, 1), touch(4, 3)] * 4]
    sections = report(make_session(*events), Estimate(labels))
    assert "4 of 24 actuators" in sections["layout"]
    assert "No actuator stands for: middle" in sections["layout"]
    assert re.search(r"little 23 \d+, \d+ substitute", sections["layout"])
    for part in "4 of 8 (50%)", "thumb 4 0 0 0 0 0", "index 0 0 4 0 0 0", "Actuator 4 failed":
        assert part in sections["verification"]
    assert "verify it again" not in sections["verification"]

    changed = Fitted(replace(fitting, fingers=(3, *fitting.fingers[1:])), "assign")
    sections = report(make_session(*events, changed, name="b.jsonl"), Estimate(labels), earlier=0)
    assert "verify it again" in sections["verification"]


def test_change_is_shown_only_against_the_same_limb(make_session, labels, report):
    make_session(name="before.jsonl", days_ago=90, labels=np.where(labels == 1, 0, labels))
    make_session(name="wrist.jsonl", days_ago=60, landmark="wrist")
    make_session(name="someone.jsonl", days_ago=30, pseudonym="P02")
    make_session(name="right.jsonl", days_ago=30, side="right")
    make_session(Simulated("map.png"), name="simulated.jsonl", days_ago=30)
    make_session(name="later.jsonl", days_ago=-30)
    session = make_session(landmark="elbow")
    text = report(session, earlier=9)["change"]
    assert re.findall(r"\w+\.jsonl", text) == ["wrist.jsonl", "before.jsonl"]
    assert "Not compared" in text
    assert re.search(r"thumb 0\.0 [^%]*0% appeared I index .* within uncertainty", text)
    assert "left out: 1" in report(session, earlier=1)["change"]


def test_sessions_without_a_pseudonym_are_never_compared(make_session, labels, report):
    make_session(name="before.jsonl", days_ago=90, named=False)
    assert "no pseudonym" in report(make_session(named=False), Estimate(labels))["change"]


def test_command_writes_a_private_page_and_replaces_nothing_unasked(tmp_path, make_session):
    path, page = str(make_session().path), tmp_path / "p01.html"
    page.write_text("mine")
    assert "--force" in CliRunner().invoke(main, ["report", path]).output
    assert CliRunner().invoke(main, ["report", path, "--out", path, "--force"]).exit_code == 1
    assert page.read_text() == "mine"
    assert CliRunner().invoke(main, ["report", path, "--force"]).exit_code == 0
    assert "Phantom hand map" in page.read_text("utf-8")
    assert os.name != "posix" or page.stat().st_mode & 0o777 == 0o600
