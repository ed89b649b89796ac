"""Frames: a header, a payload and a CRC-32, stuffed with COBS between two zero bytes."""

from array import array

from phantommap_protocol.viper import const, micropython, ptr8, ptr16, ptr32, uint

HEADER_SIZE = const(7)  # kind, then three bytes each of token and sequence number
MAX_PAYLOAD = const(160)  # so that a reply fits the Pico's 256-byte USB queue and one COBS block
NUMBER_MASK = const(0xFFFFFF)  # tokens and sequence numbers stay small integers on the Pico
PAYLOAD_AT = const(2 + HEADER_SIZE)  # in a frame that is being built
_CRC_SIZE = const(4)
_MAX_STUFFED = const(HEADER_SIZE + MAX_PAYLOAD + _CRC_SIZE + 1)

_CRC_TABLE = array("I", bytes(1024))


@micropython.viper
def _fill_crc_table(table: ptr32) -> int:
    for byte in range(256):
        crc = uint(byte)
        for _ in range(8):
            crc = (crc >> 1) ^ uint(0xEDB88320) if crc & 1 else crc >> 1
        table[byte] = crc
    return 0


_fill_crc_table(_CRC_TABLE)


@micropython.viper
def _place_crc(data: ptr8, start: int, end: int) -> bool:
    """Write the CRC of these bytes after them. True if it was there already.

    `binascii.crc32` gives the same number, but three times in four it allocates.
    """
    table = ptr32(_CRC_TABLE)
    crc = uint(0xFFFFFFFF)
    for index in range(start, end):
        crc = uint(table[(int(crc) ^ data[index]) & 0xFF]) ^ (crc >> 8)
    same = True
    for index in range(end, end + _CRC_SIZE):
        byte = (int(crc) & 0xFF) ^ 0xFF
        if data[index] != byte:
            same = False
        data[index] = byte
        crc >>= 8
    return same


@micropython.viper
def _finish(buffer: object, size: int, kind: int, token: int, sequence: int) -> int:
    """Put a header and a CRC round a payload, and stuff it all in place."""
    frame = ptr8(buffer)
    frame[2] = kind
    frame[size - 1] = 0
    for index in range(3):
        frame[3 + index] = token >> 8 * index & 0xFF
        frame[6 + index] = sequence >> 8 * index & 0xFF
    _place_crc(buffer, 2, size - 1 - _CRC_SIZE)
    # COBS: each zero between the delimiters becomes the distance to the next one.
    zero = 1
    for index in range(2, size):
        if frame[index] == 0:
            frame[zero] = index - zero
            zero = index
    return size


@micropython.viper
def put_words(frame: ptr8, at: int, words: ptr16, count: int) -> int:
    """Write 16-bit numbers into a frame. Returns where they end."""
    for index in range(count):
        frame[at] = words[index] & 0xFF
        frame[at + 1] = words[index] >> 8
        at += 2
    return at


class Encoder:
    """Builds frames in place, without allocating. The first `size` bytes of `frame` are the last.

    Its first zero ends any garbage that came before it on the wire.
    """

    def __init__(self) -> None:
        self.frame = bytearray(PAYLOAD_AT + MAX_PAYLOAD + _CRC_SIZE + 1)
        self.size = 0

    def finish(self, kind: int, token: int, sequence: int, size: int) -> None:
        """The payload, of this size, must be at `PAYLOAD_AT`."""
        self.size = _finish(self.frame, PAYLOAD_AT + size + _CRC_SIZE + 1, kind, token, sequence)

    def build(self, kind: int, token: int, sequence: int, payload: bytes) -> None:
        if len(payload) > MAX_PAYLOAD:
            raise ValueError("payload too long")
        self.frame[PAYLOAD_AT : PAYLOAD_AT + len(payload)] = payload
        self.finish(kind, token, sequence, len(payload))


def encode(kind: int, token: int, sequence: int, payload: bytes = b"") -> bytes:
    """A frame as it goes on the wire."""
    encoder = Encoder()
    encoder.build(kind, token, sequence, payload)
    return bytes(encoder.frame[: encoder.size])


def is_later(sequence: int, other: int) -> bool:
    """Whether one sequence number follows another, allowing for the wrap."""
    return 0 < (sequence - other) & NUMBER_MASK <= NUMBER_MASK >> 1


class Decoder:
    """Finds frames in a byte stream, in bounded memory and without allocating.

    The attributes describe the last good frame, until the next byte is pushed.
    """

    def __init__(self) -> None:
        self.kind = 0
        self.token = 0
        self.sequence = 0
        self.size = 0  # of the payload, which starts at `frame[HEADER_SIZE]`
        self.frame = bytearray(_MAX_STUFFED)
        self.corrupt = 0  # runs of bytes that were no frame
        self._stuffed = bytearray(_MAX_STUFFED + 1)  # byte 0 counts the others

    @micropython.viper
    def push(self, byte: int) -> bool:
        """Take one byte. True if it completes a good frame."""
        stuffed = ptr8(self._stuffed)
        count = stuffed[0]
        if byte:
            if count <= _MAX_STUFFED:
                stuffed[0] = count + 1
            if count < _MAX_STUFFED:
                stuffed[count + 1] = byte
            return False
        if count == 0:
            return False
        stuffed[0] = 0
        if HEADER_SIZE + _CRC_SIZE < count <= _MAX_STUFFED and self._unstuff(count - 1):
            return True
        self.corrupt = (int(self.corrupt) + 1) & NUMBER_MASK
        return False

    @micropython.viper
    def _unstuff(self, size: int) -> bool:
        stuffed = ptr8(self._stuffed)
        frame = ptr8(self.frame)
        zero = stuffed[1] - 1
        for index in range(size):
            byte = stuffed[index + 2]
            if index == zero:
                zero += byte
                byte = 0
            frame[index] = byte
        if zero != size or not _place_crc(self.frame, 0, size - _CRC_SIZE):
            return False
        self.kind = frame[0]
        self.token = frame[1] | frame[2] << 8 | frame[3] << 16
        self.sequence = frame[4] | frame[5] << 8 | frame[6] << 16
        self.size = size - HEADER_SIZE - _CRC_SIZE
        return True

    def payload(self) -> bytes:
        return bytes(self.frame[HEADER_SIZE : HEADER_SIZE + self.size])

    def feed(self, data: bytes) -> "list[tuple[int, int, int, bytes]]":
        """The kind, token, sequence number and payload of each frame that `data` completes."""
        return [
            (self.kind, self.token, self.sequence, self.payload())
            for byte in data
            if self.push(byte)
        ]
