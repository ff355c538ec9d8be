"""The kinds of array that models are made of, and the compressed-row idioms on them."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int32]
Flags = NDArray[np.bool_]
Unsigned = NDArray[np.unsignedinteger]


def starts_of(lengths: NDArray[np.integer]) -> Indices:
    """Where each row begins, and where the last ends."""
    starts = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=starts[1:])
    return starts


def owners_of(starts: Indices) -> Indices:
    """The row of each entry."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def entries_of(starts: Indices, rows: NDArray[np.integer]) -> Indices:
    """The entries of these rows, one row after another."""
    lengths = starts[rows + 1] - starts[rows]
    packed = starts_of(lengths)
    entries = np.arange(packed[-1], dtype=np.int32)
    entries += np.repeat(starts[rows] - packed[:-1], lengths)
    return entries
