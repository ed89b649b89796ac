"""From a journal to its map, and how far that map can be trusted."""

import zlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phantommap.errors import PhantomMapError
from phantommap.learn.calibration import Calibration
from phantommap.learn.names import SVM_METHODS
from phantommap.learn.questions import Estimate, Method, Observation, Probe
from phantommap.learn.validation import Validation
from phantommap.maps.fingers import FINGERS, LABEL_COUNT, NAMES, PALM, UNKNOWN
from phantommap.maps.geometry import MAX_SIDE_MM, Grid
from phantommap.maps.limb import Limb
from phantommap.session.events import Prior, Settings
from phantommap.session.history import history_of
from phantommap.session.record import Session
from phantommap.session.surface import mapped_surface, site_of

BUILT_IN = ("adaptive", *SVM_METHODS)


@dataclass(frozen=True)
class FoundMap:
    """What `calibrate` and `fit` return. With `estimate.doubt`, the answers support no map."""

    session: Session
    method: str
    estimate: Estimate
    finished: bool = True  # False if the operator quit
    validation: Validation | None = None

    @property
    def warnings(self) -> list[str]:
        """What was assumed of the limb's other sessions, and which sockets need an upload."""
        history = history_of(self.session)
        warnings = [*history.problems, *history.notices, *history.warnings]
        if self.session.pain and not self.session.path.exists():
            warnings.append("The sheet's painful points protect nobody until it is saved.")
        return warnings

    def summary(self) -> dict[str, Any]:
        """Plain values, for JSON. Areas are of true skin; two-finger skin counts for both."""
        estimate, trials = self.estimate, self.session.trials_for("map")
        assert estimate.felt is not None
        parts = np.reshape([*FINGERS, PALM], (-1, 1, 1))
        felt = ((estimate.felt > 0.5) & (estimate.labels != UNKNOWN)) | (estimate.labels == parts)
        cells_mm2 = estimate.limb.cell_areas_mm2(estimate.grid)
        *fingers_mm2, palm_mm2 = np.rint((felt * cells_mm2).sum(axis=(1, 2))).tolist()
        figures = {
            "area_mm2": {NAMES[f]: mm2 for f, mm2 in zip(FINGERS, fingers_mm2, strict=True)},
            "palm_mm2": palm_mm2,
            "shared_mm2": float(np.rint(cells_mm2[felt[:-1].sum(axis=0) > 1].sum())),
            "finger_error_percent": estimate.finger_error_percent,
        }
        return {
            "method": self.method,
            "answers": len(trials),
            "simulated": self.session.simulated,
            "doubt": estimate.doubt,
            "expected_error_percent": estimate.expected_error_percent,
            **(dict.fromkeys(figures) if estimate.doubt else figures),
            "surveyed": bool(estimate.surveyed),
            "gap_mm": estimate.gap_mm,
            "unexamined_percent": unexamined_percent(estimate),
            "findings": estimate.findings,
        }


def estimate_map(session: Session, settings: Settings | None = None) -> Estimate:
    """The session's map, by its own method unless other settings are given."""
    return answered_calibration(session, settings or trusted_settings(session)).estimate()


def visit_map(session: Session) -> Estimate:
    """The map for comparing visits: from this one's answers alone, on the skin that it had.

    A map that began as an earlier one would agree with it, and later pain would seem a change.
    """
    calibration = answered_calibration(replace(session, prior=None), trusted_settings(session))
    calibration.surface = mapped_surface(session, as_then=True)
    return calibration.estimate()


def trusted_settings(session: Session) -> Settings:
    """A file never names code to run: in place of a user's own method, the default learns."""
    stored = session.settings
    if stored.method in BUILT_IN:
        return stored
    return Settings(max_sites=stored.max_sites, max_answers=stored.max_answers, seed=stored.seed)


