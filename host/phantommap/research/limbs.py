"""Whole limbs: each method's map, and the socket that the same `layout` makes of it."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from phantommap.errors import PhantomMapError
from phantommap.fitting.layout import layout
from phantommap.learn.calibration import Calibration
from phantommap.learn.questions import Estimate, Surface
from phantommap.maps.fingers import FINGERS
from phantommap.maps.limb import Limb
from phantommap.maps.metrics import felt_error_percent, felt_masks
from phantommap.maps.stumps import FeltMap, generate_limb_map, random_limb
from phantommap.research.study import Study
from phantommap.research.tables import Table, summarise
from phantommap.research.trials import Row
from phantommap.session.manual import ManualGrid
from phantommap.session.surface import site_of
from phantommap.sim.participant import Participant

STREAM = 5081  # keeps these seeds apart from those of training
WEARERS = ("exact", "unsure")
METHODS: dict[str, dict[str, Any]] = {
    "adaptive": {},
    "on grid": {"printed_grid": True},
    "socket": {"goal": "socket"},
    "paper": {"method": "paper"},
}
SOCKET_SHARE = 0.6  # of the answers, for the goal "socket"
LEAST_REGION_MM2, FOUND_SHARE = 400, 0.1
SHIFT_MM, DIRECTIONS = 5.0, 8
FIGURES = ("answers", "error", "expected", "missed", "gap_mm", "served", "wrong")
NOTE = (
    "on grid, socket: the adaptive method on the printed grid, and with the goal socket. "
    f"error: wrong finger skin, in % of the fingers' area. missed: % of regions over "
    f"{LEAST_REGION_MM2 // 100} cm². served: % of fingers felt alone on a five-actuator socket "
    f"worn {SHIFT_MM:g} mm off. wrong: % of its actuators that evoke another finger."
)


class Stump(NamedTuple):
    limb: Limb
    truth: FeltMap

    @classmethod
    def drawn(cls, *seed: int) -> "Stump":
        rng = np.random.default_rng((STREAM, *seed))
        limb = random_limb(rng)
        while not (truth := generate_limb_map(rng, limb, limb.grid())).any():
            pass
        return cls(limb, truth)

    def wearer(self, style: str, seed: int = 0) -> Participant:
        return Participant(self.truth, style, seed, grid=self.limb.grid(), limb=self.limb)

    def mapped(
        self, style: str, seed: int, printed_grid: bool = False, **settings: Any
    ) -> Calibration:
        """A finished session with the wearer of this limb, who may be touched anywhere on it."""
        if printed_grid:
            grid, points = self.limb.grid(), ManualGrid(self.limb).points()
            settings["surface"] = Surface(
                grid, sites=tuple(site_of(p, grid, self.limb) for p in points)
            )
        calibration = Calibration(limb=self.limb, seed=seed, **settings)
        wearer = self.wearer(style, seed)
        while probe := calibration.ask():
            calibration.tell(wearer.feel_patches([wearer.grid.patch(site) for site in probe.sites]))
        return calibration


def limbs(study: Study) -> Table:
    jobs = [
        partial(_session, (study.seed, index), style, study.scale.limb_answers, *method)
        for style in WEARERS
        for method in study.methods(METHODS)
        for index in range(study.scale.limbs)
    ]
    rows = study.folder.run("limbs", jobs)
    return summarise("Whole limbs", rows, ["wearer", "method"], FIGURES, note=NOTE)


def _session(
    seed: tuple[int, int], style: str, answers: int, name: str, settings: dict[str, Any], _: str
) -> list[Row]:
    if settings.get("goal") == "socket":
        answers = round(SOCKET_SHARE * answers)
    stump = Stump.drawn(*seed)
    calibration = stump.mapped(style, seed[1], max_answers=answers, **settings)
    row = {
        "map": seed[1],
        "wearer": style,
        "method": name,
        "answers": len(calibration.observations),
    }
    estimate = calibration.estimate()
    return [row | map_figures(stump, estimate) | socket_figures(stump, estimate)]


def map_figures(stump: Stump, estimate: Estimate) -> Row:
    assert estimate.felt is not None
    areas = stump.limb.cell_areas_mm2(estimate.grid)
    felt, missed = felt_masks(stump.truth), []
    for true, chances in zip(felt, estimate.felt, strict=False):
        # Turned so that the seam cuts through as little as it can.
        true, found = np.roll([true, chances > 0.5], -true.sum(axis=0).argmin(), axis=-1)
        regions = ndimage.label(true)[0].ravel()
        whole_mm2, found_mm2 = (np.bincount(regions, (areas * x).ravel()) for x in (true, found))
        missed += list((found_mm2 < FOUND_SHARE * whole_mm2)[whole_mm2 >= LEAST_REGION_MM2])
    return {
        "error": felt_error_percent(stump.truth, estimate.felt, areas),
        "expected": estimate.finger_error_percent,
        "missed": 100 * float(np.mean(missed)) if missed else None,
        "gap_mm": estimate.gap_mm,
        "refused": bool(estimate.doubt),
        "baseline": 100 * float(np.average(felt.any(axis=0), weights=areas)),
    }


def socket_figures(stump: Stump, estimate: Estimate) -> Row:
    """A map that is refused serves no finger."""
    try:
        socket = layout(estimate, actuators=len(FINGERS))
    except PhantomMapError:
        return {"served": 0.0, "wrong": None}
    wearer, served, wrong = stump.wearer("exact"), np.zeros((len(FINGERS), DIRECTIONS), bool), []
    shifts_mm = SHIFT_MM * np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
    for actuator in socket.active:
        finger, contact = socket.fingers[actuator], socket.contact(actuator)
        places = stump.limb.moved(contact[:2], shifts_mm.real, shifts_mm.imag).tolist()
        for way, (x_mm, y_mm) in enumerate(places):
            felt = set(wearer.feel_patches([contact._replace(x_mm=x_mm, y_mm=y_mm)]))
            served[finger - 1, way] |= felt == {finger}
            wrong.append(bool(felt - {finger}))
    present = felt_masks(stump.truth).any(axis=(1, 2))
    return {"served": 100 * float(served[present].mean()), "wrong": 100 * float(np.mean(wrong))}
