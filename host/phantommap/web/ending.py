"""The last page of a session: its map, and the files to take away."""

import tempfile
from contextlib import suppress
from pathlib import Path

from phantommap.errors import PhantomMapError
from phantommap.fitting.needs import Design
from phantommap.report.page import write_report
from phantommap.report.socket_files import layout_socket
from phantommap.session.areas import report_late_pain
from phantommap.session.mapping import estimate_map
from phantommap.session.record import read_session
from phantommap.web.browser import Browser
from phantommap.web.desk import Action
from phantommap.web.limb_view import LimbView


def show_results(browser: Browser, summary: str) -> None:
    """Returns once the operator has closed the session."""
    if browser.limb_view is None:
        return
    path, desk = browser.limb_view.session.path, browser.desk
    # Reports are made to be downloaded, so none beside the session is replaced.
    with tempfile.TemporaryDirectory() as folder, suppress(KeyboardInterrupt):
        action = desk.take(0)
        while not (action and action.do in ("close", "quit")):
            try:
                for message in _act(browser, path, action):
                    browser.say(message)
                _publish(browser, path, Path(folder), summary)
            except (PhantomMapError, OSError) as error:
                browser.say(str(error))
                desk.begin("end", prompt="", summary=summary)
            action = desk.take(wanted=("pain", "quit", "layout", "close"))


def _act(browser: Browser, path: Path, action: Action | None) -> list[str]:
    if action and action.do == "pain":
        # The socket's files may now put a seat on that skin.
        browser.desk.downloads.clear()
        return [report_late_pain(path)]
    if action and action.do == "layout":
        browser.desk.begin("busy", prompt="Designing the socket ...")
        socket = layout_socket(path, design=Design(action.text))
        browser.desk.downloads |= {each.name: each for each in socket.paths}
        return list(socket.notes)
    return []


def _publish(browser: Browser, path: Path, folder: Path, summary: str) -> None:
    session, desk = read_session(path), browser.desk
    estimate = estimate_map(session) if session.trials_for("map") else None
    if estimate:
        for suffix in ".pdf", ".html":
            report = folder / f"{path.stem}-report{suffix}"
            write_report(report, session, estimate)
            desk.downloads[report.name] = report
    can_design = estimate and not estimate.doubt and not session.fittings
    desk.begin(
        "end",
        prompt="Every answer is saved.",
        picture=LimbView(session).svg(estimate, with_answers=False),
        summary=summary,
        files=sorted(desk.downloads),
        offers=["layout"] if can_design else [],
    )
