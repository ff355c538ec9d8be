"""Nesting the lines of a block by their indentation."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from mdpspec.diagnostics import Diagnostic, Span
from mdpspec.syntax import tree
from mdpspec.syntax.lines import Line
from mdpspec.syntax.node import Node, unchecked
from mdpspec.syntax.tokens import covering

TAB_WIDTHS = (4, 8, 2)


class Parsed(NamedTuple):
    """A statement, and its node unless it holds a mistake. `depth` is that of the node's tree."""

    line: Line
    node: Node | None
    depth: int = 0

    @property
    def opens_block(self) -> bool:
        return self.line.kinds[-1] == ":"


class Levels(NamedTuple):
    """How many blocks each line lies in, and where the indentation makes no sense."""

    levels: list[int]
    mistakes: list[Diagnostic]


def width(indent: str, tab: int = 8) -> int:
    return len(indent.expandtabs(tab))


def levels_of(group: list[Parsed]) -> Levels:
    """Read the indentation of a statement and the lines below it, whatever a tab's width is."""
    indents = {parsed.line.indent for parsed in group}
    is_mixed = "\t" in (blanks := set("".join(indents))) and len(blanks) > 1
    readings = [_levels(group, tab) for tab in TAB_WIDTHS[: None if is_mixed else 1]]
    first, *others = [reading for reading in readings if not reading.mistakes] or readings[:1]
    for other in others:
        for parsed, level, other_level in zip(group, first.levels, other.levels, strict=True):
            if level != other_level:
                message = "Which block this line is in depends on how wide a tab is."
                hint = "Indent this block with spaces only, or with tabs only."
                return Levels(first.levels, [_misplaced(parsed.line, message, hint)])
    return first


def _levels(group: list[Parsed], tab: int) -> Levels:
    found = Levels([0], [])
    margins = [(width(group[0].line.indent, tab), 0)]  # the width and level of each open block
    for above, (line, _, _) in pairwise(group):
        own, (margin, level) = width(line.indent, tab), margins[-1]
        if own > margin and (above.opens_block or above.node is None):
            margins.append((own, level + 1))
        elif own != margin:
            while len(margins) > 1 and margins[-1][0] > own:
                level = margins.pop()[1]
            if margins[-1][0] != own or len(margins) == 1:
                found.mistakes.append(_out_of_line(line, is_deeper=own > margin))
                if line.kinds[0] in {"elif", "else"}:
                    level -= own < margin
                margins.append((own, max(level, 1)))
        found.levels.append(margins[-1][1])
    return found


def _out_of_line(line: Line, is_deeper: bool) -> Diagnostic:
    if is_deeper:
        message = "This line is indented further than the one above, which opens no block."
        return _misplaced(line, message, "Line it up with the line above.")
    message = "The indentation of this line matches no block above it."
    return _misplaced(line, message, "Line it up with the other lines of its block.")


def _misplaced(line: Line, message: str, hint: str) -> Diagnostic:
    return Diagnostic("indentation", message, line.spans[0], hint)


@dataclass
class _Block:
    opener: Parsed
    inner: list[Parsed] = field(default_factory=list)
    end: Span | None = None


def nest(group: list[Parsed], levels: list[int], mistakes: list[Diagnostic]) -> Node | None:
    """The node of the first statement of `group`, with the others inside it."""
    blocks = [_Block(group[0])]
    for parsed, level in [*zip(group[1:], levels[1:], strict=True), (None, 1)]:
        while len(blocks) > level:
            block = blocks.pop()
            blocks[-1].inner.append(block.opener._replace(node=_closed(block, mistakes)))
            blocks[-1].end = block.end or block.opener.line.span
        if parsed:
            blocks.append(_Block(parsed))
    return _closed(blocks[0], mistakes)


def _closed(block: _Block, mistakes: list[Diagnostic]) -> Node | None:
    line, node, _ = block.opener
    body = tuple(_with_branches_joined(block.inner, mistakes))
    if node is None or not block.opener.opens_block:
        return node
    if not block.inner:
        mistakes.append(_empty_block(line))
    if not body and isinstance(node, tree.Policy):
        return None
    span = covering(line.span, block.end or line.span)
    holder = {tree.Policy: "lines", tree.If: "otherwise"}.get(type(node), "body")
    return unchecked(type(node), span, {**vars(node), holder: body or (tree.Pass(span=span),)})


def _empty_block(line: Line) -> Diagnostic:
    hint = "Indent the lines that belong to it"
    hint += "." if line.kinds[0] == "policy" else ", or write `pass` if it does nothing."
    message = f"This `{line.texts[0]}` has no indented lines below it."
    return Diagnostic("empty-block", message, line.span, hint)


def _with_branches_joined(inner: Iterable[Parsed], mistakes: list[Diagnostic]) -> Iterator[Node]:
    """The statements of a block, with each run of `if`, `elif` and `else` as one."""
    run: list[Any] = []
    may_go_on = False
    for line, node, _ in inner:
        is_part = node is None or isinstance(node, tree.Branch | tree.If)
        goes_on = is_part and line.kinds[0] in {"elif", "else"}
        if goes_on and node and not may_go_on:
            message = f"This `{line.texts[0]}` does not follow the block of an `if` or `elif`."
            hint = "Line it up with its `if`. The `else` comes last."
            mistakes.append(Diagnostic("stray-branch", message, line.spans[0], hint))
        if not (goes_on and may_go_on):
            yield from _joined(run)
            run = []
        may_go_on = is_part and line.kinds[0] != "else"
        if node and is_part:
            run.append(node)
        elif node:
            yield node
    yield from _joined(run)


def _joined(run: list[Any]) -> Iterator[tree.If]:
    branches = tuple(part for part in run if isinstance(part, tree.Branch))
    if branches:
        fields = {"branches": branches, "otherwise": getattr(run[-1], "otherwise", ())}
        yield unchecked(tree.If, covering(run[0].span, run[-1].span), fields)
