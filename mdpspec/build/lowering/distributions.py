"""A distribution as a branching, the value of each branch, and the faults in its arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mdpspec.build import machine as op
from mdpspec.build.lowering import chains, containers, operators
from mdpspec.build.lowering.builtins import DISTRIBUTIONS, Kept
from mdpspec.build.lowering.chains import Branching
from mdpspec.build.lowering.expressions import Expressions
from mdpspec.build.lowering.values import (
    NUMBER,
    TRUTH,
    Fault,
    Interval,
    MistakeError,
    Scalar,
    Value,
    mistake,
    scalar,
)
from mdpspec.build.terms.term import Term
from mdpspec.diagnostics import Span
from mdpspec.model.validation import PROBABILITY_TOLERANCE
from mdpspec.syntax import tree

LARGEST_COUNT = 2.0**46  # sums of a few stay exact
# A counting distribution has at least this many values for each unit of its deviation.
VALUES_PER_DEVIATION = 27
RANGE_HINT = "A probability lies between 0 and 1."


class Drawn(NamedTuple):
    branching: Branching
    value: Value
    fault: Term


@dataclass
class Drawing:
    """Lowers one draw, at this level."""

    expressions: Expressions
    level: int
    is_shared: bool
    span: Span | None

    def __post_init__(self) -> None:
        self._context, self._graph = self.expressions.context, self.expressions.context.graph
        self._faults: list[Term] = []

    def draw(self, node: tree.Expression) -> Drawn:
        if isinstance(node, tree.Call) and node.function.text in DISTRIBUTIONS:
            if len(node.arguments) != DISTRIBUTIONS[node.function.text]:
                raise MistakeError
            branching, value = getattr(self, f"_{node.function.text}")(*node.arguments)
        else:
            branching, value = self._written_out(node)
        return Drawn(branching, value, self._graph.first(*self._faults))

    def over(self, domain: Value, node: tree.Expression, limit: str) -> Drawn:
        """Each distinct member of a domain, with weight 1."""
        graph = self._graph
        if isinstance(domain, Interval):
            count, value = self._range(domain, limit)
            return Drawn(Branching(count, graph.one, self.span), value, graph.first(*self._faults))
        members = self.expressions.members(domain, node)
        items = [scalar(item, node.span) for item, _ in members] or [self._context.number(0)]
        terms = [item.term for item in items]
        branch = self._branch(len(items))
        value = scalar(containers.choose(self._context, branch, items, graph.zero, self.span), None)
        present = graph.pick(branch, [kept.term for _, kept in members] or [graph.zero])
        is_first = graph.apply(op.EQUAL, graph.position(value.term, terms), branch)
        faults = (
            graph.first(kept.fault, graph.select(kept.term, item.fault, graph.zero))
            for item, (_, kept) in zip(items, members, strict=False)
        )
        branching = Branching(graph.constant(len(items)), graph.both(present, is_first), self.span)
        sound = Scalar(value.kind, value.term, graph.zero, value.chance, value.symbols)
        return Drawn(branching, sound, graph.first(*faults))

    def _branch(self, count: float) -> Term:
        return chains.branch_number(self._graph, self.level, count, self.is_shared)

    def _refuse(self, condition: Term, code: str, message: str, hint: str, *details: Term) -> None:
        shown = tuple(self._context.value(NUMBER, detail) for detail in details)
        self._faults.append(
            self._context.fault(condition, Fault(code, self.span, message, hint, shown))
        )

    def _is_below(self, low: Term | float, high: Term | float) -> Term:
        graph = self._graph
        a, b = (each if isinstance(each, Term) else graph.constant(each) for each in (low, high))
        return graph.apply(op.LESS, a, b)

    def _argument(self, node: tree.Expression) -> Scalar:
        value = self.expressions.scalar(node, NUMBER)
        self._faults.append(value.fault)
        return value

    def _written_out(self, node: tree.Expression) -> tuple[Branching, Value]:
        expressions, always = self.expressions, self._context.truth(True)
        if isinstance(node, tree.MapOf):
            turns = ((entry, always) for entry in node.entries)
        elif isinstance(node, tree.MapComprehension):
            turns = ((node.entry, kept) for kept in expressions.turns(node))
        else:
            return self._named(node)
        values, chances = [], []
        for entry, kept in turns:
            values.append(expressions.value(entry.key))
            chances.append((expressions.value(entry.value), kept))
        return self._weighted(values, chances)

    def _named(self, node: tree.Expression) -> tuple[Branching, Value]:
        """A map that an expression gives, from values to probabilities."""
        table = self.expressions.value(node)
        if not containers.is_map(table):
            hint = "Write `{a: 0.3, b: 0.7}` or one like `uniform(D)`; `=` sets a sure value."
            raise mistake("type", "This is not a distribution.", node.span, hint)
        keys = [key for key, _ in self.expressions.members(table, node)]
        # By position, since keys may be equal in some states, and their chances then add up.
        return self._weighted(keys, self.expressions.members(containers.items_of(table), node))

    def _weighted(
        self, values: Sequence[Value], chances: Sequence[Kept]
    ) -> tuple[Branching, Value]:
        graph, weights = self._graph, []
        for item, kept in chances:
            chance = scalar(item, self.span, NUMBER)
            self._faults += [kept.fault, graph.select(kept.term, chance.fault, graph.zero)]
            weights.append(graph.select(kept.term, chance.chance, graph.zero))
            self._refuse_chance(self._is_below(weights[-1], 0), weights[-1])
        total = graph.finite(graph.total(weights))
        miss = graph.apply(op.ABS, graph.subtract(total, graph.one))
        message = "The probabilities add up to {}."
        hint = "Adjust them so that they add up to 1."
        self._refuse(
            self._is_below(PROBABILITY_TOLERANCE, miss), "probability-total", message, hint, total
        )
        return self._scaled(values, weights, total)

    def _refuse_chance(self, condition: Term, chance: Term) -> None:
        self._refuse(
            condition, "probability-range", "A probability here is {}.", RANGE_HINT, chance
        )

    def _scaled(
        self, values: Sequence[Value], weights: Sequence[Term], total: Term
    ) -> tuple[Branching, Value]:
        graph, context = self._graph, self._context
        if total is not graph.one:
            divisor = graph.most(total, graph.constant(0.5))
            weights = [graph.finite(graph.apply(op.DIVIDE, weight, divisor)) for weight in weights]
        values = values or [context.number(0)]
        value = containers.choose(context, self._branch(len(values)), values, graph.zero, self.span)
        return chains.listed(graph, self.level, weights or [graph.one], self.span), value

    def _categorical(self, node: tree.Expression) -> tuple[Branching, Value]:
        if isinstance(node, tree.Comprehension):
            raise MistakeError
        listed = self.expressions.value(node)
        if containers.is_map(listed):
            hint = "A map is a distribution as it stands: write `y ~ {0: 0.3, 1: 0.7}`."
            raise mistake("type", "`categorical` takes a list, not a map.", node.span, hint)
        chances = self.expressions.members(listed, node)
        return self._weighted([*map(self._context.number, range(len(chances)))], chances)

    def _uniform(self, node: tree.Expression) -> tuple[Branching, Value]:
        graph = self._graph
        domain = None if isinstance(node, tree.Comprehension) else self.expressions.value(node)
        if isinstance(domain, Interval):
            count, number = self._range(domain, "outcomes")
            self._refuse_none(count)
            weight = graph.apply(op.DIVIDE, graph.one, graph.most(count, graph.one))
            return Branching(count, weight, self.span), number
        members = self.expressions.members(domain, node) if domain else self.expressions.kept(node)
        self._faults += [kept.fault for _, kept in members]
        weights = [kept.term for _, kept in members]
        self._refuse_none(count := graph.total(weights))
        return self._scaled([item for item, _ in members], weights, count)

    def _refuse_none(self, count: Term) -> None:
        hint = "Make sure that it has a member, or draw only under an `if`."
        self._refuse(self._is_below(count, 1), "empty", "`uniform` has nothing to draw from.", hint)

    def _range(self, domain: Interval, limit: str) -> tuple[Term, Scalar]:
        graph, context = self._graph, self._context
        size, most = containers.length(context, domain, self.span), getattr(context.limits, limit)
        self._faults.append(size.fault)
        message = "This range has {} values."
        self._refuse(self._is_below(most, size.term), f"limit-{limit}", message, "", size.term)
        count = graph.least(size.term, graph.constant(most))
        return count, context.value(NUMBER, graph.add(domain.low.term, self._branch(count.high)))

    def _chances(self, node: tree.Expression) -> tuple[Term, Term]:
        """The probabilities of success and of failure."""
        graph, context = self._graph, self._context
        given = self._argument(node).chance
        outside = graph.either(
            self._is_below(given, 0), self._is_below(1 + PROBABILITY_TOLERANCE, given)
        )
        self._refuse_chance(outside, given)
        success = context.value(NUMBER, graph.least(graph.most(given, graph.zero), graph.one))
        failure = operators.calculate(context, "-", self.span, context.number(1), success)
        return success.term, failure.chance

    def _bernoulli(self, node: tree.Expression) -> tuple[Branching, Value]:
        success, failure = self._chances(node)
        branching = chains.listed(self._graph, self.level, [failure, success], self.span)
        return branching, self._context.value(TRUTH, self._branch(2))

    def _not_negative(self, value: Scalar, role: str) -> Term:
        message, hint = f"{role} is {{}}.", "It cannot be below 0."
        self._faults.append(value.fault)
        self._refuse(self._is_below(value.chance, 0), "distribution", message, hint, value.term)
        return self._graph.most(value.chance, self._graph.zero)

    def _binomial(
        self, trials: tree.Expression, chance: tree.Expression
    ) -> tuple[Branching, Value]:
        graph, role = self._graph, "The number of trials"
        whole = operators.integer(self._context, self._argument(trials), trials.span, role)
        count = self._not_negative(whole, role)
        success, failure = self._chances(chance)
        is_sure = graph.apply(op.EQUAL, failure, graph.zero)
        odds = graph.finite(graph.apply(op.DIVIDE, success, failure))
        variance = graph.multiply(count, graph.multiply(success, failure))
        branching, drawn = self._counting((count, graph.constant(-1), odds), variance, count)
        return branching, self._context.value(NUMBER, graph.select(is_sure, count, drawn))

    def _poisson(self, node: tree.Expression) -> tuple[Branching, Value]:
        graph = self._graph
        mean = self._not_negative(self._argument(node), "The mean")
        return self._unbounded((mean, graph.zero, graph.one), mean, graph.one)

    def _geometric(self, chance: tree.Expression) -> tuple[Branching, Value]:
        return self._failures(self._graph.one, chance)

    def _negative_binomial(
        self, successes: tree.Expression, chance: tree.Expression
    ) -> tuple[Branching, Value]:
        wanted = self._not_negative(self._argument(successes), "The number of successes")
        return self._failures(wanted, chance)

    def _failures(self, successes: Term, chance: tree.Expression) -> tuple[Branching, Value]:
        graph = self._graph
        success, failure = self._chances(chance)
        message = "The probability of success is 0, so the count has no end."
        never = graph.apply(op.EQUAL, success, graph.zero)
        self._refuse(never, "distribution", message, "Make it above 0.")
        wait = graph.apply(op.DIVIDE, graph.one, graph.most(success, graph.constant(1e-100)))
        mean = self._product(self._product(successes, failure), wait)
        return self._unbounded((successes, graph.one, failure), mean, wait)

    def _product(self, a: Term, b: Term) -> Term:
        return self._graph.least(self._graph.multiply(a, b), self._graph.constant(1e100))

    def _unbounded(self, law: Sequence[Term], mean: Term, wait: Term) -> tuple[Branching, Value]:
        """The variance is `mean * wait`. By Bernstein's inequality the cut comes before `last`."""
        graph = self._graph
        variance = self._product(mean, wait)
        reach = self._product(graph.add(graph.apply(op.SQRT, variance), wait), graph.constant(40))
        self._refuse_wide(graph.multiply(wait, graph.constant(VALUES_PER_DEVIATION)))
        branching, drawn = self._counting(law, variance, graph.add(mean, reach))
        return branching, self._context.value(NUMBER, drawn)

    def _refuse_wide(self, width: Term) -> None:
        graph = self._graph
        wide = self._is_below(max(self._context.limits.outcomes, 1000), width)
        message = "This distribution has over {} values."
        self._refuse(wide, "limit-outcomes", message, "", graph.floor(width))

    def _counting(self, law: Sequence[Term], variance: Term, last: Term) -> tuple[Branching, Term]:
        graph = self._graph
        deviation = graph.apply(op.SQRT, variance)
        self._refuse_wide(graph.multiply(deviation, graph.constant(VALUES_PER_DEVIATION)))
        message, hint = "This count may reach {}, which is too large.", "Count in larger units."
        self._refuse(self._is_below(LARGEST_COUNT, last), "distribution", message, hint, last)
        mass = graph.input(self.level, chains.MASS, 0, 1, whole=False)
        branching = Branching(graph.constant(-1), mass, self.span, law=law)
        return branching, self._branch(min(last.high, LARGEST_COUNT) // 1 + 1)
