"""What all lowering of one spec shares: its terms, symbols, faults and mistakes."""

from collections.abc import Iterator
from contextlib import contextmanager

from mdpspec.build.lowering.values import (
    NUMBER,
    SYMBOL,
    TRUTH,
    Fault,
    Kind,
    MistakeError,
    Scalar,
    TooLargeError,
)
from mdpspec.build.terms.graph import Graph
from mdpspec.build.terms.term import Term
from mdpspec.diagnostics import Diagnostic, Span
from mdpspec.limits import Limits
from mdpspec.model import names

# Making a term takes about as long as reading this many nodes of the tree.
STEPS_PER_TERM = 3
# The faults that a miss in the last digit is enough to cause.
EXACT_MATCHES = {"outside-domain", "index", "not-integer"}
NEAR_MISS_HINT = "Decimal fractions are not exact. Use `round`, or count in whole units."


class Context:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.graph = Graph()
        self.faults: list[Fault] = []
        self.diagnostics: list[Diagnostic] = []
        self.symbols: list[str] = []
        self._symbol_values: dict[str, Scalar] = {}
        self._reported: set[Diagnostic] = set()
        self._steps = 0

    def report(self, diagnostic: Diagnostic) -> None:
        """Once only, however often a loop or a function meets it."""
        if diagnostic not in self._reported:
            self._reported.add(diagnostic)
            self.diagnostics.append(diagnostic)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except MistakeError as error:
            if error.diagnostic:
                self.report(error.diagnostic)

    @property
    def steps(self) -> int:
        return self._steps + STEPS_PER_TERM * len(self.graph)

    def afford(self, steps: float, span: Span | None, cause: str) -> None:
        """Refuse the spec if this many more steps of writing it out would pass the limit."""
        if self.steps + steps > self.limits.unrolled:
            raise TooLargeError(self.limits.refusal("unrolled", cause, span))

    def spend(self, steps: int, span: Span | None) -> None:
        self._steps += steps
        self.afford(0, span, "With its loops and functions written out, the spec is too long.")

    def start_afresh(self) -> None:
        """Count steps from 0 again."""
        self._steps = -STEPS_PER_TERM * len(self.graph)

    def value(self, kind: Kind, term: Term, *faults: Term) -> Scalar:
        return Scalar(kind, term, self.graph.first(*faults), term)

    def number(self, number: float) -> Scalar:
        return self.value(NUMBER, self.graph.constant(number))

    def truth(self, holds: bool) -> Scalar:
        return self.value(TRUTH, self.graph.constant(holds))

    def symbol(self, text: str) -> Scalar:
        if text not in self._symbol_values:
            term = self.graph.constant(len(self.symbols))
            self._symbol_values[text] = Scalar(
                SYMBOL, term, self.graph.zero, term, frozenset([text])
            )
            self.symbols.append(text)
        return self._symbol_values[text]

    def fault(self, condition: Term, fault: Fault) -> Term:
        """The number of this fault where the condition holds, and otherwise 0."""
        if condition is self.graph.zero:
            return condition
        self.faults.append(fault)
        return self.graph.select(condition, self.graph.constant(len(self.faults)), self.graph.zero)

    def plain(self, kind: Kind, number: float) -> names.Scalar:
        """What a register's content means."""
        if kind == SYMBOL:
            return self.symbols[int(number)]
        if kind == TRUTH:
            return bool(number)
        return int(number) if number.is_integer() and abs(number) < 1e16 else number

    def shown(self, kind: Kind, number: float, in_full: bool = False) -> str:
        value = self.plain(kind, number)
        return f"{value:.12g}" if isinstance(value, float) and not in_full else names.written(value)

    def diagnosis(self, number: float, details: list[float] | None = None) -> Diagnostic:
        """The fault with this number. Its details are constants unless their values are given."""
        fault = self.faults[int(number) - 1]
        values = details or [detail.term.low for detail in fault.details]
        is_near_miss = fault.code in EXACT_MATCHES and any(map(_is_nearly_round, values))
        message = fault.message.format(
            *(
                self.shown(detail.kind, value, is_near_miss)
                for detail, value in zip(fault.details, values, strict=True)
            )
        )
        if fault.code.startswith("limit-"):
            return self.limits.refusal(fault.code.removeprefix("limit-"), message, fault.span)
        hint = NEAR_MISS_HINT if is_near_miss else fault.hint
        return Diagnostic(fault.code, message, fault.span, hint)

    def constant(self, value: Scalar) -> float:
        """The number in a value that depends on no variable."""
        if value.fault is not self.graph.zero:
            raise MistakeError(self.diagnosis(value.fault.low))
        return value.term.low


def _is_nearly_round(number: float) -> bool:
    """Whether only rounding seems to keep it from a short number, as with `0.1 + 0.2`."""
    return not number.is_integer() and number != float(f"{number:.13g}") == float(f"{number:.9g}")
