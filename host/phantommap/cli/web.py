"""`--web`: the command's prompts go to a browser, and it ends on a page of results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import wraps
from io import StringIO
from typing import TYPE_CHECKING, Any

import click

from phantommap.errors import PhantomMapError

if TYPE_CHECKING:
    from phantommap.web.browser import Browser
    from phantommap.web.desk import Desk

web_flag = click.option(
    "--web", is_flag=True, help="In a browser. The first line printed is its address."
)


def web_option(command: Callable[..., None]) -> Callable[..., None]:
    @web_flag
    @wraps(command)
    def run(web: bool, **options: Any) -> None:
        if not web:
            return command(**options)
        if options.get("simulation"):
            raise PhantomMapError(
                "A simulated wearer needs no browser. Leave out --web or --participant, or run "
                "`phantommap demo --web`."
            )
        from phantommap.web.browser import Browser
        from phantommap.web.ending import show_results

        with open_pages() as desk:
            click.get_current_context().meta["browser"] = browser = Browser(desk)
            results = StringIO()
            try:
                with redirect_stdout(results):
                    command(**options)
            finally:
                click.echo(results.getvalue(), nl=False)
                for message in browser.messages:
                    click.echo(message, err=True)
            click.echo("The page has the results. Close it there, or with Ctrl-C.", err=True)
            show_results(browser, results.getvalue())

    return run


def browser_in_use() -> "Browser | None":
    context = click.get_current_context(silent=True)
    return context.meta.get("browser") if context else None


@contextmanager
def open_pages() -> Iterator["Desk"]:
    from phantommap.web.desk import Desk
    from phantommap.web.server import serving

    desk = Desk()
    with serving(desk) as addresses:
        click.echo(addresses["operator"])
        if sys.stdout.isatty():
            click.launch(addresses["operator"])
        try:
            yield desk
        except PhantomMapError as error:
            desk.show(messages=[str(error)])
            raise
