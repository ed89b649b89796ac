"""The docs' commands run, and their links lead somewhere."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import click
import pytest

from phantommap.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    found = re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    return [block.replace("\\\n", "") for block in found]


def commands(page):
    return [
        line for block in blocks(page, "console") for line in re.findall(r"^\$ (.*)", block, re.M)
    ]


PAGES_WITH_EXAMPLES = [page for page in PAGES if commands(page) or blocks(page, "python")]


def run(command, folder, **options):
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
        **options,
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"


@pytest.mark.skipif(sys.platform == "win32", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=lambda page: page.name)
def test_the_examples_run_in_order(page, tmp_path):
    for command in commands(page):
        run(command, tmp_path, shell=True)
    run([sys.executable, "-c", "\n".join(blocks(page, "python"))], tmp_path)


def assert_options_exist(text):
    for name, rest in re.findall(r"(?:^|[\s`])phantommap ([a-z]+)( [^`#|\n]*)", text):
        if command := main.get_command(click.Context(main), name):
            known = {flag for option in command.params for flag in option.opts} | {"--help"}
            assert set(re.findall(r" (--[a-z0-9-]+)", rest)) <= known, f"{name}{rest}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_that_cannot_be_run_here_name_real_options(page):
    assert_options_exist(page.read_text("utf-8"))


@pytest.mark.parametrize("name", main.list_commands(click.Context(main)))
def test_every_command_s_help_has_an_example(name):
    text = main.get_command(click.Context(main), name).help
    assert f"phantommap {name}" in text.partition("Example")[2]
    assert_options_exist(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []
