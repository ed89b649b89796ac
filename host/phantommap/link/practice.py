"""A profile for trying a simulated socket out, with no session and no wearer."""

from phantommap.link.device import Device
from phantommap.link.errors import LinkError
from phantommap.maps.fingers import FINGERS
from phantommap_protocol.codes import ALL_ACTUATORS, MODALITIES
from phantommap_protocol.profile import Profile

WEARER = "practice"


def load_practice_profile(device: Device) -> None:
    """The fingers in turn, at up to the default level. A real board refuses it."""
    if stored := device.profile():
        raise LinkError(f"The board keeps the profile that it has, of {stored.wearer!r}.")
    board = device.board
    level = board.limits.default_level
    device.begin_session(WEARER)
    seals = {MODALITIES.index(name): device.set_comfort(name, level) for name in board.modalities}
    device.end()
    comforts = [(each, ALL_ACTUATORS, level * 3 // 4, level, seal) for each, seal in seals.items()]
    fingers = [FINGERS[actuator % len(FINGERS)] for actuator in range(board.count)]
    board_hash = bytes.fromhex(board.hash)
    device.upload(Profile(WEARER, board_hash, fingers, comforts, set(), simulated=True))
