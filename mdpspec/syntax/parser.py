"""From text to the syntax tree, going on past mistakes so that all are found at once."""

import re
from collections.abc import Iterator

from mdpspec.diagnostics import Diagnostic, Source, Span, SpecError, closest, raise_errors
from mdpspec.limits import DEFAULT_LIMITS, Limits
from mdpspec.memory import collector_paused
from mdpspec.syntax import tree
from mdpspec.syntax.blocks import Parsed, levels_of, nest, width
from mdpspec.syntax.grammar import Start
from mdpspec.syntax.lines import Line, read_lines, read_statements
from mdpspec.syntax.literals import Mistake
from mdpspec.syntax.node import Node, filled, unchecked
from mdpspec.syntax.plain_edges import plain_edge
from mdpspec.syntax.shapes import Stumble, shape_of
from mdpspec.syntax.tokens import new_span

MOST_MISTAKES = 200
_SURROGATE = re.compile("[\ud800-\udfff]")


def parse(text: str, name: str = "<text>", *, limits: Limits = DEFAULT_LIMITS) -> tree.Spec:
    """The tree of a spec. Raises `SpecError` with every syntax mistake, in the file `name`."""
    source = Source(name, text)
    spec, mistakes = parse_recovering(source, limits)
    raise_errors(mistakes, source)
    return spec


def parse_recovering(
    source: Source, limits: Limits = DEFAULT_LIMITS
) -> tuple[tree.Spec, list[Diagnostic]]:
    """The tree of the statements that are sound, and the mistakes in the others."""
    reader = _Reader(source, limits)
    reader.refuse_half_characters()
    comments: list[tuple[str, Span]] = []
    with collector_paused():
        lines = read_statements(source.lines, comments, plain_edge)
        statements = tuple(reader.statements(lines))
        fields = {"statements": statements, "comments": tuple(_comment(*each) for each in comments)}
    whole = Span(1, 1, len(source.lines), len(source.lines[-1]) + 1)
    mistakes = sorted(reader.mistakes, key=lambda mistake: mistake.span or ())
    if mistakes:
        from mdpspec.syntax.foreign import other_format

        mistakes = other_format(source, mistakes) or mistakes
    return unchecked(tree.Spec, whole, fields), mistakes


def parse_expression(
    text: str, name: str = "<expression>", *, limits: Limits = DEFAULT_LIMITS
) -> tree.Expression:
    """The tree of one expression, such as the value after `--set`. Raises `SpecError`."""
    source = Source(name, text)
    lines = list(read_lines(source.lines))
    reader = _Reader(source, limits)
    reader.refuse_half_characters()
    nodes = [reader.parsed(line, "expression").node for line in lines[:2]]
    raise_errors(reader.mistakes, source)
    if len(nodes) != 1:
        span = lines[1].span if lines else Span(1, 1, 1, 1)
        message = f"Expected one expression, but found {'more' if lines else 'nothing'}."
        raise SpecError([Diagnostic("syntax", message, span)], source)
    return nodes[0]  # type: ignore[return-value]


def _comment(written: str, span: Span) -> tree.Comment:
    kept = written.rstrip()
    span = new_span((*span[:3], span.column + len(kept)))
    return filled(tree.Comment, {"span": span, "kind": "comment", "text": kept[1:]})


class _Reader:
    def __init__(self, source: Source, limits: Limits) -> None:
        self.source = source
        self.limits = limits
        self.mistakes: list[Diagnostic] = []

    def statements(self, lines: Iterator[Line | tree.Edge]) -> Iterator[Node]:
        lines = self._until_hopeless(lines)
        line = next(lines, None)
        while line is not None:
            if not isinstance(line, Line):
                yield line
                line = next(lines, None)
                continue
            first = self.parsed(line, "statement")
            line = next(lines, None)
            if first.node is not None and not first.opens_block:
                yield first.node
                continue
            group, start, margin = [first], _start_below(first.line), width(first.line.indent)
            while isinstance(line, Line) and width(line.indent) > margin:
                if start:
                    group.append(self.parsed(line, start))
                line = next(lines, None)
            if node := self._nested(group):
                yield node

    def refuse_half_characters(self) -> None:
        """Python's strings can hold lone surrogates, which no file or JSON document can."""
        if not self.source.text.isascii() and _SURROGATE.search(self.source.text):
            for number, text in enumerate(self.source.lines, 1):
                if match := _SURROGATE.search(text):
                    span = Span(number, match.start() + 1, number, match.end() + 1)
                    message, hint = "This is only one half of a character.", "Save it as UTF-8."
                    self.mistakes.append(Diagnostic("stray-character", message, span, hint))
                    return

    def _until_hopeless(self, lines: Iterator[Line | tree.Edge]) -> Iterator[Line | tree.Edge]:
        for line in lines:
            if len(self.mistakes) >= MOST_MISTAKES:
                message = f"After {len(self.mistakes)} mistakes, the rest was not read."
                self.mistakes.append(Diagnostic("too-many-mistakes", message, line.span))
                return
            yield line

    def parsed(self, line: Line, start: Start) -> Parsed:
        try:
            if line.depth > self.limits.nesting:
                raise self._too_deep(line, line.depth, "Brackets")
            shape = shape_of(line, start)
            if isinstance(shape, Stumble):
                from mdpspec.syntax.explanation import explain  # sound files never pay for it

                raise Mistake(explain(line, start, shape, self.source))
            if shape.depth > self.limits.nesting:
                raise self._too_deep(line, shape.depth, "The parts of this statement")
            return Parsed(line, shape.build(line), shape.depth)
        except Mistake as mistake:
            self.mistakes.append(mistake.diagnostic)
            return Parsed(line, None)

    def _too_deep(self, line: Line, depth: int, what: str) -> Mistake:
        cause = f"{what} are nested {depth:,} deep."
        return Mistake(self.limits.refusal("nesting", cause, line.span))

    def _nested(self, group: list[Parsed]) -> Node | None:
        levels, mistakes = levels_of(group)
        self.mistakes += mistakes
        for (line, _, own), level in zip(group, levels, strict=True):
            # Each level of a body is two of the tree: an `If` and its `Branch`.
            if (depth := 2 * level + own) > self.limits.nesting:
                self.mistakes.append(self._too_deep(line, depth, "Blocks and values").diagnostic)
                return None
        return nest(group, levels, [] if mistakes else self.mistakes)


def _start_below(line: Line) -> Start | None:
    """What the lines below this one hold, judging by its first word, even if that is misspelt."""
    word: str | None = line.texts[0]
    if word not in {"action", "each", "policy"}:
        known = ["action", "each", "policy", "actions", "states", "terminal", "start"]
        word = closest(line.texts[0][:20], known)
    if word == "policy":
        return "policy_line"
    return "body_statement" if word in {"action", "each"} else None
