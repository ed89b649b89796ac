"""The few array operations that numpy and torch spell differently."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Array = Any  # numpy's or torch's


class Arrays:
    """Runs on numpy. Training replaces `xp` and the methods."""

    xp: Any = np

    def plain(self, values: Array) -> np.ndarray:
        """As numpy's, for a step that training does not see through."""
        return values

    def relu(self, values: Array) -> Array:
        return np.maximum(values, 0)

    def silu(self, values: Array) -> Array:
        half = values / 2
        return half + half * np.tanh(half)

    def convolve(self, maps: Array, kernel: Array, wraps: bool) -> Array:
        """3×3, on (map, row, column, channel)."""
        count, rows, cols, channels = maps.shape
        padded = np.zeros((count, rows + 2, cols + 2, channels), maps.dtype)
        padded[:, 1:-1, 1:-1] = maps
        if wraps:
            padded[:, :, [0, -1]] = padded[:, :, [-2, 1]]
        # Three products of a row's windows copy a third of what one product of whole windows does.
        windows = sliding_window_view(padded, (3, channels), axis=(2, 3))
        windows = windows.reshape(count, (rows + 2) * cols, 3 * channels)
        top, middle, bottom = kernel.reshape(3, 3 * channels, -1)
        result = windows[:, : -2 * cols] @ top
        result += windows[:, cols:-cols] @ middle
        result += windows[:, 2 * cols :] @ bottom
        return result

    def add_at(self, values: Array, index: Array, length: int) -> Array:
        """Sums along the second of three axes, into the places that `index` gives."""
        first, _, last = values.shape
        places = (np.arange(first)[:, None] * length + index)[..., None] * last + np.arange(last)
        sums = np.zeros(first * length * last, values.dtype)
        np.add.at(sums, places.ravel(), values.ravel())
        return sums.reshape(first, length, last)

    def log_softmax(self, logits: Array) -> Array:
        shifted = logits - logits.max(axis=0)
        return shifted - np.log(np.exp(shifted).sum(axis=0))


def fold(maps: Array) -> Array:
    """Halves the rows and columns, moving each 2×2 square into the channels."""
    *lead, rows, cols, channels = maps.shape
    squares = maps.reshape(-1, 2, cols // 2, 2 * channels).swapaxes(1, 2)
    return squares.reshape(*lead, rows // 2, cols // 2, 4 * channels)


def unfold(maps: Array) -> Array:
    """The inverse of `fold`."""
    *lead, rows, cols, channels = maps.shape
    squares = maps.reshape(-1, cols, 2, channels // 2).swapaxes(1, 2)
    return squares.reshape(*lead, 2 * rows, 2 * cols, channels // 4)
