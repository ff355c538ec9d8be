"""Our spans, diagnostics and roles in the terms of the Language Server Protocol."""

from collections.abc import Iterable, Iterator
from itertools import accumulate

from lsprotocol import types as lsp
from pygls.workspace import PositionCodec

from mdpspec.diagnostics import Diagnostic, Span
from mdpspec.editor.document import Document
from mdpspec.editor.symbols import Symbol, defined_by
from mdpspec.syntax import tree

_Item, _Outline = lsp.CompletionItemKind, lsp.SymbolKind
# For each role, its semantic token type, its icon among completions and its icon in the outline.
ROLES = {
    "state": ("class", _Item.Class, _Outline.Class),
    "action": ("method", _Item.Method, _Outline.Method),
    "policy": ("namespace", _Item.Module, _Outline.Namespace),
    "constant": ("property", _Item.Constant, _Outline.Constant),
    "function": ("function", _Item.Function, _Outline.Function),
    "built-in": ("function", _Item.Function, _Outline.Function),
    "variable": ("variable", _Item.Variable, _Outline.Variable),
    "local": ("parameter", _Item.Variable, _Outline.Variable),
    "symbol": ("enumMember", _Item.EnumMember, _Outline.EnumMember),
    "keyword": ("keyword", _Item.Keyword, _Outline.Key),
    "number": ("number", _Item.Value, _Outline.Number),
    "text": ("string", _Item.Text, _Outline.String),
    "comment": ("comment", _Item.Text, _Outline.String),
}
TOKEN_TYPES = list(dict.fromkeys(kinds[0] for kinds in ROLES.values()))


class ClientDocument(Document):
    """A document whose columns the client counts in its own units, most often those of UTF-16."""

    def __init__(self, text: str, codec: PositionCodec) -> None:
        super().__init__(text)
        self.codec = codec
        self.diagnostics: list[Diagnostic] = []

    def place(self, position: lsp.Position) -> tuple[int, int]:
        line = min(position.line + 1, len(self.source.lines))
        ends = accumulate(map(self.codec.client_num_units, self.source.lines[line - 1]))
        return line, 1 + sum(end <= position.character - self._hidden(line) for end in ends)

    def position(self, line: int, column: int) -> lsp.Position:
        text = self.source.lines[min(line, len(self.source.lines)) - 1]
        units = column - 1 if text.isascii() else self.codec.client_num_units(text[: column - 1])
        return lsp.Position(line - 1, units + self._hidden(line))

    def _hidden(self, line: int) -> int:
        """The units of a byte-order mark, which our columns leave out."""
        has_mark = line == 1 and self.source.text.startswith("\ufeff")
        return int(self.codec.client_num_units("\ufeff")) if has_mark else 0

    def range(self, span: Span | None) -> lsp.Range:
        span = span or Span(1, 1, 1, 1)
        return lsp.Range(self.position(*span[:2]), self.position(*span[2:]))

    def diagnostic(self, found: Diagnostic) -> lsp.Diagnostic:
        return lsp.Diagnostic(
            range=self.range(found.span),
            message="\n".join(filter(None, [found.message, *found.notes, found.hint])),
            severity=lsp.DiagnosticSeverity[found.severity.title()],
            code=found.code,
            source="mdpspec",
        )

    def edits(self, changes: Iterable[tuple[Span | None, str]]) -> list[lsp.TextEdit]:
        return [lsp.TextEdit(self.range(span), text) for span, text in changes]

    def semantic_tokens(self) -> Iterator[int]:
        """Five numbers a token, each place relative to the one before."""
        last = lsp.Position(0, 0)
        for span, role in self.highlights():
            start, end = self.position(*span[:2]), self.position(*span[2:])
            yield start.line - last.line
            yield start.character - (last.character if start.line == last.line else 0)
            yield from (end.character - start.character, TOKEN_TYPES.index(ROLES[role][0]), 0)
            last = start

    def outline(self) -> Iterator[lsp.DocumentSymbol]:
        """The definitions, and each state and action of the edge form where it is first named."""
        entries: dict[Symbol, tuple[Span, Span]] = {}
        for statement in self.parsed[0].statements:
            if symbol := defined_by(statement):
                name: tree.Name = vars(statement)["name"]
                entries[symbol] = statement.place, name.place
        for use in self.uses:
            if use.symbol.role in {"state", "action"}:
                entries.setdefault(use.symbol, (use.span, use.span))
        for symbol, (whole, own) in sorted(entries.items(), key=lambda entry: entry[1]):
            yield lsp.DocumentSymbol(
                name=symbol.name if symbol.name.strip() else f'"{symbol.name}"',
                detail=symbol.role,
                kind=ROLES[symbol.role][2],
                range=self.range(whole),
                selection_range=self.range(own),
            )
