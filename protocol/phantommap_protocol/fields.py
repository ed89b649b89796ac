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
        self._declaration = declaration  # names and codes are only derived, to spare the heap
        codes = self.codes
        self._open_ended = "*" in codes
        self.format = "<" + "".join(codes).rstrip("*")
        self.size = struct.calcsize(self.format)  # without the bytes of a `*`
        groups = [
            (index, index + int(code[:-1]))
            for index, code in enumerate(codes)
            if len(code) > 1 and code[-1] != "s"
        ]
        self._groups = groups or ()

    @property
    def names(self) -> "list[str]":
        return [field.split(":")[0] for field in self._declaration.split()]

    @property
    def codes(self) -> "list[str]":
        return [field.split(":")[1] for field in self._declaration.split()]

    def pack(self, *values: "Any") -> bytes:
        """A tuple or a list stands for its items."""
        flat: list[Any] = []
        for value in values:
            if isinstance(value, _SEQUENCES):
                flat.extend(value)
            else:
                flat.append(value)
        rest = flat.pop() if self._open_ended else b""
        return struct.pack(self.format, *flat) + rest

    def unpack(self, data: bytes) -> "list[Any]":
        """The values in order. Raises ValueError if `data` has the wrong length."""
        if len(data) < self.size or (len(data) > self.size and not self._open_ended):
            raise ValueError("wrong length")
        flat = list(struct.unpack_from(self.format, data))
        for start, end in self._groups:
            flat[start:end] = [tuple(flat[start:end])]
        if self._open_ended:
            flat.append(data[self.size :])
        return flat

    def unpack_all(self, data: bytes) -> "list[list[Any]]":
        """The values of each record in a run of them."""
        return [self.unpack(data[at : at + self.size]) for at in range(0, len(data), self.size)]
