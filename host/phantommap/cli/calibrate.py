"""`phantommap calibrate`"""

import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phantommap.cli.common import (
    EXISTING_FILE,
    FILE,
    Millimetres,
    Numbers,
    json_option,
    next_step,
    print_json,
    quoted,
)
from phantommap.cli.limb import Limb, limb_options
from phantommap.cli.method_options import (
    method_option,
    modalities_on,
    modality_option,
    settings_with,
)
from phantommap.cli.ports import port_option
from phantommap.cli.simulated import Simulation, participant_options
from phantommap.cli.svm_options import svm_options
from phantommap.errors import PhantomMapError
from phantommap.maps.answers import MAX_ANSWERS
from phantommap.maps.geometry import MAX_SIDE_MM
from phantommap.report.paper import PAPERS
from phantommap_protocol.codes import MAX_SITES

if TYPE_CHECKING:
    from phantommap.session.examiner import Examiner
    from phantommap.session.manual import ManualGrid
    from phantommap.session.record import Session


@click.command()
@click.argument("path", metavar="SESSION", type=FILE)
@port_option
@click.option("--manual", is_flag=True, help="No hardware: press by hand, on a printed grid.")
@method_option
@click.option(
    "--answers",
    type=click.IntRange(1, MAX_ANSWERS),
    metavar="N",
    help="The most answers in the whole session. [default: 100 per placement]",
)
@click.option(
    "--sites",
    type=click.IntRange(1, MAX_SITES),
    metavar="N",
    help="Touch up to this many sites at once, if the wearer can tell them apart. [default: 1]",
)
@click.option(
    "--until",
    type=click.FloatRange(0, 100),
    metavar="ERROR",
    help="Stop early, once the expected error is this many percent.",
)
@click.option(
    "--from", "earlier", type=EXISTING_FILE, metavar="SESSION", help="Start from an earlier map."
)
@click.option(
    "--place",
    type=Numbers(2, 3),
    metavar="X,Y[,TURN]",
    help="Where the array now is: its top left corner in mm from the landmark, and degrees "
    "clockwise about its centre. [default: where it last was, or 0,0]",
)
@modality_option("pressure, if the board has it")
@click.option(
    "--seed", type=click.IntRange(0, 2**31), metavar="N", help="Fix the questions' order."
)
@limb_options
@click.option(
    "--length",
    type=Millimetres(20, MAX_SIDE_MM),
    help="With --manual: from the landmark to the limb's end. [default: 100]",
)
@click.option(
    "--spacing",
    type=Millimetres(5, 20),
    help="With --manual: between the grid's points. [default: 10]",
)
@click.option(
    "--paper",
    type=click.Choice(list(PAPERS), case_sensitive=False),
    default="a4",
    help="With --manual: what the grid is printed on. [default: a4]",
)
@participant_options
@svm_options
@json_option
def command(
    path: Path,
    port: str | None,
    manual: bool,
    method: str | None,
    answers: int | None,
    sites: int | None,
    until: float | None,
    earlier: Path | None,
    place: tuple[float, ...] | None,
    modality: str | None,
    seed: int | None,
    limb: Limb,
    length: int | None,
    spacing: int | None,
    paper: str,
    simulation: Simulation | None,
    svm_settings: dict[str, Any],
    as_json: bool,
) -> None:
    """Find the wearer's map, with an array or by hand.

    Every answer is saved at once, and the same command resumes. A session on an array starts with
    `comfort` if it lacks one.

    \b
    Example:
      phantommap calibrate p01.jsonl --wearer P01 --side left
      phantommap calibrate p02.jsonl --manual --circumference 240 --length 150
      phantommap calibrate try.jsonl --port sim:dense --participant map.png
    """
    from phantommap.cli.map_summary import print_summary, summarise
    from phantommap.cli.screen import Screen
    from phantommap.cli.sitting import sitting
    from phantommap.maps.limb import Limb as Shape
    from phantommap.session import plan
    from phantommap.session.calibrate import Mapping
    from phantommap.session.journal import is_new
    from phantommap.session.manual import ManualGrid
    from phantommap.session.record import Session, read_session

    if manual and (port or place or modality):
        raise PhantomMapError("--manual uses no board. Leave out --port, --place and --modality.")
    header = limb.header(path, may_ask=not simulation)
    before = Session(path, header) if is_new(path) else read_session(path)
    if before.coverages and before.coverages[-1].spacing_mm and not (port or place or modality):
        manual = True
    if not manual and (length or spacing):
        raise PhantomMapError("--length and --spacing describe the printed grid. Add --manual.")
    if seed is None and not before.coverages and not simulation:
        seed = secrets.randbits(31)  # or a returning wearer would meet blanks at the same moments
    settings = settings_with(
        before.settings, method, svm_settings, max_sites=sites, seed=seed, until_error_percent=until
    )
    plan.check_settings(settings, stops_early=until is not None, has_prior=earlier is not None)
    prior = plan.prior_from(earlier, before) if earlier else None

    with sitting(path, port, simulation, header, manual) as sit:
        session = sit.journal.session
        if manual:
            coverage = plan.by_hand(session, length, spacing)
            touch = None
        else:
            coverage = plan.on_array(session, sit.device, place, settings)
            board = sit.device.board
            kept = settings.modality if settings.modality in board.modalities else None
            touch = modalities_on(board, modality or kept)[0]
        sit.admit_answers()
        sit.journal.append(*plan.changes(session, settings, coverage, prior, answers, touch))

        grid = ManualGrid(Shape.cylinder(*coverage.size_mm), coverage.spacing_mm or 0)
        with sit.questions([touch]) if touch else sit.by_hand(grid) as examiner:
            if manual:
                _hand_out(grid, session, examiner, paper)
            mapping = Mapping(examiner)
            if isinstance(examiner.person, Screen):
                examiner.person.live_map = mapping.estimate
                examiner.person.several_expected = settings.max_sites > 1
            finished = mapping.run()

    estimate = mapping.estimate()
    summary = summarise(session, settings.method, estimate)
    if as_json:
        print_json(summary | {"finished": finished})
    elif finished:
        print_summary(summary, estimate)
    else:
        click.echo(f"Stopped early. Answers saved in {path}: {summary['answers']}.")
    if not finished:
        next_step("run the same command to go on")
    elif estimate.doubt:
        next_step(f"phantommap report {quoted(path)} shows the answers")
    else:
        next_step(f"phantommap report {quoted(path)}; then layout or assign to fit a socket")


def _hand_out(grid: "ManualGrid", session: "Session", examiner: "Examiner", paper: str) -> None:
    """Write the grid once per size. Its name holds the size, so an old print is never reused."""
    size = f"{grid.width_mm:g}x{grid.height_mm:g}-{grid.spacing_mm}mm-{paper}"
    sheet = session.path.with_name(f"{session.path.stem}-grid-{size}.pdf")
    if not sheet.exists():
        from phantommap.report.grid_sheet import write_grid

        write_grid(
            sheet, grid, session, paper=paper, forbidden=dict.fromkeys(examiner.pain, "pain")
        )
    examiner.rest(
        f"Print {sheet} at 100% and check its scale bar. Punch out the dots, tape the sheet "
        "round the limb with its corner on the landmark, and press through the holes. The wearer "
        "should not watch."
    )
