"""A PSYONIC Ability Hand, as seen from its UART."""

from collections import deque
from collections.abc import Callable, Sequence

from phantommap.sim.timeline import Timeline

BAUD = 460_800
BYTE_US = 10e6 / BAUD
ANSWER_US = 500  # assumed
ADDRESS = 0x50
READ_ONLY = (0xA0, 0xA1)
FLAG, ESCAPE, MASK = 0x7E, 0x7D, 0x20
FINGER_ORDER = (2, 3, 4, 5, 1)
SITES = 6
SITE_N = 3.0  # assumed: a firmer touch spreads evenly over more of a fingertip's sites


def touch_value(newtons: float) -> int:
    """A site's 12-bit reading: the inverse of the vendor's force formula."""
    if newtons <= 0.878894:
        return 0
    ohms = 121591 / (newtons - 0.878894) - 10_000
    return min(4095, round(33_000 / max(ohms, 1) * 4096 / 3.3))


def site_forces(newtons: float) -> list[float]:
    loaded = min(SITES, int(newtons // SITE_N) + 1)
    return [newtons / loaded] * loaded + [0.0] * (SITES - loaded)


def reply_frame(header: int, newtons: Sequence[float]) -> bytes:
    """The stuffed 72-byte reply for forces given thumb first."""
    values = [touch_value(site) for f in FINGER_ORDER for site in site_forces(newtons[f - 1])]
    touch = sum(value << 12 * index for index, value in enumerate(values)).to_bytes(45, "little")
    body = bytes([header]) + bytes(24) + touch + b"\0"
    body += bytes([-sum(body) % 256])
    for byte in ESCAPE, FLAG:
        body = body.replace(bytes([byte]), bytes([ESCAPE, byte ^ MASK]))
    return bytes([FLAG]) + body + bytes([FLAG])


class AbilityHand:
    def __init__(self, time: Timeline, newtons: Sequence[float], on_command: Callable[[int], None]):
        self.connected = True
        self.polls = 0
        self.sending: deque[tuple[float, int]] = deque()  # each byte, with when it arrives
        self._time = time
        self._newtons = newtons
        self._on_command = on_command  # any other header takes the hand from its wearer
        self._heard = b""

    def write(self, baud: int, data: bytes) -> None:
        if not self.connected or abs(baud / BAUD - 1) > 0.03:
            return
        *frames, self._heard = (self._heard + data).split(bytes([FLAG]))
        for frame in frames:
            for byte in FLAG, ESCAPE:
                frame = frame.replace(bytes([ESCAPE, byte ^ MASK]), bytes([byte]))
            if len(frame) < 3 or frame[0] != ADDRESS or sum(frame) % 256:
                continue
            if frame[1] not in READ_ONLY:
                self._on_command(frame[1])
                continue
            self.polls += 1
            start_us = self._time.now_us + len(data) * BYTE_US + ANSWER_US
            start_us = max(start_us, self.sending[-1][0]) if self.sending else start_us
            reply = enumerate(reply_frame(frame[1], self._newtons), 1)
            self.sending.extend((start_us + count * BYTE_US, byte) for count, byte in reply)

    def read(self) -> bytes:
        """What has arrived by now."""
        data = bytearray()
        while self.sending and self.sending[0][0] <= self._time.now_us:
            data.append(self.sending.popleft()[1])
        return bytes(data)
