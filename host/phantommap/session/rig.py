"""A board on a wearer's limb: their comfort, their pain, and touches in limb coordinates."""

import math
import random
from collections.abc import Callable, Sequence

from phantommap.link.device import Device, Touch
from phantommap.link.errors import Refused
from phantommap.maps.geometry import Patch, Site
from phantommap.session.events import Comfort
from phantommap.session.examiner import Delivery
from phantommap.session.masks import actuator_site, array_patch, is_fine, is_masked, masks_for
from phantommap.session.person import Question
from phantommap.session.record import Session
from phantommap.session.wearer import wearer_key
from phantommap_protocol.codes import ALL_ACTUATORS, Refusal

STIMULUS_MS = 1000


class Rig:
    """A `Stimulator`. Making one begins a session on the board, which suspends feedback."""

    def __init__(self, device: Device, session: Session) -> None:
        self.device = device
        self.board = device.board
        self.board_id = f"{device.unique_id.hex()}-{self.board.hash}"
        self.placement = session.placement_of(self.board)
        self.wearer = wearer_key(session.header.pseudonym)
        self.comforts: dict[tuple[str, int | None], Comfort] = {}
        self.masks: list[Site] = []
        self.duration_ms = min(STIMULUS_MS, self.board.limits["longest_stimulus_ms"])
        self._circumference_mm = session.header.circumference_mm
        self._ends_s = -math.inf

        device.begin_session(self.wearer, self.placement.id)
        own = (comfort for comfort in session.comforts if comfort.board_id == self.board_id)
        for key, comfort in {(c.modality, c.actuator): c for c in own}.items():
            if self._restore(comfort):
                self.comforts[key] = comfort

    def comfort(self, modality: str, actuator: int | None = None) -> Comfort | None:
        return self.comforts.get((modality, actuator)) or self.comforts.get((modality, None))

    def present(self, patches: Sequence[Patch], modality: str) -> Delivery:
        sites = [self.site_under(patch) for patch in patches]
        touches = [Touch(site, modality, self._level(site, modality)) for site in sites]
        if not sites and modality == "pressure":
            # Servos are audible, so a blank moves one, though not as far as the skin.
            free = self.free_actuators()
            chosen = random.sample(free, min(1, len(free)))
            level = self.board.limits["blank_level"]
            touches = [Touch(actuator_site(self.board, a), modality, level) for a in chosen]
        self.drive(lambda: self.device.stimulate(touches, self.duration_ms))
        return Delivery(
            Question(self.duration_ms / 1000),
            tuple(map(self.skin_under, sites)),
            tuple(touch.site for touch in touches),
            tuple(touch.level for touch in touches),
            self.duration_ms,
        )

    def drive(self, send: Callable[[], None]) -> None:
        """Start a stimulus, once the board's duty limit allows it."""
        while True:
            try:
                send()
                break
            except Refused as refusal:
                if refusal.code != Refusal.RESTING:
                    raise
                self.device.clock.sleep(refusal.detail / 1000)
        self._ends_s = self.device.clock.now_s() + self.duration_ms / 1000

    def wait_before_s(self, gap_s: float) -> float:
        return gap_s + max(0.0, self._ends_s - self.device.clock.now_s())

    def release(self) -> None:
        self.device.stimulate([], self.duration_ms)

    def mask(self, areas: Sequence[Patch]) -> None:
        for site in masks_for(self.board, self.placement, areas, self._circumference_mm):
            if site not in self.masks:
                self.device.mask(site)
                self.masks.append(site)

    def free_actuators(self) -> list[int]:
        actuators = range(self.board.count)
        return [a for a in actuators if not is_masked(actuator_site(self.board, a), self.masks)]

    def skin_under(self, site: Site) -> Patch:
        return self.placement.to_limb(array_patch(self.board, site), self.board.size_mm)

    def site_under(self, patch: Patch) -> Site:
        """The actuator nearest to a patch of the limb or, on a fine array, those inside it."""
        board = self.board
        on_array = self.placement.to_array(patch, board.size_mm, self._circumference_mm)
        if not is_fine(board):
            actuators = range(board.count)
            return actuator_site(
                board, min(actuators, key=lambda a: math.dist(board.contact(a)[:2], on_array[:2]))
            )
        # Turned askew, a rectangle of the same size would stick out of the patch.
        angle = math.radians(self.placement.rotation_deg)
        longer, shorter = sorted((abs(math.cos(angle)), abs(math.sin(angle))), reverse=True)
        sides_mm = sorted(on_array[2:])
        scale = 1 / (longer + shorter * sides_mm[1] / sides_mm[0])
        first, pitch_mm = board.contact(0), board.document["array"]["pitch_mm"]

        def lines(axis: int) -> tuple[int, int]:
            count, most = board.shape[1 - axis], board.largest_site[1 - axis]
            size = min(max(1, int(scale * on_array[2 + axis] / pitch_mm[axis] + 1e-6)), most)
            start = round((on_array[axis] - first[axis]) / pitch_mm[axis] - (size - 1) / 2)
            return min(max(start, 0), count - size), size

        (col, width), (row, height) = lines(0), lines(1)
        return Site(row, col, height, width)

    def _level(self, site: Site, modality: str) -> int:
        """Midway through the comfort range: clearly felt, with room for more tender skin."""
        actuator = None if self.board.is_matrix else site.row * self.board.shape[1] + site.col
        comfort = self.comfort(modality, actuator)
        if comfort is None:
            return self.board.limits["default_level"]
        return (comfort.faintest + comfort.strongest) // 2

    def _restore(self, comfort: Comfort) -> bool:
        """False if the board no longer honours it, as after a new trim."""
        actuator = ALL_ACTUATORS if comfort.actuator is None else comfort.actuator
        try:
            self.device.restore_comfort(comfort.modality, comfort.strongest, comfort.seal, actuator)
        except Refused as refusal:
            if refusal.code != Refusal.COMFORT:
                raise
            return False
        return True
