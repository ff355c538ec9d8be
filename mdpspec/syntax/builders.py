"""For each rule of the grammar, how its parts become a node.

A builder gets the rule's span, then its parts in order: the text of each token, what was built for
each inner rule, and None for what is left out. A block's lines are added later, in `blocks.py`.
"""

from collections.abc import Callable
from functools import partial
from sys import intern
from typing import Any, TypeVar

from mdpspec.diagnostics import Diagnostic, Span
from mdpspec.syntax import tree
from mdpspec.syntax.literals import Mistake, name_text, number_value
from mdpspec.syntax.node import Node, filled, unchecked
from mdpspec.syntax.tokens import new_span

N = TypeVar("N", bound=Node)
Builder = Callable[..., Any]

_CLAUSE_FIELDS = {"prob": "probability", "reward": "reward", "cost": "cost"}


def _plain(node_class: type[Node], *fields: str) -> Builder:
    """The builder that puts the parts that are no tokens into `fields`, in order."""

    def build(span: Span, *parts: object) -> Node:
        values = (part for part in parts if not isinstance(part, str))
        return unchecked(node_class, span, dict(zip(fields, values, strict=False)))

    return build


def _block(statement: object) -> tuple[object, ...]:
    return () if statement is None else (statement,)


def _listed(_: Span, *parts: object) -> tuple[object, ...]:
    return parts[::2]


def _bracketed(_: Span, *parts: object) -> tuple[object, ...]:
    return parts[1:-1:2]


def _name(span: Span, written: str) -> tree.Name:
    is_plain = written[0] != '"' and written.isascii()
    text = intern(written if is_plain else name_text(written, span))  # one string for all its uses
    return filled(tree.Name, {"span": span, "kind": "name", "text": text})


def _number(span: Span, written: str) -> tree.Number:
    value = number_value(written, span)
    return filled(tree.Number, {"span": span, "kind": "number", "value": value})


def _text(span: Span, written: str) -> tree.Text:
    return unchecked(tree.Text, span, {"value": name_text(written, span)})


def _truth(span: Span, word: str) -> tree.Truth:
    return unchecked(tree.Truth, span, {"value": word == "true"})


def _unary(span: Span, operator: str, operand: Node) -> tree.Unary:
    return filled(
        tree.Unary, {"span": span, "kind": "unary", "operator": operator, "operand": operand}
    )


def _run(node_class: type[N], span: Span, *parts: object) -> N:
    return unchecked(node_class, span, {"operands": parts[::2], "operators": parts[1::2]})


def _logic(span: Span, *parts: object) -> tree.Logic:
    return unchecked(tree.Logic, span, {"operator": parts[1], "operands": parts[::2]})


def _collection(node_class: type[N], field: str, span: Span, *parts: object) -> N:
    return unchecked(node_class, span, {field: _bracketed(span, *parts)})


def _over(_: Span, *parts: object) -> dict[str, object]:
    return {"variable": parts[1], "domain": parts[3], "condition": parts[5]}


def _comprehension(span: Span, element: Node, over: dict[str, object]) -> tree.Comprehension:
    return unchecked(tree.Comprehension, span, {"element": element, **over})


def _map_comprehension(span: Span, *parts: Any) -> tree.MapComprehension:
    return unchecked(tree.MapComprehension, span, {"entry": parts[1], **parts[2]})


def _call_over(span: Span, *parts: object) -> tree.Call:
    return unchecked(tree.Call, span, {"function": parts[0], "arguments": (parts[2],)})


def _objective(span: Span, sense: str, average: str | None, _: str) -> tree.Objective:
    fields = {"minimize": sense == "minimize", "average": average is not None}
    return unchecked(tree.Objective, span, fields)


def _function(span: Span, *parts: object) -> tree.Let:
    fields = {"name": parts[1], "parameters": parts[3] or (), "value": parts[-1]}
    return unchecked(tree.Let, span, fields)


def _arrow(span: Span, written: str) -> tree.Name | None:
    if written == "->":
        return None
    return _name(new_span((span[0], span[1] + 1, span[2], span[3] - 2)), written[1:-2])


def _edge(span: Span, sources: object, action: Node, target: Node, *clauses: Any) -> tree.Edge:
    fields = {
        "span": span, "kind": "edge", "sources": () if sources == "*" else sources,
        "action": action, "target": target, "probability": None, "reward": None, "cost": None,
    }  # fmt: skip
    for at in range(0, len(clauses), 2):
        field = _CLAUSE_FIELDS[clauses[at]]
        if fields[field] is not None:
            raise Mistake(_repeated_clause(clauses[at], clauses[at + 1].span))
        fields[field] = clauses[at + 1]
    return filled(tree.Edge, fields)


def _repeated_clause(word: str, span: Span) -> Diagnostic:
    hint = "Keep one. Each outcome needs an edge of its own."
    return Diagnostic("repeated-clause", f"This edge already has a `{word}`.", span, hint)


def _payoff(span: Span, word: str, value: Node) -> Node:
    return unchecked(tree.Reward if word == "reward" else tree.Cost, span, {"value": value})


