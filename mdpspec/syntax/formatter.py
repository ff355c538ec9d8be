"""The one layout of a spec.

Only the space between tokens changes, and the order of an edge's clauses. Numbers, quotes,
brackets, comments and the line breaks inside a statement stay as their author wrote them.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, pairwise

from mdpspec.diagnostics import LINE_END, Source, display_width
from mdpspec.limits import DEFAULT_LIMITS, Limits
from mdpspec.memory import collector_paused
from mdpspec.syntax import tree
from mdpspec.syntax.blocks import Parsed, levels_of, width
from mdpspec.syntax.columns import INDENT, aligned
from mdpspec.syntax.lines import Line, read_lines
from mdpspec.syntax.parser import parse
from mdpspec.syntax.tokens import CLOSING, OPENING

_TOUCH_WHAT_PRECEDES = frozenset({*CLOSING, ",", ":", "'", ".."})
_TOUCH_WHAT_FOLLOWS = frozenset({*OPENING, ".."})
_ENDS_OF_VALUES = frozenset({*CLOSING, "'", "TEXT", "DIGITS", "NUMBER", "true", "false", "bool"})
_CLAUSES = ("prob", "reward", "cost")


@dataclass(slots=True)
class _Row:
    """A line of text. That of an edge has a cell for each column, and a comment's has none."""

    number: int
    level: int
    cells: tuple[str, ...]
    comment: str = ""
    hang: int | None = None  # further spaces before a line that goes on with a statement


def format_text(text: str, name: str = "<text>", *, limits: Limits = DEFAULT_LIMITS) -> str:
    """`text` in the canonical layout. Raises `SpecError` if it has a syntax mistake."""
    with collector_paused():
        spec = parse(text, name, limits=limits)
        source = Source(name, text)
        rows = _with_comments(_code_rows(spec, source), spec.comments, source)
        lines = list(_laid_out(_with_blank_lines(rows)))
    first_end = LINE_END.search(text)
    line_end = "\r\n" if first_end and first_end[0] == "\r\n" else "\n"
    return "".join(line + line_end for line in lines)


def _code_rows(spec: tree.Spec, source: Source) -> Iterator[_Row]:
    lines = read_lines(source.lines)
    for statement in spec.statements:
        group = [Parsed(next(lines), statement)]
        while group[-1].line.span.end_line < statement.place.end_line:
            group.append(Parsed(next(lines), statement))
        spacer = _Spacer(statement)
        if isinstance(statement, tree.Edge) and statement.place.line == statement.place.end_line:
            yield _Row(statement.place.line, 0, spacer.edge_cells(group[0].line))
            continue
        for parsed, level in zip(group, levels_of(group).levels, strict=True):
            yield from _statement_rows(parsed.line, level, spacer)


class _Spacer:
    """Joins tokens. Only the tree can tell a sign from a subtraction, or a name from a keyword."""

    def __init__(self, statement: tree.Node) -> None:
        self.names: set[tuple[int, int]] = set()
        self.signs: set[tuple[int, int]] = set()
        for node in statement.walk():
            if isinstance(node, tree.Name):
                self.names.add(node.place[:2])
            elif isinstance(node, tree.Unary) and node.operator != "not":
                self.signs.add(node.place[:2])

    def pieces(self, line: Line, places: range | list[int]) -> list[str]:
        """Each token's text, after the space that goes before it."""
        gaps = ["", *("" if self._touch(line, at) else " " for at in places[1:])]
        return [gap + line.texts[at] for gap, at in zip(gaps, places, strict=True)]

    def _touch(self, line: Line, at: int) -> bool:
        """Whether token number `at` follows the one before it without a space."""
        before, kind = line.kinds[at - 1 : at + 1]
        start = line.spans[at - 1][:2]
        if before == ".." and line.texts[at][0] == ".":
            return False
        if kind in {"(", "["} and (before in _ENDS_OF_VALUES or start in self.names):
            return True
        return kind in _TOUCH_WHAT_PRECEDES or before in _TOUCH_WHAT_FOLLOWS or start in self.signs

    def edge_cells(self, line: Line) -> tuple[str, ...]:
        starts = [
            at
            for at, kind in enumerate(line.kinds)
            if kind in _CLAUSES and line.spans[at][:2] not in self.names
        ]
        head, *clauses = (range(*ends) for ends in pairwise([0, *starts, len(line.kinds)]))
        cells = {line.kinds[clause[0]]: "".join(self.pieces(line, clause)) for clause in clauses}
        payoff = " ".join(cells[word] for word in ("reward", "cost") if word in cells)
        return "".join(self.pieces(line, head)), cells.get("prob", ""), payoff


def _statement_rows(line: Line, level: int, spacer: _Spacer) -> Iterator[_Row]:
    """A line that goes on lines up after its bracket, or is indented if that ends its own line."""
    hangs: list[tuple[int, int]] = []  # for each open bracket, that of its content and its closer
    for number, run in groupby(range(len(line.kinds)), key=lambda at: line.spans[at].line):
        places = list(run)
        is_closer = line.kinds[places[0]] in CLOSING
        hang = column = hangs[-1][is_closer] if hangs else len(INDENT) * (places[0] > 0)
        pieces = spacer.pieces(line, places)
        for at, piece in zip(places, pieces, strict=True):
            column += display_width(piece)
            if line.kinds[at] in OPENING:
                hangs.append((hang + len(INDENT) if at == places[-1] else column, hang))
            elif line.kinds[at] in CLOSING:
                hangs.pop()
        yield _Row(number, level, ("".join(pieces),), hang=hang if places[0] else None)


def _with_comments(
    rows: Iterable[_Row], comments: Iterable[tree.Comment], source: Source
) -> Iterator[_Row]:
    """A comment on a line of its own stays in the block that it was indented to."""
    waiting = deque(comments)
    margins: list[int] = []  # how far the author indented each level that is open
    for row in chain(rows, [_Row(len(source.lines) + 1, 0, ())]):
        while waiting and (number := waiting[0].place.line) < row.number:
            own = _margin(source, number)
            level = max(sum(margin <= own for margin in margins) - 1, row.level)
            level = level if row.hang is None else row.level
            yield _Row(number, level, (), f"#{waiting.popleft().text}", row.hang)
        if waiting and waiting[0].place.line == row.number:
            row.comment = f"#{waiting.popleft().text}"
        if row.cells:
            if row.hang is None:
                margins[row.level :] = [_margin(source, row.number)]
            yield row


def _margin(source: Source, number: int) -> int:
    text = source.lines[number - 1]
    return width(text[: len(text) - len(text.lstrip())], len(INDENT))


def _with_blank_lines(rows: Iterable[_Row]) -> Iterator[_Row]:
    """Any number of blank lines become one."""
    above = None
    for row in rows:
        if above and row.number > above.number + 1:
            yield _Row(above.number + 1, 0, ("",))
        yield (above := row)


def _laid_out(rows: Iterable[_Row]) -> Iterator[str]:
    """Edges share their columns until a blank line or another statement comes between them."""
    for _, run in groupby(rows, key=lambda row: len(row.cells) == 1):
        together = list(run)
        edges = iter(aligned([(*row.cells, row.comment) for row in together if row.cells[1:]]))
        for row in together:
            if row.cells[1:]:
                yield next(edges)
            else:
                margin = INDENT * row.level + " " * (row.hang or 0)
                yield margin + "  ".join(filter(None, [*row.cells, row.comment]))
