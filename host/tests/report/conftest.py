from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from phantommap.fitting.result import Fitting
from phantommap.learn.questions import Estimate
from phantommap.maps.answers import Answer
from phantommap.maps.board import load_board
from phantommap.maps.geometry import Patch, Placement
from phantommap.maps.limb import Limb
from phantommap.session.events import FORMAT_VERSION, Coverage, Header, Settings, Trial
from phantommap.session.journal import open_journal


@pytest.fixture
def labels():
    """Thumb, index and ring. It is lopsided, so that a mirrored or turned picture differs."""
    labels = np.zeros((100, 100), np.int8)
    labels[10:40, 10:50] = 1
    labels[10:30, 60:90] = 2
    labels[60:90, 20:40] = 4
    return labels


@pytest.fixture(scope="session")
def stump():
    girths = {0: 260, 60: 235, 110: 190}
    return Limb.from_girths(girths, 140).named("right", "elbow crease")


@pytest.fixture(scope="session")
def stump_map(stump):
    """Discs of 20 mm radius. The thumb crosses the seam and shares skin with the index, the ring
    finger covers the tip, and there is no little finger. Skin near 200, 10 was not examined."""
    grid = stump.grid()
    centres = (5, 60), (30, 60), (130, 45), (150, 150), (0, -100), (70, 100)
    away_mm = np.stack([stump.distance_mm(at, stump.centres_mm(grid)) for at in centres])
    felt = 1 / (1 + np.exp((away_mm - 20) / 2))
    labels = np.where(felt[:5].max(axis=0) > 0.5, felt[:5].argmax(axis=0) + 1, 0).astype(np.int8)
    examined = stump.distance_mm((200, 10), stump.centres_mm(grid)) > 25
    found = {"gap_mm": 61.0, "expected_error_percent": 4.0, "finger_error_percent": 22.0}
    return Estimate(labels, grid=grid, limb=stump, felt=felt, examined=examined, **found)


@pytest.fixture
def fitting():
    fingers = [0] * 24
    fingers[0], fingers[4], fingers[19], fingers[23] = 1, 2, 4, 5
    return Fitting(
        load_board("servo-4x6"),
        Placement(7, 11),
        tuple(fingers),
        tuple(0.95 * bool(finger) for finger in fingers),
        substitutes=(23,),
        keep_out=(Patch(125, 50, 12, 30),),
        emg_areas=(Patch(50, 130, 30, 20),),
    )


@pytest.fixture
def make_session(tmp_path, labels):
    """A journal with an exact answer every 10 mm, then the given events."""

    def make(*events, name="p01.jsonl", days_ago=0, labels=labels, method="paper", **header):
        time = datetime(2027, 6, 15, 12, tzinfo=UTC) - timedelta(days=days_ago)
        header = Header(FORMAT_VERSION, **{"pseudonym": "P01", "side": "left", **header}, time=time)
        trials = [
            Trial("map", "map", (Patch(x, y, 2, 2),), answer)
            for x in range(5, 100, 10)
            for y in range(5, 100, 10)
            for finger in [int(labels[y, x])]
            for answer in [Answer("fingers", (finger,)) if finger else Answer("stump")]
        ]
        with open_journal(tmp_path / name, header) as journal:
            journal.append(Settings(method), Coverage(Placement(), (100, 100)), *trials, *events)
        return journal.session

    return make
