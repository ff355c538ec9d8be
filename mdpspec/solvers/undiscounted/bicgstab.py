"""BiCGSTAB (van der Vorst, 1992) for any matrix and rough inverse, down to the last digit."""

from collections.abc import Callable

import numpy as np

from mdpspec import progress
from mdpspec.kernels import kernel
from mdpspec.model.arrays import Floats
from mdpspec.solvers.rounding import ROUNDOFF, largest

Operator = Callable[[Floats], Floats]

MOST_GROWTH = 1e9  # a residual that grows this much leaves too few digits to come back with


@kernel
def _advance(
    solution: Floats, residual: Floats, moved: Floats, image: Floats, length: float
) -> tuple[Floats, float, float]:
    """Step `residual` in place. Returns the new solution, and the largest entry of each."""
    advanced, reach, size = np.empty(len(solution)), 0.0, 0.0
    for row in range(len(solution)):
        advanced[row] = solution[row] + length * moved[row]
        residual[row] -= length * image[row]
        reach, size = max(reach, abs(advanced[row])), max(size, abs(residual[row]))
    return advanced, reach, size


def bicgstab(
    apply: Operator, invert: Operator, given: Floats, wanted: float, most_steps: int
) -> tuple[Floats, bool]:
    """Solve `apply(x) = given`. Returns the best x, and whether its residual came to `wanted`,
    or to the rounding of x.
    """
    unit = largest(given)  # keeps products of tiny or huge numbers in range
    shadow, direction, residual = (given / unit for _ in range(3))
    solution = best = np.zeros(len(given))
    overlap, least, goal = _dot(shadow, residual), np.inf, 0.0
    with np.errstate(all="ignore"):  # a breakdown shows as a length that is not finite
        for half_step in range(2 * most_steps):
            moved = invert(residual if half_step % 2 else direction)
            turned = apply(moved)
            if half_step % 2:
                length = _dot(turned, residual) / _dot(turned, turned)
            else:
                length = stride = overlap / _dot(shadow, turned)
                image = turned
            if not np.isfinite(length):
                break
            solution, reach, size = _advance(solution, residual, moved, turned, float(length))
            if size < least:
                best, least, goal = solution, size, max(wanted / unit, ROUNDOFF * reach)
            if least <= goal or size > MOST_GROWTH * least:
                break
            if half_step % 2:
                last_overlap, overlap = overlap, _dot(shadow, residual)
                direction -= np.multiply(image, length, out=image)
                direction *= overlap / last_overlap * stride / length
                direction += residual
                progress.report(f"Evaluating a policy: step {half_step + 1:,}")
    return unit * best, bool(least <= goal)


def _dot(left: Floats, right: Floats) -> np.float64:
    """Unlike a BLAS, this adds in the same order on any number of cores."""
    product: np.float64 = np.einsum("i,i", left, right)
    return product
