"""Solve the equations of a policy, in whichever of three ways the chain shows to suit it."""

import math

from mdpspec.model.arrays import Floats
from mdpspec.solvers.chain import Chain
from mdpspec.solvers.direct import MOST_DENSE_UNKNOWNS, eliminate, elimination_cost
from mdpspec.solvers.krylov import Krylov
from mdpspec.solvers.rounding import ROUNDOFF, complement, largest

MOST_UNKNOWNS_ELIMINATED_AT_ONCE = 99
SLOWEST_MIXING = 0.6  # what a step may leave of the residuals' spread
STEPS_BEFORE_WEIGHING_ELIMINATION = 300
MOST_STEPS = 40_000
DEAREST_ELIMINATION = 1e11
COST_OF_A_STEP = 20_000  # apart from its sweep, in entries swept


def solve_chain(
    chain: Chain, rewards: Floats, start: Floats, accuracy: float, reduction: float = 0.0
) -> Floats:
    """Values whose residual is within `accuracy`, or `reduction` times that of `start`, or as
    small as rounding allows. This is a best effort, which the caller must check.

    It iterates until that has cost as much as elimination would, and then eliminates.
    """
    constants = rewards * chain.scales
    if chain.unknown_count <= MOST_UNKNOWNS_ELIMINATED_AT_ONCE:
        chain.direct_cost = 0.0
    elif chain.may_mix_fast:
        start, chain.may_mix_fast = _mix(chain, constants, start, accuracy, reduction)
        if chain.may_mix_fast:
            return start
    return _iterate(chain, constants, start, accuracy, reduction)


def _mix(
    chain: Chain, constants: Floats, start: Floats, accuracy: float, reduction: float
) -> tuple[Floats, bool]:
    """Step until all states move alike, and add the rest of that motion; or give up early."""
    discount = chain.model.criterion.discount
    values, spreads = chain.new_values(), list[float]()
    states = values[: len(start)]
    states[:] = start
    while True:
        moves = chain.step(constants, values)
        moves -= states
        moves /= chain.scales
        states += moves
        low, high = moves.min(), moves.max()
        spreads.append(high - low)
        if len(spreads) == 1:
            accuracy = max(accuracy, reduction * spreads[0] / 2, 8 * ROUNDOFF * largest(states))
        is_met = spreads[-1] <= 2 * accuracy
        if is_met:
            return states + (low + high) / 2 * discount / complement(discount), True
        if len(spreads) > 3 and not spreads[-1] <= SLOWEST_MIXING**3 * spreads[-4]:
            return states, False


def _iterate(
    chain: Chain, constants: Floats, start: Floats, accuracy: float, reduction: float
) -> Floats:
    values, steps, last_size, was_met = chain.new_values(), 0, math.inf, False
    states = values[: len(start)]
    states[:] = start
    while True:
        if steps >= _affordable_steps(chain, steps):
            if (solved := eliminate(chain, constants)) is not None:
                return solved
            chain.direct_cost = math.inf
        residual = chain.step(constants, values) - states
        size, goal = largest(residual), max(accuracy, 4 * ROUNDOFF * largest(states))
        is_stuck = size > last_size / 2
        if not size > goal or (is_stuck and was_met) or steps >= MOST_STEPS:
            return states
        allowed = max(STEPS_BEFORE_WEIGHING_ELIMINATION, steps)
        allowed = math.ceil(min(allowed, _affordable_steps(chain, steps) - steps))
        if is_stuck:  # plain sweeps are slow, but sure
            for _ in range(allowed):
                chain.sweep(constants, values, False, True)
            steps, last_size = steps + allowed, math.inf
            continue
        correction, taken, was_met = Krylov(chain).correction(residual, goal, reduction, allowed)
        states += correction
        if was_met and reduction:
            return states
        steps, last_size = steps + taken, size


def _affordable_steps(chain: Chain, steps: int) -> float:
    """How many steps cost as much as elimination, so far as that is known."""
    is_due = steps >= STEPS_BEFORE_WEIGHING_ELIMINATION
    if chain.direct_cost is None and (is_due or chain.unknown_count <= MOST_DENSE_UNKNOWNS):
        chain.direct_cost = elimination_cost(chain)
    if chain.direct_cost is None or chain.direct_cost > DEAREST_ELIMINATION:
        return math.inf
    return chain.direct_cost / (2 * chain.sweep_cost + COST_OF_A_STEP)
