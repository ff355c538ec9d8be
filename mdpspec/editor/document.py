"""One version of a text, and the answers to an editor's questions that need only its tree."""

import unicodedata
from collections.abc import Iterator
from functools import cached_property

from mdpspec.diagnostics import Diagnostic, Source, Span, UsageError
from mdpspec.editor.symbols import Symbol, Use, uses_in
from mdpspec.editor.vocabulary import DISTRIBUTIONS, FUNCTIONS
from mdpspec.syntax import tree
from mdpspec.syntax.expression_printer import word
from mdpspec.syntax.parser import parse_recovering
from mdpspec.syntax.printer import quoted
from mdpspec.syntax.tokens import KEYWORDS, tokenize

LONGEST_INDEXED = 2_000_000  # characters; a longer text is only checked
WIDEST_COLOURED = 5000
LABEL_ROLES = ("state", "action", "policy")

_TOKEN_ROLES = {"DIGITS": "number", "NUMBER": "number", "TEXT": "text", "COMMENT": "comment"}


class Document:
    def __init__(self, text: str) -> None:
        self.source = Source(text=text)
        self.is_indexed = len(text) <= LONGEST_INDEXED

    @cached_property
    def parsed(self) -> tuple[tree.Spec, list[Diagnostic]]:
        return parse_recovering(self.source if self.is_indexed else Source())

    @cached_property
    def uses(self) -> list[Use]:
        return uses_in(self.parsed[0])

    def use_at(self, line: int, column: int) -> Use | None:
        """The name under the cursor, or just before it."""
        place = (line, column)
        return next((use for use in self.uses if use.span[:2] <= place <= use.span[2:]), None)

    def uses_of(self, symbol: Symbol) -> list[Use]:
        return [use for use in self.uses if use.symbol == symbol]

    def definition(self, symbol: Symbol) -> Span | None:
        """Where it is declared or, needing no declaration, first named."""
        uses = self.uses_of(symbol) if symbol.role != "built-in" else []
        return min(uses, key=lambda use: not use.defines).span if uses else None

    def renaming(self, symbol: Symbol, new_name: str) -> list[tuple[Span, str]]:
        """The edits that rename `symbol`. Raises `UsageError` if they could change the model."""
        name = unicodedata.normalize("NFC", new_name)
        if symbol.role == "built-in":
            raise UsageError(f"`{symbol.name}` is built in.")
        if self.parsed[1]:
            raise UsageError(
                "Mend the syntax mistakes first: names in those lines would be missed."
            )
        if any(_would_clash(symbol, use.symbol) for use in self.uses if use.symbol.name == name):
            raise UsageError(f"The name `{name}` is taken.")
        if symbol.role == "symbol":
            self._refuse_hidden_uses(symbol.name, name)
        written = quoted(name) if symbol.role in LABEL_ROLES else word(tree.Name(text=name))
        return [(use.span, written) for use in self.uses_of(symbol)]

    def _refuse_hidden_uses(self, old: str, new: str) -> None:
        """Quoted text is a symbol too, and so is each character of one that is indexed."""
        for text in (node for node in self.parsed[0].walk() if isinstance(node, tree.Text)):
            if text.value != old and (hidden := {old, new} & {text.value, *text.value}):
                where = f"the quoted text of line {text.place.line}"
                raise UsageError(f"`{min(hidden)}` also stands in {where}.")

    def completions(self, line: int, column: int) -> dict[str, str]:
        """What may be typed at a place, each with its role."""
        before = self.source.lines[line - 1][: column - 1] if self.is_indexed else ""
        kinds = tokenize(before, line)[1]
        if "COMMENT" in kinds:
            return {}
        if kinds[-1:] == ["WORD"] and not before[-1].isspace():
            kinds.pop()
        symbols = [use.symbol for use in self.uses if not _is_under(use, line, column)]
        wanted = _only_role(kinds)
        names = {
            quoted(symbol.name): symbol.role
            for symbol in symbols
            if wanted in {None, symbol.role} and symbol.role != "policy"
            if not symbol.scope or symbol.scope.line <= line <= symbol.scope.end_line + 1
        }
        if wanted:
            return dict(names)
        built_in = dict.fromkeys([*FUNCTIONS, *DISTRIBUTIONS], "built-in")
        return {**dict.fromkeys(sorted(KEYWORDS), "keyword"), **built_in, **names}

    def highlights(self) -> Iterator[tuple[Span, str]]:
        """The tokens to colour, in order: names by their role, the others by their kind."""
        roles = {use.span[:2]: use for use in self.uses}
        for number, text in enumerate(self.source.lines if self.is_indexed else [], 1):
            for _, kind, span in zip(*tokenize(text[:WIDEST_COLOURED], number), strict=True):
                if use := roles.get(span[:2]) or (
                    roles.get((number, span.column + 1)) if kind == "ARROW" else None
                ):
                    yield use.span, use.symbol.role
                elif role := "keyword" if kind in KEYWORDS else _TOKEN_ROLES.get(kind):
                    yield span, role


def _would_clash(renamed: Symbol, other: Symbol) -> bool:
    if other == renamed:
        return False
    if renamed.role in LABEL_ROLES or other.role in LABEL_ROLES:
        return renamed.role == other.role or {renamed.role, other.role} == {"state", "action"}
    if renamed.scope and other.scope:
        return renamed.scope[:2] < other.scope[2:] and other.scope[:2] < renamed.scope[2:]
    return True


def _is_under(use: Use, line: int, column: int) -> bool:
    return use.span.line == line and use.span.column <= column <= use.span.end_column


def _only_role(kinds: list[str]) -> str | None:
    """The one kind of name that can follow the first tokens of a line, if there is just one."""
    if kinds[-1:] == ["ARROW"]:
        return "state"
    is_value = not {"ARROW", "=", "~", "when", "if", "reward", "cost", "prob"}.isdisjoint(kinds[1:])
    if kinds[-1:] == ["-"] and not is_value and kinds[0] in {"WORD", "TEXT", "DIGITS", "*"}:
        return "action"
    return None
