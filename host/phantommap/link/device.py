"""A board running the firmware, with one typed method per message.

Levels are 0-1000. Any method may raise `LinkError`; `Refused` means that nothing was done.
"""

import json
import struct
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from phantommap.link.errors import LinkError, Refused
from phantommap.link.exchange import TRIES, blind_stop
from phantommap.link.faults import CHIP_CAUSES, explain_refusal
from phantommap.link.line import Line
from phantommap.link.replies import Hello, Live, MotorReport, Status, Totals
from phantommap_protocol import messages
from phantommap_protocol.codes import (
    ALL_ACTUATORS,
    MODALITIES,
    SIMULATED_ID,
    Record,
    Refusal,
)
from phantommap_protocol.messages import CHUNK_SIZE, SITE, Message
from phantommap_protocol.profile import Profile, decode_profile
from phantommap_protocol.records import decode_trim

if TYPE_CHECKING:
    from phantommap.maps.board import Board
    from phantommap.maps.geometry import Site

RELEASE_POLL_S, RELEASE_TRIES = 0.05, 400
LEAVING_TRIES = 5  # on the way out, a silent board is left to its deadlines
STORING_TRIES = 4 * TRIES  # erasing one block of flash can take 0.4 s
# It does no harm to carry these out twice, so they are sent again after a reset.
REPEATABLE: tuple[Message, ...] = (
    messages.STATUS,
    messages.LIVE,
    messages.READ,
    messages.STOP,
    messages.END,
)
REPEATABLE += (messages.MOTOR, messages.USAGE)


class Touch(NamedTuple):
    site: "Site"  # in the array's rows and columns; 1 by 1 on a socket
    modality: str
    level: int

    def pack(self) -> bytes:
        return SITE.pack(MODALITIES.index(self.modality), *_rectangle(self.site), self.level)


