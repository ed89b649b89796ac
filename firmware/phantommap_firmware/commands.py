"""The requests that look after a board. A public method named after a message handles it."""

import binascii
import struct
from array import array

from phantommap_firmware import VERSION, storage
from phantommap_firmware.arrays.socket import Socket
from phantommap_firmware.safety.refusal import Refused
from phantommap_firmware.session import SessionCommands
from phantommap_protocol import messages, profile
from phantommap_protocol.codes import (
    FINGER_COUNT,
    PRESSURE,
    VIBRATION,
    Cause,
    Mode,
    Record,
    Refusal,
)
from phantommap_protocol.framing import PAYLOAD_AT, put_words
from phantommap_protocol.records import (
    CALIBRATION_SIZE,
    CONFIG_FILE,
    PROFILE_FILE,
    TRIM_FILE,
    encode_trim,
)
from phantommap_protocol.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from phantommap_firmware.controller import Controller

_TEST_MS = const(300)
_RUNNING_MS = const(100)  # the end of that, by when a motor has left its starting current behind
_CALIBRATION_MS = const(2500)


class Commands(SessionCommands):
    def __init__(self, config: "dict[str, Any]", controller: "Controller") -> None:
        super().__init__(config["board"], controller)
        self._build, self._name = config["build"], config["board"]["name"].encode()
        self._forces_mn = array("H", bytes(2 * FINGER_COUNT))
        self._config_text = storage.read(CONFIG_FILE)
        self._upload = b""

    def identify(self, token: int) -> "tuple[object, ...]":
        """The reply to HELLO."""
        controller, limits = self._controller, self._limits
        return (
            (messages.VERSION, token, VERSION.encode(), self._build),
            (controller.system.unique_id, controller.board_hash, binascii.crc32(self._config_text)),
            (controller.array.rows, controller.array.cols),
            (limits["default_level"], limits["comfort_step"], limits["longest_stimulus_ms"]),
            self._name,
        )

    def reboot(self, maintenance: int) -> None:
        self._controller.reboot(bool(maintenance))

    def stop(self) -> None:
        self._controller.halt(Cause.STOP)

    def end(self) -> None:
        self._controller.stream.fresh_ms = 0
        self._controller.end_session()

    def status(self, frame: bytearray, frames: int, corrupt: int, stale: int, repeated: int) -> int:
        """Writes the reply's payload into a frame, and returns its size."""
        controller, fields = self._controller, messages.STATUS.reply
        array, feedback, panel = controller.array, controller.feedback, controller.panel
        assert fields
        struct.pack_into(
            fields.format,
            frame,
            PAYLOAD_AT,
            controller.mode,
            controller.cause,
            controller.detail,
            array.released,
            controller.profiles.state,
            feedback.strength_percent if feedback else 100,
            controller.stream.fresh_ms > 0,
            feedback.failed_sensors() if feedback else 0,
            array.failed_chips,
            (not panel.arm.is_up()) + 2 * (not panel.strength.is_up()),
            array.untrimmed,
            controller.supply.battery_mv(),
            controller.supply.test_ma,
            frames,
            corrupt,
            stale,
            repeated,
        )
        return fields.size

    def live(self, frame: bytearray) -> int:
        """As `status`."""
        controller = self._controller
        sensors, array = controller.sensors, controller.array
        unread = controller.mode != Mode.FEEDBACK or controller.stream.fresh_ms
        if unread and (array.released or not sensors.answers_late):
            sensors.refresh()
        forces_mn = controller.stream.readings_mn
        if controller.feedback and not controller.stream.fresh_ms:
            forces_mn = self._forces_mn
            controller.feedback.zero(sensors.readings_mn, forces_mn)
        at = put_words(frame, PAYLOAD_AT, forces_mn, FINGER_COUNT)
        at = put_words(frame, at, sensors.readings_mn, FINGER_COUNT)
        if isinstance(array, Socket):
            return put_words(frame, at, array.levels, 2 * array.count) - PAYLOAD_AT
        sites = array.outputs()
        frame[at : at + len(sites)] = sites
        return at + len(sites) - PAYLOAD_AT

    def usage(self) -> "tuple[object, ...]":
        if self._controller.usage is None:
            raise Refused(Refusal.RANGE)
        return self._controller.usage.values()

    def motor(self, actuator: int) -> "tuple[int, bytes]":
        socket = self._controller.socket
        if socket is None or VIBRATION not in self._modalities or actuator >= socket.count:
            raise Refused(Refusal.RANGE)
        if socket.unsaved:
            raise Refused(Refusal.BUSY)
        at = actuator * CALIBRATION_SIZE
        return socket.motor_state(actuator), bytes(socket.calibrations[at : at + CALIBRATION_SIZE])

    def read(self, record: int, offset: int) -> "tuple[int, bytes]":
        profiles = self._controller.profiles
        if record == Record.CONFIG:
            data = self._config_text
        elif record == Record.TRIM:
            socket = self._controller.socket
            data = encode_trim(self._controller.board_hash, socket.trims) if socket else b""
        elif record == Record.PROFILE:
            data = profiles.record
        elif record == Record.PREVIOUS:
            data = profiles.previous_record
        else:
            raise Refused(Refusal.RANGE)
        return len(data), data[offset : offset + messages.CHUNK_SIZE]

    def begin_bench(self) -> None:
        self._controller.begin(Mode.BENCH)

    def jog(self, servo: int, pulse_us: int) -> None:
        socket = self._servo_on_bench(servo)
        shortest_us, longest_us = self._limits["pulse_us"]
        if not shortest_us <= pulse_us <= longest_us:
            raise Refused(Refusal.RANGE)
        self._controller.start_output(self._limits["longest_stimulus_ms"])
        socket.jog(servo, pulse_us)

    def set_trim(self, servo: int, rest_us: int, maximum_us: int) -> None:
        socket = self._servo_on_bench(servo)
        if not (socket.servos and socket.servos.stroke(rest_us, maximum_us)):
            raise Refused(Refusal.RANGE)
        if maximum_us < rest_us and socket.driver_of(PRESSURE, servo).reset_cuts_pulses:
            raise Refused(Refusal.REVERSED, servo)
        trims = list(socket.trims)
        trims[servo] = (rest_us, maximum_us)
        self._controller.store(TRIM_FILE, lambda: encode_trim(self._controller.board_hash, trims))
        socket.set_trim(servo, (rest_us, maximum_us))

    def test(self, modality: int, row: int, col: int) -> None:
        controller = self._controller
        controller.require(Mode.BENCH)
        site = [modality, row, col, 1, 1, messages.TEST_LEVEL]
        self._check_site(site)
        if not controller.array.released:
            controller.release()
            raise Refused(Refusal.BUSY)  # another actuator's current would pass for this one's
        socket, actuator = controller.socket, self._actuator(row, col)
        controller.supply.begin_test()
        if socket and socket.driver_of(modality, actuator).closed_loop:
            controller.start_output(_CALIBRATION_MS)
            socket.calibrate(actuator)
            controller.refuse_on_fault()
        else:
            self._drive(_TEST_MS, [site])
            controller.measured_ms = _TEST_MS if modality == PRESSURE else _RUNNING_MS

    def _servo_on_bench(self, servo: int) -> "Socket":
        self._controller.require(Mode.BENCH)
        socket = self._controller.socket
        if socket is None or servo >= len(socket.trims):
            raise Refused(Refusal.RANGE)
        return socket

    def write_profile(self, offset: int, data: bytes) -> None:
        if offset > len(self._upload) or offset + len(data) > profile.MAX_SIZE:
            raise Refused(Refusal.RANGE)
        self._upload = self._upload[:offset] + data

    def commit_profile(self, replace_wearer: int) -> None:
        profiles = self._controller.profiles
        self._store_profiles(lambda: profiles.file_with(self._upload, bool(replace_wearer)))
        self._upload = b""

    def roll_back(self) -> None:
        self._store_profiles(self._controller.profiles.file_rolled_back)

    def _store_profiles(self, make: "Callable[[], bytes]") -> None:
        controller = self._controller
        controller.store(PROFILE_FILE, make)
        if controller.cause == Cause.PROFILE:
            controller.cause = Cause.HOST