def answered_calibration(
    session: Session, settings: Settings, method: Method | None = None
) -> Calibration:
    """A calibration that has been told everything in the journal."""
    if not session.coverages or not session.trials_for("map"):
        raise PhantomMapError(
            f"{session.path} has no answers yet. Run `phantommap calibrate` on it first."
        )
    calibration = calibration_for(session, settings, method)
    calibration.surface = mapped_surface(session)
    calibration.observations = observations_of(session, calibration.surface.grid)
    return calibration


def calibration_for(
    session: Session, settings: Settings, method: Method | None = None
) -> Calibration:
    """With no skin or answers yet. `method` is the object that `settings` can only name."""
    adaptive = settings.method == "adaptive"
    return Calibration(
        method or settings.method,
        settings.max_sites,
        settings.max_answers,
        settings.seed,
        prior=_unpack(session.prior, session.limb) if session.prior and adaptive else None,
        until_error_percent=settings.until_error_percent if adaptive else None,
        goal=settings.goal if adaptive else "map",
        **settings.options,
    )


def observations_of(session: Session, grid: Grid) -> list[Observation]:
    return [
        Observation(
            Probe(tuple(site_of(patch, grid, session.limb) for patch in trial.sites), trial.kind),
            trial.answer.felt,
        )
        for trial in session.trials_for("map")
    ]


def unexamined_percent(estimate: Estimate) -> float | None:
    """The share of the mapped skin that lies far from every touch."""
    if estimate.examined is None:
        return None
    areas_mm2 = estimate.limb.cell_areas_mm2(estimate.grid) * (estimate.labels != UNKNOWN)
    return float(100 * areas_mm2[~estimate.examined].sum() / max(areas_mm2.sum(), 1))


def as_prior(earlier: Session, limb: Limb) -> Prior:
    """An earlier session's map on the limb as it is now, in the form that a journal keeps."""
    if mismatch := limb.mismatch(earlier.limb):
        raise PhantomMapError(
            f"The map of {earlier.path} cannot be laid on this session's limb: {mismatch}. Start "
            "without it.",
            option="earlier",
        )
    estimate = estimate_map(earlier, Settings(region=earlier.settings.region))
    if estimate.doubt or estimate.probabilities is None:
        raise PhantomMapError(
            f"{earlier.path} gives no map to start from. {estimate.doubt} Start without it.",
            option="earlier",
        )
    old = estimate.grid
    corners_mm = np.add((old.left_mm, old.top_mm), [(0, 0), (old.width_mm, old.height_mm)])
    (left, top), (right, bottom) = np.rint(limb.carried_mm(corners_mm, earlier.limb)).tolist()
    wraps = old.wraps and bool(limb.circumference_mm)
    grid = Grid(int(bottom - top), int(right - left), 1.0, left, top, wraps)
    rows = ((np.arange(grid.rows) + 0.5) * old.rows / grid.rows).astype(int)
    cols = ((np.arange(grid.cols) + 0.5) * old.cols / grid.cols).astype(int)
    known = (estimate.labels != UNKNOWN) & (
        True if estimate.examined is None else estimate.examined
    )
    chances = np.rint(255 * estimate.probabilities * known)[:, rows[:, None], cols]
    packed = zlib.compress(chances.astype(np.uint8).tobytes())
    return Prior(earlier.path.name, grid, packed, earlier.simulated)


def _unpack(prior: Prior, limb: Limb) -> Estimate:
    try:
        packed = zlib.decompressobj().decompress(prior.probabilities, LABEL_COUNT * MAX_SIDE_MM**2)
        counts = np.frombuffer(packed, np.uint8).reshape(LABEL_COUNT, *prior.grid.shape)
    except (zlib.error, ValueError) as error:
        raise PhantomMapError(
            f"The session's copy of the map from {prior.source} is damaged. Restore the session "
            "from a backup."
        ) from error
    labels = np.where(counts.any(axis=0), counts.argmax(axis=0), UNKNOWN).astype(np.int8)
    weights = counts + 0.25  # what rounded to zero was unlikely, not impossible
    return Estimate(labels, weights / weights.sum(axis=0), prior.grid, limb=limb)
