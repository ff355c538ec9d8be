"""Solve the equations of a policy, in whichever of three ways the chain shows to suit it."""

import math

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Floats
from mdpspec.solvers.chain import Chain
from mdpspec.solvers.direct import MOST_DENSE_UNKNOWNS, eliminate, elimination_cost
from mdpspec.solvers.krylov import Krylov
from mdpspec.solvers.rounding import ROUNDOFF, complement, largest

MOST_UNKNOWNS_ELIMINATED_AT_ONCE = 99
SLOWEST_MIXING = 0.6  # what a step may leave of the residuals' spread
SLOWEST_SCATTERED_MIXING = 0.92
LONGEST_FIRST_RUN = 300  # steps, before elimination is weighed
MOST_STEPS = 40_000
DEAREST_ELIMINATION = 1e11
COST_OF_A_STEP = 20_000  # apart from its sweep, in entries swept


def solve_chain(
    chain: Chain,
    rewards: Floats,
    start: Floats,
    accuracy: float,
    reduction: float = 0.0,
    most_steps: int = MOST_STEPS,
) -> Floats:
    """Values whose residual is within `accuracy`, or `reduction` times that of `start`, or as
    small as rounding allows. This is a best effort, which the caller must check.

    It iterates until that has cost as much as elimination would, and then eliminates.
    """
    constants, experience = rewards * chain.scales, chain.experience
    if chain.unknown_count <= MOST_UNKNOWNS_ELIMINATED_AT_ONCE:
        experience.direct_cost = 0.0
    elif experience.may_mix_fast and chain.never_ends:
        start, experience.may_mix_fast = _mix(chain, constants, start, accuracy, reduction)
        if experience.may_mix_fast:
            return start
    return _iterate(chain, constants, start, accuracy, reduction, most_steps)


@kernel
def _move(values: Floats, stepped: Floats, scales: Floats) -> tuple[float, float]:
    """Step with the self-loops put back, and return the lowest and the highest move."""
    low, high = np.inf, -np.inf
    for state in range(len(values)):
        move = (stepped[state] - values[state]) / scales[state]
        values[state] += move
        low, high = min(low, move), max(high, move)
    return low, high


def _mix(
    chain: Chain, constants: Floats, start: Floats, accuracy: float, reduction: float
) -> tuple[Floats, bool]:
    """Step until all states move alike, and add the rest of that motion; or give up early."""
    discount = chain.model.criterion.discount
    values, spreads = chain.new_values(), list[float]()
    states = values[: len(start)]
    states[:] = start
    slowest = SLOWEST_SCATTERED_MIXING if chain.experience.is_scattered else SLOWEST_MIXING
    while True:
        low, high = _move(states, chain.step(constants, values), chain.scales)
        spreads.append(high - low)
        if len(spreads) == 1:
            accuracy = max(accuracy, reduction * spreads[0] / 2, 8 * ROUNDOFF * largest(states))
        if spreads[-1] <= 2 * accuracy:
            return states + (low + high) / 2 * discount / complement(discount), True
        if len(spreads) > 3 and not spreads[-1] <= slowest**3 * spreads[-4]:
            return states, False


def _iterate(
    chain: Chain, constants: Floats, start: Floats, accuracy: float, reduction: float, steps: int
) -> Floats:
    values, last_size, was_met = chain.new_values(), math.inf, False
    states, experience = values[: len(start)], chain.experience
    states[:] = start
    while steps > 0:
        if (affordable := _steps_before_elimination(chain)) <= 0:
            if (solved := _eliminated(chain, constants)) is not None:
                return solved
            continue
        residual = chain.step(constants, values) - states
        size, goal = largest(residual), max(accuracy, 4 * ROUNDOFF * largest(states))
        is_stuck = size > last_size / 2
        if not size > goal or (is_stuck and was_met):
            experience.unrewarded_steps = 0
            break
        taken = min(steps, affordable, max(LONGEST_FIRST_RUN, experience.unrewarded_steps))
        if is_stuck:  # plain sweeps are slow, but sure
            last_size = math.inf
            for _ in range(taken):
                chain.sweep(constants, values, False, True)
        else:
            aim, last_size = max(reduction, goal / size / 4), size
            correction, taken, was_met = Krylov(chain).correction(residual, aim, taken)
            states += correction
        steps, experience.unrewarded_steps = steps - taken, experience.unrewarded_steps + taken
        if was_met and reduction:
            experience.unrewarded_steps = 0
            break
    return states


def _steps_before_elimination(chain: Chain) -> int:
    """How many more steps would bring their cost to that of elimination, so far as it is known."""
    experience = chain.experience
    is_due = experience.unrewarded_steps >= LONGEST_FIRST_RUN
    if experience.direct_cost is None and (is_due or chain.unknown_count <= MOST_DENSE_UNKNOWNS):
        experience.direct_cost = elimination_cost(chain)
    if experience.direct_cost is None or experience.direct_cost > DEAREST_ELIMINATION:
        return MOST_STEPS
    steps = int(experience.direct_cost / (2 * chain.sweep_cost + COST_OF_A_STEP))
    return steps - experience.unrewarded_steps


def _eliminated(chain: Chain, constants: Floats) -> Floats | None:
    """Each time that iteration loses, it gets a shorter try at the next policy."""
    solved, experience = eliminate(chain, constants), chain.experience
    experience.direct_cost = math.inf if solved is None else (experience.direct_cost or 0.0) / 4
    experience.unrewarded_steps = 0
    return solved
