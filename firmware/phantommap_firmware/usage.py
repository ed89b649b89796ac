"""What the socket has delivered to one limb."""

from array import array

from phantommap_protocol.codes import FINGER_COUNT, Cause
from phantommap_protocol.messages import USAGE, USAGE_BANDS
from phantommap_protocol.records import decode_usage, encode_usage
from phantommap_protocol.viper import const, micropython, ptr8, ptr16, ptr32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from phantommap_firmware.arrays.socket import Socket
    from phantommap_protocol.profile import Profile

# The totals are in the order of the `USAGE` reply.
_ARMED_DS = const(0)
_ARMINGS = const(1)
_CONTACTS = const(2)
_PRESSED_DS = const(7)
_TOTALS = const(32)
# Then what is not stored.
_ARMED_MS = const(32)  # short of the next tenth of a second
_PRESSED_MS = const(33)
_LEVELS = const(38)
_TOUCHING = const(43)
_UNSAVED_MS = const(44)
_QUIET_MS = const(45)

# While armed it is saved this often, in a pause between touches. See docs/firmware.md for the wear.
_SAVE_MS = const(300_000)
_PAUSE_MS = const(2000)


class Usage:
    def __init__(self, socket: "Socket", record: bytes, boot_cause: int) -> None:
        self._levels, self._counts = socket.levels, socket.counts
        self._first = 0 if socket.servos else socket.count  # of the channels that carry the force
        self._fingers = b""
        self._clear("", 0)
        try:
            self._wearer, self._side, self._armed, totals = decode_usage(record)
        except ValueError:
            return
        assert USAGE.reply
        armed_ds, armings, contacts, pressed_ds, stops, self._cause = USAGE.reply.unpack(totals)
        self._totals[:_TOTALS] = array("I", (armed_ds, armings) + contacts + pressed_ds)  # noqa: RUF005
        self._stops = array("H", stops)
        self.stop(boot_cause)

    def _clear(self, wearer: str, side: int) -> None:
        self._wearer, self._side = wearer, side
        self._totals = array("I", bytes(4 * (_QUIET_MS + 1)))
        self._stops = array("H", bytes(2 * (Cause.WIRING + 1)))
        self._cause = Cause.NONE
        self._armed = self._urgent = False

    def belong_to(self, profile: "Profile") -> None:
        if not profile.is_for(self._wearer, self._side):
            self._clear(profile.wearer, profile.side)
        self._side = profile.side

    def start(self, fingers: "list[int]") -> None:
        self._fingers = bytes(fingers)
        self._totals[_ARMINGS] += 1
        self._totals[_TOUCHING] = 0
        # Saved as armed, so that the next boot can tell that it ended the feedback.
        self._armed = self._urgent = True

    def stop(self, cause: int) -> None:
        if self._armed:
            self._stops[cause] = min(0xFFFF, self._stops[cause] + 1)
            self._cause, self._armed, self._urgent = cause, False, True

    @micropython.viper
    def sample(self, elapsed_ms: int) -> int:
        """A finger counts at the level of its strongest actuator."""
        totals = ptr32(self._totals)
        fingers = ptr8(self._fingers)
        levels = ptr16(self._levels)
        counts = ptr16(self._counts)
        first = int(self._first)
        for actuator in range(int(len(self._fingers))):  # noqa: RUF046 (viper needs the cast)
            level = levels[first + actuator]
            if level and counts[first + actuator]:
                at = _LEVELS + fingers[actuator] - 1
                if level > totals[at]:
                    totals[at] = level
        bands = int(USAGE_BANDS)
        touching = 0
        for finger in range(int(FINGER_COUNT)):
            level = totals[_LEVELS + finger]
            if level:
                totals[_LEVELS + finger] = 0
                touching |= 1 << finger
                totals[_CONTACTS + finger] += 1 - (totals[_TOUCHING] >> finger & 1)
                pressed_ms = totals[_PRESSED_MS + finger] + elapsed_ms
                band = _PRESSED_DS + finger * bands + (level - 1) * bands // 1000
                totals[band] += pressed_ms // 100
                totals[_PRESSED_MS + finger] = pressed_ms % 100
        totals[_TOUCHING] = touching
        totals[_QUIET_MS] = 0 if touching else totals[_QUIET_MS] + elapsed_ms
        if totals[_QUIET_MS] > _PAUSE_MS:
            totals[_QUIET_MS] = _PAUSE_MS
        if totals[_UNSAVED_MS] < _SAVE_MS:
            totals[_UNSAVED_MS] += elapsed_ms
        armed_ms = totals[_ARMED_MS] + elapsed_ms
        totals[_ARMED_DS] += armed_ms // 100
        totals[_ARMED_MS] = armed_ms % 100
        return 0

    def is_due(self) -> bool:
        totals = self._totals
        return self._urgent or (totals[_UNSAVED_MS] >= _SAVE_MS and totals[_QUIET_MS] >= _PAUSE_MS)

    def values(self) -> "tuple[object, ...]":
        return list(self._totals[:_TOTALS]), list(self._stops), self._cause

    def take_record(self) -> bytes:
        """It then counts as saved, so that a flash that fails is not tried without a pause."""
        assert USAGE.reply
        self._urgent, self._totals[_UNSAVED_MS] = False, 0
        return encode_usage(self._wearer, self._side, self._armed, USAGE.reply.pack(*self.values()))
