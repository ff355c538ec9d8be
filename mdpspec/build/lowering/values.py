"""What an expression stands for: typed terms, and collections of them."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from mdpspec.build.terms.term import Term
from mdpspec.diagnostics import Diagnostic, Span

Kind = Literal["number", "truth value", "symbol"]
NUMBER: Kind = "number"
TRUTH: Kind = "truth value"
SYMBOL: Kind = "symbol"


@dataclass(eq=False, slots=True)
class Scalar:
    """`fault` is 0, or the number of the first fault met in working this out; `term` is then some
    harmless value. `chance` is the value when read as a probability, in which what rounding leaves
    of a subtraction is 0. A symbol is held as its number, and is one of `symbols`.
    """

    kind: Kind
    term: Term
    fault: Term
    chance: Term
    symbols: frozenset[str] = frozenset()


@dataclass(eq=False, slots=True)
class Items:
    """A list, or a set, which differs only in that it cannot be indexed."""

    items: "list[Value]"
    is_set: bool = False


@dataclass(eq=False)
class Map:
    keys: list[Scalar]
    items: "list[Value]"

    @cached_property
    def repeated_key(self) -> Scalar | None:
        """A constant that stands twice, as it may in a distribution but not in a table."""
        constants = [key for key in self.keys if key.term.is_constant and not key.fault.size]
        counts = Counter(key.term for key in constants)
        return next((key for key in constants if counts[key.term] > 1), None)


@dataclass(eq=False, slots=True)
class Interval:
    low: Scalar
    high: Scalar


@dataclass(eq=False, slots=True)
class OneOf:
    """The collection `options[index]`, where the index is not known until the search."""

    options: "list[Value]"
    index: Term
    fault: Term


Value = Scalar | Items | Map | Interval | OneOf


@dataclass(frozen=True)
class Fault:
    """What may go wrong at one place. Each `{}` in `message` takes a detail, once it does."""

    code: str
    span: Span | None
    message: str
    hint: str
    details: tuple[Scalar, ...] = field(default=())


class MistakeError(Exception):
    """Abandons a statement. Without a diagnostic, the cause has been reported already."""

    def __init__(self, diagnostic: Diagnostic | None = None) -> None:
        self.diagnostic = diagnostic


class TooLargeError(Exception):
    """Abandons the whole spec."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic


def mistake(code: str, message: str, span: Span | None, hint: str | None = None) -> MistakeError:
    return MistakeError(Diagnostic(code, message, span, hint))


def described(value: Value) -> str:
    match value:
        case Scalar():
            return f"a {value.kind}"
        case Items():
            return "a set" if value.is_set else "a list"
        case OneOf():
            return described(value.options[0])
    return "a map" if isinstance(value, Map) else "a range"


HINTS = {
    NUMBER: "Symbols can only be compared, with `==`, `!=` and `in`; a map gives them numbers.",
    TRUTH: "Compare it with something, as in `x > 0` or `x == 1`.",
}
COLLECTION_HINTS: dict[type, str] = {
    Interval: "Test a value with `x in 0..9`, or draw one with `~ uniform(0..9)`.",
    Map: "Draw from it with `~` in place of `=`, or take one item with `[...]`.",
}


def scalar(value: Value, span: Span | None, wanted: Kind | None = None) -> Scalar:
    """The value as one of this kind; a truth value serves as a number."""
    if isinstance(value, Scalar) and (
        wanted in (None, value.kind) or (wanted, value.kind) == (NUMBER, TRUTH)
    ):
        return value
    message = f"This is {described(value)}, where a {wanted or 'single value'} is needed."
    if isinstance(value, Scalar) and wanted:
        raise mistake("type", message, span, HINTS.get(wanted))
    hint = "Take one item with `[...]`, or use `sum`, `any` or `in`."
    raise mistake("type", message, span, COLLECTION_HINTS.get(type(value), hint))
