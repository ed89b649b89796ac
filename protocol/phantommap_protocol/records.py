"""What a board keeps in flash, and the envelope that shows a record to be whole."""

import binascii
import struct

from phantommap_protocol.fields import Fields

CONFIG_FILE = "/config.json"  # written by `phantommap flash`; the firmware writes the others
TRIM_FILE = "/trim.bin"
PROFILE_FILE = "/profile.bin"
KEY_FILE = "/key.bin"  # random bytes that make this board's comfort seals its own

_TRIM_TAG = b"PMT\x01"  # the last byte is the format's version
_TRIM = Fields("rest_us:H maximum_us:H")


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
    body = unwrap(_TRIM_TAG, record)
    if not body.startswith(board_hash):
        raise ValueError("other wiring")
    pairs = _TRIM.unpack_all(body[len(board_hash) :])
    return [(rest_us, maximum_us) if rest_us else None for rest_us, maximum_us in pairs]
