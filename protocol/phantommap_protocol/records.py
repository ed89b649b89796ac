"""What a board keeps in flash, and the envelope that shows a record to be whole."""

import binascii
import struct

from phantommap_protocol.fields import Fields

CONFIG_FILE = "/config.json"  # written by `phantommap flash`; the firmware writes the others
TRIM_FILE = "/trim.bin"
PROFILE_FILE = "/profile.bin"
MOTORS_FILE = "/motors.bin"
USAGE_FILE = "/usage.bin"
KEY_FILE = "/key.bin"  # random bytes that make this board's comfort seals its own

_TRIM_TAG = b"PMT\x01"  # the last byte is the format's version
_MOTORS_TAG = b"PMM\x01"
_USAGE_TAG = b"PMU\x01"
_TRIM = Fields("rest_us:H maximum_us:H")
CALIBRATION_SIZE = 3


def wrap(tag: bytes, body: bytes) -> bytes:
    return tag + body + struct.pack("<I", binascii.crc32(tag + body))


def unwrap(tag: bytes, record: bytes) -> bytes:
    """The body. Raises ValueError if the record is damaged, or of another kind or version."""
    body = record[len(tag) : -4]
    if wrap(tag, body) != record:
        raise ValueError("damaged record")
    return body


def encode_trim(board_hash: bytes, trims: "list[tuple[int, int] | None]") -> bytes:
    """Each servo's rest and maximum in nominal microseconds, or None if it is untrimmed."""
    return wrap(_TRIM_TAG, board_hash + b"".join([_TRIM.pack(trim or (0, 0)) for trim in trims]))


def decode_trim(board_hash: bytes, record: bytes) -> "list[tuple[int, int] | None]":
    """Raises ValueError if the record is damaged, or was made for other wiring."""
    pairs = _TRIM.unpack_all(_for_board(board_hash, unwrap(_TRIM_TAG, record)))
    return [(rest_us, maximum_us) if rest_us else None for rest_us, maximum_us in pairs]


def encode_motors(board_hash: bytes, calibrations: bytes) -> bytes:
    """Three bytes for each actuator: its DRV2605L's calibration, or zeros if it has none."""
    return wrap(_MOTORS_TAG, board_hash + calibrations)


def decode_motors(board_hash: bytes, record: bytes) -> bytes:
    """Raises ValueError if the record is damaged, or was made for other wiring."""
    return _for_board(board_hash, unwrap(_MOTORS_TAG, record))


def encode_usage(wearer: str, side: int, armed: bool, totals: bytes) -> bytes:
    """`totals` is a reply to `USAGE`, and `armed` whether feedback was still running."""
    name = wearer.encode()
    return wrap(_USAGE_TAG, bytes([side, armed, len(name)]) + name + totals)


def decode_usage(record: bytes) -> "tuple[str, int, bool, bytes]":
    """Raises ValueError if the record is damaged."""
    body = unwrap(_USAGE_TAG, record)
    end = 3 + body[2]
    return body[3:end].decode(), body[0], bool(body[1]), body[end:]


def _for_board(board_hash: bytes, body: bytes) -> bytes:
    if not body.startswith(board_hash):
        raise ValueError("other wiring")
    return body[len(board_hash) :]
