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
from phantommap.cli.method_options import modality_option
from phantommap.cli.ports import port_option
from phantommap.cli.simulated import Simulation, participant_options
from phantommap.cli.web import web_option
from phantommap.cli.worn_socket import apply_option, step_to_daily_use
from phantommap.maps.fingers import NAMES

if TYPE_CHECKING:
    from phantommap.fitting.shift import Finding
    from phantommap.session.recheck import Rechecked


@click.command()
@click.argument("path", metavar="SESSION", type=EXISTING_FILE)
@port_option
@modality_option("pressure, if the socket has it")
@apply_option
@participant_options
@json_option
@web_option
def command(
    path: Path,
    port: str | None,
    modality: str | None,
    apply: bool | None,
    simulation: Simulation | None,
    as_json: bool,
) -> None:
    """Check in at most 12 questions whether the socket has twisted or slid.

    If an actuator is no longer felt as its finger, this says where the socket seems to sit, and
    offers a profile corrected for there. `upload --rollback` restores the one before.

    \b
    Example:
      phantommap recheck p01.jsonl
    """
    from phantommap.cli.sitting import open_sitting
    from phantommap.session.recheck import correct_socket, recheck

    with open_sitting(path, port, simulation) as sit:
        check = recheck(sit, modality)
        session, finding, corrected = sit.session, check.finding, check.finding.corrected
        if not as_json:
            _print(check, session.simulated)
        applied = correct_socket(sit, check, apply)
        step = step_to_daily_use(sit, applied)

    if as_json:
        print_json(
            {
                "questions": check.questions,
                "alarm": finding.alarm,
                "harm_chance": round(finding.harm_chance, 3),
                "moved": finding.moved,
                "shift_mm": finding.shift_mm,
                "twist_deg": finding.twist_deg,
                "slide_mm": finding.shift_mm[1],
                "on_forbidden_skin": check.endangered,
                "spread_mm": round(finding.spread_mm, 1),
                "fingers": check.fitting.fingers,
                "corrected_fingers": corrected and corrected.fingers,
                "applied": applied,
                "simulated": session.simulated,
            }
        )
    elif corrected:
        click.echo("Uploaded the corrected profile." if applied else "The profile is unchanged.")
    if (finding.alarm or check.endangered) and not applied:
        step = f"put the socket on again, then phantommap recheck {quoted(path)}"
        step += "; --apply corrects the profile instead" if corrected else ""
    next_step(step)


def _print(check: "Rechecked", simulated: bool) -> None:
    finding, fitting, questions = check.finding, check.fitting, check.questions
    if check.endangered:
        numbers = ", ".join(map(str, check.endangered))
        click.echo(f"As it seems to sit, the socket presses on FORBIDDEN skin: actuator {numbers}.")
    answers = f"{questions} {'simulated ' * simulated}answer{'s' * (questions != 1)}"
    if not finding.alarm:
        click.echo(f"From {answers}: no sign that any actuator is felt as the wrong finger.")
        return
    click.echo(f"From {answers}: NOT every actuator is felt as its finger.")
    if finding.moved:
        click.echo(
            f"The socket seems to have {_where(finding)}, seen from outside with the "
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


def _where(finding: "Finding") -> str:
    across_mm, along_mm = finding.shift_mm
    ways = []
    if across_mm:
        way = f"{abs(across_mm):g} mm to the {'right' if across_mm > 0 else 'left'}"
        twist_deg = finding.twist_deg
        ways.append(f"moved {way}" if twist_deg is None else f"twisted {abs(twist_deg):g}° ({way})")
    if along_mm:
        end = "the distal end" if along_mm > 0 else "the body"
        ways.append(f"slid {abs(along_mm):g} mm towards {end}")
    return " and ".join(ways) or "moved slightly"


def _role(finger: int) -> str:
    return NAMES[finger] if finger else "unused"
