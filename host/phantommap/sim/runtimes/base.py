"""What the simulator asks of a runtime, and what the runtimes share."""

from pathlib import Path
from typing import Protocol


def cache_folder() -> Path:
    """Where the runtimes keep their interpreters."""
    from platformdirs import user_cache_path

    return user_cache_path("phantommap", ensure_exists=True)


class Runtime(Protocol):
    """A microcontroller, soldered to a bench."""

    architecture: str | None  # what mpy-cross must compile for; None for source

    @property
    def booted(self) -> bool:
        """The firmware, or the REPL, has begun to listen."""

    def start(self) -> None:
        """Boot as from power-on, once time moves."""

    def stop(self) -> None:
        """Lose power at once."""

    def run_until(self, time_us: int) -> None:
        """Move the bench's time forward. Returns early if the bench loses power."""

    def hang(self) -> None:
        """Execute nothing more until the next reset."""

    def jump_ticks(self, microseconds: int) -> None:
        """Move the tick counters forward while no time passes."""
