"""The limb as the operator's page shows it, and what pointing at it means."""

import math
from collections.abc import Sequence

import numpy as np

from phantommap.errors import PhantomMapError
from phantommap.learn.questions import Estimate
from phantommap.maps.geometry import Patch
from phantommap.report.plot import Plot, limb_picture
from phantommap.session.events import Note
from phantommap.session.history import history_of
from phantommap.session.person import KeepOutArea, OwnPoint, Reply
from phantommap.session.record import Session
from phantommap.session.surface import grid_around
from phantommap.web.desk import Action

ROOM_MM = (150, 120)
LEAST_AREA_MM = 10.0


class LimbView:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._plot: Plot | None = None

    def svg(
        self,
        estimate: Estimate | None,
        highlighted: Sequence[Sequence[float]] = (),
        with_answers: bool = True,
    ) -> str:
        """Earlier answers are drawn only with the map, since they would bias just as it does."""
        session, limb = self.session, self.session.limb
        whole = limb.circumference_mm or not session.coverages
        pinned = [note.position for note in session.notes if note.position]
        self._plot = limb_picture(
            limb,
            ROOM_MM,
            grid=None if whole else grid_around(session.coverages, limb),
            estimate=estimate,
            areas={area.patch: area.label for area in history_of(session).areas},
            touches=[
                (t.sites, t.answer) for t in session.trials_for("map") if estimate and with_answers
            ],
            pins={position: str(number) for number, position in enumerate(pinned, 1)},
            highlighted=highlighted,
        )
        return self._plot.svg("The limb")

    def reply(self, action: Action) -> Reply:
        """A point to touch, a pinned note, or the area that holds all the points."""
        found = (self._plot.position_at(point) for point in action.points if self._plot)
        positions = [position for position in found if position]
        if not positions:
            raise PhantomMapError("That is not on the limb. Point at the skin.")
        if action.do == "point":
            return OwnPoint(positions[0])
        if action.do == "pin":
            return Note(action.text, positions[0])
        return KeepOutArea(self._area_around(np.array(positions)), action.text)

    def _area_around(self, positions: np.ndarray) -> Patch:
        """The smaller of a rectangle laid on the skin and a stretch of the limb's rings."""
        limb = self.session.limb
        middle = positions[limb.distance_mm(positions[:, None], positions).max(axis=1).argmin()]
        laid_mm, ringed_mm = np.transpose(limb.offsets_mm(middle, positions)), positions - middle
        ringed_mm[:, 0] = limb.around_mm(ringed_mm[:, 0])
        laid_centre = limb.moved(middle, *(laid_mm.min(axis=0) + laid_mm.max(axis=0)) / 2)
        ringed_centre = middle + (ringed_mm.min(axis=0) + ringed_mm.max(axis=0)) / 2
        ringed_mm[:, 0] *= limb.scale(ringed_centre[1])
        areas = []
        for centre, offsets_mm in (laid_centre, laid_mm), (ringed_centre, ringed_mm):
            x_mm, y_mm = centre.round(1).tolist()
            width_mm, height_mm = np.ceil(np.ptp(offsets_mm, axis=0).clip(LEAST_AREA_MM)).tolist()
            area = Patch(limb.wrapped(x_mm), y_mm, width_mm, height_mm)
            short_mm = max(0, -limb.depths_mm(positions, (0, 0), area).min())
            areas.append(area.grown(math.ceil(short_mm)))
        return min(areas, key=lambda area: area.width_mm * area.height_mm)
