"""Each method drives a search until a backup moves no value by more than `accuracy`, or until
rounding or the limit on work stops it.
"""

import math
from collections.abc import Callable

import numpy as np

from mdpspec.model.arrays import Floats
from mdpspec.solvers.discounted.search import Headway, Search
from mdpspec.solvers.rounding import complement, largest

Method = Callable[[Search, float], None]

BOTH_WAYS = (False, True)
MOST_STALLS = 4

PLAIN_VALUE_ITERATIONS = 1_000
SWEEPS_BETWEEN_LEAPS = 8

SLOWEST_PROGRESS = 0.3  # what an iteration may leave of the residual before sweeps take over
REDUCTION = 0.02  # of the residual, in evaluating a policy that is still changing
SETTLED_SHARE = 0.005  # of the states, whose choices still change
SWEEPS_OF_A_LEANING_POLICY = 20
SLOW_ITERATIONS_BEFORE_REORDERING = 12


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
    search.reorder()
    while not search.is_exhausted:
        # Below this, rounding hides how fast the moves shrink, and refinement has to go on.
        legible = search.reachable(0.0) / min(1.0, SWEEPS_BETWEEN_LEAPS * complement(discount))
        _sweep_and_leap(search)
        if largest(search.improve()) <= max(accuracy, legible):
            return


def _sweep_and_leap(search: Search) -> None:
    """Where moves shrink by a steady ratio, try adding up the rest of them (Aitken's method)."""

    def swept() -> Floats:
        before = search.values
        for _ in range(SWEEPS_BETWEEN_LEAPS):
            search.improve(*BOTH_WAYS)
        return search.values - before

    earlier, later = swept(), swept()
    kept = search.values, search.choices
    is_shrinking = (np.sign(later) == np.sign(earlier)) & (np.abs(later) < np.abs(earlier))
    steps_left = np.divide(later, earlier - later, out=np.zeros(len(later)), where=is_shrinking)
    search.values = search.values + later * steps_left
    swept()
    if not largest(swept()) < largest(later):
        search.values, search.choices = kept


def policy_iteration(search: Search, accuracy: float) -> None:
    """Howard's method: evaluate the policy in full, then improve it by one backup."""
    headway = Headway()
    while not search.is_exhausted and headway.stalls < MOST_STALLS:
        search.evaluate(accuracy / 2)
        residual = largest(search.improve())
        if not search.changed or residual <= search.reachable(accuracy):
            return
        headway.record(search.values, residual)


def exact(search: Search, accuracy: float) -> None:
    """Policy iteration that evaluates only as far as the policy deserves, and that improves by
    sweeps once backups prove slow, as they do where values have far to travel.
    """
    headway, slow_iterations = Headway(), 0
    residual, is_thorough, is_last = math.inf, False, False
    directions: tuple[bool, ...] = ()
    if search.model.is_terminal.any() and not search.iterations:
        search.merge_layers()
        directions = BOTH_WAYS
    while not search.is_exhausted and headway.stalls < 2 * MOST_STALLS:
        last_residual, residual = residual, largest(search.improve(*directions))
        is_done = is_last and not search.changed
        if is_done or residual <= search.reachable(accuracy):
            return
        headway.record(search.values, residual)
        is_thorough |= headway.stalls >= MOST_STALLS
        is_slow = residual > SLOWEST_PROGRESS * last_residual
        slow_iterations += is_slow
        if is_slow and slow_iterations == 1:
            search.merge_layers()
        if is_slow and slow_iterations == SLOW_ITERATIONS_BEFORE_REORDERING:
            search.reorder()
        is_last = not search.changed or residual * REDUCTION <= accuracy
        directions = _evaluate(
            search, accuracy, is_thorough or is_last, is_slow or bool(directions)
        )


def _evaluate(search: Search, accuracy: float, fully: bool, sweeping: bool) -> tuple[bool, ...]:
    """Evaluate the policy, and say in which directions to improve it next."""
    if fully:
        search.evaluate(accuracy / 2)
        return BOTH_WAYS if sweeping and search.changed else ()
    if not sweeping:
        search.evaluate(accuracy / 2, REDUCTION)
        return ()
    search.chain.follow(search.choices)
    directions = search.chain.leaning()
    if len(directions) == 1 and search.changed > SETTLED_SHARE * len(search.values):
        search.sweep_policy(SWEEPS_OF_A_LEANING_POLICY, *directions)
    else:
        search.evaluate(accuracy / 2, REDUCTION)
    return directions


METHODS: dict[str, Method] = {
    "exact": exact,
    "value-iteration": value_iteration,
    "policy-iteration": policy_iteration,
}
