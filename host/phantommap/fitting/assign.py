"""Fit a socket whose actuators are fixed: where it goes, and which finger each one stands for."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from phantommap.errors import PhantomMapError
from phantommap.fitting.choice import (
    STRENGTH_UTILITY,
    appraise_at,
    chosen_fingers,
    select,
    usable_places,
)
from phantommap.fitting.needs import ORDINARY, Needs
from phantommap.fitting.result import Fitting, contacts_on
from phantommap.fitting.search import Search
from phantommap.fitting.skin import MIXED, ContactMap, Floats, Indices, finger_cells
from phantommap.fitting.spare_skin import free_chance, learnable, substitute_site, with_electrodes
from phantommap.learn.questions import Estimate
from phantommap.maps.board import Board
from phantommap.maps.fingers import FINGERS, LABEL_COUNT, NOTHING
from phantommap.maps.geometry import Grid, Placement
from phantommap.maps.limb import Limb

MOVE_MM = 10.0
SHORTLIST = 150  # positions that are weighed in full
MIXED_SHARE = 0.75  # of a finger's skin, from which it is said to be felt only with others


def assign(
    estimate: Estimate,
    board: Board,
    needs: Needs = ORDINARY,
    *,
    placement: Placement | None = None,
    move_mm: float = MOVE_MM,
    masked: Collection[int] = (),
) -> Fitting:
    """The best use of a fixed socket, up to `move_mm` from `placement`.

    Without a placement it may go anywhere on the map, and overhang the map's edge by `move_mm`.
    `masked` actuators stay unused wherever it goes.
    """
    if board.is_matrix:
        raise PhantomMapError(
            f"{board.name} is a rig for finding the map, not a socket. Name a socket, such as "
            "servo-4x6 or hybrid-3x5, or design one with `phantommap layout`."
        )
    limb, start = estimate.limb, placement or _centred(estimate.grid, board)
    at_start, touched_mm = contacts_on(limb, board, start), estimate.touched_mm
    if placement and not move_mm and touched_mm is not None and len(touched_mm):
        away_mm = limb.distance_mm(np.array(at_start)[:, None, :2], touched_mm).min(axis=1)
        # These very contacts were asked about, so the gaps between them cast no doubt on them.
        estimate = replace(estimate, touched_mm=None) if np.median(away_mm) < 1.5 else estimate
    contacts = ContactMap(estimate, at_start[0][2:], needs)
    unmasked = np.setdiff1d(np.arange(board.count), list(masked))
    if not len(unmasked):
        raise nothing_fits(contacts)
    if placement is None or move_mm:
        slack_mm = (0.0, 0.0) if placement else _slack_mm(estimate.grid, board)
        placement = _best_placement(contacts, board, unmasked, start, _moves_mm(slack_mm, move_mm))
    centres_mm = _centres_mm(limb, board, placement)
    fingers = np.zeros(board.count, np.intp)
    fingers[unmasked] = chosen_fingers(appraise_at(contacts, centres_mm[unmasked]))

    substitutes = []
    if needs.substitute:
        spare = learnable(contacts, centres_mm)
        spare[list(masked)] = False
        for finger in sorted(set(FINGERS) - set(fingers.tolist())):
            if len(free := np.flatnonzero(spare & (fingers == NOTHING))):
                site = free[substitute_site(contacts, centres_mm[free], centres_mm[fingers > 0])]
                fingers[site] = finger
                substitutes.append(int(site))
    return finish(contacts, board, placement, fingers.tolist(), substitutes)


def finish(
    contacts: ContactMap,
    board: Board,
    placement: Placement,
    fingers: Sequence[int],
    substitutes: Sequence[int],
) -> Fitting:
    """Write up a choice of fingers, with its chances and the room left for electrodes."""
    if not any(fingers):
        raise nothing_fits(contacts)
    estimate, needs = contacts.estimate, contacts.needs
    centres_mm = _centres_mm(contacts.limb, board, placement)
    chances = contacts.felt_shifted(centres_mm).mean(axis=1)[np.arange(len(fingers)), fingers]
    chances[np.array(fingers) == NOTHING] = 0
    chances[list(substitutes)] = free_chance(contacts, centres_mm[list(substitutes)])
    cells = dict(zip(FINGERS, finger_cells(estimate), strict=True))
    mixed = contacts.cell_chances.argmax(axis=0) == MIXED
    fitting = Fitting(
        board,
        placement,
        tuple(fingers),
        tuple(round(chance, 3) for chance in chances.tolist()),
        tuple(substitutes),
        keep_out=needs.keep_out,
        absent=tuple(finger for finger, own in cells.items() if not own.any()),
        shift_mm=needs.shift_mm,
        twist_deg=needs.twist_deg if contacts.limb.circumference_mm else 0.0,
        slide_mm=needs.slide_mm,
        mixed=tuple(f for f, own in cells.items() if mixed[own].sum() > MIXED_SHARE * own.sum()),
        search=Search.of(estimate),
        failed=needs.failed,
    )
    return with_electrodes(contacts, fitting.on(contacts.limb, placement))


def nothing_fits(contacts: ContactMap) -> PhantomMapError:
    estimate = contacts.estimate
    if finger_cells(estimate).any():
        cause = (
            "No actuator would reliably be felt as one finger: the patches are too small, too "
            "uncertain, shared between fingers or kept out. Ask more questions with "
            "`phantommap calibrate`"
        )
    else:
        missing = Search.of(estimate).not_found(FINGERS)
        cause = f"{missing} Ask more questions, or calibrate another part of the limb"
    if contacts.needs.substitute:
        return PhantomMapError(f"{cause}.")
    return PhantomMapError(f"{cause}, or ask for substitute sites to learn.", option="substitute")


def _centres_mm(limb: Limb, board: Board, placement: Placement) -> Floats:
    return np.array([contact[:2] for contact in contacts_on(limb, board, placement)])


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


def _best_placement(
    contacts: ContactMap, board: Board, unmasked: Indices, start: Placement, moves_mm: Floats
) -> Placement:
    # A move round the limb takes every contact equally far in x, but one along it fans them out.
    limb = contacts.limb
    slides_mm, slide = np.unique(moves_mm[:, 1], return_inverse=True)
    slid = (replace(start, y_mm=start.y_mm + slide_mm) for slide_mm in slides_mm.tolist())
    slid_mm = np.array([_centres_mm(limb, board, placement) for placement in slid])
    # Where the limb is too narrow for it, an array would lap over itself.
    fits = np.ptp(slid_mm[..., 0], axis=1) < (limb.circumference_mm or np.inf)
    fits &= limb.girth_mm(slid_mm[..., 1].max(axis=1) - 0.5) > 1e-6
    if not fits.any():
        raise PhantomMapError(
            f"{board.name} fits nowhere on this limb: it would lap over itself or pass the end. "
            "Choose a smaller array, or design a socket with `phantommap layout`."
        )
    slid_mm = slid_mm[:, unmasked]
    twists_mm, slide = (moves_mm * (1, 0))[fits[slide]], slide[fits[slide]]
    if len(slide) > SHORTLIST:
        rough = _rough_utility(contacts, slid_mm, slide, twists_mm)
        shortlist = np.sort(np.argsort(-rough, kind="stable")[:SHORTLIST])
        twists_mm, slide = twists_mm[shortlist], slide[shortlist]
    places = appraise_at(contacts, slid_mm[slide] + twists_mm[:, None])
    best = np.argmax([select(places.subset(np.array(i))).utility for i in range(len(slide))])
    x_mm, y_mm = start.x_mm + twists_mm[best, 0], start.y_mm + slides_mm[slide[best]]
    return replace(start, x_mm=float(limb.wrapped(x_mm)), y_mm=float(y_mm))


def _rough_utility(
    contacts: ContactMap, slid_mm: Floats, slide: Indices, twists_mm: Floats
) -> Floats:
    """Of each move, counting only each finger's best actuator in full."""
    grid, window = contacts.grid, contacts.window
    corners_mm = contacts.limb.centres_mm(grid).reshape(-1, 2) - grid.cell_mm / 2
    centres_mm, places = usable_places(contacts, corners_mm)
    fingers, (alone, extra) = np.zeros(window.shape, np.intp), np.zeros((2, *window.shape))
    usable = window.index(centres_mm)
    fingers[usable] = places.fingers
    alone[usable] = places.right.mean(axis=-1) - places.cost
    extra[usable] = np.maximum(STRENGTH_UTILITY - places.cost, 0)

    best, extras = np.zeros((len(slide), LABEL_COUNT)), np.zeros(len(slide))
    every = np.arange(len(slide))
    for actuator in range(slid_mm.shape[1]):
        place = window.index(slid_mm[slide, actuator] + twists_mm)
        best[every, fingers[place]] = np.maximum(best[every, fingers[place]], alone[place])
        extras += extra[place]
    return best.sum(axis=1) + extras
