"""Who may talk to the pages' server, and which actions count."""

import json
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from phantommap.session.person import Rating
from phantommap.web.browser import Browser, needs_settling
from phantommap.web.desk import Action, Desk
from phantommap.web.server import serving

PAIN = {"do": "pain"}


@pytest.fixture
def served():
    desk = Desk()
    with serving(desk) as addresses:
        yield desk, addresses


def status(address, path="", action=None, **headers):
    url = urlsplit(address)
    headers = {"Origin": f"http://{url.netloc}"} | headers
    connection = HTTPConnection(url.netloc)
    body = action and json.dumps(action)
    sent = {name: value for name, value in headers.items() if value}
    connection.request("POST" if action else "GET", url.path + path, body, sent)
    return connection.getresponse().status


def test_only_its_own_pages_are_heard(served):
    desk, addresses = served
    address = addresses["operator"]
    assert urlsplit(address).hostname == "127.0.0.1"
    assert status(address[:-5] + "/", "act", PAIN) == 404
    assert status(address, "act", PAIN, Origin="http://site.invalid") == 403
    assert status(address, "act", PAIN, Origin=None) == 403
    assert status(address, Host="site.invalid", Origin=None) == 403
    assert status(address, "act", {"do": 1}) == 400
    assert status(address, "act", {"do": "line", "text": "x" * 40_000}) == 413
    assert desk.take(0) is None
    assert status(address, "act", PAIN) == 204
    assert desk.take(0) == Action("pain")


def test_the_wearer_s_address_opens_nothing_of_the_operator_s(served, tmp_path):
    desk, addresses = served
    (tmp_path / "map.pdf").write_text("map")
    desk.downloads["map.pdf"] = tmp_path / "map.pdf"
    desk.begin("question", prompt="Press C4", picture="<svg/>")
    assert status(addresses["operator"], "files/map.pdf") == 200
    assert status(addresses["wearer"], "files/map.pdf") == 404
    assert status(addresses["wearer"], "act", {"do": "map"}) == 403
    assert set(desk.view("wearer", -1, 0)) == {"phase", "turn", "version", "settleMs"}


def offer(desk, name, text="", turn=None):
    action = Action(name, turn or desk.view("operator", -1, 0)["turn"], text)
    return desk.send(action, needs_settling(action))


def test_an_answer_counts_for_its_own_turn_alone_and_not_at_once():
    desk = Desk()
    desk.begin("question")
    first = desk.view("operator", -1, 0)["turn"]
    assert offer(desk, "answer", "1") and offer(desk, "answer", "2") and offer(desk, "area")
    assert desk.take(0).text == "1"
    desk.begin("question")
    assert not offer(desk, "answer", "3", turn=first)
    desk.begin("question", settle_s=3600)
    assert not offer(desk, "answer", "4")
    assert offer(desk, "pain", turn=first)
    assert [desk.take(0).do, desk.take(0).do, desk.take(0)] == ["pain", "area", None]


def test_a_step_cannot_be_climbed_until_it_has_ended():
    desk = Desk()
    with ThreadPoolExecutor() as pool:
        rating = pool.submit(Browser(desk).rate, "Comfort", 3600)
        while desk.view("operator", -1, 0)["phase"] != "rate":
            pass
        taken = [offer(desk, "rate", key) for key in "ynt"]
    assert taken == [False, False, True]
    assert rating.result() is Rating.TOO_STRONG
