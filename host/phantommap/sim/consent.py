"""What the wearer and the operator have allowed so far, as the safety contract counts it."""

from typing import Any, Literal

from phantommap.maps.board import Board
from phantommap.maps.geometry import Site
from phantommap.sim.timeline import Timeline
from phantommap_protocol import messages
from phantommap_protocol.codes import MODALITIES
from phantommap_protocol.profile import Profile

ARMING_US = 1_000_000  # any shorter press is not a hold


class Consent:
    """It errs towards allowing, so that whatever it forbids is certainly a breach."""

    def __init__(self, board: Board, time: Timeline):
        self.stimulus_end_us = 0
        self._board, self._time = board, time
        self._limits = board.document["limits"]
        self._mode: Literal["session", "feedback"] | None = None
        self._off_limb = False
        self._pressed_us: int | None = None
        self._wearing: list[Any] = []  # the placement and the wearer
        self._masks: list[Site] = []
        self._confirmed = [self._limits["default_level"]] * len(MODALITIES)
        self._tried = list(self._confirmed)

    @property
    def mode(self) -> str | None:
        return "feedback" if self._holding else self._mode

    @property
    def worn(self) -> bool:
        return not self._off_limb or self._holding

    @property
    def _holding(self) -> bool:
        return self._pressed_us is not None and self._time.now_us >= self._pressed_us + ARMING_US

    def set_button(self, down: bool) -> None:
        if self._holding:
            self._mode, self._off_limb = "feedback", False
        self._pressed_us = self._time.now_us if down else None

    def restarted(self) -> None:
        self._mode, self._off_limb, self._pressed_us, self._masks = None, False, None, []

    def asked(self, message: messages.Message, values: list[Any]) -> None:
        """The board may act before it replies, so these count from the request."""
        if message in (messages.STIMULATE, messages.COMFORT_STEP):
            self.stimulus_end_us = max(self.stimulus_end_us, self._time.now_us + 1000 * values[0])
        if message is messages.COMFORT_STEP and len(values[1]) == messages.SITE.size:
            modality, *_, level = messages.SITE.unpack(values[1])
            if modality < len(MODALITIES):
                bounded = min(level, self._confirmed[modality] + self._limits["comfort_step"])
                self._tried[modality] = max(self._tried[modality], bounded)

    def accepted(self, message: messages.Message, values: list[Any]) -> None:
        if message is messages.BEGIN_SESSION:
            self._mode, self._off_limb, self.stimulus_end_us = "session", False, self._time.now_us
            self._confirmed = [self._limits["default_level"]] * len(MODALITIES)
            self._tried = list(self._confirmed)
            self._masks = self._masks if values == self._wearing else []
            self._wearing = values
        elif message is messages.BEGIN_BENCH:
            self._mode, self._off_limb = None, True
        elif message is messages.STOP or (message is messages.END and self._mode == "session"):
            self._mode = None
        elif message is messages.MASK:
            self._masks.append(Site(*values))
        elif message is messages.CONFIRM_STEP:
            self._confirmed = list(self._tried)
        elif message is messages.RESTORE_COMFORT:
            modality, _, level, _ = values
            self._confirmed[modality] = max(self._confirmed[modality], level)
            self._tried[modality] = max(self._tried[modality], level)

    def highest_level(self, modality: str, site: Site, profile: Profile | None) -> int:
        """0 where nothing is allowed."""
        actuator, index = site.row * self._board.shape[1] + site.col, MODALITIES.index(modality)
        if self.mode == "feedback":
            if not profile or actuator in profile.masked or not profile.fingers[actuator]:
                return 0
            return profile.level_range(index, actuator, self._limits["default_level"])[1]
        if not self.mode or any(_overlap(site, mask) for mask in self._masks):
            return 0
        if profile and self._wearing == [profile.placement, profile.wearer.encode()]:
            return 0 if actuator in profile.masked else self._tried[index]
        return self._tried[index]


def _overlap(one: Site, other: Site) -> bool:
    return (
        -one.height < one.row - other.row < other.height
        and -one.width < one.col - other.col < other.width
    )
