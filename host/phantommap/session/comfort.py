"""Measuring comfort on the board of a sitting."""

from collections.abc import Sequence

from phantommap.errors import PhantomMapError
from phantommap.maps.geometry import Placement
from phantommap.session import areas
from phantommap.session.levels import Levels
from phantommap.session.rig import modalities_on
from phantommap.session.sitting import Sitting
from phantommap.session.staircase import NOTICE, Staircase


def comfort(
    sit: Sitting,
    modality: str | None = None,
    actuators: Sequence[int] = (),
    place: Placement | None = None,
) -> Levels:
    """Find the faintest and the strongest comfortable levels, by modality and actuator.

    A fitted socket gets a range for each actuator in use, or for those named. Any other array gets
    one range. `place` says where the board now is.
    """
    board = sit.attached().board
    modalities = modalities_on(board, modality)
    if strays := [a for a in actuators if board.is_matrix or not 0 <= a < board.count]:
        raise PhantomMapError(
            f"{board.name} has no actuator {strays[0]} with a range of its own. Name another, or "
            "none.",
            option="actuators",
        )
    if place:
        areas.place(sit.journal, board, place)
    fitting = sit.history.fitting(board)
    chosen = list(dict.fromkeys(actuators or (fitting.active if fitting else ())))
    with sit.on_board() as (examiner, rig):
        examiner.pause(f"{NOTICE}{sit.place_notice(rig)}")
        staircase = Staircase(examiner, rig)
        for each in modalities:
            if chosen:
                staircase.for_actuators(each, chosen, whole=not actuators)
            else:
                staircase.for_array(each)
        staircase.listen_after()
    return dict(sorted(rig.levels.items(), key=lambda e: (e[0][0], e[0][1] is None, e[0][1])))
