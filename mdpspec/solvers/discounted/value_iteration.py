"""Value iteration, until a backup moves no value by more than `accuracy`."""

import numpy as np

from mdpspec.model.arrays import Floats
from mdpspec.solvers.discounted.search import BOTH_WAYS, Search
from mdpspec.solvers.rounding import complement, largest

PLAIN_VALUE_ITERATIONS = 1_000
FEWEST_SWEEPS_BETWEEN_LEAPS, MOST_SWEEPS_BETWEEN_LEAPS = 4, 512


def value_iteration(search: Search, accuracy: float) -> None:
    """Backups, stopped by MacQueen's bounds. Where they crawl, sweeps take over."""
    discount = search.model.criterion.discount
    for _ in range(PLAIN_VALUE_ITERATIONS):
        moves = search.improve()
        low, high = moves.min(), moves.max()
        if high - low <= search.reachable(accuracy):
            if not search.model.is_terminal.any():
                search.values += (low + high) / 2 * discount / complement(discount)
            return
    search.merge_layers()
    search.renumber()
    sweeps = FEWEST_SWEEPS_BETWEEN_LEAPS
    while not search.is_exhausted:
        if not _sweep_and_leap(search, sweeps):
            sweeps = min(2 * sweeps, MOST_SWEEPS_BETWEEN_LEAPS)
        # Below this, rounding hides how fast the moves shrink, and refinement has to go on.
        legible = search.reachable(0.0) / min(1.0, sweeps**2 * complement(discount))
        if largest(search.improve()) <= max(accuracy, legible):
            return


def _sweep_and_leap(search: Search, sweeps: int) -> bool:
    """Where moves shrink by a steady ratio, add up the rest of them (Aitken's method). Returns
    whether that helped; if not, it is undone.
    """

    def swept() -> Floats:
        before = search.values
        for _ in range(sweeps):
            search.improve(*BOTH_WAYS)
        return search.values - before

    earlier, later = swept(), swept()
    kept = search.values, search.choices
    is_shrinking = (np.sign(later) == np.sign(earlier)) & (np.abs(later) < np.abs(earlier))
    steps_left = np.divide(later, earlier - later, out=np.zeros(len(later)), where=is_shrinking)
    search.values = search.values + later * steps_left
    swept()
    left = largest(swept())
    if not left <= largest(later):
        search.values, search.choices = kept
    return left <= largest(later) / 2
