"""What a session says about where a socket may go."""

from collections.abc import Sequence
from dataclasses import replace

from phantommap.fitting.assign import MOVE_MM, assign
from phantommap.fitting.needs import ORDINARY, Needs
from phantommap.fitting.result import Fitting
from phantommap.learn.questions import Estimate
from phantommap.maps.board import Board
from phantommap.maps.geometry import Grid, Patch, Placement
from phantommap.session.record import Session
from phantommap.session.surface import onto
from phantommap.session.wearer import pain_areas


def needs_of(session: Session, grid: Grid, asked: Needs = ORDINARY, forget: bool = False) -> Needs:
    """What was asked for, with the wearer's pain and, unless `forget`, earlier keep-out areas."""
    earlier = session.fittings[-1].fitting.keep_out if session.fittings and not forget else ()
    touches = [trial for trial in session.trials_for("map") if len(trial.sites) == 1]
    # "Nothing" means numb skin only from someone who says "stump" for skin that merely has no map.
    tells_apart = any(trial.answer.kind == "stump" for trial in touches)
    kinds = ("other", "nothing") if tells_apart else ("other",)

    def on_map(areas: Sequence[Patch]) -> tuple[Patch, ...]:
        circumference_mm = session.header.circumference_mm
        return tuple(dict.fromkeys(onto(grid, area, circumference_mm) for area in areas))

    return replace(
        asked,
        keep_out=on_map([*earlier, *asked.keep_out, *pain_areas(session)]),
        unlearnable=on_map([trial.sites[0] for trial in touches if trial.answer.kind in kinds]),
    )


def last_socket(session: Session) -> Board | None:
    """The socket that the map was last probed with, if it was probed with one."""
    boards = (coverage.board for coverage in reversed(session.coverages))
    return next((board for board in boards if board and not board.is_matrix), None)


def assign_socket(
    session: Session,
    estimate: Estimate,
    board: Board,
    needs: Needs,
    placement: Placement | None = None,
    move_mm: float | None = None,
) -> Fitting:
    """`assign` on this limb. A socket that has a place stays there, unless `move_mm` frees it.

    One that the map was found on has a place: its answers hold for there alone.
    """
    session.check_fits_round(board)
    drilled = (event.fitting for event in session.fittings if event.by == "layout")
    places = {fitting.board.hash: fitting.placement for fitting in drilled}
    places |= {each.board.hash: each.placement for each in session.coverages if each.board}
    placement = placement or places.get(board.hash)
    if placement is None:
        return assign(estimate, board, needs, move_mm=MOVE_MM if move_mm is None else move_mm)
    if not estimate.grid.wraps:  # the map's own x may be a turn away from the one that was typed
        middle = Patch(placement.x_mm + board.size_mm[0] / 2, 0, 0, 0)
        turn_mm = onto(estimate.grid, middle, session.header.circumference_mm).x_mm - middle.x_mm
        placement = replace(placement, x_mm=placement.x_mm + round(turn_mm))
    return assign(estimate, board, needs, placement=placement, move_mm=move_mm or 0)
