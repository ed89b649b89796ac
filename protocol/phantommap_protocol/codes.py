"""The numbers that stand for things on the wire. Their docstrings go into docs/protocol.md."""

MODALITIES = ("pressure", "vibration")  # a modality's number is its place here
PRESSURE = 0
VIBRATION = 1
SIDES = (None, "left", "right")  # likewise. An unknown side matches either.
FINGER_COUNT = 5
FULL_LEVEL = 1000
ALL_ACTUATORS = 0xFFFF
MAX_SITES = 3  # per modality, in one stimulus
MAX_SOCKET_ACTUATORS = 32
MAX_WEARER_BYTES = 24
SIMULATED_ID = b"\xff" * 8


class Mode:
    """What the board is doing."""

    IDLE = 0
    """Nothing is driven. The cause says why."""
    FEEDBACK = 1
    """The wearer has armed it, and forces move the actuators."""
    SESSION = 2
    """A host may stimulate one wearer."""
    BENCH = 3
    """The array is off the limb, for trim and selftest."""


class Cause:
    """Why the board is idle. The first cause stays, unless it is `HOST` or one before that."""

    NONE = 0
    """It is not idle."""
    POWER_ON = 1
    """The power came on."""
    REBOOT = 2
    """A host rebooted it."""
    HOST = 3
    """A session ended, or a host changed what is stored."""
    STOP = 4
    """A host sent a stop."""
    BUTTON = 5
    """The button was pressed."""
    BATTERY = 6
    """The battery is low."""
    PROFILE = 7
    """Arming failed, for want of a valid profile or of trim."""
    FORCES = 8
    """Forces from the hand or the host went stale."""
    CHIP_SILENT = 9
    """A chip does not answer. The detail is its I2C address."""
    CHIP_RESET = 10
    """A chip lost its registers. The detail is its I2C address."""
    WATCHDOG = 11
    """The firmware hung or crashed, and was reset."""
    MOTOR = 12
    """A DRV2605L reports too much current or heat, or is not calibrated. The detail is the I2C
    address of its switch."""
    WIRING = 13
    """A reset would cut the pulses of a reversed servo, since its PCA9685's OE is pulled up. The
    detail is its I2C address."""


class Refusal:
    """Why a request was not carried out."""

    STALE = 1
    """The token is not the current one: the board was reset, or another host has shaken hands."""
    MALFORMED = 2
    """An unknown message, or a payload of the wrong length."""
    RANGE = 3
    """A value is outside what this board has or allows."""
    BUSY = 4
    """Not yet. Send it again, as a new request."""
    MODE = 5
    """It needs a session or the bench, and that is not open. The detail is the cause."""
    FAULT = 6
    """A fault persists. The detail is the cause."""
    UNTRIMMED = 7
    """The servo has no trim. The detail is the actuator."""
    COMFORT = 8
    """The level is above what the wearer has confirmed. The detail is the highest allowed."""
    MASKED = 9
    """The site touches a painful area."""
    RESTING = 10
    """The duty limit is reached. The detail is the milliseconds to wait."""
    PROFILE = 11
    """The profile cannot be used. The detail is its state."""
    OTHER_WEARER = 12
    """The board holds another limb's profile: another wearer's, or the other side's."""
    STORAGE = 13
    """The flash could not be written. What was stored is unchanged."""
    REVERSED = 14
    """A reset can cut this servo's pulse, so it must press with longer ones: it is on the Pico's
    own pins, or its chip's OE is pulled up. The detail is the actuator."""
    UNCALIBRATED = 15
    """The motor's DRV2605L has no calibration. The detail is the actuator."""


class MotorState:
    """What a motor's driver knows of it. Only a DRV2605L knows anything."""

    READY = 0
    """It can be driven."""
    UNCALIBRATED = 1
    """It has not passed `TEST`."""
    SILENT = 2
    """Its chip, or the switch before it, does not answer."""
    OPEN_OR_SHORTED = 3
    """The chip's diagnostics found no motor, or a jammed one."""
    CALIBRATION_FAILED = 4
    """The chip's auto-calibration did not converge."""
    OVER_CURRENT = 5
    """The chip has cut off a short circuit."""
    OVERHEATED = 6
    """The chip has shut down to cool."""


class ProfileState:
    """What the board makes of a profile."""

    VALID = 0
    """It can be used."""
    MISSING = 1
    """There is none."""
    CORRUPT = 2
    """It is damaged, or in another format."""
    OTHER_BOARD = 3
    """It was made for another geometry or wiring."""
    SIMULATED = 4
    """It comes from a simulated participant, and this board is real."""
    OTHER_COMFORT = 5
    """Its comfort was found on another board or wearer, or before the last trim."""


class Record:
    """What `READ` can fetch."""

    CONFIG = 0
    """JSON, with the board file under "board"."""
    TRIM = 1
    """The trim record; empty on a matrix."""
    PROFILE = 2
    """The profile; empty if there is none."""
    PREVIOUS = 3
    """The profile that a rollback would restore."""
