"""From a tree back to text that parses to the same tree."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from mdpspec.syntax import tree
from mdpspec.syntax.columns import INDENT, aligned
from mdpspec.syntax.expression_printer import expression_text, listed, quoted, word
from mdpspec.syntax.node import Node

__all__ = ["quoted", "unparse"]


class _Row(NamedTuple):
    """A line to print. That of an edge has a cell for each column; any other has one."""

    cells: tuple[str, ...]
    level: int = 0
    line: int | None = None  # where it stood in the text, if it came from one
    last_line: int | None = None
    comment: str = ""


def unparse(node: Node) -> str:
    """The text of any node. That of a whole `Spec` has its comments, and ends in a line end."""
    if not isinstance(node, tree.Spec):
        return "\n".join(_laid_out(_rows(node, 0)))
    rows = (row for statement in node.statements for row in _rows(statement, 0))
    lines = _laid_out(_with_blank_lines(_with_comments(rows, node.comments)))
    return "".join(f"{line}\n" for line in lines)


def _laid_out(rows: Iterable[_Row]) -> Iterator[str]:
    for is_edge, run in groupby(rows, key=lambda row: len(row.cells) > 1):
        if is_edge:
            yield from aligned([(*row.cells, row.comment) for row in run])
        else:
            for row in run:
                yield INDENT * row.level + "  ".join(filter(None, [*row.cells, row.comment]))


def _with_comments(rows: Iterable[_Row], comments: Iterable[tree.Comment]) -> Iterator[_Row]:
    """Each comment goes by its line number; one without goes to the top."""
    waiting = deque(
        (comment.span.line if comment.span else None, f"#{comment.text}") for comment in comments
    )
    for row in rows:
        while waiting and (waiting[0][0] or -1) < (row.line or 0):
            line, text = waiting.popleft()
            yield _Row((text,), row.level, line, line)
        is_beside = waiting and waiting[0][0] == row.line
        yield row._replace(comment=waiting.popleft()[1]) if is_beside else row
    yield from (_Row((text,), 0, line, line) for line, text in waiting)


def _with_blank_lines(rows: Iterable[_Row]) -> Iterator[_Row]:
    """A blank line follows each block, and stands where the text had a gap between statements."""
    above = None
    for row in rows:
        if above and not row.level:
            has_gap = row.line and above.last_line and row.line > above.last_line + 1
            if above.level or has_gap:
                yield _Row(("",))
        yield (above := row)


def _rows(node: Node, level: int) -> Iterator[_Row]:
    line, last_line = (node.span.line, node.span.end_line) if node.span else (None, None)
    inner: Iterable[Node] = ()
    if isinstance(node, tree.If):
        for place, branch in enumerate(node.branches):
            first, *rest = _rows(branch, level)
            yield first._replace(cells=("el" * bool(place) + first.cells[0],))
            yield from rest
        if inner := node.otherwise:
            yield _Row(("else:",), level)
    elif isinstance(node, tree.Edge):
        yield _Row(_edge_cells(node), level, line, last_line)
    else:
        yield _Row((_text(node),), level, line, last_line)
        inner = node.lines if isinstance(node, tree.Policy) else getattr(node, "body", ())
    for statement in inner:
        yield from _rows(statement, level + 1)


def _edge_cells(edge: tree.Edge) -> tuple[str, ...]:
    arrow = f"-{quoted(edge.action.text)}->" if edge.action else "->"
    head = f"{_labels(edge.sources) or '*'} {arrow} {quoted(edge.target.text)}"
    return head, _after("prob", edge.probability).lstrip(), _payoff(edge).lstrip()


def _labels(names: Iterable[tree.Name]) -> str:
    return ", ".join(quoted(name.text) for name in names)


def _after(keyword: str, value: Node | None) -> str:
    return "" if value is None else f" {keyword} {expression_text(value)}"


def _payoff(node: tree.Edge | tree.Terminal | tree.TerminalWhen | tree.Final) -> str:
    return _after("reward", node.reward) + _after("cost", node.cost)


def _subscript(index: Node | None) -> str:
    return "" if index is None else f"[{expression_text(index)}]"


def _text(node: Node) -> str:
    """The first line of a statement, or the text of a part of one."""
    match node:
        case tree.Discount() | tree.Horizon() | tree.Reward() | tree.Cost():
            return f"{node.kind} {expression_text(node.value)}"
        case tree.Objective():
            sense, measure = ("minimize", "cost") if node.minimize else ("maximize", "reward")
            return f"{sense} {'average ' * node.average}{measure}"
        case tree.Let(parameters=tuple(names)):
            return f"let {word(node.name)}({listed(names)}){_after('=', node.value)}"
        case tree.Param() | tree.Let():
            return f"{node.kind} {word(node.name)}{_after('=', node.value)}"
        case tree.States() | tree.Actions():
            return f"{node.kind} {_labels(node.names)}"
        case tree.Start():
            return f"start {_labels(node.states)}{_after('prob', node.probability)}"
        case tree.Terminal():
            return f"terminal {_labels(node.states)}{_payoff(node)}"
        case tree.Var():
            first = _after("=", node.value) + _after("~", node.distribution)
            declared = word(node.name) + _subscript(node.length)
            return f"var {declared}{_after('in', node.domain)}{first}"
        case tree.StartWhen():
            return f"start{_after('when', node.condition)}"
        case tree.TerminalWhen():
            return f"terminal{_after('when', node.condition)}{_payoff(node)}"
        case tree.Final():
            return f"final{_payoff(node)}"
        case tree.Parameter():
            return word(node.name) + _after("in", node.domain)
        case tree.Action():
            brackets = f"({', '.join(map(_text, node.parameters))})" if node.parameters else ""
            return f"action {quoted(node.name.text)}{brackets}{_after('when', node.condition)}:"
        case tree.EachStep():
            return "each step:"
        case tree.Branch():
            return f"if {expression_text(node.condition)}:"
        case tree.For():
            return f"for {word(node.variable)}{_after('in', node.domain)}:"
        case tree.Target():
            return word(node.name) + "'" * node.primed + _subscript(node.index)
        case tree.Assign():
            return _text(node.target) + _after("=", node.value)
        case tree.Draw():
            return _text(node.target) + _after("~", node.distribution)
        case tree.End() | tree.Pass():
            return node.kind
        case tree.Policy():
            return f"policy {quoted(node.name.text)}:"
        case tree.PolicyRule():
            brackets = f"({listed(node.arguments)})" if node.arguments else ""
            return quoted(node.action.text) + brackets + _after("when", node.condition)
        case tree.PolicyEntry():
            return f"{quoted(node.state.text)}: {quoted(node.action.text)}"
        case tree.Name():
            return quoted(node.text)
        case tree.Comment():
            return f"#{node.text}"
    return expression_text(node)
