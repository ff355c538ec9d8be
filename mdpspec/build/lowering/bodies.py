"""Runs a body once on terms. Both sides of an `if` run, and what they set is then merged."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import NamedTuple

from mdpspec.build import machine as op
from mdpspec.build.lowering import chains, containers
from mdpspec.build.lowering.chains import Branching, Chain
from mdpspec.build.lowering.distributions import Drawing
from mdpspec.build.lowering.domains import Domain, StateLayout
from mdpspec.build.lowering.expressions import Expressions
from mdpspec.build.lowering.values import (
    NUMBER,
    Items,
    MistakeError,
    Scalar,
    Value,
    mistake,
    scalar,
)
from mdpspec.build.terms.term import Term
from mdpspec.diagnostics import Span
from mdpspec.syntax import tree


class Slot(NamedTuple):
    """A next value. `misfit` is the fault that it would be to end the step with it."""

    value: Scalar
    place: Term
    misfit: Term


@dataclass
class _Block:
    """What a block has done so far. `alive` says that it has not reached `end`."""

    alive: Term
    first_level: int
    slots: ChainMap[int, Slot]
    changed: dict[str, Value | None] = field(default_factory=dict)
    draws: list[Branching] = field(default_factory=list)


class Body:
    def __init__(
        self,
        chain: Chain,
        expressions: Expressions,
        layout: StateLayout,
        current: Sequence[Scalar],
    ) -> None:
        self._chain, self._expressions, self._layout = chain, expressions, layout
        self._context, self._graph = expressions.context, expressions.context.graph
        self._variables: Mapping[str, tuple[Domain, range]] = layout.variables
        slots = (Slot(*pair, self._graph.zero) for pair in zip(current, layout.places, strict=True))
        first_level = len(chain.branchings) + 1
        self._block = _Block(self._graph.one, first_level, ChainMap(dict(enumerate(slots))))
        self._entered = self._graph.one  # the conditions of the enclosing `if`s
        self._ends: list[Term] = []
        expressions.next_value = self._next_value

    def finish(self) -> None:
        slots = [self._block.slots[slot] for slot in range(len(self._layout.slots))]
        for slot in slots:
            self._use(slot.misfit)
        self._chain.branchings += self._block.draws
        self._chain.next_words = self._layout.words_of([slot.place for slot in slots], self._ends)

    def run(self, body: Sequence[tree.BodyStatement]) -> None:
        bound = self._expressions.bound
        outer = len(bound)
        for statement in body:
            with self._context.reporting():
                self._context.spend(1, statement.span)
                getattr(self, f"_{statement.kind}")(statement)
        while len(bound) > outer:
            self._block.changed.pop(bound.popitem()[0], None)

    def _on_path(self, term: Term) -> Term:
        graph = self._graph
        return graph.select(graph.both(self._entered, self._block.alive), term, graph.zero)

    def _use(self, fault: Term) -> None:
        if fault is not self._graph.zero:
            self._chain.faults.append(self._on_path(fault))

    def _pass(self, _: tree.Pass) -> None:
        pass

    def _end(self, _: tree.End) -> None:
        self._ends.append(self._on_path(self._graph.one))
        self._block.alive = self._graph.zero

    def _reward(self, node: tree.Reward | tree.Cost) -> None:
        graph, amount = self._graph, self._expressions.scalar(node.value, NUMBER)
        self._use(amount.fault)
        is_cost = isinstance(node, tree.Cost)
        self._chain.rewards.append(
            self._on_path(graph.subtract(graph.zero, amount.term) if is_cost else amount.term)
        )

    _cost = _reward

    def _let(self, node: tree.Let) -> None:
        self._expressions.bound.setdefault(node.name.text, None)
        self._expressions.bound[node.name.text] = self._expressions.value(node.value)

    def _assign(self, node: tree.Assign) -> None:
        self._declare(node.target)
        self._set(node.target, self._expressions.value(node.value), node.span)

    def _draw(self, node: tree.Draw) -> None:
        target = node.target
        self._declare(target)
        domain, slots = self._variables.get(target.name.text, (None, ()))
        if domain and domain.variable.length is not None and target.index is None:
            self._set(target, Items([self._drawn(node) for _ in slots]), node.span)
        else:
            self._set(target, self._drawn(node), node.span)

    def _declare(self, target: tree.Target) -> None:
        if not target.primed and target.name.text not in self._variables:
            self._expressions.bound.setdefault(target.name.text, None)

    def _drawn(self, node: tree.Draw) -> Value:
        graph, block = self._graph, self._block
        level = block.first_level + len(block.draws)
        is_shared = len(block.slots.maps) > 1
        drawing = Drawing(self._expressions, level, is_shared, node.distribution.span)
        branching, value, fault = drawing.draw(node.distribution)
        self._use(fault)
        block.draws.append(
            chains.merged(graph, level, block.alive, branching, chains.certain(graph))
        )
        return value

    def _set(self, target: tree.Target, value: Value, span: Span | None) -> None:
        name, bound = target.name.text, self._expressions.bound
        if not target.primed and name in bound and target.index is None:
            self._block.changed.setdefault(name, bound[name])
            bound[name] = value
        elif not target.primed or name not in self._variables:
            raise MistakeError
        elif target.index is None:
            domain, slots = self._variables[name]
            for slot, item in zip(slots, domain.spread(value, span), strict=True):
                self._block.slots[slot] = self._slot(domain, item, span)
        else:
            self._set_item(target, self._expressions.scalar(target.index, NUMBER), value, span)

    def _set_item(
        self, target: tree.Target, index: Scalar, value: Value, span: Span | None
    ) -> None:
        graph, (domain, slots) = self._graph, self._variables[target.name.text]
        if domain.variable.length is None:
            message = f"`{target.name.text}` is not an array."
            raise mistake("type", message, target.span, "Leave out the `[...]`.")
        place = containers.place_in(self._context, index, graph.constant(len(slots)), target.span)
        self._use(place.fault)
        new = self._slot(domain, domain.check_kind(value, span), span)
        for slot in slots[int(place.term.low) : int(place.term.high) + 1]:
            is_chosen = graph.compare(op.EQUAL, place.term, graph.constant(slot - slots[0]))
            self._block.slots[slot] = self._either(is_chosen, new, self._block.slots[slot])

    def _slot(self, domain: Domain, value: Scalar, span: Span | None) -> Slot:
        self._use(value.fault)
        sound = replace(value, kind=domain.kind, fault=self._graph.zero)
        name = domain.variable.name + ("'" if domain.variable.length is None else "'[...]")
        return Slot(sound, *domain.place_of(self._context, sound, name, span))

    def _next_value(self, name: str, item: int | None) -> Value | None:
        if name not in self._variables:
            raise MistakeError
        domain, slots = self._variables[name]
        if item is not None:
            is_inside = domain.variable.length is not None and 0 <= item < len(slots)
            return self._block.slots[slots[item]].value if is_inside else None
        self._context.spend(len(slots) // 4, domain.span)
        return domain.gathered([self._block.slots[slot].value for slot in slots])

    def _either(self, condition: Term, yes: Slot, no: Slot) -> Slot:
        graph = self._graph
        value = containers.choose(self._context, condition, [no.value, yes.value], graph.zero, None)
        return Slot(
            scalar(value, None),
            graph.select(condition, yes.place, no.place),
            graph.select(condition, yes.misfit, no.misfit),
        )

    def _for(self, node: tree.For) -> None:
        graph = self._graph
        for kept in self._expressions.turns(node):
            self._use(kept.fault)
            if kept.term is graph.one:
                self.run(node.body)
            else:
                cases = [(kept.term, self._apart(kept.term, node.body))]
                self._join(cases, self._apart(graph.one, ()), node.span)

    def _if(self, node: tree.If) -> None:
        graph, entered, cases = self._graph, self._entered, []
        for branch in node.branches:
            condition = self._context.truth(False)
            with self._context.reporting():
                condition = self._expressions.condition(branch.condition)
            self._use(condition.fault)
            cases.append((condition.term, self._apart(condition.term, branch.body)))
            self._entered = graph.both(self._entered, graph.negation(condition.term))
        otherwise = self._apart(graph.one, node.otherwise)
        self._entered = entered
        self._join(cases, otherwise, node.span)

    def _apart(self, condition: Term, body: Sequence[tree.BodyStatement]) -> _Block:
        """Run a block, and undo it. Its `changed` then holds the values that it gave."""
        outer, entered, bound = self._block, self._entered, self._expressions.bound
        level = outer.first_level + len(outer.draws)
        block = self._block = _Block(outer.alive, level, outer.slots.new_child())
        self._entered = self._graph.both(entered, condition)
        self.run(body)
        self._block, self._entered = outer, entered
        for name, before in block.changed.items():
            block.changed[name], bound[name] = bound[name], before
        return block

    def _join(self, cases: list[tuple[Term, _Block]], last: _Block, span: Span | None) -> None:
        for condition, block in reversed(cases):
            self._merge_into(last, condition, block, span)
        outer, bound = self._block, self._expressions.bound
        outer.alive = last.alive
        outer.slots.update(last.slots.maps[0])
        outer.draws += last.draws
        for name, value in last.changed.items():
            outer.changed.setdefault(name, bound[name])
            bound[name] = value

    def _merge_into(self, no: _Block, condition: Term, yes: _Block, span: Span | None) -> None:
        graph, bound = self._graph, self._expressions.bound
        no.alive = graph.select(condition, yes.alive, no.alive)
        for slot in {**yes.slots.maps[0], **no.slots.maps[0]}:
            no.slots[slot] = self._either(condition, yes.slots[slot], no.slots[slot])
        for name in {**yes.changed, **no.changed}:
            a, b = (block.changed.get(name, bound[name]) for block in (no, yes))
            no.changed[name] = a and b and containers.choose(
                self._context, condition, [a, b], graph.zero, span
            )  # fmt: skip
        pairs = zip_longest(yes.draws, no.draws, fillvalue=chains.certain(graph))
        no.draws = [
            chains.merged(graph, level, condition, *pair)
            for level, pair in enumerate(pairs, no.first_level)
        ]
