"""Splits rewards so that each part is paid as soon as it is known."""

import math
from collections.abc import Sequence

from mdpspec.build import machine as op
from mdpspec.build.terms.graph import Graph
from mdpspec.build.terms.term import Term, below

Parts = dict[int, Term]  # by the level at which each is paid
MOST_PARTS = 64


def rewards_by_level(
    graph: Graph, rewards: Sequence[Term], first_level: int, exact_zeros: bool
) -> Parts:
    """With `exact_zeros`, a reward is not split into parts that could cancel: rounding would
    leave a trace where it is 0, and an undiscounted loop would add that up without end.
    """
    splitter = _Splitter(graph, first_level)
    for term in below(rewards, first_level + 1):
        splitter.parts[term] = splitter.split(term)
    paid: Parts = {}
    for reward in rewards:
        parts = splitter.of(reward)
        may_cancel = any(p.low < 0 for p in parts.values()) and any(
            p.high > 0 for p in parts.values()
        )
        if exact_zeros and may_cancel:
            parts = {max(reward.level, first_level): reward}
        for level, part in parts.items():
            paid[level] = graph.add(paid.get(level, graph.zero), part)
    return paid


class _Splitter:
    def __init__(self, graph: Graph, first_level: int) -> None:
        self._graph, self._first_level = graph, first_level
        self.parts: dict[Term, Parts] = {}

    def of(self, term: Term) -> Parts:
        return self.parts.get(term, {self._first_level: term})

    def split(self, term: Term) -> Parts:
        graph, operation, whole = self._graph, term.operation, {term.level: term}
        if operation in (op.ADD, op.SUBTRACT):
            a, b = map(self.of, term.operands)
            combine = graph.add if operation == op.ADD else graph.subtract
            parts = {k: combine(a.get(k, graph.zero), b.get(k, graph.zero)) for k in a | b}
        elif operation in (op.MULTIPLY, op.DIVIDE):
            a_term, b_term = term.operands
            is_swapped = operation == op.MULTIPLY and a_term.level < b_term.level
            summed, factor = (b_term, a_term) if is_swapped else (a_term, b_term)
            inner = self._from(factor.level, self.of(summed))
            parts = {k: graph.apply(operation, part, factor) for k, part in inner.items()}
        elif operation == op.SELECT:
            condition, yes, no = term.operands
            a, b = (self._from(condition.level, self.of(side)) for side in (yes, no))
            parts = {
                k: graph.select(condition, a.get(k, graph.zero), b.get(k, graph.zero))
                for k in a | b
            }
        else:
            return whole
        parts = {level: part for level, part in parts.items() if part is not graph.zero}
        is_safe = all(math.isfinite(part.size) for part in parts.values())
        return parts if 1 < len(parts) <= MOST_PARTS and is_safe else whole

    def _from(self, level: int, parts: Parts) -> Parts:
        """With all that is earlier paid at this level."""
        later: Parts = {}
        for own, part in sorted(parts.items()):
            paid = max(own, level)
            later[paid] = self._graph.add(later.get(paid, self._graph.zero), part)
        return later
