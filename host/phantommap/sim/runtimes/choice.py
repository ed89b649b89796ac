"""The runtimes by name. Each is imported only when it is wanted."""

from pathlib import Path
from typing import TYPE_CHECKING

from phantommap.errors import PhantomMapError
from phantommap.sim.runtimes.base import Runtime, cache_folder

if TYPE_CHECKING:
    from phantommap.sim.bench import Bench

RUNTIMES = ("cpython", "micropython", "rp2040")


def cached_uf2() -> Path:
    """Where tools/build_pico_image.py leaves its image."""
    return cache_folder() / "RPI_PICO-1.25.uf2"


def make_runtime(name: str, bench: "Bench", uf2: Path | None, repl: bool) -> Runtime:
    """`repl` says whether the port may reach a REPL that runs code as this user."""
    if name == "cpython":
        from phantommap.sim.runtimes.cpython import CPythonRuntime

        return CPythonRuntime(bench, repl)
    if name == "micropython":
        from phantommap.sim.runtimes.unix import UnixRuntime

        return UnixRuntime(bench, repl)
    if name != "rp2040":
        raise PhantomMapError(f"No runtime is called {name!r}. Use one of: {', '.join(RUNTIMES)}.")
    if bench.board.microcontroller.name != "Pico":
        raise PhantomMapError(
            f"Only the Pico is emulated, and not the {bench.board.microcontroller.name}. "
            "Use another runtime."
        )
    if not uf2 and not cached_uf2().exists():
        raise PhantomMapError(
            "The emulated Pico needs a MicroPython image. Name one for RPI_PICO, or "
            "build one with tools/build_pico_image.py.",
            option="uf2",
        )
    try:
        from phantommap.sim.runtimes.rp2040 import Rp2040Runtime
    except ModuleNotFoundError as error:
        raise PhantomMapError(
            f"The emulated Pico needs {error.name}. Install phantommap with its dev extra."
        ) from error
    return Rp2040Runtime(bench, uf2 or cached_uf2())
