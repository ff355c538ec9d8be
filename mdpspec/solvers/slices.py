"""Run a kernel over rows, a slice to each core."""

from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

import numpy as np

from mdpspec.model.arrays import Indices, Unsigned
from mdpspec.threads import core_count, in_parallel

Result = TypeVar("Result")

# Waking a thread costs about as much as this many entries do.
FEWEST_ENTRIES_A_SLICE = 150_000


def in_slices(
    work: Callable[[int, int], Result], starts: Indices | Unsigned, first: int, last: int
) -> list[Result]:
    """Call `work(first, last)` on stretches of these compressed rows, of about equal size."""
    if not is_worth_slicing(starts, first, last):
        return [work(first, last)]
    begin, size = starts.item(first), starts.item(last) - starts.item(first)
    count = min(size // FEWEST_ENTRIES_A_SLICE, core_count())
    shares = np.array([begin + size * part // count for part in range(1, count)], starts.dtype)
    cuts = [first, *starts.searchsorted(shares).tolist(), last]
    return in_parallel(lambda stretch: work(*stretch), list(pairwise(cuts)))


def is_worth_slicing(starts: Indices | Unsigned, first: int, last: int) -> bool:
    return starts.item(last) - starts.item(first) >= 2 * FEWEST_ENTRIES_A_SLICE


def unsigned(indices: Indices) -> Unsigned:
    """The same memory, in a type that spares compiled code its test for a negative index."""
    return indices.view(np.uint32)
