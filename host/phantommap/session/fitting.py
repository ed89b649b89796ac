"""What a session says about where a socket may go."""

from collections.abc import Sequence
from dataclasses import replace

from phantommap.errors import PhantomMapError
from phantommap.fitting.needs import ORDINARY, Needs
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


def worn_placement(session: Session, board: Board) -> Placement | None:
    """Where a socket was, if the map was found on it. Its answers hold for that place alone."""
    worn = (
        c.placement for c in reversed(session.coverages) if c.board and c.board.hash == board.hash
    )
    return next(worn, None)


def check_fits_round(session: Session, board: Board) -> None:
    circumference_mm = session.header.circumference_mm
    if circumference_mm and board.size_mm[0] > circumference_mm:
        raise PhantomMapError(
            f"{board.name} is {board.size_mm[0]:g} mm wide, and the limb only {circumference_mm} "
            "mm around. Choose a narrower socket, or design one with `phantommap layout`."
        )
