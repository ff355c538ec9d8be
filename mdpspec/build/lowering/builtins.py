"""The built-in functions."""

from collections.abc import Sequence
from functools import partial, reduce

from mdpspec.build.lowering import containers, operators
from mdpspec.build.lowering.context import Context
from mdpspec.build.lowering.values import NUMBER, TRUTH, Fault, Scalar, Value, scalar
from mdpspec.diagnostics import Span

# How many arguments each takes; None is one or more.
FUNCTIONS: dict[str, int | None] = {
    "min": None, "max": None, "clamp": 3, "abs": 1, "floor": 1, "ceil": 1, "round": 1, "sqrt": 1,
    "exp": 1, "log": 1, "len": 1, "sum": 1, "any": 1, "all": 1,
}  # fmt: skip
DISTRIBUTIONS = {
    "bernoulli": 1, "uniform": 1, "categorical": 1, "binomial": 2, "poisson": 1, "geometric": 1,
    "negative_binomial": 2,
}  # fmt: skip
AGGREGATES = ("sum", "min", "max", "any", "all")

Kept = tuple[Value, Scalar]  # an item, and whether it takes part


def call(context: Context, name: str, span: Span | None, arguments: Sequence[Value]) -> Scalar:
    if name == "len":
        return containers.length(context, arguments[0], span)
    numbers = [scalar(argument, span, NUMBER) for argument in arguments]
    if name == "clamp":
        value, low, high = numbers
        raised = operators.calculate(context, "max", span, value, low)
        return operators.calculate(context, "min", span, raised, high)
    if name in ("min", "max"):
        numbers.sort(key=lambda number: number.term.level)  # what is known early is one term
        return reduce(partial(operators.calculate, context, name, span), numbers)
    return operators.calculate(context, name, span, *numbers)


def aggregate(context: Context, name: str, span: Span | None, items: Sequence[Kept]) -> Scalar:
    if name in ("min", "max"):
        return _extreme(context, name, span, items)
    kind = NUMBER if name == "sum" else TRUTH
    neutral = context.number(0) if name == "sum" else context.truth(name == "all")
    parts = [
        scalar(containers.either(context, kept, scalar(item, span, kind), neutral, span), span)
        for item, kept in items
    ]
    if name == "sum":
        return operators.total(context, span, parts)
    return reduce(
        partial(operators.logic, context, "or" if name == "any" else "and"), parts, neutral
    )


def _extreme(context: Context, name: str, span: Span | None, items: Sequence[Kept]) -> Scalar:
    graph = context.graph
    best, seen = context.number(0), graph.zero
    for item, kept in items:
        number = scalar(item, span, NUMBER)
        better = operators.calculate(context, name, span, best, number)
        joined = containers.either(context, context.value(TRUTH, seen), better, number, span)
        updated = scalar(containers.either(context, kept, joined, best, span), span)
        best, seen = (
            containers.with_fault(context, updated, best.fault),
            graph.either(seen, kept.term),
        )
    fault = Fault("empty", span, f"This is the `{name}` of nothing.", "Guard it with `if`.")
    empty = context.fault(graph.negation(seen), fault)
    return Scalar(best.kind, best.term, graph.first(best.fault, empty), best.chance)
