"""Fit a socket whose actuators are fixed: where it goes, and which finger each one stands for."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from phantommap.errors import PhantomMapError
from phantommap.fitting.choice import STRENGTH_REWARD, appraise, choose, chosen_fingers, survey
from phantommap.fitting.needs import ORDINARY, Needs
from phantommap.fitting.result import Fitting
from phantommap.fitting.skin import Floats, Skin, absent_fingers
from phantommap.fitting.spare_skin import emg_areas, free_chance, substitute_site
from phantommap.learn.questions import Estimate
from phantommap.maps.board import Board
from phantommap.maps.fingers import FINGERS, LABEL_COUNT, NOTHING
from phantommap.maps.geometry import Grid, Placement

MOVE_MM = 10.0
SHORTLIST = 150  # positions that are weighed in full


def assign(
    estimate: Estimate,
    board: Board,
    needs: Needs = ORDINARY,
    *,
    placement: Placement | None = None,
    move_mm: float = MOVE_MM,
) -> Fitting:
    """The best use of a fixed socket, up to `move_mm` from `placement`.

    Without a placement it may go anywhere on the map, and overhang the map's edge by `move_mm`.
    """
    if board.is_matrix:
        raise PhantomMapError(
            f"{board.name} is a rig for finding the map, not a socket. Name a socket, such as "
            "servo-4x6 or hybrid-3x5, or design one with `phantommap layout`."
        )
    start = placement or _centred(estimate.grid, board)
    contacts = [start.to_limb(board.contact(a), board.size_mm) for a in range(board.count)]
    centres_mm = np.array([contact[:2] for contact in contacts])
    skin = Skin(estimate, (contacts[0].width_mm, contacts[0].height_mm), needs)

    slack_mm = (0.0, 0.0) if placement else _slack_mm(estimate.grid, board)
    move = _best_move(skin, centres_mm, _moves_mm(slack_mm, move_mm))
    centres_mm = centres_mm + move
    fingers = chosen_fingers(appraise(skin.felt_shifted(centres_mm), skin.allowed(centres_mm)))

    substitutes = []
    if needs.substitute:
        for finger in sorted(set(FINGERS) - set(fingers.tolist())):
            site = substitute_site(skin, centres_mm, centres_mm[fingers > 0])
            if site is not None:
                fingers[site] = finger
                substitutes.append(site)
    moved = replace(start, x_mm=start.x_mm + float(move[0]), y_mm=start.y_mm + float(move[1]))
    return finish(skin, board, moved, centres_mm, fingers.tolist(), substitutes)


def finish(
    skin: Skin,
    board: Board,
    placement: Placement,
    centres_mm: Floats,
    fingers: Sequence[int],
    substitutes: Sequence[int],
) -> Fitting:
    """Write up a choice of fingers, with its chances and the room left for electrodes."""
    chances = skin.felt_shifted(centres_mm).mean(axis=1)[np.arange(len(fingers)), fingers]
    chances[np.array(fingers) == NOTHING] = 0
    chances[list(substitutes)] = free_chance(skin, centres_mm[list(substitutes)])
    fitting = Fitting(
        board,
        placement,
        tuple(fingers),
        tuple(round(chance, 3) for chance in chances.tolist()),
        tuple(substitutes),
        keep_out=skin.needs.keep_out,
        absent=absent_fingers(skin.estimate),
        shift_mm=skin.needs.shift_mm,
    )
    if not fitting.active:
        raise nothing_fits(skin)
    return replace(fitting, emg_areas=emg_areas(skin, fitting))


def nothing_fits(skin: Skin) -> PhantomMapError:
    if len(absent_fingers(skin.estimate)) == len(FINGERS):
        cause = "The map has no finger. Calibrate another part of the limb"
    else:
        cause = (
            "No actuator would reliably be felt as one finger: the patches are too small, too "
            "uncertain or kept out. Ask more questions with `phantommap calibrate`"
        )
    return PhantomMapError(
        cause + ("." if skin.needs.substitute else ", or add --substitute for sites to learn.")
    )


def _centred(grid: Grid, board: Board) -> Placement:
    return Placement(
        grid.left_mm + (grid.width_mm - board.size_mm[0]) / 2,
        grid.top_mm + (grid.height_mm - board.size_mm[1]) / 2,
    )


def _slack_mm(grid: Grid, board: Board) -> tuple[float, float]:
    """How far a centred array can move each way and still cover as much of the map."""
    across_mm = grid.width_mm if grid.wraps else abs(grid.width_mm - board.size_mm[0])
    return across_mm / 2, abs(grid.height_mm - board.size_mm[1]) / 2


def _moves_mm(slack_mm: tuple[float, float], move_mm: float) -> Floats:
    """(n, 2): every whole-millimetre move allowed, shortest first."""
    spans = [np.arange(-int(slack + move_mm), int(slack + move_mm) + 1.0) for slack in slack_mm]
    moves = np.stack(np.meshgrid(*spans), axis=-1).reshape(-1, 2)
    moves = moves[np.hypot(*np.maximum(np.abs(moves) - slack_mm, 0).T) <= move_mm]
    return moves[np.hypot(*moves.T).argsort(kind="stable")]


def _best_move(skin: Skin, centres_mm: Floats, moves_mm: Floats) -> Floats:
    if len(moves_mm) > SHORTLIST:
        promise = _promise(skin, centres_mm, moves_mm)
        moves_mm = moves_mm[np.sort(np.argsort(-promise, kind="stable")[:SHORTLIST])]
    moved_mm = centres_mm + moves_mm[:, None]
    candidates = appraise(skin.felt_shifted(moved_mm), skin.allowed(moved_mm))
    earned = [choose(candidates.subset(np.array(move))).earned for move in range(len(moves_mm))]
    return moves_mm[np.argmax(earned)]


def _promise(skin: Skin, centres_mm: Floats, moves_mm: Floats) -> Floats:
    """A quick guess at what each move earns, counting only each finger's best actuator in full."""
    grid = skin.grid
    usable, places = survey(skin, skin.lattice_mm(grid.cell_mm))
    fingers = np.zeros(grid.rows * grid.cols, np.intp)
    alone, extra = np.zeros((2, len(fingers)))
    fingers[usable] = places.fingers
    alone[usable] = places.right.mean(axis=-1) - places.cost
    extra[usable] = np.maximum(STRENGTH_REWARD - places.cost, 0)

    best = np.zeros((len(moves_mm), LABEL_COUNT))
    extras = np.zeros(len(moves_mm))
    every = np.arange(len(moves_mm))
    for centre_mm in centres_mm:
        cells = (centre_mm + moves_mm - (grid.left_mm, grid.top_mm)) / grid.cell_mm
        cols, rows = np.floor(cells + 0.5).astype(np.intp).T
        cols = cols % grid.cols if grid.wraps else cols.clip(0, grid.cols - 1)
        place = rows.clip(0, grid.rows - 1) * grid.cols + cols
        best[every, fingers[place]] = np.maximum(best[every, fingers[place]], alone[place])
        extras += extra[place]
    return best.sum(axis=1) + extras
