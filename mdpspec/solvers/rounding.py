"""What double precision can hold."""

from decimal import Decimal

import numpy as np

from mdpspec.diagnostics import MdpspecError
from mdpspec.model.arrays import Floats

ROUNDOFF = 2.0**-53  # the relative error of one operation
UNDERFLOW = 1e-314  # covers the absolute error of a billion operations on subnormal numbers
LARGEST_VALUE = 1e299  # leaves room to split a number into halves
MOST_WRITTEN_DIGITS = 15


def complement(discount: float) -> float:
    """1 - discount, for the discount as written: 0.999999 gives 1e-6, not 1.00000000003e-6."""
    written = Decimal(repr(float(discount)))
    is_short = len(written.as_tuple().digits) <= MOST_WRITTEN_DIGITS
    return float(1 - written) if is_short else 1 - discount


def largest(numbers: Floats) -> float:
    """The largest magnitude; NaN if there is one."""
    return float(max(numbers.max(initial=0.0), -numbers.min(initial=0.0)))


def rounded_up(bound: float) -> float:
    """Allow for the few operations that put a bound together."""
    return float(bound) * (1 + 16 * ROUNDOFF)


def require_in_range(values: Floats) -> None:
    if not np.less(largest(values), LARGEST_VALUE):
        raise MdpspecError(
            f"The values of this model pass {LARGEST_VALUE:g}, which is too large to compute with. "
            "Give the rewards in a larger unit."
        )
