"""Expressions as values. Functions and comprehensions are written out."""

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce

from mdpspec.build.lowering import builtins, containers, operators
from mdpspec.build.lowering.context import Context
from mdpspec.build.lowering.values import (
    NUMBER,
    SYMBOL,
    TRUTH,
    Interval,
    Items,
    Kind,
    Map,
    MistakeError,
    Scalar,
    Value,
    mistake,
    scalar,
)
from mdpspec.diagnostics import did_you_mean
from mdpspec.syntax import tree

# A name that stands for None had a mistake in its definition.
Bindings = dict[str, Value | None]


class Expressions:
    """`outer` gives the value of a name that is not bound here, and `function` the result of a
    call of the spec's own function, or None if it has none of that name.
    """

    def __init__(
        self,
        context: Context,
        outer: Callable[[tree.Name], Value],
        function: Callable[[tree.Call, "Expressions"], Value | None],
    ) -> None:
        self.context = context
        self.bound: Bindings = {}
        self.declared: set[str] = set()  # variables and action parameters, which have domains
        # In a body: a variable's next value, or if possible just one item of it.
        self.next_value: Callable[[str, int | None], Value | None] = lambda name, item: None
        self._outer, self._function = outer, function

    def scalar(self, node: tree.Expression, kind: Kind | None = None) -> Scalar:
        return scalar(self.value(node), node.span, kind)

    def condition(self, node: tree.Expression | None) -> Scalar:
        return self.context.truth(True) if node is None else self.scalar(node, TRUTH)

    def value(self, node: tree.Expression) -> Value:
        self.context.spend(1, node.span)
        lowered: Value = getattr(self, f"_{node.kind}")(node)
        return lowered

    def _name(self, node: tree.Name) -> Value:
        return _sound(self.bound[node.text]) if node.text in self.bound else self._outer(node)

    def _next(self, node: tree.Next) -> Value:
        return _sound(self.next_value(node.name.text, None))

    def _number(self, node: tree.Number) -> Value:
        return self.context.number(node.value)

    def _truth(self, node: tree.Truth) -> Value:
        return self.context.truth(node.value)

    def _text(self, node: tree.Text) -> Value:
        return self.context.symbol(node.value)

    def _bool(self, _: tree.BoolDomain) -> Value:
        return Items([self.context.truth(False), self.context.truth(True)], is_set=True)

    def _unary(self, node: tree.Unary) -> Value:
        context = self.context
        if node.operator == "not":
            return self._negation(self.scalar(node.operand, TRUTH))
        number = self.scalar(node.operand, NUMBER)
        if node.operator == "+":
            return operators.calculate(context, "+", node.span, context.number(0), number)
        return operators.calculate(context, "negate", node.span, number)

    def _negation(self, truth: Scalar) -> Scalar:
        return self.context.value(TRUTH, self.context.graph.negation(truth.term), truth.fault)

    def _power(self, node: tree.Power) -> Value:
        base, exponent = self.scalar(node.base, NUMBER), self.scalar(node.exponent, NUMBER)
        return operators.calculate(self.context, "**", node.span, base, exponent)

    def _arithmetic(self, node: tree.Arithmetic) -> Value:
        result = self.scalar(node.operands[0], NUMBER)
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            number = self.scalar(operand, NUMBER)
            result = operators.calculate(self.context, operator, node.span, result, number)
        return result

    def _comparison(self, node: tree.Comparison) -> Value:
        values = [self.value(operand) for operand in node.operands]
        links = []
        for place, operator in enumerate(node.operators):
            (left, right), (a, b) = node.operands[place : place + 2], values[place : place + 2]
            a = scalar(a, left.span)
            if operator.endswith("in"):
                link = containers.contains(self.context, b, a, node.span)
                links.append(link if operator == "in" else self._negation(link))
                for item in right.items if isinstance(right, tree.SetOf | tree.ListOf) else ():
                    self._check_symbol(left, a, item)
            else:
                b = scalar(b, right.span)
                links.append(operators.compare(self.context, operator, node.span, a, b))
                self._check_symbol(left, a, right)
                self._check_symbol(right, b, left)
        return reduce(partial(operators.logic, self.context, "and"), links)

    def _check_symbol(self, node: tree.Expression, value: Scalar, other: tree.Expression) -> None:
        """A variable compared with a symbol that it can never be is most likely a slip."""
        whole = node.container if isinstance(node, tree.Index) else node
        name = whole.name if isinstance(whole, tree.Next) else whole
        is_declared = isinstance(name, tree.Name) and name.text in self.declared
        if value.kind != SYMBOL or not is_declared or not self._is_fixed(other):
            return
        assert isinstance(name, tree.Name)
        held, symbol = self._name(name), self.scalar(other)
        if isinstance(held, Items) != (whole is not node) or not symbol.term.is_constant:
            return
        known = scalar(held.items[0] if isinstance(held, Items) else held, None).symbols
        if (text := self.context.symbols[int(symbol.term.low)]) not in known:
            hint = did_you_mean(text, known, f"It is one of: {', '.join(sorted(known)[:20])}.")
            raise mistake("outside-domain", f"`{name.text}` is never `{text}`.", other.span, hint)

    def _is_fixed(self, node: tree.Expression) -> bool:
        if isinstance(node, tree.Name):
            return node.text not in self.bound and node.text not in self.declared
        return isinstance(node, tree.Text)

    def _logic(self, node: tree.Logic) -> Value:
        operands = [self.scalar(operand, TRUTH) for operand in node.operands]
        return reduce(partial(operators.logic, self.context, node.operator), operands)

    def _conditional(self, node: tree.Conditional) -> Value:
        condition = self.condition(node.condition)
        yes, no = self.value(node.value), self.value(node.otherwise)
        return containers.either(self.context, condition, yes, no, node.span)

    def _range(self, node: tree.Range) -> Value:
        low, high = (
            operators.integer(
                self.context, self.scalar(end, NUMBER), end.span, "The end of a range"
            )
            for end in (node.low, node.high)
        )
        return Interval(low, high)

    def _list(self, node: tree.ListOf | tree.SetOf) -> Value:
        if len(node.items) == 1 and isinstance(node.items[0], tree.Range):
            # Else a loop over it would silently run once.
            hint = "Write it as in `0..9`, with nothing around it."
            raise mistake("type", "A range takes no brackets.", node.span, hint)
        return Items([self.value(item) for item in node.items], isinstance(node, tree.SetOf))

    _set = _list

    def _map(self, node: tree.MapOf) -> Value:
        keys = [self.scalar(entry.key) for entry in node.entries]
        return Map(keys, [self.value(entry.value) for entry in node.entries])

    def _map_comprehension(self, node: tree.MapComprehension) -> Value:
        table = Map([], [])
        for kept in self.turns(node):
            if not (kept.term.is_constant and kept.fault.is_constant):
                hint = "Only a distribution may leave out entries by the state."
                raise mistake("not-constant", "A map has a fixed length.", node.span, hint)
            if self.context.constant(kept):
                table.keys.append(self.scalar(node.entry.key))
                table.items.append(self.value(node.entry.value))
        return table

    def _comprehension(self, _: tree.Comprehension) -> Value:
        raise MistakeError

    def _index(self, node: tree.Index) -> Value:
        key = self.scalar(node.index)
        is_fixed = key.kind == NUMBER and key.term.is_constant and key.term.whole
        if isinstance(node.container, tree.Next) and is_fixed and key.fault.high == 0:
            item = self.next_value(node.container.name.text, int(key.term.low))
            if item is not None:
                return item
        return containers.index(self.context, self.value(node.container), key, node.span)

    def _call(self, node: tree.Call) -> Value:
        name, given = node.function.text, len(node.arguments)
        if (result := self._function(node, self)) is not None:
            return result
        if not given or (builtins.FUNCTIONS.get(name, 0) not in (None, given)):
            raise MistakeError
        if name in builtins.AGGREGATES and given == 1:
            return builtins.aggregate(self.context, name, node.span, self.kept(node.arguments[0]))
        return builtins.call(self.context, name, node.span, [*map(self.value, node.arguments)])

    def kept(self, node: tree.Expression) -> list[builtins.Kept]:
        """The items of a comprehension or a collection."""
        if isinstance(node, tree.Comprehension):
            return [(self.value(node.element), kept) for kept in self.turns(node)]
        return self.members(self.value(node), node)

    def members(self, domain: Value, node: tree.Expression) -> list[builtins.Kept]:
        context = self.context
        members, fault = containers.members(context, domain, node.span)
        if not members and fault is not context.graph.zero:
            members = [(context.number(0), context.graph.zero)]
        return [(item, context.value(TRUTH, present, fault)) for item, present in members]

    def turns(
        self, node: tree.Comprehension | tree.MapComprehension | tree.For
    ) -> Iterator[Scalar]:
        """Bind the variable to each member in turn, and yield whether that turn counts."""
        members = self.members(self.value(node.domain), node.domain)
        context, condition = self.context, getattr(node, "condition", None)
        cheapest = math.inf
        try:
            for turn, (item, present) in enumerate(members):
                if turn == 2:  # refuse early what the first turns show to be far too long
                    cause = f"This is written out {len(members):,} times."
                    context.afford(cheapest * len(members) / 4, node.span, cause)
                before = context.steps
                self.bound[node.variable.text] = item
                yield operators.logic(context, "and", present, self.condition(condition))
                cheapest = min(cheapest, context.steps - before)
        finally:
            self.bound.pop(node.variable.text, None)


def _sound(value: Value | None) -> Value:
    if value is None:
        raise MistakeError
    return value
