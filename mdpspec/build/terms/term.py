"""A term, and what is known of its value without running anything."""

import math
import sys
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mdpspec.build import machine as op

CONSTANT, INPUT = -1, -2
EXACT = 2.0**53
LARGEST = sys.float_info.max
MOST_LISTED_VALUES = 8
COMPARISONS = {op.EQUAL, op.UNEQUAL, op.LESS, op.AT_MOST}
KEEP_WHOLE = {
    op.ADD, op.SUBTRACT, op.MULTIPLY, op.MIN, op.MAX, op.ABS, op.FINITE, op.REMAINDER, op.MODULO
}  # fmt: skip
MAKE_WHOLE = {op.FLOOR, op.ROUND, op.QUOTIENT, op.FLOOR_DIVIDE, *COMPARISONS}


@dataclass(eq=False, slots=True, repr=False)
class Term:
    """One number. Terms are compared by identity, and are younger than their operands.

    `level` says when it is known: -1 for a constant, 0 once the state is, and one more for each
    parameter and draw. The value lies in `low..high`, which are infinite if it may not be finite,
    and is among `values` if those are listed.
    """

    operation: int
    operands: tuple["Term", ...]
    table: tuple[float, ...]
    age: int
    level: int
    low: float
    high: float
    whole: bool
    values: frozenset[float] | None = None
    linear: "tuple[dict[Term, float], float] | None" = None

    @property
    def is_constant(self) -> bool:
        return self.operation == CONSTANT

    @property
    def size(self) -> float:
        return max(-self.low, self.high)

    @property
    def is_integer(self) -> bool:
        return self.whole and self.size < EXACT

    @property
    def is_truth(self) -> bool:
        return self.whole and self.low >= 0 and self.high <= 1


def below(roots: Iterable[Term], lowest_level: int = -1, known: Container[Term] = ()) -> list[Term]:
    """The roots and all that they are made of, from a level up, each after its operands.
    What is `known` is neither listed nor entered.
    """
    waiting = [root for root in roots if root.level >= lowest_level and root not in known]
    seen = set(waiting)
    while waiting:
        for operand in waiting.pop().operands:
            if operand not in seen and operand.level >= lowest_level and operand not in known:
                seen.add(operand)
                waiting.append(operand)
    return sorted(seen, key=lambda term: term.age)


def computed(operation: int, *operands: float) -> float:
    """One operation on constants, by the machine itself."""
    registers = np.array([0.0, *operands]).reshape(-1, 1)
    with np.errstate(all="ignore"):
        code = np.array([[operation, 0, 1, 2, 3]], np.int32)
        op.run.uncompiled(code, 0, 1, registers[0], registers, 1)
    return float(registers[0, 0])


def is_whole(operation: int, operands: Sequence[Term]) -> bool:
    if operation in (op.SELECT, op.PICK):
        return all(option.whole for option in operands[1:])
    if operation in KEEP_WHOLE or (operation == op.POWER and operands[1].low >= 0):
        return all(operand.whole for operand in operands)
    return operation in MAKE_WHOLE


def listed_values(operation: int, operands: Sequence[Term]) -> frozenset[float] | None:
    if operation in (op.SELECT, op.PICK):
        lists = [option.values for option in operands[1:]]
        values = frozenset().union(*filter(None, lists))
        return values if all(lists) and len(values) <= MOST_LISTED_VALUES else None
    return None


def bounds(operation: int, operands: Sequence[Term]) -> tuple[float, float]:
    """The least and the greatest result. Rounding is monotonic, so it keeps them true."""
    a, b = operands[0], operands[-1]
    if operation in COMPARISONS:
        return _comparison_bounds(operation, a, b)
    if operation in (op.SELECT, op.PICK):
        return min(each.low for each in operands[1:]), max(each.high for each in operands[1:])
    if operation == op.FINITE:
        return max(min(a.low, 0), -LARGEST), min(max(a.high, 0), LARGEST)
    if operation == op.ABS:
        return max(a.low, -a.high, 0), a.size
    if operation in (op.REMAINDER, op.MODULO) and not b.low <= 0 <= b.high:
        gap = a.whole and b.is_integer
        return (0, b.high - gap) if b.low > 0 else (b.low + gap, 0)
    if not _is_monotonic(operation, a, b):
        small = b.whole and operation in (op.DIVIDE, op.QUOTIENT) and not b.low <= 0 <= b.high
        return (-a.size - 1, a.size + 1) if small else (-math.inf, math.inf)
    corners = _corners(operation, a, b)
    return (min(corners), max(corners)) if all(map(math.isfinite, corners)) else _open(corners)


def _open(corners: list[float]) -> tuple[float, float]:
    return (-math.inf, math.inf) if any(map(math.isnan, corners)) else (min(corners), max(corners))


def _is_monotonic(operation: int, a: Term, b: Term) -> bool:
    """Whether the extremes lie at the corners of the operands' bounds."""
    if operation in (op.DIVIDE, op.QUOTIENT, op.FLOOR_DIVIDE):
        return not b.low <= 0 <= b.high
    if operation == op.POWER:
        return a.low > 0 or (b.low >= 0 and a.low == 0) or (b.is_constant and b.whole and b.low > 0)
    return operation not in (op.REMAINDER, op.MODULO)


def _corners(operation: int, a: Term, b: Term) -> list[float]:
    if operation == op.ADD:
        return [a.low + b.low, a.high + b.high]
    if operation == op.SUBTRACT:
        return [a.low - b.high, a.high - b.low]
    if operation == op.MULTIPLY:
        return [a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high]
    if operation == op.MIN:
        return [min(a.low, b.low), min(a.high, b.high)]
    if operation == op.MAX:
        return [max(a.low, b.low), max(a.high, b.high)]
    through_zero = [0.0] if operation == op.POWER and a.low < 0 < a.high else []
    return [
        computed(operation, x, y) for x in {a.low, a.high, *through_zero} for y in {b.low, b.high}
    ]


def _comparison_bounds(operation: int, a: Term, b: Term) -> tuple[float, float]:
    if math.isinf(a.size) or math.isinf(b.size):
        return 0, 1
    if operation == op.LESS:
        return a.high < b.low, a.low < b.high and a is not b
    if operation == op.AT_MOST:
        return a.high <= b.low or a is b, a.low <= b.high
    may_equal = a.low <= b.high and b.low <= a.high
    return (a is b, may_equal) if operation == op.EQUAL else (not may_equal, a is not b)
