"""From a session to the profile on a socket."""

from phantommap.errors import PhantomMapError
from phantommap.fitting.result import Fitting
from phantommap.link.device import Device
from phantommap.session.events import Fitted, Uploaded
from phantommap.session.journal import Journal
from phantommap.session.record import Session
from phantommap.session.rig import Rig
from phantommap.session.wearer import pain_areas, wearer_key
from phantommap_protocol.codes import ALL_ACTUATORS, MODALITIES
from phantommap_protocol.profile import Profile


def fitting_on(session: Session, device: Device) -> Fitting:
    """The session's latest fitting of this very socket."""
    if device.board.is_matrix:
        raise PhantomMapError(
            f"{device.name} is a rig for mapping, and holds no profile. Attach the socket."
        )
    if fitting := session.fitting_for(device.board):
        return fitting
    fitted = sorted({event.fitting.board.name for event in session.fittings})
    instead = f" It is fitted for {', '.join(fitted)}, with another geometry or wiring."
    raise PhantomMapError(
        f"{session.path} has no fitting for the {device.name} at {device.port}."
        f"{instead if fitted else ''} Run `phantommap assign --array` for this socket, or flash "
        "it with the board file that `layout` wrote."
    )


def other_wearer(session: Session, device: Device) -> str | None:
    """Whose profile the board holds, if it is not this session's wearer's."""
    stored = device.profile()
    return (
        stored.wearer if stored and stored.wearer != wearer_key(session.header.pseudonym) else None
    )


def upload(journal: Journal, device: Device, replace_wearer: bool = False) -> Profile:
    """Store the latest fitting, with the wearer's comfort and pain, and read it back."""
    session = journal.session
    fitting = fitting_on(session, device)
    rig = Rig(device, session)
    rig.mask(pain_areas(session))
    device.end()
    comforts = [
        (
            MODALITIES.index(comfort.modality),
            ALL_ACTUATORS if comfort.actuator is None else comfort.actuator,
            comfort.faintest,
            comfort.strongest,
            comfort.seal,
        )
        for comfort in rig.comforts.values()
    ]
    profile = Profile(
        rig.wearer,
        bytes.fromhex(device.board.hash),
        list(fitting.fingers),
        comforts,
        set(range(device.board.count)) - set(rig.free_actuators()),
        rig.placement.id,
        session.simulated,
    )
    device.upload(profile, replace_wearer)
    stored = _read_back(device)
    if (stored.wearer, stored.fingers) != (profile.wearer, profile.fingers):
        raise PhantomMapError("The board stored another profile than it was sent. Upload again.")
    journal.append(Uploaded(rig.board_id))
    return stored


def roll_back(journal: Journal, device: Device) -> Profile:
    """Restore the board's previous profile, and make its fitting the session's latest again."""
    session = journal.session
    if wearer := other_wearer(session, device):
        raise PhantomMapError(
            f"The board holds {wearer}'s profile, and {session.path} is not theirs. Name their "
            "session, or attach the right socket."
        )
    device.roll_back()
    stored = _read_back(device)
    for event in reversed(session.fittings):
        fitting = event.fitting
        if (fitting.board.hash, list(fitting.fingers), fitting.placement.id) == (
            device.board.hash,
            stored.fingers,
            stored.placement,
        ):
            journal.append(Fitted(fitting, "rollback"))
            break
    # Pain that was reported since then, on this board or another, holds for the old profile too.
    rig = Rig(device, session)
    rig.mask(pain_areas(session))
    device.end()
    journal.append(Uploaded(rig.board_id, rollback=True))
    return _read_back(device)


def _read_back(device: Device) -> Profile:
    if stored := device.profile():
        return stored
    raise PhantomMapError("The board holds no whole profile. Run `phantommap upload` again.")
