"""MATLAB's level 5 files, as MathWorks' "MAT-File Format" describes them.

SciPy writes text as UTF-8 under a length in characters, and Octave then cuts off a letter for
each accent. Here text is UTF-16, as MATLAB itself writes it.
"""

import struct
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

# Types of data element, and classes of array.
_INT8, _INT32, _UINT32, _MATRIX, _COMPRESSED, _UTF16, _UTF32 = 1, 5, 6, 14, 15, 17, 18
_CELL, _STRUCT, _CHAR, _LOGICAL_FLAG = 1, 2, 4, 0x200
_CLASS_AND_TYPE = {
    "float64": (6, 9),
    "float32": (7, 7),
    "int8": (8, _INT8),
    "bool": (9 | _LOGICAL_FLAG, 2),
}
_NAME_BYTES = 32


def to_mat(variables: Mapping[str, Any]) -> bytes:
    """A dictionary becomes a struct, an array of text a cell array, and a vector a column."""
    content = b"MATLAB 5.0 MAT-file, written by phantommap".ljust(116) + bytes(8) + b"\0\1IM"
    for name, value in variables.items():
        packed = zlib.compress(_matrix(value, name))
        content += struct.pack("<II", _COMPRESSED, len(packed)) + packed
    return content


def _element(kind: int, data: bytes) -> bytes:
    if 0 < len(data) <= 4:
        return struct.pack("<HH4s", kind, len(data), data)
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


def _matrix(value: Any, name: str = "") -> bytes:
    shape: tuple[int, ...]
    if isinstance(value, str):
        # Readers disagree on how long a surrogate pair is, so an emoji calls for UTF-32.
        kind, codec = (
            (_UTF16, "utf-16-le") if max(value or " ") <= "\uffff" else (_UTF32, "utf-32-le")
        )
        flags, shape = _CHAR, (int(bool(value)), len(value))
        body = _element(kind, value.encode(codec, "replace"))
    elif isinstance(value, Mapping):
        flags, shape = _STRUCT, (1, 1)
        names = b"".join(key.encode().ljust(_NAME_BYTES, b"\0") for key in value)
        body = _element(_INT32, struct.pack("<i", _NAME_BYTES)) + _element(_INT8, names)
        body += b"".join(map(_matrix, value.values()))
    else:
        array = np.asarray(value)
        shape = (*array.shape, 1, 1)[: max(2, array.ndim)]
        if array.dtype == object:
            flags, body = _CELL, b"".join(map(_matrix, array))
        else:
            flags, kind = _CLASS_AND_TYPE[array.dtype.name]
            body = _element(kind, array.astype(array.dtype.newbyteorder("<")).tobytes("F"))
    head = _element(_UINT32, struct.pack("<II", flags, 0))
    head += _element(_INT32, struct.pack(f"<{len(shape)}i", *shape)) + _element(
        _INT8, name.encode()
    )
    return _element(_MATRIX, head + body)
