"""A command's pages in a headless Chromium, for the tools that time and photograph them."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Page, sync_playwright

FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


def chromium_path() -> str | None:
    return next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )


def settled(page: Page, phase: str) -> None:
    """Waits until a prompt of this kind is up, and would take an answer."""
    page.wait_for_selector(f"body[data-phase={phase}][data-settled]", state="attached")


@contextmanager
def operator_page(arguments: str, width: int = 1366, height: int = 768) -> Iterator[Page]:
    command = [sys.executable, "-m", "phantommap", *arguments.split(), "--web"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            assert server.stdout
            browser = playwright.chromium.launch(
                executable_path=chromium_path(), args=FLAGS.split()
            )
            page = browser.new_context(viewport={"width": width, "height": height}).new_page()
            page.set_default_timeout(300_000)
            page.goto(server.stdout.readline())
            yield page
        finally:
            server.kill()
