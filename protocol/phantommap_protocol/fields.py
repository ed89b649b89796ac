"""Named binary fields, for messages and stored records."""

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SEQUENCES = (tuple, list)


class Fields:
    """Little-endian fields, declared as in "level:H forces:5H id:8s rest:*".

    The codes are `struct`'s. A count gives a tuple, and a last field of `*` takes the bytes left.
    """

    def __init__(self, declaration: str) -> None:
        pairs = [field.split(":") for field in declaration.split()]
        self.names = [pair[0] for pair in pairs]
        self.codes = [pair[1] for pair in pairs]
        self._open_ended = "*" in self.codes
        self._format = "<" + "".join(self.codes).rstrip("*")
        self.size = struct.calcsize(self._format)  # without the bytes of a `*`
        self._groups = [
            (index, index + int(code[:-1]))
            for index, code in enumerate(self.codes)
            if len(code) > 1 and code[-1] != "s"
        ]

    def pack(self, *values: "Any") -> bytes:
        """A tuple or a list stands for its items."""
        flat: list[Any] = []
        for value in values:
            if isinstance(value, _SEQUENCES):
                flat.extend(value)
            else:
                flat.append(value)
        rest = flat.pop() if self._open_ended else b""
        return struct.pack(self._format, *flat) + rest

    def unpack(self, data: bytes) -> "list[Any]":
        """The values in order. Raises ValueError if `data` has the wrong length."""
        if len(data) < self.size or (len(data) > self.size and not self._open_ended):
            raise ValueError("wrong length")
        flat = list(struct.unpack_from(self._format, data))
        for start, end in self._groups:
            flat[start:end] = [tuple(flat[start:end])]
        if self._open_ended:
            flat.append(data[self.size :])
        return flat

    def unpack_all(self, data: bytes) -> "list[list[Any]]":
        """The values of each record in a run of them."""
        return [self.unpack(data[at : at + self.size]) for at in range(0, len(data), self.size)]
