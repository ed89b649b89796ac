"""The board's numeric faults, as a cause and a next step."""

from phantommap_protocol.codes import Cause, ProfileState, Refusal

_AGAIN = "Run the command again."
_UPLOAD = "Run `phantommap upload SESSION`."
_FLASH = "Update it with `phantommap flash`."
_ARM = "Hold the arm button for 2 s to start feedback."

# What happened, and what to put right, if anything.
_CAUSES = {
    Cause.POWER_ON: ("it was switched on or lost power", ""),
    Cause.REBOOT: ("a host restarted it", ""),
    Cause.HOST: ("a host ended a session or changed what is stored", ""),
    Cause.STOP: ("a host stopped it", ""),
    Cause.BUTTON: ("its button was pressed", ""),
    Cause.BATTERY: (
        "its battery is low or switched off",
        "Charge or replace the battery, and check the power switch.",
    ),
    Cause.PROFILE: (
        "it was armed without a valid profile or trim",
        "`phantommap status` shows which is missing.",
    ),
    Cause.FORCES: ("forces stopped arriving", "Check the cable to the hand or the host."),
    Cause.CHIP_SILENT: (
        "the driver chip at {chip} does not answer",
        "Check that chip's power, SDA, SCL and address pins.",
    ),
    Cause.CHIP_RESET: (
        "the driver chip at {chip} lost its settings",
        "Its supply dipped: check its 3.3 V and ground wires.",
    ),
    Cause.WATCHDOG: (
        "its firmware hung or crashed, and the watchdog reset it",
        "If it happens again, run `phantommap flash` and `phantommap selftest`.",
    ),
    Cause.MOTOR: (
        "a motor behind the switch at {chip} is shorted, hot or not calibrated",
        "Take the array off the limb and run `phantommap selftest`.",
    ),
    Cause.WIRING: (
        "the PCA9685 at {chip} has its OE pulled up, so a reset could make a reversed servo press",
        "Move that resistor's other end from 3.3 V to ground, then switch the board off and on.",
    ),
}
CHIP_CAUSES = [cause for cause, (what, _) in _CAUSES.items() if "{chip}" in what]

_PROFILES = {
    ProfileState.VALID: ("valid", _ARM),
    ProfileState.MISSING: ("missing", _UPLOAD),
    ProfileState.CORRUPT: ("damaged, or in another format", _UPLOAD),
    ProfileState.OTHER_BOARD: (
        "for another geometry or wiring",
        "Flash the board file that it was made for, or run `phantommap assign` for this one and "
        "upload that.",
    ),
    ProfileState.SIMULATED: (
        "from a simulated participant, and this board is real",
        "Upload a session that the wearer answered.",
    ),
    ProfileState.OTHER_COMFORT: (
        "based on comfort levels from another board or wearer, or from before the last trim",
        "Run `phantommap comfort SESSION` on this board, then `phantommap upload SESSION`.",
    ),
}

_REFUSALS = {
    Refusal.STALE: f"the board was reset, or another program has connected to it. {_AGAIN}",
    Refusal.MALFORMED: f"the firmware does not know this request. {_FLASH}",
    Refusal.RANGE: "the request is outside this board's size or limits. Check that it was flashed "
    "with the right board file; `phantommap status` names it.",
    Refusal.BUSY: f"the board stays busy. Switch it off and on. {_AGAIN}",
    Refusal.UNTRIMMED: "servo {detail} has no trim. Take the array off the limb and run "
    "`phantommap trim`.",
    Refusal.COMFORT: "the level is above {detail}, the most that this wearer has confirmed on this "
    "board. Run `phantommap comfort SESSION`.",
    Refusal.MASKED: "the site touches an area that was marked as painful. Use another site.",
    Refusal.RESTING: "the skin must rest for another {detail} ms. Wait, then go on.",
    Refusal.OTHER_WEARER: "the board holds the profile of another wearer, or of the other side. "
    "Check that it is the right socket before you replace that.",
    Refusal.STORAGE: "the board could not write its flash, and keeps what it had. Delete other "
    "files with `mpremote rm`, or replace the Pico.",
    Refusal.REVERSED: "servo {detail} would press with shorter pulses, and a reset can cut one "
    "short. Mount it the other way round or, on a PCA9685, pull OE down and not up. Then trim it "
    "again.",
    Refusal.UNCALIBRATED: "motor {detail} is not calibrated. Take the array off the limb and run "
    "`phantommap selftest`.",
}


def code_name(codes: type, number: int) -> str:
    """As JSON output gives it, such as "battery" for `Cause.BATTERY`."""
    names = (name for name, value in vars(codes).items() if name.isupper() and value == number)
    return next(names, str(number)).lower()


def explain_cause(cause: int, detail: int = 0) -> tuple[str, str]:
    """Why a board is idle, as a clause, and the remedy, if it needs one."""
    what, remedy = _CAUSES.get(cause, (f"of fault {cause}", _FLASH))
    return what.format(chip=f"{detail:#04x}") if detail else what.replace(" at {chip}", ""), remedy


def explain_profile(state: int) -> tuple[str, str]:
    """What a profile is, as in "it is ...", and the next step."""
    return _PROFILES.get(state, (f"in state {state}", _FLASH))


def explain_refusal(code: int, detail: int, cause_detail: int = 0) -> str:
    if code in (Refusal.MODE, Refusal.FAULT):
        if detail == Cause.NONE:
            return f"the board is in use for something else. {_AGAIN}"
        what, remedy = explain_cause(detail, cause_detail)
        return " ".join(filter(None, [f"the board has stopped, because {what}.", remedy, _AGAIN]))
    if code == Refusal.PROFILE:
        return "the profile is {}. {}".format(*explain_profile(detail))
    return _REFUSALS.get(code, f"refusal {code}. {_FLASH}").format(detail=detail)
