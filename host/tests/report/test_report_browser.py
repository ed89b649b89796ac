"""The report in Chromium, on screen and printed."""

import html
import json
import os
import re
import shutil
import subprocess
import warnings

import pypdfium2
import pytest

from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import COLOURS
from phantommap.report.page import write_report
from phantommap.session.events import Fitted, Note, Simulated

MARKUP = '<img src="x.png"><script>document.title=1</script>{{ 7*7 }}'
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
# The report allows no script, so a page around it does the measuring.
PROBE = """<!DOCTYPE html><meta charset="utf-8">
<iframe src="report.html" width="1200"></iframe><iframe src="report.html" width="360"></iframe>
<pre></pre>
<script>
onload = () => document.querySelector("pre").textContent = JSON.stringify([0, 1].map(index => {
  const page = frames[index].document, all = selector => [...page.querySelectorAll(selector)];
  const map = page.querySelector("#map svg");
  const fillsAt = (x, y) => [...map.querySelectorAll("path")].filter(path => {
    const skin = map.querySelector("path").getBBox(), scale = skin.width / 100;
    return path.isPointInFill(new DOMPoint(skin.x + x * scale, skin.y + y * scale));
  }).map(path => path.getAttribute("fill")).filter(fill => fill != "none").pop();
  return {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    foreign: all("script, img, link, [src], [href]").length,
    notes: all(".note").map(each => each.innerText),
    widths: all("figure > svg").map(each => each.getBoundingClientRect().width),
    unlabelled: all("figure > svg:not([aria-label])").length,
    fills: [[45, 35], [85, 15], [25, 85], [85, 85]].map(at => fillsAt(...at)),
    letters: [...map.querySelectorAll("text[font-weight]")].map(each => each.textContent),
  };
}));
</script>
"""


@pytest.fixture
def chromium(tmp_path):
    names = "chromium", "chromium-browser", "google-chrome"
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        message = "Chromium is not on PATH, so the report was NOT tested in a browser."
        if os.environ.get("CI") == "true":
            pytest.fail(message)
        warnings.warn(message, stacklevel=1)
        pytest.skip(message)
    command = [program, *FLAGS.split(), f"--user-data-dir={tmp_path / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")  # it does not start as root otherwise

    def run(*arguments):
        done = subprocess.run([*command, *arguments], capture_output=True, timeout=180, check=True)
        return done.stdout.decode()

    return run


@pytest.fixture
def page(tmp_path, make_session, labels, fitting):
    events = Simulated("map.png"), Fitted(fitting, "assign"), Note(MARKUP), Note("long" * 200)
    session = make_session(*events, landmark=MARKUP, pseudonym="</title><img src=y>")
    write_report(tmp_path / "report.html", session, Estimate(labels), truth=labels)
    return tmp_path / "report.html"


def test_on_a_wide_and_a_narrow_screen(tmp_path, chromium, page):
    (tmp_path / "probe.html").write_text(PROBE)
    dom = chromium(
        "--allow-file-access-from-files", "--dump-dom", (tmp_path / "probe.html").as_uri()
    )
    wide, narrow = json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom)[1]))
    for seen in wide, narrow:
        assert seen["overflow"] == seen["foreign"] == seen["unlabelled"] == 0
        assert seen["notes"][0] == MARKUP
        assert len(seen["widths"]) == 7
        assert min(seen["widths"]) > 150
        assert seen["fills"] == [COLOURS[1], COLOURS[2], COLOURS[4], COLOURS[0]]
        assert seen["letters"] == ["T", "I", "R"]


def test_printed(tmp_path, chromium, page):
    chromium("--no-pdf-header-footer", f"--print-to-pdf={tmp_path / 'report.pdf'}", page.as_uri())
    sheets = list(pypdfium2.PdfDocument(tmp_path / "report.pdf"))
    texts = [sheet.get_textpage().get_text_range() for sheet in sheets]
    assert 2 <= len(sheets) <= 5
    assert all("SIMULATED" in text for text in texts)
    for heading in "Uncertainty", "Probes", "Reliability", "Layout", "Verification", "Change over":
        assert heading in "".join(texts)
    picture = sheets[0].render().to_pil().convert("RGB")
    colours = {f"#{bytes(rgb).hex()}" for count, rgb in picture.getcolors(10**6) if count > 200}
    assert colours >= {COLOURS[1], COLOURS[2], COLOURS[4]}
