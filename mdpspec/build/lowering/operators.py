"""Operators on single values: the kind of each result, and when it is a fault."""

from collections.abc import Callable, Sequence
from functools import partial, reduce

from mdpspec.build import machine as op
from mdpspec.build.lowering.context import Context
from mdpspec.build.lowering.values import NUMBER, SYMBOL, TRUTH, Fault, Kind, Scalar, mistake
from mdpspec.build.terms.graph import Graph
from mdpspec.build.terms.term import EXACT, Term
from mdpspec.diagnostics import Span

REMAINDER_OF_ROUNDING = 1e-15
DIVISIONS = ("/", "//", "%")
COMPARISONS = {"==": op.EQUAL, "!=": op.UNEQUAL, "<": op.LESS, "<=": op.AT_MOST}
FINITE_HINT = "Every result must be a finite number: guard this with `if`, or bound its operands."


def _plainly(operation: int) -> Callable[..., Term]:
    return lambda graph, *operands: graph.apply(operation, *operands)


def _negated(graph: Graph, a: Term) -> Term:
    return graph.subtract(graph.zero, a)


OPERATORS: dict[str, Callable[..., Term]] = {
    "+": Graph.add,
    "-": Graph.subtract,
    "*": Graph.multiply,
    "/": lambda graph, a, b: a if b is graph.one else graph.apply(op.DIVIDE, a, b),
    "//": Graph.divide_down,
    "%": Graph.modulo,
    "**": _plainly(op.POWER),
    "negate": _negated,
    "min": Graph.least,
    "max": Graph.most,
    "floor": Graph.floor,
    "ceil": lambda graph, a: _negated(graph, graph.floor(_negated(graph, a))),
    "abs": _plainly(op.ABS),
    "round": _plainly(op.ROUND),
    "sqrt": _plainly(op.SQRT),
    "exp": _plainly(op.EXP),
    "log": _plainly(op.LOG),
}


def calculate(context: Context, name: str, span: Span | None, *operands: Scalar) -> Scalar:
    graph = context.graph
    faults = [operand.fault for operand in operands]
    terms, chances = [each.term for each in operands], [each.chance for each in operands]
    if name in DIVISIONS:
        by_zero = graph.compare(op.EQUAL, terms[1], graph.zero)
        hint = "Guard it, as in `0 if n == 0 else 1 / n`."
        faults.append(context.fault(by_zero, Fault("division", span, "Division by zero.", hint)))
        terms[1] = chances[1] = _without_zero(graph, terms[1], by_zero)
    raw = OPERATORS[name](graph, *terms)
    term = graph.finite(raw)
    if term is not raw:
        written = f"{name}({{}})" if len(operands) == 1 else f"{{}} {name} {{}}"
        fault = Fault("not-finite", span, f"`{written}` is not finite.", FINITE_HINT, operands)
        is_fixed = all(each.is_constant for each in terms)
        faults.append(
            context.fault(graph.one if is_fixed else graph.apply(op.UNEQUAL, raw, term), fault)
        )
    chance = term if chances == terms else graph.finite(OPERATORS[name](graph, *chances))
    if name == "-" and not chance.whole:
        size, most = graph.apply(op.ABS, chance), graph.constant(REMAINDER_OF_ROUNDING)
        chance = graph.select(graph.apply(op.AT_MOST, size, most), graph.zero, chance)
    keeps_truth = name in ("min", "max") and all(each.kind == TRUTH for each in operands)
    return Scalar(TRUTH if keeps_truth else NUMBER, term, graph.first(*faults), chance)


def _without_zero(graph: Graph, divisor: Term, is_zero: Term) -> Term:
    if divisor.whole and divisor.low >= 0:
        return graph.most(divisor, graph.one)
    return graph.select(is_zero, graph.one, divisor)


def total(context: Context, span: Span | None, parts: Sequence[Scalar]) -> Scalar:
    if exact := context.graph.integer_sum([(part.term, 1) for part in parts]):
        return context.value(NUMBER, exact, *(part.fault for part in parts))
    return reduce(partial(calculate, context, "+", span), parts, context.number(0))


def common_kind(values: Sequence[Scalar], span: Span | None) -> Kind:
    kinds = {value.kind for value in values}
    if SYMBOL in kinds and len(kinds) > 1:
        other = NUMBER if NUMBER in kinds else TRUTH
        hint = "Use symbols throughout, or numbers throughout."
        raise mistake("type", f"This mixes a symbol with a {other}.", span, hint)
    return kinds.pop() if len(kinds) == 1 else NUMBER


def compare(context: Context, name: str, span: Span | None, a: Scalar, b: Scalar) -> Scalar:
    if common_kind([a, b], span) == SYMBOL and name not in ("==", "!="):
        hint = "Compare them with `==`, `!=` or `in`."
        raise mistake("type", f"Symbols have no order, so `{name}` does not apply.", span, hint)
    left, right = (b, a) if ">" in name else (a, b)
    term = context.graph.compare(COMPARISONS[name.replace(">", "<")], left.term, right.term)
    return context.value(TRUTH, term, a.fault, b.fault)


def logic(context: Context, name: str, a: Scalar, b: Scalar) -> Scalar:
    """A fault in `b` counts only where `a` leaves the answer open."""
    graph = context.graph
    if name == "and":
        later = graph.select(a.term, b.fault, graph.zero)
        return context.value(TRUTH, graph.both(a.term, b.term), a.fault, later)
    later = graph.select(a.term, graph.zero, b.fault)
    return context.value(TRUTH, graph.either(a.term, b.term), a.fault, later)


def integer(context: Context, value: Scalar, span: Span | None, role: str) -> Scalar:
    """The value, as a fault unless it is an exact integer."""
    graph = context.graph
    term = graph.nearest_integer(value.term, -EXACT, EXACT)
    message = f"{role} must be a whole number, at most 2**53 in size, not {{}}."
    fault = Fault("not-integer", span, message, "Use `//`, `floor` or `round`.", (value,))
    misfit = context.fault(graph.apply(op.UNEQUAL, term, value.term), fault)
    return context.value(NUMBER, term, value.fault, misfit)
