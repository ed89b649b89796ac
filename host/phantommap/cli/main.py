"""The `phantommap` command. Each subcommand is the `command` of the module with its name."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

import click

from phantommap.errors import PhantomMapError

SECTIONS = {
    "Try it": ("demo", "simulate"),
    "Look after a board": (
        "wiring",
        "devices",
        "flash",
        "trim",
        "selftest",
        "status",
        "monitor",
        "usage",
        "stop",
    ),
    "Find the map": ("limb", "comfort", "calibrate", "fit"),
    "From map to daily use": ("layout", "assign", "upload", "verify", "recheck", "feedback"),
    "Results": ("report", "compare", "export"),
    "Research": ("generate", "score", "reproduce"),
}
NAMES = [name for names in SECTIONS.values() for name in names]


class LazyCommands(Mapping[str, click.Command]):
    """Imports a command only when it is wanted."""

    def __getitem__(self, name: str) -> click.Command:
        if name not in NAMES:
            raise KeyError(name)
        return import_module(f"phantommap.cli.{name}").command

    def __iter__(self) -> Iterator[str]:
        return iter(NAMES)

    def __len__(self) -> int:
        return len(NAMES)


class Main(click.Group):
    """Lists the commands by job, and turns failures into one message."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            rows = [(f"{name:9}", self.commands[name].get_short_help_str(65)) for name in names]
            with formatter.section(title):
                formatter.write_dl(rows)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PhantomMapError as error:
            raise click.ClickException(f"{error}{self._flag_for(ctx, error.option)}") from error
        except ModuleNotFoundError as error:
            if error.name != "littlefs":
                raise
            raise click.ClickException(
                "A simulated board needs littlefs-python, which has no wheel for this Python. Use "
                "Python 3.11 to 3.14, or build it with `pip install littlefs-python`."
            ) from error
        except BrokenPipeError:
            raise  # click ends quietly when a pipe's reader has gone
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(
                f"{where}{error.strerror or error}. Check the path, its permissions and the free "
                "disk space, then run the command again."
            ) from error

    def _flag_for(self, ctx: click.Context, option: str | None) -> str:
        """The library names a parameter; the user needs this command's flag for it."""
        if option and ctx.invoked_subcommand:
            flag = "--" + option.replace("_", "-")
            for parameter in self.commands[ctx.invoked_subcommand].params:
                named = parameter.name == option or flag in parameter.opts
                if named and isinstance(parameter, click.Option):
                    return f" (Option {max(parameter.opts, key=len)}.)"
        return ""


@click.group(
    cls=Main, commands=LazyCommands(), context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="phantommap")
def main() -> None:
    """Find a phantom hand map, fit a socket's actuators to it, and run the socket.

    \b
    Rig:     flash, comfort, calibrate, then layout or assign
    Socket:  flash, trim, comfort, upload, verify, daily use, recheck

    \b
    Example:
      phantommap demo
    """
