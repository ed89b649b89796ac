"""`phantommap status`."""

import click

from phantommap.cli.common import json_option, next_step, print_json
from phantommap.cli.ports import open_device, port_option


@click.command()
@port_option
@json_option
def command(port: str | None, as_json: bool) -> None:
    """Show what a board is doing, and why.

    It moves nothing, and feedback goes on.

    \b
    Example:
      phantommap status --port sim:servo-4x6
    """
    from phantommap.link.faults import explain_profile
    from phantommap.link.summary import describe_link, summarise

    with open_device(port) as (device, _):
        status = device.status()
        summary = summarise(device, status)
    if as_json:
        print_json(summary)
    else:
        name = "{array}, {rows}×{columns}".format_map(summary)
        lines = [
            ("Board", f"{name}, at {device.port}"),
            ("ID", summary["unique_id"] + " (simulated)" * device.simulated),
            ("Firmware", device.firmware),
            ("State", summary["state"]),
            ("Outputs", "released" if status.released else "driven or retracting"),
        ]
        if summary["battery_v"] is not None:
            lines.append(("Battery", f"{summary['battery_v']:.1f} V"))
        if summary["profile"]:
            lines.append(("Profile", explain_profile(status.profile)[0]))
        if summary["wearer"]:
            used = sum(map(bool, summary["fingers"]))
            detail = f"{used} actuators assigned, {len(summary['masked'])} masked for pain"
            side = f", {summary['side']}" if summary["side"] else ""
            lines.append(("Wearer", f"{summary['wearer']!r}{side}; {detail}"))
        if status.untrimmed:
            lines.append(("Trim", f"missing on {status.untrimmed} servos"))
        lines += [("Fault", f"the {finger} sensor") for finger in summary["failed_sensors"]]
        lines += [("Fault", f"the driver chip at {chip}") for chip in summary["failed_chips"]]
        lines += zip(("Link", ""), describe_link(summary["link"]), strict=True)
        for label, text in lines:
            click.echo(f"{label:10}{text}")
    next_step(summary["next"])
