"""The domains of state variables, and states as a few whole numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

from mdpspec.build import machine as op
from mdpspec.build.lowering import containers, operators
from mdpspec.build.lowering.context import Context
from mdpspec.build.lowering.expressions import Expressions
from mdpspec.build.lowering.values import (
    NUMBER,
    TRUTH,
    Fault,
    Interval,
    Items,
    Kind,
    Scalar,
    Value,
    mistake,
    scalar,
)
from mdpspec.build.terms.graph import Graph
from mdpspec.build.terms.term import EXACT, Term
from mdpspec.diagnostics import Span
from mdpspec.model.names import Variable, written
from mdpspec.syntax import tree

LARGEST_WORD = 2**52
STEPS_PER_SLOT = 20
MOST_LISTED = 10


@dataclass(frozen=True, eq=False)
class Domain:
    """A variable's values. A range has no `members`.

    A value's place is its position plus `first`, which is 0 unless the range is so wide that its
    positions would not be exact.
    """

    variable: Variable
    kind: Kind
    members: list[Scalar]
    span: Span | None

    @property
    def size(self) -> int:
        return len(self.variable.domain)

    @property
    def first(self) -> int:
        return int(self.variable.domain[0]) if self.size > LARGEST_WORD else 0

    def value_at(self, context: Context, place: Term) -> Scalar:
        graph = context.graph
        if self.members:
            return scalar(containers.choose(context, place, self.members, graph.zero, None), None)
        offset = graph.constant(int(self.variable.domain[0]) - self.first)
        return context.value(NUMBER, graph.add(place, offset))

    def check_kind(self, value: Value, span: Span | None) -> Scalar:
        given = scalar(value, span)
        if given.kind != self.kind and (given.kind, self.kind) != (TRUTH, NUMBER):
            message = f"`{self.variable.name}` holds a {self.kind}, but this is a {given.kind}."
            raise mistake("type", message, span, f"Its domain is {self}.")
        return given

    def place_of(
        self, context: Context, value: Scalar, name: str, span: Span | None
    ) -> tuple[Term, Term]:
        """The place of a value, and the fault of its having none."""
        graph, domain = context.graph, self.variable.domain
        if self.members:
            found = graph.position(value.term, [member.term for member in self.members])
            place, outside = graph.most(found, graph.zero), graph.apply(op.LESS, found, graph.zero)
        else:
            inside = graph.nearest_integer(value.term, int(domain[0]), int(domain[-1]))
            place = graph.subtract(inside, graph.constant(int(domain[0]) - self.first))
            outside = graph.apply(op.UNEQUAL, inside, value.term)
        listed = str(self).replace("{", "{{").replace("}", "}}")
        message = f"`{name}` is {{}}, which is not in its domain {listed}."
        hint = "Widen the domain, or keep the value inside it with `min`, `max` or `clamp`."
        return place, context.fault(outside, Fault("outside-domain", span, message, hint, (value,)))

    def __str__(self) -> str:
        domain = self.variable.domain
        if isinstance(domain, range):
            return f"{domain[0]}..{domain[-1]}"
        more = ", ..." if len(domain) > MOST_LISTED else ""
        return f"{{{', '.join(map(written, domain[:MOST_LISTED]))}{more}}}"

    def spread(self, value: Value, span: Span | None) -> list[Scalar]:
        """One value for each slot: the same for all, or a list's."""
        length = self.variable.length
        if length is None or not isinstance(value, Items):
            return [self.check_kind(value, span)] * (1 if length is None else length)
        if len(value.items) != length:
            message = f"`{self.variable.name}` has {length} items, but this has {len(value.items)}."
            raise mistake("type", message, span, "Give one value for all, or one for each.")
        return [self.check_kind(item, span) for item in value.items]

    def gathered(self, slots: Sequence[Scalar]) -> Value:
        return slots[0] if self.variable.length is None else Items(list(slots))