class Device:
    def __init__(self, line: Line):
        self.line = line
        self.clock = line.clock
        self.hello = self._greet()
        self._ending: Message | None = None  # what ends the session, the bench or the stream

    def close(self, stop: bool = False) -> None:
        """End what this host began. With `stop`, also end feedback that was running anyway."""
        self.line.wait_for_return_s = 0
        with suppress(LinkError):
            if stop:
                self.line.write(blind_stop())  # needs no valid token
            if ending := messages.STOP if stop else self._ending:
                self.line.call(ending, tries=LEAVING_TRIES)
        self.line.close()

    # Identity and state

    @property
    def port(self) -> str:
        return self.line.port

    @property
    def name(self) -> str:
        return self.hello.name.decode(errors="replace")

    @property
    def firmware(self) -> str:
        """The version of phantommap that flashed it."""
        return self.hello.firmware.rstrip(b"\0").decode(errors="replace")

    @property
    def unique_id(self) -> bytes:
        return self.hello.unique_id

    @property
    def simulated(self) -> bool:
        return self.unique_id == SIMULATED_ID

    @cached_property
    def board(self) -> "Board":
        """The board file that it was flashed with."""
        from phantommap.maps.board import Board

        return Board(json.loads(self.read(Record.CONFIG))["board"])

    @cached_property
    def is_rig(self) -> bool:
        """As `board.is_matrix`, in one round trip: only a socket has a trim record."""
        return not self._call(messages.READ, Record.TRIM, 0)[0]

    def status(self) -> Status:
        return Status(*self._call(messages.STATUS))

    def live(self) -> Live:
        forces_mn, readings_mn, data = self._call(messages.LIVE)
        if self.board.is_matrix:
            sites = [tuple(site[1:]) for site in SITE.unpack_all(data)]
            return Live(forces_mn, readings_mn, {}, sites)
        both = dict(zip(MODALITIES, struct.iter_unpack(f"<{self.board.count}H", data), strict=True))
        return Live(forces_mn, readings_mn, {m: both[m] for m in self.board.modalities}, [])

    def read(self, record: int) -> bytes:
        total, data = self._call(messages.READ, record, 0)
        for offset in range(CHUNK_SIZE, total, CHUNK_SIZE):
            data += self._call(messages.READ, record, offset)[1]
        return data

    def profile(self, previous: bool = False) -> Profile | None:
        """The stored profile, or the one that a rollback would restore. None unless it is whole."""
        try:
            return decode_profile(self.read(Record.PREVIOUS if previous else Record.PROFILE))
        except ValueError:
            return None

    def trims(self) -> list[tuple[int, int] | None]:
        """Each servo's rest and maximum in microseconds, or None if it is untrimmed."""
        try:
            return decode_trim(self.hello.board_hash, self.read(Record.TRIM))
        except ValueError:
            return [None] * self.board.count

    # Stopping

    def stop(self) -> None:
        """Release everything, and end feedback, a session or the bench."""
        self._call(messages.STOP)

    def end(self) -> None:
        self._call(messages.END)
        self._ending = None

    def wait_released(self) -> Status:
        """Wait until nothing is driven and every servo is back."""
        for _ in range(RELEASE_TRIES):
            if (status := self.status()).released:
                return status
            self.clock.sleep(RELEASE_POLL_S)
        raise LinkError(f"The board at {self.port} does not release. Switch it off now.")

    def reboot(self) -> None:
        self._call(messages.REBOOT, False)

    # A session with a wearer

    def begin_session(self, wearer: str, placement: int = 0, side: int = 0) -> None:
        """`placement` is any 32-bit number that changes when the array is moved on the limb.

        `side` is an index into SIDES.
        """
        self._ending = messages.END
        self._call(messages.BEGIN_SESSION, placement, side, wearer.encode())

    def stimulate(self, touches: Sequence[Touch], duration_ms: int) -> None:
        """Returns as the stimulus begins. With no touches, it ends the last one."""
        self._call(messages.STIMULATE, duration_ms, b"".join(touch.pack() for touch in touches))

    def mask(self, site: "Site") -> None:
        self._call(messages.MASK, *_rectangle(site), tries=STORING_TRIES)

    def unmask(self, site: "Site") -> None:
        """Only once the operator has confirmed it, and that is on record."""
        self._call(messages.UNMASK, *_rectangle(site), tries=STORING_TRIES)

    def comfort_step(self, touch: Touch, duration_ms: int) -> None:
        self._call(messages.COMFORT_STEP, duration_ms, touch.pack())

    def confirm_step(self) -> None:
        self._call(messages.CONFIRM_STEP)

    def set_comfort(self, modality: str, level: int, actuator: int = ALL_ACTUATORS) -> bytes:
        """Returns the seal that `restore_comfort` and a profile need."""
        values = MODALITIES.index(modality), actuator, level
        return self._call(messages.SET_COMFORT, *values, tries=STORING_TRIES)[0]

    def restore_comfort(
        self, modality: str, level: int, seal: bytes, actuator: int = ALL_ACTUATORS
    ) -> None:
        self._call(messages.RESTORE_COMFORT, MODALITIES.index(modality), actuator, level, seal)

    # Off the limb

    def begin_bench(self) -> None:
        self._ending = messages.END
        self._call(messages.BEGIN_BENCH)

    def jog(self, actuator: int, pulse_us: int) -> None:
        self._call(messages.JOG, actuator, pulse_us)

    def set_trim(self, actuator: int, rest_us: int, maximum_us: int) -> None:
        self._call(messages.SET_TRIM, actuator, rest_us, maximum_us, tries=STORING_TRIES)

    def test(self, modality: str, row: int, col: int) -> None:
        self._call(messages.TEST, MODALITIES.index(modality), row, col)

    def motor(self, actuator: int) -> MotorReport:
        return MotorReport(*self._call(messages.MOTOR, actuator, tries=STORING_TRIES))

    # Daily use

    def usage(self) -> Totals:
        return Totals(*self._call(messages.USAGE))

    def upload(self, profile: Profile, replace_wearer: bool = False) -> None:
        record = profile.encode()
        for offset in range(0, len(record), CHUNK_SIZE):
            self._call(messages.WRITE_PROFILE, offset, record[offset : offset + CHUNK_SIZE])
        self._call(messages.COMMIT_PROFILE, replace_wearer, tries=STORING_TRIES)

    def roll_back(self) -> None:
        self._call(messages.ROLL_BACK, tries=STORING_TRIES)

    def send_forces(self, forces_mn: Sequence[int]) -> None:
        # Left armed, the socket would go over to sensors that the wearer did not arm it for.
        self._ending = messages.STOP
        self.line.send(messages.FORCES, tuple(forces_mn))

    def _greet(self) -> Hello:
        payload = self.line.greet()
        if payload[0] != messages.VERSION:
            raise LinkError(
                f"The firmware at {self.port} speaks protocol {payload[0]}, and this program "
                f"speaks {messages.VERSION}. Run `phantommap flash`; it keeps the profile."
            )
        assert messages.HELLO.reply
        return Hello(*messages.HELLO.reply.unpack(payload))

    def _call(self, message: Message, *values: Any, tries: int = TRIES) -> list[Any]:
        try:
            return self._call_across_reset(message, values, tries)
        except Refused as error:
            stopped = error.code in (Refusal.MODE, Refusal.FAULT)
            if not (stopped and error.detail in CHIP_CAUSES):
                raise
            text = explain_refusal(error.code, error.detail, self.status().detail)
            raise Refused(f"{self.port}: {text}", error.code, error.detail) from None

    def _call_across_reset(self, message: Message, values: Sequence[Any], tries: int) -> list[Any]:
        try:
            return self.line.call(message, *values, tries=tries)
        except Refused as error:
            if error.code != Refusal.STALE:
                raise
            # If only a retry was refused, the first try may have been carried out before the reset.
            if self.line.exchange.sent > 1 and message not in REPEATABLE:
                raise LinkError(str(error)) from None
        hello = self._greet()
        if (hello.unique_id, hello.config_crc) != (self.unique_id, self.hello.config_crc):
            self._ending = None
            raise LinkError(f"Another board is now at {self.port}. Run the command again.")
        return self.line.call(message, *values, tries=tries)


def _rectangle(site: "Site") -> tuple[int, int, int, int]:
    return site.row, site.col, site.height, site.width
