"""From a journal to its map."""

import zlib

import numpy as np

from phantommap.errors import PhantomMapError
from phantommap.learn.calibration import Calibration
from phantommap.learn.questions import Estimate, Observation, Probe
from phantommap.maps.fingers import LABEL_COUNT, UNKNOWN
from phantommap.maps.geometry import MAX_SIDE_MM, Grid
from phantommap.session.events import Prior, Settings
from phantommap.session.record import Session
from phantommap.session.surface import onto, surface_of
from phantommap.session.wearer import pain_areas


def estimate_map(session: Session, settings: Settings | None = None) -> Estimate:
    """The session's map, by its own method unless other settings are given."""
    return answered_calibration(session, settings).estimate()


def answered_calibration(session: Session, settings: Settings | None = None) -> Calibration:
    """As `calibration_of`, for a session that must hold answers."""
    if not session.coverages or not session.trials_for("map"):
        raise PhantomMapError(
            f"{session.path} has no answers yet. Run `phantommap calibrate` on it first."
        )
    return calibration_of(session, settings)


def calibration_of(session: Session, settings: Settings | None = None) -> Calibration:
    """A calibration that has been told everything in the journal."""
    settings = settings or session.settings
    adaptive = settings.method == "adaptive"
    calibration = Calibration(
        settings.method,
        settings.max_sites,
        settings.max_answers,
        settings.seed,
        prior=_unpack(session.prior) if session.prior and adaptive else None,
        until_error_percent=settings.until_error_percent if adaptive else None,
        **settings.options,
    )
    calibration.surface = surface_of(
        session.coverages, session.header.circumference_mm, pain_areas(session)
    )
    calibration.observations = observations_of(session, calibration.surface.grid)
    return calibration


def observations_of(session: Session, grid: Grid) -> list[Observation]:
    circumference_mm = session.header.circumference_mm
    return [
        Observation(
            Probe(tuple(grid.site(onto(grid, p, circumference_mm)) for p in t.sites), t.kind),
            t.answer.felt,
        )
        for t in session.trials_for("map")
    ]


def as_prior(earlier: Session) -> Prior:
    """An earlier session's map, in the form in which a new journal keeps it."""
    estimate = estimate_map(earlier, Settings())
    if estimate.doubt or estimate.probabilities is None:
        raise PhantomMapError(
            f"{earlier.path} gives no map to start from. {estimate.doubt} Leave --from out."
        )
    chances = np.rint(255 * estimate.probabilities * (estimate.labels != UNKNOWN))
    packed = zlib.compress(chances.astype(np.uint8).tobytes())
    return Prior(earlier.path.name, estimate.grid, packed, earlier.simulated)


def _unpack(prior: Prior) -> Estimate:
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
    return Estimate(labels, weights / weights.sum(axis=0), prior.grid)
