"""The pictures of a session. Each takes the room that it may fill, in millimetres of paper."""

import math
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from phantommap.fitting.result import Fitting
from phantommap.fitting.skin import probabilities
from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import UNKNOWN
from phantommap.maps.geometry import Patch
from phantommap.report import marks
from phantommap.report.drawing import GREY, INK, WARNING, WHITE, Box, Drawing, Pen
from phantommap.report.marks import COLOURS, LETTER_COLOURS, LETTERS
from phantommap.report.plot import Plot
from phantommap.report.regions import extent, felt_cells
from phantommap.report.view import Room
from phantommap.session.history import history_of
from phantommap.session.record import Session

# From the least chance, in percent, that a cell's label is wrong. Darker is less sure.
DOUBT_SHADES = {5: "#e6e2f2", 20: "#b8afdb", 40: "#7f6fba"}
PALE = 0.28  # the opacity of a map that is only the background


class Pictures:
    def __init__(self, session: Session, estimate: Estimate) -> None:
        self._session, self._estimate = session, estimate
        self._areas = {area.patch: area.label for area in history_of(session).areas}

    def map(
        self, room_mm: Room, other: Estimate | None = None, beside: Sequence[Estimate] = ()
    ) -> Drawing:
        """The session's map or another, on axes that also hold the maps drawn `beside` it."""
        estimate = other or self._estimate
        plot = self._plot(room_mm, [extent(each.grid) for each in beside])
        plot.map(estimate)
        plot.rule()
        plot.letters(estimate)
        plot.keep_out(self._areas)
        return plot.framed()

    def errors(self, room_mm: Room, estimate: Estimate, truth: NDArray[np.int8]) -> Drawing:
        """The map, darkened where it is wrong."""
        plot, labels = self._plot(room_mm), estimate.labels
        plot.map(estimate)
        wrong = (labels != truth) & (labels != UNKNOWN) & (truth != UNKNOWN)
        plot.drawing.shape(plot.cells(wrong, estimate.grid), Pen(None, fill=INK, opacity=0.62))
        plot.rule()
        plot.letters(estimate)
        return plot.framed()

    def uncertainty(self, room_mm: Room) -> Drawing:
        plot, estimate = self._plot(room_mm), self._estimate
        wrong_percent = 100 * (1 - label_chances(estimate))
        for least_percent, shade in DOUBT_SHADES.items():
            shape = plot.cells(wrong_percent >= least_percent, estimate.grid)
            plot.drawing.shape(shape, Pen(None, fill=shade))
        for cells in felt_cells(estimate).values():
            plot.drawing.shape(plot.cells(cells, estimate.grid), Pen(INK, 0.2))
        plot.unexamined(estimate)
        plot.rule()
        plot.letters(estimate, on_colour=False)
        return plot.framed()

    def probes(self, room_mm: Room) -> Drawing:
        plot, notes = self._background(room_mm), enumerate(self._session.notes, 1)
        plot.touches((trial.sites, trial.answer) for trial in self._session.trials_for("map"))
        plot.pins({note.position: str(number) for number, note in notes if note.position})
        return plot.framed()

    def layout(self, room_mm: Room, fitting: Fitting, masked: Collection[int] = ()) -> Drawing:
        contacts = [fitting.contact(actuator) for actuator in range(fitting.board.count)]
        plot = self._background(room_mm, contacts)
        drawing = plot.drawing
        for area in fitting.emg_areas:
            marks.suggested_electrode(drawing, plot.skin.patch(area), "EMG?", 2.3)
        for actuator, (x, y) in enumerate(plot.points(contacts)):
            contact, finger = contacts[actuator], fitting.fingers[actuator]
            letter = LETTERS.get(finger, "")
            if actuator in masked:
                pen, colour, letter = Pen(WARNING, 0.35, WHITE), WARNING, "×"
            elif actuator in fitting.substitutes:
                pen, colour, letter = Pen(INK, 0.45, WHITE, dashed=True), INK, f"{letter}*"
            elif finger:
                pen, colour = Pen(INK, 0.3, COLOURS[finger]), LETTER_COLOURS[finger]
            else:
                pen, colour = Pen(GREY, 0.15), GREY
            drawing.shape(plot.skin.patch(contact), pen)
            size_mm = min(3.0, 0.45 * min(contact[2:]) * plot.view.scale)
            # On two lines, or "2 I" would read as twenty-one.
            half_line_mm = 0.5 * size_mm if letter else 0
            if not math.isnan(x):
                drawing.text((x, y - half_line_mm), str(actuator), size_mm, "middle", colour)
                drawing.text((x, y + half_line_mm), letter, size_mm, "middle", colour, bold=True)
        return plot.framed()

    def _plot(self, room_mm: Room, include: Iterable[Box] = ()) -> Plot:
        return Plot(self._session.limb, room_mm, self._estimate.grid, include)

    def _background(self, room_mm: Room, include: Sequence[Patch] = ()) -> Plot:
        limb, middle_mm = self._session.limb, extent(self._estimate.grid).centre[0]
        plot = self._plot(room_mm, [Box.of(limb.near(patch, middle_mm)) for patch in include])
        plot.map(self._estimate, PALE)
        plot.rule()
        plot.keep_out(self._areas)
        return plot


def label_chances(estimate: Estimate) -> NDArray[np.floating]:
    """(rows, cols): the chance that each cell's label is right; 1 on unknown skin."""
    labels = np.maximum(estimate.labels, 0)[None]
    return np.take_along_axis(probabilities(estimate), labels, axis=0)[0]