def domain_of(declared: tree.Var, constants: Expressions) -> Domain:
    context, name, span = constants.context, declared.name.text, declared.domain.span
    length = None if declared.length is None else _length(declared.length, constants)
    value = constants.value(declared.domain)
    if isinstance(value, Interval):
        low, high = (int(context.constant(end)) for end in (value.low, value.high))
        domain = Domain(Variable(name, range(low, high + 1), length), NUMBER, [], declared.span)
    else:
        listed = [scalar(item, span) for item, _ in containers.members(context, value, span)[0]]
        kind = operators.common_kind(listed, span)
        members = {context.constant(member): member for member in listed}
        if any(abs(number) > EXACT for number in members):
            raise mistake("not-integer", "A variable's value cannot pass 2**53 in size.", span)
        plain = tuple(context.plain(kind, number) for number in members)
        domain = Domain(Variable(name, plain, length), kind, [*members.values()], declared.span)
    if not domain.size:
        hint = "A range `lo..hi` needs `lo <= hi`."
        raise mistake("empty", f"The domain of `{name}` is empty.", span, hint)
    return domain


def _length(node: tree.Expression, constants: Expressions) -> int:
    context = constants.context
    length = context.constant(constants.scalar(node, NUMBER))
    if length < 0 or not length.is_integer():
        message = f"The length of an array must be a whole number from 0 up, not {length:.12g}."
        raise mistake("not-integer", message, node.span)
    context.afford(STEPS_PER_SLOT * length, node.span, f"This array has {length:,.0f} variables.")
    return int(length)


class Packing:
    """Several small whole numbers as the digits of a few large ones, which sort as they do."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = sizes
        self.words: list[list[int]] = [[]]  # the digits of each word
        self.word_sizes = [1]
        for digit, size in enumerate(sizes):
            if self.words[-1] and self.word_sizes[-1] * size > LARGEST_WORD:
                self.words.append([])
                self.word_sizes.append(1)
            self.words[-1].append(digit)
            self.word_sizes[-1] *= size
        self.strides = [1] * len(sizes)
        for word in self.words:
            for digit in reversed(word[:-1]):
                self.strides[digit] = self.strides[digit + 1] * sizes[digit + 1]

    def packed(self, graph: Graph, digits: Sequence[Term]) -> list[Term]:
        def scaled(digit: int) -> Term:
            return graph.multiply(digits[digit], graph.constant(self.strides[digit]))

        return [graph.total(map(scaled, word)) for word in self.words]

    def unpacked(self, graph: Graph, words: Sequence[Term]) -> list[Term]:
        return [
            term if len(word) == 1 else graph.modulo(
                graph.divide_down(term, graph.constant(self.strides[digit])),
                graph.constant(self.sizes[digit]),
            )
            for word, term in zip(self.words, words, strict=True)
            for digit in word
        ]  # fmt: skip


class StateLayout:
    """A state is held as `words`. If an episode can `end`, the first digit says that it has."""

    def __init__(self, graph: Graph, domains: Sequence[Domain], can_end: bool) -> None:
        self._graph, self.domains = graph, domains
        self.slots: list[Domain] = []
        self.variables: dict[str, tuple[Domain, range]] = {}
        for domain in domains:
            first = len(self.slots)
            self.slots += [domain] * len(domain.variable.slot_names)
            self.variables[domain.variable.name] = domain, range(first, len(self.slots))
        self.packing = Packing([1 + can_end, *(domain.size for domain in self.slots)])
        firsts = [0, *(domain.first for domain in self.slots)]
        self.words = [
            graph.input(0, number, firsts[word[0]], firsts[word[0]] + size - 1)
            for number, (word, size) in enumerate(
                zip(self.packing.words, self.packing.word_sizes, strict=True)
            )
        ]
        self.has_ended, *self.places = self.packing.unpacked(graph, self.words)

    def words_of(self, places: Sequence[Term], ends: Sequence[Term] = ()) -> list[Term]:
        """The state with these places, or `end` where one of the conditions holds."""
        graph = self._graph
        words = self.packing.packed(graph, [graph.zero, *places])
        ended = self.packing.packed(graph, [graph.one, *[graph.zero] * len(places)])
        for condition in reversed(ends):
            words = [graph.select(condition, *pair) for pair in zip(ended, words, strict=True)]
        return words
