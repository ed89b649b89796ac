"""`phantommap recheck`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from phantommap.cli.common import (
    EXISTING_FILE,
    json_option,
    next_step,
    print_json,
    print_table,
    quoted,
)
from phantommap.cli.method_options import modalities_on, modality_option
from phantommap.cli.ports import port_option
from phantommap.cli.simulated import Simulation, participant_options
from phantommap.cli.worn_socket import apply_option, may_ask, put_into_use, step_to_daily_use
from phantommap.fitting.result import Fitting
from phantommap.maps.fingers import NAMES

if TYPE_CHECKING:
    from phantommap.fitting.shift import Finding


@click.command()
@click.argument("path", metavar="SESSION", type=EXISTING_FILE)
@port_option
@modality_option("pressure, if the socket has it")
@apply_option
@participant_options
@json_option
def command(
    path: Path,
    port: str | None,
    modality: str | None,
    apply: bool | None,
    simulation: Simulation | None,
    as_json: bool,
) -> None:
    """Check in at most 12 questions whether the socket has shifted.

    If an actuator is no longer felt as its finger, this says where the socket seems to sit, and
    offers a profile corrected for there. `upload --rollback` restores the one before.

    \b
    Example:
      phantommap recheck p01.jsonl
    """
    from phantommap.cli.sitting import sitting
    from phantommap.session.profile import fitting_on
    from phantommap.session.recheck import recheck, shift_test

    with sitting(path, port, simulation) as sit:
        session = sit.journal.session
        fitting = fitting_on(session, sit.device)
        modality = modalities_on(fitting.board, modality)[0]
        test = shift_test(session, fitting, modality)
        with sit.questions([modality]) as examiner:
            finding, questions = recheck(examiner, test, modality)
        corrected = finding.corrected
        if not as_json:
            _print(finding, fitting, questions, session.simulated)
        if corrected and may_ask(apply):
            apply = click.confirm("Upload the corrected profile?", err=True)
        applied = bool(corrected and apply)
        if corrected and applied:
            put_into_use(sit, corrected, "recheck")
        step = step_to_daily_use(sit, applied)

    if as_json:
        print_json(
            {
                "questions": questions,
                "alarm": finding.alarm,
                "harm_chance": round(finding.harm_chance, 3),
                "moved": finding.moved,
                "shift_mm": finding.shift_mm,
                "spread_mm": round(finding.spread_mm, 1),
                "fingers": fitting.fingers,
                "corrected_fingers": corrected and corrected.fingers,
                "applied": applied,
                "simulated": session.simulated,
            }
        )
    elif corrected:
        click.echo("Uploaded the corrected profile." if applied else "The profile is unchanged.")
    if finding.alarm and not applied:
        step = f"put the socket on again, then phantommap recheck {quoted(path)}"
        step += "; --apply corrects the profile instead" if corrected else ""
    next_step(step)


def _print(finding: "Finding", fitting: Fitting, questions: int, simulated: bool) -> None:
    answers = f"{questions} {'simulated ' * simulated}answer{'s' * (questions != 1)}"
    if not finding.alarm:
        click.echo(f"From {answers}: no sign that any actuator is felt as the wrong finger.")
        return
    click.echo(f"From {answers}: NOT every actuator is felt as its finger.")
    if finding.moved:
        click.echo(
            f"The socket seems to sit {_where(finding.shift_mm)}, seen from outside with the "
            f"distal end down, give or take {finding.spread_mm:.0f} mm."
        )
    elif any(fitting.found_shift_mm):
        click.echo("The socket seems to be back where it was fitted.")
    else:
        click.echo("No shift explains it. If it happens again, the map may have changed.")
    corrected = finding.corrected
    if corrected is None:
        click.echo("No actuator can be trusted as the socket sits now.")
        return
    click.echo()
    pairs = enumerate(zip(fitting.fingers, corrected.fingers, strict=True))
    print_table(
        ("Actuator", "Now", "Corrected"),
        ((actuator, _role(old), _role(new)) for actuator, (old, new) in pairs if old != new),
    )
    if lost := [NAMES[finger] for finger in corrected.unserved if finger not in fitting.unserved]:
        click.echo(
            f"\nThat leaves no actuator for: {', '.join(lost)}.\n"
            "Putting the socket on again is better."
        )


def _where(shift_mm: tuple[float, float]) -> str:
    ways = (("to the left", "to the right"), ("towards the body", "towards the distal end"))
    parts = [f"{abs(mm):g} mm {way[mm > 0]}" for mm, way in zip(shift_mm, ways, strict=True) if mm]
    return " and ".join(parts) or "slightly off"


def _role(finger: int) -> str:
    return NAMES[finger] if finger else "unused"