def _paying(node_class: type[N], field: str, span: Span, *parts: Any) -> N:
    """A statement of a keyword, perhaps a value for `field`, and perhaps a reward or cost."""
    fields = {field: parts[1]} if field else {}
    if payoff := parts[-1]:
        fields[payoff.kind] = payoff.value
    return unchecked(node_class, span, fields)


def _start(span: Span, *parts: object) -> tree.Start:
    return unchecked(tree.Start, span, {"states": parts[1], "probability": parts[-1]})


def _first_value(_: Span, sign: str, value: Node) -> dict[str, Node]:
    return {"value" if sign == "=" else "distribution": value}


def _var(span: Span, *parts: Any) -> tree.Var:
    _, name, length, _, domain, first_value = parts
    fields = {"name": name, "length": length, "domain": domain, **(first_value or {})}
    return unchecked(tree.Var, span, fields)


def _action(span: Span, *parts: object) -> tree.Action:
    _, name, parameters, condition, _, _ = parts
    fields = {"name": name, "parameters": parameters or (), "condition": condition}
    return unchecked(tree.Action, span, {**fields, "body": _block(parts[-1])})


def _opener(node_class: type[N], *fields: str) -> Builder:
    """Like `_plain`, where the last field is a block: empty, or the statement after the colon."""
    build = _plain(node_class, *fields)
    return lambda span, *parts: build(span, *parts[:-1], _block(parts[-1]))


def _target(primed: bool, span: Span, name: Node, *rest: object) -> tree.Target:
    index = rest[-1] if rest else None
    return unchecked(tree.Target, span, {"name": name, "primed": primed, "index": index})


def _policy_rule(span: Span, action: Node, arguments: object, condition: object) -> Node:
    fields = {"action": action, "arguments": arguments or (), "condition": condition}
    return unchecked(tree.PolicyRule, span, fields)


LEAVE_NO_NODE: dict[str, Builder] = {
    "listed": _listed,
    "bracketed": _bracketed,
    "group": lambda _, *parts: parts[1],
    "guard": lambda _, *parts: parts[1],
    "comparator": lambda _, *words: " ".join(words),
    "first_value": _first_value,
    "over": _over,
}

BUILDERS: dict[str, Builder] = {
    **LEAVE_NO_NODE,
    "name": _name,
    "label": _name,
    "next": _plain(tree.Next, "name"),
    "number": _number,
    "text": _text,
    "truth": _truth,
    "bool_domain": _plain(tree.BoolDomain),
    "unary": _unary,
    "power": _plain(tree.Power, "base", "exponent"),
    "product": partial(_run, tree.Arithmetic),
    "sum": partial(_run, tree.Arithmetic),
    "range": _plain(tree.Range, "low", "high"),
    "comparison": partial(_run, tree.Comparison),
    "conjunction": _logic,
    "disjunction": _logic,
    "conditional": _plain(tree.Conditional, "value", "condition", "otherwise"),
    "list_of": partial(_collection, tree.ListOf, "items"),
    "set_of": partial(_collection, tree.SetOf, "items"),
    "map_of": partial(_collection, tree.MapOf, "entries"),
    "entry": _plain(tree.Entry, "key", "value"),
    "map_comprehension": _map_comprehension,
    "comprehension": _comprehension,
    "call": _plain(tree.Call, "function", "arguments"),
    "call_over": _call_over,
    "index": _plain(tree.Index, "container", "index"),
    "discount": _plain(tree.Discount, "value"),
    "horizon": _plain(tree.Horizon, "value"),
    "objective": _objective,
    "param": _plain(tree.Param, "name", "value"),
    "let": _plain(tree.Let, "name", "value"),
    "function": _function,
    "states": _plain(tree.States, "names"),
    "actions": _plain(tree.Actions, "names"),
    "arrow": _arrow,
    "edge": _edge,
    "start": _start,
    "payoff": _payoff,
    "terminal": partial(_paying, tree.Terminal, "states"),
    "terminal_when": partial(_paying, tree.TerminalWhen, "condition"),
    "final": partial(_paying, tree.Final, ""),
    "start_when": _plain(tree.StartWhen, "condition"),
    "var": _var,
    "parameter": _plain(tree.Parameter, "name", "domain"),
    "action": _action,
    "each_step": _opener(tree.EachStep, "body"),
    "branch": _opener(tree.Branch, "condition", "body"),
    "otherwise": _opener(tree.If, "otherwise"),
    "loop": _opener(tree.For, "variable", "domain", "body"),
    "plain_target": partial(_target, False),
    "primed_target": partial(_target, True),
    "assign": _plain(tree.Assign, "target", "value"),
    "draw": _plain(tree.Draw, "target", "distribution"),
    "end": _plain(tree.End),
    "nothing": _plain(tree.Pass),
    "policy": _opener(tree.Policy, "name", "lines"),
    "policy_rule": _policy_rule,
    "policy_entry": _plain(tree.PolicyEntry, "state", "action"),
}
