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
    begin, end = starts.item(first), starts.item(last)
    count = (end - begin) // FEWEST_ENTRIES_A_SLICE
    if count < 2:
        return [work(first, last)]
    shares = np.linspace(begin, end, min(count, core_count()) + 1)[1:-1].astype(starts.dtype)
    cuts = [first, *np.searchsorted(starts, shares).tolist(), last]
    return in_parallel(lambda stretch: work(*stretch), list(pairwise(cuts)))


def unsigned(indices: Indices) -> Unsigned:
    """The same memory, in a type that spares compiled code its test for a negative index."""
    return indices.view(np.uint32)
