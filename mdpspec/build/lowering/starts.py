"""The start states, as a chain with a level for each slot that is not fixed."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from mdpspec.build import machine as op
from mdpspec.build.lowering import chains, operators
from mdpspec.build.lowering.chains import Branching, Chain
from mdpspec.build.lowering.distributions import Drawing
from mdpspec.build.lowering.domains import Domain, StateLayout
from mdpspec.build.lowering.scopes import Scope
from mdpspec.build.lowering.values import Scalar, TooLargeError
from mdpspec.build.terms.graph import Graph
from mdpspec.build.terms.term import Term
from mdpspec.syntax import tree


def conjuncts(graph: Graph, condition: Scalar) -> list[Term]:
    """Conditions that together say the same, so that each can be tested as soon as it is known.
    Where testing is itself a fault the case stays, for that to be reported.
    """
    if condition.fault is not graph.zero:
        return [graph.either(condition.term, graph.apply(op.UNEQUAL, condition.fault, graph.zero))]
    waiting, found = [condition.term], {}
    while waiting:
        term = waiting.pop()
        if term not in found:
            parts = _sides(graph, term)
            found[term] = not parts
            waiting += parts
    return [term for term, is_simple in found.items() if is_simple]


def _sides(graph: Graph, term: Term) -> list[Term]:
    if term.operation == op.MIN and all(side.is_truth for side in term.operands):
        return list(term.operands)
    if term.operation == op.EQUAL and term.operands[0] is graph.zero:
        negated = term.operands[1]
        if negated.operation == op.MAX and all(side.is_truth for side in negated.operands):
            return [graph.negation(side) for side in negated.operands]
    return []


@dataclass
class Start:
    scope: Scope
    layout: StateLayout

    def __post_init__(self) -> None:
        self._context, self._graph = self.scope.context, self.scope.context.graph
        self._chain = Chain()
        self._open: list[tuple[Domain, int]] = []  # slots that start at this many values or more
        self._places: list[Term] = []
        self._misfits: list[Term] = []

    def lowered(self) -> Chain:
        context, graph, chain = self._context, self._graph, self._chain
        for declared, domain in zip(
            self.scope.definitions.variables, self.layout.domains, strict=True
        ):
            self.scope.values[declared.name.text] = None
            with context.reporting():
                self.scope.values[declared.name.text] = domain.gathered(
                    [*self._values(declared, domain)]
                )
        kept = context.truth(True)
        for line in self.scope.definitions.all(tree.StartWhen):
            with context.reporting():
                condition = self.scope.expressions().condition(line.condition)
                kept = operators.logic(context, "and", kept, condition)
        if kept.term is graph.one:
            self._refuse_too_many()
        chain.conditions = conjuncts(graph, kept)
        chain.faults += [
            kept.fault,
            graph.select(kept.term, graph.first(*self._misfits), graph.zero),
        ]
        if len(self._places) == len(self.layout.slots):
            chain.next_words = self.layout.words_of(self._places)
        chain.branchings = chain.branchings or [chains.certain(graph)]
        return chain

    def _values(self, declared: tree.Var, domain: Domain) -> Iterator[Scalar]:
        expressions, span = self.scope.expressions(), declared.span
        if declared.value is not None:
            for value in domain.spread(expressions.value(declared.value), declared.value.span):
                yield self._placed(domain, value)
            return
        for _ in domain.variable.slot_names:
            level = len(self._chain.branchings) + 1
            if declared.distribution is None:
                yield self._any_value(domain, level)
                continue
            drawn = Drawing(expressions, level, False, declared.distribution.span)
            branching, given, fault = drawn.draw(declared.distribution)
            self._chain.branchings.append(branching)
            self._chain.faults.append(fault)
            value = domain.check_kind(given, span)
            self._open.append(
                (domain, min(self._sure_values(branching, value, level), domain.size))
            )
            yield self._placed(domain, value)

    def _any_value(self, domain: Domain, level: int) -> Scalar:
        graph = self._graph
        self._open.append((domain, domain.size))
        if domain.size > self._context.limits.choices:
            self._refuse_too_many()
        self._chain.branchings.append(
            Branching(graph.constant(domain.size), graph.one, domain.span)
        )
        self._places.append(chains.branch_number(graph, level, domain.size))
        return domain.value_at(self._context, self._places[-1])

    def _placed(self, domain: Domain, value: Scalar) -> Scalar:
        place, misfit = domain.place_of(self._context, value, domain.variable.name, domain.span)
        self._places.append(place)
        self._misfits += [value.fault, misfit]
        symbols = value.symbols.union(*(member.symbols for member in domain.members))
        return replace(value, kind=domain.kind, symbols=symbols)

    def _sure_values(self, branching: Branching, value: Scalar, level: int) -> int:
        """How many values a draw is sure to give, whatever the other variables are."""
        graph, count = self._graph, branching.count
        if not count.is_constant or count.low < 1:
            return 1
        number = chains.branch_number(graph, level, count.low)
        is_each_new = graph.subtract(value.term, number).is_constant
        weights = branching.weights or [branching.weight]
        return int(count.low) if is_each_new and all(each.low > 0 for each in weights) else 1

    def _refuse_too_many(self) -> None:
        limits = self._context.limits
        digits: defaultdict[Domain, float] = defaultdict(float)
        for domain, values in self._open:
            digits[domain] += math.log10(values)
        total = sum(digits.values())
        count = math.prod(values for _, values in self._open) if total < 15 else math.inf
        if count > limits.states:
            widest = max(digits, key=digits.__getitem__)
            name = widest.variable.name
            is_drawn = getattr(self.scope.definitions.named[name], "distribution", None)
            why = "is drawn" if is_drawn else "has no start value and so takes them all"
            shown = f"{count:,}" if total < 15 else f"about 10**{total:.0f}"
            cause = f"There are {shown} start states, since `{name}` {why}."
            raise TooLargeError(limits.refusal("states", cause, widest.span))
