"""A chain: what an action, or the start, does, as terms over a row of branchings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from mdpspec.build.lowering.values import Scalar
from mdpspec.build.terms.graph import Graph
from mdpspec.build.terms.term import EXACT, Term
from mdpspec.diagnostics import Span

BRANCH, MASS = 0, 1  # the inputs of a level above 0


@dataclass(frozen=True)
class Branching:
    """How a parameter or a draw divides a case. Branches are numbered from 0; one of weight 0
    does not exist.

    A `count` of -1 stands for the counting distribution in which k is as likely as k - 1 times
    `scale * (base + slope * (k - 1)) / k`, for `law = (base, slope, scale)`. The search then
    supplies each k with its mass. `weights` lists each branch's weight, where there is a list.
    """

    count: Term
    weight: Term
    span: Span | None = None
    weights: Sequence[Term] = ()
    law: Sequence[Term] = ()
    fault: Term | None = None  # in the domain of the parameter that follows


@dataclass
class Chain:
    """Level k + 1 has `branchings[k]`. The first `choice_level` levels choose, and the rest draw.

    A case exists where all `conditions` hold. The other lists add up, or take the first fault, in
    any order.
    """

    branchings: list[Branching] = field(default_factory=list)
    choice_level: int = 0
    arguments: list[Scalar] = field(default_factory=list)
    conditions: list[Term] = field(default_factory=list)
    faults: list[Term] = field(default_factory=list)
    rewards: list[Term] = field(default_factory=list)
    next_words: list[Term] = field(default_factory=list)


def branch_number(graph: Graph, level: int, count: float, is_shared: bool = False) -> Term:
    """A number below `count`. Draws that exclude each other share a level and so its number."""
    last = max(count - 1, 0)
    if is_shared:
        return graph.least(graph.input(level, BRANCH, 0, EXACT), graph.constant(last))
    return graph.input(level, BRANCH, 0, last)


def listed(graph: Graph, level: int, weights: Sequence[Term], span: Span | None) -> Branching:
    weight = graph.pick(branch_number(graph, level, len(weights)), weights)
    return Branching(graph.constant(len(weights)), weight, span, weights)


def certain(graph: Graph) -> Branching:
    return Branching(graph.one, graph.one, weights=[graph.one])


def merged(graph: Graph, level: int, condition: Term, yes: Branching, no: Branching) -> Branching:
    """One branching that is `yes` where the condition holds."""
    if condition.is_constant:
        return no if condition is graph.zero else yes

    def chosen(first: Sequence[Term], second: Sequence[Term]) -> list[Term]:
        pairs = zip_longest(first, second, fillvalue=graph.zero)
        return [graph.select(condition, *pair) for pair in pairs]

    if yes.weights and no.weights:
        return listed(graph, level, chosen(yes.weights, no.weights), yes.span or no.span)
    weights = [
        graph.pick(branch_number(graph, level, len(each.weights), True), each.weights)
        if each.weights
        else each.weight
        for each in (yes, no)
    ]
    count, weight = chosen([yes.count, weights[0]], [no.count, weights[1]])
    return Branching(count, weight, yes.span or no.span, law=chosen(yes.law, no.law))
