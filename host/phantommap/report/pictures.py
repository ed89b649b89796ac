"""The pictures of a session. Each takes the room that it may fill, in millimetres of paper."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from phantommap.fitting.result import Fitting
from phantommap.fitting.skin import probabilities
from phantommap.learn.questions import Estimate
from phantommap.maps.fingers import COLOURS, FINGERS, UNKNOWN
from phantommap.maps.geometry import Patch
from phantommap.report import marks
from phantommap.report.drawing import GREY, INK, WARNING, WHITE, Box, Drawing, Pen, Point
from phantommap.report.plot import Plot, extent
from phantommap.session.events import Trial
from phantommap.session.record import Session
from phantommap.session.wearer import pain_areas

Room = tuple[float, float]

# From the least chance, in percent, that a cell's label is wrong. Darker is less sure.
DOUBT_SHADES = {5: "#e6e2f2", 20: "#b8afdb", 40: "#7f6fba"}
PALE = 0.28  # the opacity of a map that is only the background


class Pictures:
    def __init__(self, session: Session, estimate: Estimate) -> None:
        self._estimate = estimate
        self._trials = session.trials_for("map")
        self._pain = pain_areas(session)
        self._circumference_mm = session.header.circumference_mm

    def map(
        self, room_mm: Room, other: Estimate | None = None, beside: Sequence[Estimate] = ()
    ) -> Drawing:
        """The session's map or another, on axes that also hold the maps drawn `beside` it."""
        estimate = other or self._estimate
        extents = [extent(each.grid) for each in beside]
        plot = Plot(estimate.grid, self._circumference_mm, room_mm, extents)
        plot.map(estimate.labels)
        plot.rule()
        marks.keep_out(plot.skin, plot.boxes(self._pain))
        plot.letters(estimate.labels)
        return plot.framed()

    def errors(self, room_mm: Room, estimate: Estimate, truth: NDArray[np.int8]) -> Drawing:
        """The map, darkened where it is wrong."""
        labels = estimate.labels
        plot = Plot(estimate.grid, self._circumference_mm, room_mm)
        plot.map(labels)
        wrong = (labels != truth) & (labels != UNKNOWN) & (truth != UNKNOWN)
        plot.cells(wrong, Pen(None, fill=INK, opacity=0.62))
        plot.rule()
        plot.letters(labels)
        return plot.framed()

    def uncertainty(self, room_mm: Room) -> Drawing:
        plot, labels = self._plot(room_mm), self._estimate.labels
        wrong_percent = 100 * (1 - label_chances(self._estimate))
        for least_percent, shade in DOUBT_SHADES.items():
            plot.cells(wrong_percent >= least_percent, Pen(None, fill=shade))
        for finger in FINGERS:
            plot.cells(labels == finger, Pen(INK, 0.2))
        plot.unknown(labels)
        plot.rule()
        plot.letters(labels, on_colour=False)
        return plot.framed()

    def probes(self, room_mm: Room) -> Drawing:
        plot = self._background(room_mm)
        marks.keep_out(plot.skin, plot.boxes(self._pain))
        latest = {site: _symbol(trial) for trial in self._trials for site in trial.sites}
        places: dict[int | str, list[Point]] = defaultdict(list)
        for site, symbol in latest.items():
            places[symbol] += [box.centre for box in plot.boxes([site])]
        share_mm = math.sqrt(math.prod(plot.skin.size_mm) / max(len(latest), 1))
        radius_mm = min(max(0.3 * share_mm, 0.9), 1.6)
        plot.skin.circles(places["none"], 0.4 * radius_mm, Pen(None, fill=GREY))
        plot.skin.circles(places["several"], 0.7 * radius_mm, Pen(INK, 0.25, WHITE))
        for finger in FINGERS:
            for at in places[finger]:
                plot.skin.circles([at], radius_mm, Pen(INK, 0.15, COLOURS[finger]))
                letter, colour = marks.LETTERS[finger], marks.LETTER_COLOURS[finger]
                plot.skin.text(at, letter, 1.35 * radius_mm, "middle", colour, bold=True)
        for sign, colour in ("?", INK), ("×", WARNING):
            for at in places[sign]:
                plot.skin.text(at, sign, 2.2 * radius_mm, "middle", colour, bold=True)
        return plot.framed()

    def layout(self, room_mm: Room, fitting: Fitting) -> Drawing:
        contacts = [fitting.contact(actuator) for actuator in range(fitting.board.count)]
        plot = self._background(room_mm, contacts)
        marks.keep_out(plot.skin, plot.boxes(dict.fromkeys([*fitting.keep_out, *self._pain])))
        marks.emg_areas(plot.skin, plot.boxes(fitting.emg_areas))
        for actuator, (contact, finger) in enumerate(zip(contacts, fitting.fingers, strict=True)):
            letter = marks.LETTERS.get(finger, "")
            if actuator in fitting.substitutes:
                pen, colour, letter = Pen(INK, 0.45, WHITE, dashed=True), INK, f"{letter}*"
            elif finger:
                pen, colour = Pen(INK, 0.3, COLOURS[finger]), marks.LETTER_COLOURS[finger]
            else:
                pen, colour = Pen(GREY, 0.15), GREY
            size_mm = min(3.0, 0.42 * min(contact.width_mm, contact.height_mm) * plot.skin.scale)
            # On two lines, or "2 I" would read as twenty-one.
            half_line = 0.5 * size_mm / plot.skin.scale if letter else 0
            for box in plot.boxes([contact]):
                x, y = box.centre
                plot.skin.boxes([box], pen)
                plot.skin.text((x, y - half_line), str(actuator), size_mm, "middle", colour)
                plot.skin.text((x, y + half_line), letter, size_mm, "middle", colour, bold=True)
        return plot.framed()

    def _plot(self, room_mm: Room, include: Sequence[Patch] = ()) -> Plot:
        return Plot(self._estimate.grid, self._circumference_mm, room_mm, map(Box.of, include))

    def _background(self, room_mm: Room, include: Sequence[Patch] = ()) -> Plot:
        plot = self._plot(room_mm, include)
        if self._estimate.doubt:
            plot.unknown(self._estimate.labels)
        else:
            plot.map(self._estimate.labels, PALE)
        plot.rule()
        return plot


def label_chances(estimate: Estimate) -> NDArray[np.floating]:
    """(rows, cols): the chance that each cell's label is right; 1 on unknown skin."""
    labels = np.maximum(estimate.labels, 0)[None]
    return np.take_along_axis(probabilities(estimate), labels, axis=0)[0]


def _symbol(trial: Trial) -> int | str:
    answer = trial.answer
    if answer.fingers:
        # Of sites touched together, nobody knows which one gave which finger.
        return answer.fingers[0] if len(trial.sites) == 1 else "several"
    return {"unsure": "?", "pain": "×"}.get(answer.kind, "none")
