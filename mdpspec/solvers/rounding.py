"""What double precision can hold."""

import math
from fractions import Fraction
from functools import lru_cache

from mdpspec.diagnostics import MdpspecError
from mdpspec.model.arrays import Floats

ROUNDOFF = 2.0**-53  # the relative error of one operation
UNDERFLOW = 1e-314  # covers the absolute error of a billion operations on subnormal numbers
LARGEST_VALUE = 1e299  # leaves room to split a number into halves
MOST_WRITTEN_DIGITS = 15


@lru_cache
def reading_error(discount: float) -> float:
    """What a discount lost in becoming binary, if it looks like a decimal that someone wrote."""
    written = f"{discount:.{MOST_WRITTEN_DIGITS}g}"
    return float(Fraction(written) - Fraction(discount)) if float(written) == discount else 0.0


def complement(discount: float) -> float:
    """1 - discount, for the discount as written: 0.999999 gives 1e-6, not 1.00000000003e-6."""
    return float(1 - discount) - reading_error(discount)


def largest(numbers: Floats) -> float:
    """The largest magnitude; NaN if there is one."""
    return float(max(numbers.max(initial=0.0), -numbers.min(initial=0.0)))


def rounded_up(bound: float) -> float:
    """Allow for the few operations that put a bound together."""
    return float(bound) * (1 + 16 * ROUNDOFF)


def widened(bound: float) -> float:
    """A tolerance of one digit that a positive bound meets."""
    exponent = math.floor(math.log10(bound))
    return max(bound, float(f"{math.ceil(bound / 10.0**exponent)}e{exponent}"))


def require_in_range(values: Floats) -> float:
    """The largest magnitude, unless it is too large to go on with."""
    size = largest(values)
    if not size < LARGEST_VALUE:
        raise MdpspecError(
            f"The values of this model pass {LARGEST_VALUE:g}, which is too large to compute with. "
            "Give the rewards in a larger unit."
        )
    return size
