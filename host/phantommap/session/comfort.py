"""The staircase that finds the faintest and the strongest comfortable level."""

import math
from collections.abc import Sequence
from functools import partial

from phantommap.errors import PhantomMapError
from phantommap.link.device import Touch
from phantommap.maps.geometry import Site
from phantommap.session.events import Comfort
from phantommap.session.examiner import Examiner
from phantommap.session.masks import actuator_site, is_fine, is_masked
from phantommap.session.person import Rating, StoppedError
from phantommap.session.rig import Rig
from phantommap_protocol.codes import ALL_ACTUATORS, FULL_LEVEL

GAP_S = 0.5
NUMB_LEVEL = 700  # skin that has felt nothing by here would not feel harm either
SITE_MM = 10  # on a fine array: the largest site that mapping touches by default
SITES_TRIED = 3
SITES_APART_MM = 20


class Staircase:
    def __init__(self, examiner: Examiner, rig: Rig) -> None:
        self._examiner = examiner
        self._rig = rig
        self._step = rig.board.limits["comfort_step"]

    def has_levels(self, modality: str) -> bool:
        comfort = self._rig.comfort(modality)
        return comfort is not None and comfort.strongest > 0

    def for_array(self, modality: str) -> None:
        """One range for every actuator, found near the middle of the array."""
        for site in self._central_sites():
            if levels := self._climb(site, modality, modality):
                self._store(modality, None, *levels)
                if self.has_levels(modality):
                    return
                break
        raise PhantomMapError(
            f"No level of {modality} was both felt and comfortable. Check that the array lies "
            "flat on the skin, and `selftest` it off the limb. Then run the command again."
        )

    def for_actuators(self, modality: str, actuators: Sequence[int]) -> None:
        """A range for each. One with no comfortable level that is felt gets 0, and stays still."""
        unmasked = self._rig.free_actuators()
        free = [actuator for actuator in actuators if actuator in unmasked]
        if not free:
            raise PhantomMapError("Those actuators lie on painful skin. Fit the socket again.")
        for number, actuator in enumerate(free, 1):
            title = f"{modality}, actuator {actuator} ({number} of {len(free)})"
            site = actuator_site(self._rig.board, actuator)
            faintest, strongest = self._climb(site, modality, title) or (0, 0)
            self._store(modality, actuator, faintest, strongest)
            # Actuators without a range of their own get the most cautious one found.
            shared = self._rig.comfort(modality)
            if strongest and not (shared and 0 < shared.strongest <= strongest):
                self._store(modality, None, faintest, strongest)

    def _climb(self, site: Site, modality: str, title: str) -> tuple[int, int] | None:
        """The faintest and strongest levels: both 0 if none was comfortable, None if none felt."""
        rig, device, person = self._rig, self._rig.device, self._examiner.person
        level: int = self._step
        felt: list[int] = []
        while level <= (FULL_LEVEL if felt else NUMB_LEVEL):
            device.clock.sleep(rig.wait_before_s(GAP_S))
            rig.drive(partial(device.comfort_step, Touch(site, modality, level), rig.duration_ms))
            heading = f"Comfort: {title}, at {level / 10:g}%."
            rating = person.rate(heading, rig.duration_ms / 1000)
            if rating is Rating.PAIN:
                self._examiner.report_pain([rig.skin_under(site)])
                raise StoppedError(
                    "Released, and that area is masked for good. Check the skin; run the same "
                    "command to go on elsewhere."
                )
            if rating is Rating.ABORT:
                rig.release()
                raise StoppedError("Comfort was aborted. Run the same command to start it again.")
            if rating is Rating.TOO_STRONG:
                rig.release()
                return (felt[0], felt[-1]) if felt else (0, 0)
            if rating is Rating.REPEAT:
                continue
            device.confirm_step()
            # A miss after a faint hit means that the hit was luck.
            felt = [] if rating is Rating.UNFELT else [*felt, level]
            if rating is Rating.ENOUGH:
                break
            level += self._step
        return (felt[0], felt[-1]) if felt else None

    def _store(self, modality: str, actuator: int | None, faintest: int, strongest: int) -> None:
        rig = self._rig
        target = ALL_ACTUATORS if actuator is None else actuator
        seal = rig.device.set_comfort(modality, strongest, target)
        comfort = Comfort(rig.board_id, modality, faintest, strongest, seal, actuator)
        self._examiner.journal.append(comfort)
        rig.comforts[modality, actuator] = comfort

    def _central_sites(self) -> list[Site]:
        rig, board = self._rig, self._rig.board
        rows, cols = board.shape
        side = 1
        if is_fine(board):
            cells = int(SITE_MM / max(board.document["array"]["pitch_mm"]))
            side = min(cells, rows, cols, *board.largest_site)
        sites = [
            Site(row, col, side, side)
            for row in range(0, rows - side + 1, side)
            for col in range(0, cols - side + 1, side)
        ]
        skin = {site: rig.skin_under(site)[:2] for site in sites if not is_masked(site, rig.masks)}
        if not skin:
            raise PhantomMapError("The whole array lies on painful skin. Move it with --place.")
        width_mm, height_mm = board.size_mm
        middle = rig.placement.x_mm + width_mm / 2, rig.placement.y_mm + height_mm / 2
        chosen: list[Site] = []
        for site in sorted(skin, key=lambda site: math.dist(skin[site], middle)):
            if all(math.dist(skin[site], skin[other]) >= SITES_APART_MM for other in chosen):
                chosen.append(site)
        return chosen[:SITES_TRIED]
