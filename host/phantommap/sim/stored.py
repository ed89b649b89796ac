"""The trim and profile in a simulated board's flash."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import TypeVar

from phantommap.maps.board import Board
from phantommap.sim.chips.flash import Flash
from phantommap_protocol.profile import Profile, decode_profile, split_file
from phantommap_protocol.records import PROFILE_FILE, TRIM_FILE, decode_trim

Record = TypeVar("Record")


class Stored:
    """The records, read when first wanted. One that is damaged counts as missing."""

    def __init__(self, board: Board, flash: Flash):
        self._hash = bytes.fromhex(board.hash)
        self._flash = flash

    @cached_property
    def trims(self) -> dict[int, tuple[int, int]]:
        trims = self._read(TRIM_FILE, partial(decode_trim, self._hash)) or []
        return {actuator: trim for actuator, trim in enumerate(trims) if trim}

    @cached_property
    def profile(self) -> Profile | None:
        profile = self._read(PROFILE_FILE, lambda file: decode_profile(split_file(file)[0]))
        return profile if profile and profile.board_hash == self._hash else None

    def _read(self, path: str, decode: Callable[[bytes], Record]) -> Record | None:
        try:
            return decode(self._flash.read_file(path))
        except (OSError, ValueError):
            return None
