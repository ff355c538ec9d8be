"""Lists, maps, sets and ranges: choosing among them, indexing them and going through them."""

from collections.abc import Sequence
from dataclasses import replace

from mdpspec.build import machine as op
from mdpspec.build.lowering import operators
from mdpspec.build.lowering.context import Context
from mdpspec.build.lowering.values import (
    NUMBER,
    SYMBOL,
    TRUTH,
    Fault,
    Interval,
    Items,
    Map,
    OneOf,
    Scalar,
    Value,
    described,
    mistake,
    scalar,
)
from mdpspec.build.terms.term import Term
from mdpspec.diagnostics import Span

Member = tuple[Value, Term]  # and whether it is present, since lengths may vary
ITEMS_PER_STEP = 16


def choose(
    context: Context, index: Term, options: Sequence[Value], fault: Term, span: Span | None
) -> Value:
    """`options[index]`. `fault` is that of the index."""
    graph = context.graph
    if index.is_constant:
        options, index = [options[int(min(max(index.low, 0), len(options) - 1))]], graph.zero
        if fault is graph.zero:
            return options[0]
    context.spend(len(options) // ITEMS_PER_STEP, span)
    scalars = [option for option in options if isinstance(option, Scalar)]
    if len(scalars) == len(options):
        return Scalar(
            operators.common_kind(scalars, span),
            graph.pick(index, [each.term for each in scalars]),
            graph.first(fault, graph.pick(index, [each.fault for each in scalars])),
            graph.pick(index, [each.chance for each in scalars]),
            frozenset().union(*(each.symbols for each in scalars)),
        )
    if scalars:
        other = next(option for option in options if not isinstance(option, Scalar))
        message = f"This is {described(scalars[0])} in one case and {described(other)} in another."
        raise mistake("type", message, span, "Give every case the same shape.")
    return _one_of(context, index, options, fault)


def _one_of(context: Context, index: Term, options: Sequence[Value], fault: Term) -> OneOf:
    """Choices among choices become one, without repeats."""
    graph = context.graph
    numbers: dict[Value, int] = {}
    places, faults = [], []
    for option in options:
        inner = option if isinstance(option, OneOf) else OneOf([option], graph.zero, graph.zero)
        table = tuple(float(numbers.setdefault(each, len(numbers))) for each in inner.options)
        places.append(graph.look_up(inner.index, table))
        faults.append(inner.fault)
    fault = graph.first(fault, graph.pick(index, faults))
    return OneOf(list(numbers), graph.pick(index, places), fault)


def either(context: Context, condition: Scalar, yes: Value, no: Value, span: Span | None) -> Value:
    return yes if yes is no and condition.fault is context.graph.zero else (
        choose(context, condition.term, [no, yes], condition.fault, span)
    )  # fmt: skip


def _cases(context: Context, value: Value) -> OneOf:
    """Any collection as a choice among plain ones. Text is the list of its characters."""
    graph = context.graph
    if isinstance(value, Scalar) and value.kind == SYMBOL:
        texts = sorted(value.symbols)
        index = graph.position(value.term, [context.symbol(text).term for text in texts])
        rows: list[Value] = [Items([*map(context.symbol, text)]) for text in texts]
        return OneOf(rows, graph.nearest_integer(index, 0, len(rows) - 1), value.fault)
    return value if isinstance(value, OneOf) else OneOf([value], graph.zero, graph.zero)


def is_map(value: Value) -> bool:
    options = value.options if isinstance(value, OneOf) else [value]
    return all(isinstance(option, Map) for option in options)


def items_of(table: Value) -> Value:
    """A map's items as a list, in the order of its keys."""
    if isinstance(table, OneOf):
        return replace(table, options=[*map(items_of, table.options)])
    assert isinstance(table, Map)
    return Items(table.items)


def index(context: Context, container: Value, key: Scalar, span: Span | None) -> Value:
    cases = _cases(context, container)
    if all(isinstance(each, Items) and not each.is_set for each in cases.options):
        rows = [each.items for each in cases.options if isinstance(each, Items)]
        return _item(context, cases, rows, scalar(key, span, NUMBER), span)
    if is_map(cases):
        found = [_entry(context, m, key, span) for m in cases.options if isinstance(m, Map)]
        return choose(context, cases.index, found, cases.fault, span)
    hint = "Only arrays, lists, maps and quoted text take `[...]`."
    raise mistake("type", f"This indexes {described(container)}.", span, hint)


def place_in(context: Context, key: Scalar, length: Term, span: Span | None) -> Scalar:
    """An index, as a fault unless it lies in a list of this length."""
    graph = context.graph
    place = graph.nearest_integer(key.term, 0, max(length.high - 1, 0))
    outside = graph.either(
        graph.apply(op.UNEQUAL, place, key.term), graph.apply(op.AT_MOST, length, place)
    )
    message = "There is no index {} in a list of length {}."
    hint = "An index is a whole number from 0 to the length less one."
    fault = Fault("index", span, message, hint, (key, context.value(NUMBER, length)))
    return context.value(NUMBER, place, key.fault, context.fault(outside, fault))


def _item(
    context: Context, cases: OneOf, rows: list[list[Value]], key: Scalar, span: Span | None
) -> Value:
    graph = context.graph
    is_fixed = len(rows) == 1 and key.term.is_constant and cases.fault is key.fault is graph.zero
    if is_fixed and key.term.whole and 0 <= key.term.low < len(rows[0]):
        return rows[0][int(key.term.low)]
    lengths = tuple(float(len(row)) for row in rows)
    place = place_in(context, key, graph.look_up(cases.index, lengths), span)
    width = int(max(lengths))
    context.afford(width * len(rows) // ITEMS_PER_STEP, span, "This table is too large.")
    filler = next((row[0] for row in rows if row), context.number(0))
    options = rows[0] if len(rows) == 1 and width else [
        item for row in rows for item in row + [filler] * (max(width, 1) - len(row))
    ]  # fmt: skip
    flat = graph.add(graph.multiply(cases.index, graph.constant(width)), place.term)
    return choose(context, flat, options, graph.first(cases.fault, place.fault), span)


def _entry(context: Context, table: Map, key: Scalar, span: Span | None) -> Value:
    graph = context.graph
    operators.common_kind([key, *table.keys], span)
    context.spend(len(table.keys) // ITEMS_PER_STEP, span)
    _refuse_repeated_key(context, table, span)
    place = graph.position(key.term, [each.term for each in table.keys])
    fault = Fault("index", span, "The map has no key `{}`.", "Give it an entry.", (key,))
    missing = context.fault(graph.apply(op.LESS, place, graph.zero), fault)
    faults = graph.first(*(each.fault for each in table.keys), key.fault, missing)
    return choose(context, place, table.items or [context.number(0)], faults, span)


def _refuse_repeated_key(context: Context, table: Map, span: Span | None) -> None:
    if (key := table.repeated_key) is not None:
        message = f"This map has the key `{context.shown(key.kind, key.term.low)}` twice."
        raise mistake("duplicate-key", message, span, "Keep one of the two entries.")


def length(context: Context, container: Value, span: Span | None) -> Scalar:
    cases = _cases(context, container)
    lengths = [_length(context, each, span) for each in cases.options]
    return scalar(choose(context, cases.index, lengths, cases.fault, span), span)


def _length(context: Context, container: Value, span: Span | None) -> Scalar:
    graph = context.graph
    if isinstance(container, Interval):
        low, high = container.low, container.high
        count = graph.add(graph.subtract(high.term, low.term), graph.one)
        return context.value(NUMBER, graph.most(count, graph.zero), low.fault, high.fault)
    if isinstance(container, Items | Map):
        return context.number(len(container.items))
    raise _not_a_domain(container, span)


def _not_a_domain(value: Value, span: Span | None) -> Exception:
    message = f"This is {described(value)}, where a range, a set or a list is needed."
    return mistake("type", message, span, "Write one like `0..9`, `{sun, rain}` or `[1, 2, 5]`.")


def members(context: Context, domain: Value, span: Span | None) -> tuple[list[Member], Term]:
    """Each member in turn, and the fault in finding out which they are."""
    graph = context.graph
    if isinstance(domain, Items | Map):
        listed = domain.items if isinstance(domain, Items) else domain.keys
        context.spend(len(listed), span)
        return [(item, graph.one) for item in listed], graph.zero
    if isinstance(domain, Scalar):
        raise _not_a_domain(domain, span)
    size = length(context, domain, span)
    if isinstance(domain, Interval):
        if not (domain.low.term.is_constant and domain.high.term.is_constant):
            hint = "Go through the widest range that it can be, and choose with `if`."
            raise mistake("not-constant", "This range must be constant.", span, hint)
        first, count = int(domain.low.term.low), int(size.term.low)
        context.afford(4 * count, span, f"This range of {count:,} values is written out in full.")
        return [(context.number(first + k), graph.one) for k in range(count)], size.fault
    rows = [[item for item, _ in members(context, each, span)[0]] for each in domain.options]
    return [
        (
            choose(context, domain.index, _column(rows, place), graph.zero, span),
            graph.apply(op.LESS, graph.constant(place), size.term),
        )
        for place in range(max(map(len, rows)))
    ], size.fault


def _column(rows: list[list[Value]], place: int) -> list[Value]:
    filler = next(row[place] for row in rows if place < len(row))
    return [row[place] if place < len(row) else filler for row in rows]


def contains(context: Context, domain: Value, value: Scalar, span: Span | None) -> Scalar:
    graph = context.graph
    if isinstance(domain, OneOf):
        answers = [contains(context, each, value, span) for each in domain.options]
        return scalar(choose(context, domain.index, answers, domain.fault, span), span)
    if isinstance(domain, Interval):
        low, high, term = domain.low, domain.high, scalar(value, span, NUMBER).term
        within = graph.both(
            graph.compare(op.AT_MOST, low.term, term), graph.compare(op.AT_MOST, term, high.term)
        )
        holds = graph.both(within, graph.apply(op.EQUAL, graph.floor(term), term))
        return context.value(TRUTH, holds, value.fault, low.fault, high.fault)
    listed = [scalar(item, span) for item, _ in members(context, domain, span)[0]]
    operators.common_kind([value, *listed], span)
    place = graph.position(value.term, [each.term for each in listed])
    holds = graph.apply(op.AT_MOST, graph.zero, place)
    return context.value(TRUTH, holds, value.fault, *(each.fault for each in listed))


def with_fault(context: Context, value: Scalar, fault: Term) -> Scalar:
    return replace(value, fault=context.graph.first(fault, value.fault))
