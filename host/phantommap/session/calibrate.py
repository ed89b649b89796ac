"""The mapping procedure: ask until the method has heard enough."""

from phantommap.learn.questions import Estimate
from phantommap.session.examiner import Examiner
from phantommap.session.mapping import calibration_of, observations_of
from phantommap.session.person import Progress, StoppedError
from phantommap.session.surface import surface_of


class Mapping:
    """Runs or resumes the map of the examiner's session."""

    def __init__(self, examiner: Examiner) -> None:
        self._examiner = examiner
        self._session = examiner.journal.session
        self._calibration = calibration_of(self._session)
        self._pain_count = len(examiner.pain)

    def run(self) -> bool:
        """False if the operator quit before the end."""
        try:
            self._ask_all()
        except StoppedError:
            self._catch_up()
            return False
        return True

    def estimate(self) -> Estimate:
        return self._calibration.estimate()

    def _ask_all(self) -> None:
        settings, calibration = self._session.settings, self._calibration
        while (probe := calibration.ask()) is not None:
            trials = self._session.trials_for("map")
            previous = trials[-1].answer if trials else None
            self._examiner.ask(
                "map",
                probe.kind,
                [calibration.surface.grid.patch(site) for site in probe.sites],
                settings.modality or "manual",
                Progress("Finding the map", len(trials), settings.max_answers, previous),
            )
            self._catch_up()

    def _catch_up(self) -> None:
        # The method hears only what the journal holds, so a resumed session asks the same things.
        session, calibration, pain = self._session, self._calibration, self._examiner.pain
        if len(pain) != self._pain_count:
            self._pain_count = len(pain)
            circumference_mm = session.header.circumference_mm
            calibration.surface = surface_of(session.coverages, circumference_mm, pain)
        calibration.observations = observations_of(session, calibration.surface.grid)
