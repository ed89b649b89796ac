"""What a release has stored must open in every later one. Never edit the samples."""

from pathlib import Path

from phantommap.maps.geometry import Patch, Placement
from phantommap.session.events import Answer, Settings
from phantommap.session.mapping import estimate_map
from phantommap.session.record import read_session


def test_a_journal_of_format_1_opens_whole():
    session = read_session(Path(__file__).with_name("stored") / "format-1.jsonl")
    assert (session.header.pseudonym, session.header.circumference_mm) == ("P01", 240)
    assert [t.answer for t in session.trials_for("map")] == [
        Answer("fingers", (1, 2)),
        Answer("stump"),
    ]
    assert [(t.actuator, t.expected, t.run) for t in session.trials_for("verify")] == [(0, 1, 1)]
    assert session.pain == [Patch(55, 30, 29, 35)]
    assert (session.comforts[0].strongest, session.comforts[0].seal) == (450, bytes(range(8)))
    assert session.simulated and session.prior and session.notes and session.uploads
    assert (session.settings.method, session.settings.options) == ("paper", {"alpha": 0.5})
    labels = estimate_map(session, Settings()).labels
    assert (labels[20, 10], labels[20, 50]) == (1, -1)

    # Boards store these two, so a change in how either is worked out would void their profiles.
    fitting = session.fitting_for(session.coverages[0].board)
    assert fitting.board.hash == "54fb3ed3ef12b269"
    assert fitting.placement.id == 3187782559
    assert (fitting.placement, fitting.active) == (Placement(5, 10), (0, 1))
