"""Simulated time."""

from dataclasses import dataclass


@dataclass(slots=True)
class Timeline:
    """The runtime moves it. Parts read it, and work out what happened since they last looked."""

    now_us: int = 0
