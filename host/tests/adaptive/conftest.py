import pytest

from phantommap import Calibration
from phantommap.sim.participant import Participant


def _run(truth, style="exact", calibration=None, stop_at=None, **settings):
    """Lets a simulated wearer answer until the session ends or holds `stop_at` answers."""
    calibration = calibration or Calibration(**settings)
    grid = calibration.surface.grid
    wearer = Participant(truth, style, seed=1, grid=grid)
    while len(calibration.observations) != stop_at and (probe := calibration.ask()) is not None:
        calibration.tell(wearer.feel_patches([grid.patch(site) for site in probe.sites]))
    return calibration


@pytest.fixture(scope="session")
def run():
    return _run
