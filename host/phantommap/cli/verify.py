"""`phantommap verify`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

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
from phantommap.maps.fingers import FINGERS, NAMES, NOTHING

if TYPE_CHECKING:
    from phantommap.fitting.verification import Failure, Score, Verification


@click.command()
@click.argument("path", metavar="SESSION", type=EXISTING_FILE)
@port_option
@modality_option("each that the socket has")
@click.option(
    "--rounds",
    type=click.IntRange(1, 20),
    help="How often each actuator is touched. [default: 2 to 5, for about 20 touches]",
)
@apply_option
@participant_options
@json_option
def command(
    path: Path,
    port: str | None,
    modality: str | None,
    rounds: int | None,
    apply: bool | None,
    simulation: Simulation | None,
    as_json: bool,
) -> None:
    """Test, blind, that each actuator is felt as its finger.

    Touches and blanks come in random order. An actuator that is missed is asked about again, and
    one that fails can be dropped, or given to the finger that it is felt as.

    \b
    Example:
      phantommap verify p01.jsonl
    """
    from phantommap.cli.sitting import sitting
    from phantommap.fitting.verification import mend
    from phantommap.session.profile import fitting_on
    from phantommap.session.verify import verify

    with sitting(path, port, simulation) as sit:
        fitting = fitting_on(sit.journal.session, sit.device)
        modalities = modalities_on(fitting.board, modality)
        with sit.questions(modalities) as examiner:
            result = verify(examiner, fitting, modalities, rounds)
        simulated = sit.journal.session.simulated
        if not as_json:
            _print(result, simulated)

        failures = result.failures
        accepted = failures if apply else ()
        if may_ask(apply) and not result.doubt:
            accepted = tuple(filter(None, map(_decide, failures)))
        mended = mend(fitting, accepted)
        applied = bool(accepted and mended.active and not result.doubt)
        if applied:
            put_into_use(sit, mended, "verify")
        step = step_to_daily_use(sit, applied)

    lost = [f for f in mended.unserved if applied and f not in fitting.unserved]
    if as_json:
        print_json(_json(result) | {"applied": applied, "simulated": simulated})
    elif failures:
        click.echo("Uploaded the changed profile." if applied else "The profile is unchanged.")
        if lost:
            click.echo(f"Left without an actuator: {', '.join(NAMES[f] for f in lost)}.")
    if result.doubt:
        step = f"let the wearer rest, then phantommap verify {quoted(path)} again"
    elif failures and not applied:
        step = f"phantommap recheck {quoted(path)} if it may sit crooked, or verify with --apply"
    next_step(step)


def _decide(failure: "Failure") -> "Failure | None":
    choices = ["reassign"] * bool(failure.remedy) + ["drop", "keep"]
    question = f"Actuator {failure.actuator} ({NAMES[failure.meant]})"
    kinds = click.Choice(choices, case_sensitive=False)
    choice = click.prompt(question, type=kinds, default=choices[0], err=True)
    return {"reassign": failure, "drop": failure._replace(remedy=NOTHING)}.get(choice)


def _print(result: "Verification", simulated: bool) -> None:
    for score in result.scores:
        _print_score(score, simulated)
    if result.substitutes:
        click.echo("Substitute sites count in the score, but do not fail for being unlearnt.")
    if result.doubt:
        click.echo(result.doubt)
    elif not result.failures:
        click.echo("Every actuator that was touched passed.")
    else:
        print_table(
            ("Failed actuator", "Meant", "Felt as", "Suggestion"),
            (
                (
                    failure.actuator,
                    NAMES[failure.meant],
                    ", ".join(
                        f"{_felt(finger)} ×{failure.felt.count(finger)}"
                        for finger in sorted(set(failure.felt))
                    ),
                    f"reassign to {NAMES[failure.remedy]}" if failure.remedy else "drop",
                )
                for failure in result.failures
            ),
        )


def _print_score(score: "Score", simulated: bool) -> None:
    low, high = score.interval_percent
    click.echo(
        f"{score.modality.capitalize()}{' (simulated)' * simulated}: {score.right} of "
        f"{score.trials} right, {score.right_percent:.0f}% (95% interval {low:.0f} to {high:.0f}%)."
        f"\nAlways naming one finger would score {score.guess_percent:.0f}%.\n"
    )
    order = (*FINGERS, NOTHING)
    print_table(
        ("Meant \\ felt", *map(_felt, order)),
        (
            (NAMES[meant] if meant else "blank", *(score.confusion[meant][f] or "." for f in order))
            for meant in order
            if any(score.confusion[meant])
        ),
    )
    click.echo()


def _felt(finger: int) -> str:
    return NAMES[finger] if finger else "no finger"


def _json(result: "Verification") -> dict[str, Any]:
    names = (
        "confusion trials right right_percent interval_percent guess_percent blanks false_alarms"
    )
    return {
        "passed": not result.failures and not result.doubt,
        "doubt": result.doubt,
        "modalities": {
            score.modality: {name: getattr(score, name) for name in names.split()}
            for score in result.scores
        },
        "failures": [failure._asdict() for failure in result.failures],
    }
