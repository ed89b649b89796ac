"""`phantommap upload`"""

from pathlib import Path

import click

from phantommap.cli.common import (
    EXISTING_FILE,
    json_option,
    next_step,
    print_json,
    print_table,
    quoted,
)
from phantommap.cli.ports import port_option
from phantommap.maps.fingers import NAMES
from phantommap_protocol.codes import MODALITIES, SIDES


@click.command()
@click.argument("path", metavar="SESSION", type=EXISTING_FILE)
@port_option
@click.option("--rollback", is_flag=True, help="Restore the socket's previous profile instead.")
@click.option("--replace-wearer", is_flag=True, help="Replace another limb's profile unasked.")
@json_option
def command(
    path: Path, port: str | None, rollback: bool, replace_wearer: bool, as_json: bool
) -> None:
    """Store fingers, comfort and masks on the socket.

    \b
    Example:
      phantommap upload p01.jsonl
      phantommap upload p01.jsonl --rollback
    """
    from phantommap.cli.sitting import open_sitting
    from phantommap.session.profile import roll_back, upload

    with open_sitting(path, port) as sit:
        profile = roll_back(sit) if rollback else upload(sit, replace_wearer)
        board = sit.attached().board

    default_level = board.limits.default_level
    used = [a for a, finger in enumerate(profile.fingers) if finger and a not in profile.masked]
    ranges = {
        modality: [profile.level_range(MODALITIES.index(modality), a, default_level) for a in used]
        for modality in board.modalities
    }
    measured = {MODALITIES[comfort[0]] for comfort in profile.comforts}
    unmeasured = [modality for modality in board.modalities if modality not in measured]
    if as_json:
        print_json(
            {
                "wearer": profile.wearer,
                "side": SIDES[profile.side],
                "simulated": profile.simulated,
                "fingers": profile.fingers,
                "masked": sorted(profile.masked),
                "levels": {m: dict(zip(used, each, strict=True)) for m, each in ranges.items()},
                "without_comfort": unmeasured,
            }
        )
    else:
        which = "previous " * rollback + "simulated " * profile.simulated
        click.echo(f"{board.name} now holds the {which}profile of {sit.session.header.pseudonym}.")
        print_table(
            ("Actuator", "Finger", *map(str.capitalize, ranges)),
            (
                (a, NAMES[profile.fingers[a]], *(f"{lo / 10:g}-{hi / 10:g}%" for lo, hi in levels))
                for a, *levels in zip(used, *ranges.values(), strict=True)
            ),
        )
        if profile.masked:
            click.echo(
                f"Masked as painful or kept out: {', '.join(map(str, sorted(profile.masked)))}."
            )
        if lost := sorted(set(profile.fingers) - {0, *(profile.fingers[a] for a in used)}):
            names = ", ".join(NAMES[finger] for finger in lost)
            click.echo(f"That leaves no feedback for: {names}. Fit the socket again to restore it.")
        if unmeasured:
            click.echo(f"Comfort is not set for {' or '.join(unmeasured)}: a low default applies.")
    if unmeasured:
        next_step(f"phantommap comfort {quoted(path)}, then upload again")
    else:
        next_step(
            f"phantommap verify {quoted(path)}; then hold the socket's button to start feedback"
        )
