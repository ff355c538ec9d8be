"""BiCGSTAB (van der Vorst, 1992) on a policy's equations, preconditioned by incomplete factors.

With L and U the weights of earlier and later states, the factors are (D - L) / D (D - U), where
the diagonal D takes up most of the fill that is dropped. By Eisenstat's trick, a step then reads
each weight just once.
"""

import numpy as np

from mdpspec import progress
from mdpspec.kernels import kernel
from mdpspec.model.arrays import Floats, Unsigned
from mdpspec.solvers.chain import Chain
from mdpspec.solvers.rearrange import NEAR_SHARE
from mdpspec.solvers.rounding import complement, largest

# Taking up all of the fill is unstable, and it helps only between states that lie close together.
FILL_TAKEN_UP = 0.9
# A residual that grows this much leaves too few digits to come back with.
MOST_GROWTH = 1e9
# Where nothing ends, adding this much of the mean to each equation removes the slowest mode, which
# is the same in all states. The solution is then off by a known constant.
DEFLATION = 0.5
# The usual shadow, the first residual, breaks down once the residual has drifted to other states.
_SCATTER = np.arange(1, 4094) ** 2 * 0.6180339887498949 % 1


@kernel
def _factor(
    starts: Unsigned,
    ends: Unsigned,
    targets: Unsigned,
    weights: Floats,
    middles: Unsigned,
    inverses: Floats,
    onward: Floats,
) -> None:
    """Put each row's later states from `middles` on, and fill in the inverse of the diagonal."""
    count = len(inverses)
    for state in range(count):
        later = fill = 0.0
        middle = np.int64(starts[state])
        for entry in range(starts[state], ends[state]):
            target, weight = targets[entry], weights[entry]
            if state < target < count:
                later += weight
                continue
            if state - NEAR_SHARE * count < target < state:
                fill += weight * onward[target]
            targets[entry], weights[entry] = targets[middle], weights[middle]
            targets[middle], weights[middle] = target, weight
            middle += 1
        inverse = 1 / (1 - FILL_TAKEN_UP * fill)
        middles[state], inverses[state], onward[state] = middle, inverse, later * inverse


@kernel
def _solve_later(
    middles: Unsigned,
    ends: Unsigned,
    targets: Unsigned,
    weights: Floats,
    inverses: Floats,
    given: Floats,
    values: Floats,
) -> float:
    """Returns the mean of the values that it fills in."""
    count, mean = len(given), 0.0
    for place in range(count):
        state, total = np.uint32(count - 1 - place), 0.0
        for entry in range(middles[state], ends[state]):
            total += weights[entry] * values[targets[entry]]
        values[state] = given[state] + inverses[state] * total
        mean += values[state]
    return mean / count


@kernel
def _solve_earlier(
    starts: Unsigned,
    middles: Unsigned,
    targets: Unsigned,
    weights: Floats,
    inverses: Floats,
    scales: Floats,
    level: float,
    given: Floats,
    values: Floats,
    image: Floats,
    shadow: Floats,
) -> tuple[float, float, float]:
    """Finish `image`, and return its products with `shadow`, `given` and itself."""
    with_shadow = with_given = with_itself = 0.0
    for state in range(len(given)):
        half = values[state]
        total = -half - level * scales[state]
        for entry in range(starts[state], middles[state]):
            total += weights[entry] * values[targets[entry]]
        rest = 2 * half - given[state] + inverses[state] * total
        values[state], image[state] = rest, half - rest
        with_shadow += (half - rest) * shadow[state]
        with_given += (half - rest) * given[state]
        with_itself += (half - rest) * (half - rest)
    return with_shadow, with_given, with_itself


@kernel
def _advance(
    solution: Floats,
    residual: Floats,
    direction: Floats,
    image: Floats,
    turned: Floats,
    length: float,
    smoothing: float,
    momentum: float,
) -> None:
    for state in range(len(solution)):
        solution[state] += length * direction[state] + smoothing * residual[state]
        residual[state] -= smoothing * turned[state]
        kept = direction[state] - smoothing * image[state]
        direction[state] = residual[state] + momentum * kept


class Krylov:
    """For the policy that the chain follows now."""

    def __init__(self, chain: Chain) -> None:
        count = len(chain.scales)
        self._chain = chain
        self._values = chain.new_values()
        starts, ends, targets, weights = chain.rows
        middles, self._inverses = np.empty(count, np.uint32), np.empty(count)
        _factor(*chain.rows, middles, self._inverses, self._values)
        self._later = middles, ends, targets, weights, self._inverses
        self._earlier = starts, middles, targets, weights, self._inverses, chain.scales
        self._stopping = complement(chain.model.criterion.discount)
        self._deflation = DEFLATION if chain.never_ends else 0.0

    def correction(
        self, residual: Floats, reduction: float, most_steps: int
    ) -> tuple[Floats, int, bool]:
        """What to add to values that leave `residual`, the steps taken, and if they sufficed."""
        unit = largest(residual)  # keeps products of tiny or huge numbers in range
        given, target = residual / unit * self._inverses, np.empty(len(residual))
        self._values[:] = 0.0
        _solve_earlier(*self._earlier, 0.0, given, self._values, target, given)
        goal = reduction * largest(target)
        del given
        with np.errstate(all="ignore"):  # a breakdown shows as a residual that is not finite
            solution, steps, size = self._bicgstab(target, goal, most_steps)
        level = self._deflation * _solve_later(*self._later, solution, self._values)
        shift = level / self._stopping if level else 0.0
        return (self._values[: len(residual)] + shift) * unit, steps, size <= goal

    def _bicgstab(
        self, residual: Floats, goal: float, most_steps: int
    ) -> tuple[Floats, int, float]:
        shadow, direction = np.resize(_SCATTER, len(residual)), residual.copy()
        solution, image, turned = (np.zeros(len(shadow)) for _ in range(3))
        best, least = residual.copy(), largest(residual)  # a sweep each way, should nothing beat it
        overlap, steps = (shadow * residual).sum(), 0
        while steps < most_steps and least > goal:
            length = overlap / self._apply(direction, image, shadow)[0]
            residual -= np.multiply(image, length, out=turned)
            with_shadow, with_residual, with_itself = self._apply(residual, turned, shadow)
            smoothing = np.float64(with_residual) / (with_itself or 1.0)
            momentum, overlap = -with_shadow / overlap * length, -smoothing * with_shadow
            _advance(solution, residual, direction, image, turned, length, smoothing, momentum)
            steps, size = steps + 2, largest(residual)
            if size < least:
                best[:], least = solution, size
            elif not size < MOST_GROWTH * least:
                break
            if steps % 50 == 0:
                progress.report(f"Evaluating a policy: {steps:,} steps")
        return best, steps, least

    def _apply(self, given: Floats, image: Floats, shadow: Floats) -> tuple[float, float, float]:
        level = self._deflation * _solve_later(*self._later, given, self._values)
        self._chain.nodes.average(self._values)
        return _solve_earlier(*self._earlier, level, given, self._values, image, shadow)
