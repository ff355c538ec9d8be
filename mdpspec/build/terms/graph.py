"""Makes terms: merges equal ones, folds constants and keeps integer sums in one normal form."""

import math
from collections.abc import Iterable, Sequence
from functools import reduce

from mdpspec.build import machine as op
from mdpspec.build.terms import term as terms
from mdpspec.build.terms.term import CONSTANT, EXACT, INPUT, Term

LONGEST_OPENED_SUM = 16
COMMUTATIVE = {op.ADD, op.MULTIPLY, op.MIN, op.MAX, op.EQUAL, op.UNEQUAL}


class Graph:
    def __init__(self) -> None:
        self._terms: dict[object, Term] = {}
        self.zero, self.one = self.constant(0), self.constant(1)

    def __len__(self) -> int:
        return len(self._terms)

    def constant(self, number: float) -> Term:
        value = float(number) + 0.0
        if (found := self._terms.get(value)) is None:
            whole, values = value.is_integer(), frozenset([value])
            found = Term(CONSTANT, (), (), len(self), -1, value, value, whole, values)
            self._terms[value] = found
        return found

    def input(self, level: int, slot: int, low: float, high: float, whole: bool = True) -> Term:
        """A value that the search supplies. `slot` tells apart those of one level."""
        if low == high:
            return self.constant(low)
        fresh = Term(INPUT, (), (slot,), len(self), level, low, high, whole)
        return self._terms.setdefault((INPUT, level, slot, low, high, whole), fresh)

    def apply(self, operation: int, *operands: Term) -> Term:
        """The operation exactly as given, unless its result is a finite constant."""
        if operation in COMMUTATIVE and _rank(operands[0]) > _rank(operands[1]):
            operands = operands[::-1]
        if found := self._terms.get((operation, operands)):
            return found
        level = max(operand.level for operand in operands)
        if all(operand.is_constant for operand in operands):
            low = high = terms.computed(operation, *(operand.low for operand in operands))
            if not math.isfinite(low):
                low, high, level = -math.inf, math.inf, 0
        else:
            low, high = terms.bounds(operation, operands)
        if low == high and math.isfinite(low):
            return self.constant(low)
        whole, values = (
            terms.is_whole(operation, operands),
            terms.listed_values(operation, operands),
        )
        made = Term(operation, operands, (), len(self), level, low + 0.0, high + 0.0, whole, values)
        self._terms[operation, operands] = made
        return made

    def add(self, a: Term, b: Term) -> Term:
        if a is self.zero or b is self.zero:
            return a if b is self.zero else b
        return self.integer_sum([(a, 1), (b, 1)]) or self.apply(op.ADD, a, b)

    def subtract(self, a: Term, b: Term) -> Term:
        if b is self.zero:
            return a
        return self.integer_sum([(a, 1), (b, -1)]) or self.apply(op.SUBTRACT, a, b)

    def multiply(self, a: Term, b: Term) -> Term:
        for factor, other in ((a, b), (b, a)):
            if factor is self.one:
                return other
            is_integer = factor.is_constant and factor.is_integer
            if is_integer and (scaled := self.integer_sum([(other, factor.low)])):
                return scaled
        return self.apply(op.MULTIPLY, a, b)

    def total(self, parts: Iterable[Term]) -> Term:
        listed = list(parts)
        exact = self.integer_sum([(part, 1) for part in listed])
        return exact or reduce(self.add, listed, self.zero)

    def integer_sum(self, parts: Sequence[tuple[Term, float]]) -> Term | None:
        """Whole multiples of terms added in the order in which they become known, so that what is
        known at a draw is one term. None unless every order is exact.
        """
        factors: dict[Term, float] = {}
        offset = size = 0.0
        for part, times in parts:
            if not part.whole:
                return None
            atoms, constant = ({}, part.low) if part.is_constant else part.linear or ({part: 1}, 0)
            offset += times * constant
            size += abs(times * constant)
            for atom, factor in atoms.items():
                factors[atom] = factors.get(atom, 0) + times * factor
                size += abs(times * factor) * atom.size
        if not size < EXACT:
            return None
        ordered = sorted(filter(factors.get, factors), key=_rank)
        result = self.constant(offset)
        for atom in ordered:
            result = self._plus_multiple(result, atom, factors[atom])
        if 0 < len(ordered) <= LONGEST_OPENED_SUM and result not in factors:
            result.linear = result.linear or ({atom: factors[atom] for atom in ordered}, offset)
        return result

    def _plus_multiple(self, start: Term, atom: Term, factor: float) -> Term:
        if abs(factor) != 1:
            atom = self.apply(op.MULTIPLY, self.constant(abs(factor)), atom)
        if factor < 0:
            return self.apply(op.SUBTRACT, start, atom)
        return atom if start is self.zero else self.apply(op.ADD, start, atom)

    def divide_down(self, a: Term, b: Term) -> Term:
        if not _are_modest_integers(a, b):
            return self.apply(op.FLOOR_DIVIDE, a, b)
        return a if b is self.one else self.apply(op.QUOTIENT, a, b)

    def modulo(self, a: Term, b: Term) -> Term:
        if a.low >= 0 and a.high < b.low:
            return a
        return self.apply(op.REMAINDER if _are_modest_integers(a, b) else op.MODULO, a, b)

    def floor(self, a: Term) -> Term:
        return a if a.whole else self.apply(op.FLOOR, a)

    def finite(self, a: Term) -> Term:
        """`a`, or 0 where it is not finite."""
        if math.isfinite(a.size):
            return a
        is_fixed = all(operand.is_constant for operand in a.operands)
        return self.zero if is_fixed else self.apply(op.FINITE, a)

    def least(self, a: Term, b: Term) -> Term:
        if a is b or a.high <= b.low:
            return a
        return b if b.high <= a.low else self.apply(op.MIN, a, b)

    def most(self, a: Term, b: Term) -> Term:
        if a is b or a.low >= b.high:
            return a
        return b if b.low >= a.high else self.apply(op.MAX, a, b)

    both, either = least, most

    def nearest_integer(self, a: Term, low: float, high: float) -> Term:
        """`a` itself where it is an integer in `low..high`, and otherwise one that is."""
        return self.least(self.most(self.floor(a), self.constant(low)), self.constant(high))

    def negation(self, a: Term) -> Term:
        if a.operation in (op.EQUAL, op.UNEQUAL):
            return self.compare(op.EQUAL + op.UNEQUAL - a.operation, *a.operands)
        return self.apply(op.EQUAL, a, self.zero)

    def compare(self, operation: int, a: Term, b: Term) -> Term:
        """Integers are moved across, so that all that is known early stands on one side."""
        if operation == op.UNEQUAL and self.zero in (a, b) and a.is_truth and b.is_truth:
            return a if b is self.zero else b
        is_spread = any(
            side.linear and min(atom.level for atom in side.linear[0]) < max(a.level, b.level)
            for side in (a, b)
        )
        gap = self.integer_sum([(a, 1), (b, -1)]) if is_spread else None
        if gap and gap.linear:
            late = [entry for entry in gap.linear[0].items() if entry[0].level == gap.level]
            left = self.integer_sum(late)
            right = left and self.integer_sum([(left, 1), (gap, -1)])
            if left and right:
                return self.apply(operation, left, right)
        return self.apply(operation, a, b)

    def select(self, condition: Term, yes: Term, no: Term) -> Term:
        if condition.is_constant or yes is no:
            return no if condition is self.zero else yes
        if yes is self.one and no is self.zero and condition.is_truth:
            return condition
        return self.apply(op.SELECT, condition, yes, no)

    def first(self, *faults: Term) -> Term:
        """The first that is not 0."""
        result = self.zero
        for fault in reversed(faults):
            if fault is not self.zero:
                result = fault if result is self.zero else self.select(fault, fault, result)
        return result

    def pick(self, index: Term, options: Sequence[Term]) -> Term:
        """`options[index]`; an index that is outside gives one of the others."""
        index = self.nearest_integer(index, 0, len(options) - 1)
        if index.is_constant or all(option is options[0] for option in options):
            return options[int(index.low)]
        if len(options) == 2:
            return self.select(index, options[1], options[0])
        if all(option.is_constant for option in options):
            return self.look_up(index, tuple(option.low for option in options))
        return self.apply(op.PICK, index, *options)

    def look_up(self, index: Term, table: tuple[float, ...]) -> Term:
        index = self.nearest_integer(index, 0, len(table) - 1)
        if index.operation == op.LOOKUP:
            inner = (table[min(max(int(place), 0), len(table) - 1)] for place in index.table)
            index, table = index.operands[0], tuple(inner)
        reached = table[int(index.low) : int(index.high) + 1]
        values = frozenset(reached)
        if len(values) == 1:
            return self.constant(reached[0])
        if all(value == place for place, value in enumerate(reached, int(index.low))):
            return index
        whole = all(float(value).is_integer() for value in values)
        low, high = float(min(values)), float(max(values))
        listed = values if len(values) <= terms.MOST_LISTED_VALUES else None
        fresh = Term(op.LOOKUP, (index,), table, len(self), index.level, low, high, whole, listed)
        return self._terms.setdefault((op.LOOKUP, index, table), fresh)

    def position(self, key: Term, keys: Sequence[Term]) -> Term:
        """The first place of `key` among `keys`, or -1."""
        if len(keys) > 1 and key.whole and all(each.is_constant and each.whole for each in keys):
            places = {each.low: float(place) for place, each in reversed([*enumerate(keys)])}
            if key.is_constant:
                return self.constant(places.get(key.low, -1))
            low, high = int(min(places)) - 1, int(max(places)) + 1
            if high - low < 1000 + 4 * len(keys) and max(-low, high) < EXACT:
                offset = self.subtract(self.nearest_integer(key, low, high), self.constant(low))
                return self.look_up(offset, tuple(places.get(k, -1) for k in range(low, high + 1)))
        result = self.constant(-1)
        for place, each in reversed([*enumerate(keys)]):
            result = self.select(self.compare(op.EQUAL, key, each), self.constant(place), result)
        return result


def _rank(term: Term) -> tuple[int, int]:
    return term.level, term.age


def _are_modest_integers(a: Term, b: Term) -> bool:
    return a.whole and b.whole and a.size + b.size < EXACT
