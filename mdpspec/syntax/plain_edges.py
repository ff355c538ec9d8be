"""A short cut for the line that fills large files: one edge, with plain names and numbers.

It adds nothing to the language. Any other line goes to the grammar, which a test holds it to.
"""

import re
from sys import intern

from mdpspec.syntax import tree
from mdpspec.syntax.literals import number_value
from mdpspec.syntax.node import filled
from mdpspec.syntax.tokens import new_span

_NAME = r'((?!when\b)[A-Za-z_]\w*+|\d++|"[ !#-\[\]-~]*+")'
_NUMBER = r"(\d{1,30}+(?:\.\d++)?(?:e-\d++)?)"
_match = re.compile(
    rf"{_NAME}[ \t]++-(?:{_NAME}-)?>[ \t]*+{_NAME}(?:[ \t]++prob[ \t]++{_NUMBER})?"
    rf"(?:[ \t]++(reward|cost)[ \t]++(-)?{_NUMBER})?([ \t]*+)",
    re.ASCII,
).fullmatch


def plain_edge(text: str, line: int) -> tree.Edge | None:
    """The edge that is the whole of `text`, if it is a plain one."""
    match = _match(text)
    if match is None:
        return None
    _, action, _, probability, payoff, sign, _, blanks = match.groups()
    edge = {
        "span": new_span((line, 1, line, len(text) - len(blanks) + 1)),
        "kind": "edge",
        "sources": (_name(match, 1, line),),
        "action": action and _name(match, 2, line),
        "target": _name(match, 3, line),
        "probability": probability and _number(match, 4, line),
        "reward": None,
        "cost": None,
    }
    if payoff:
        edge[payoff] = _negative(match, 7, line) if sign else _number(match, 7, line)
    return filled(tree.Edge, edge)


def _name(match: re.Match[str], group: int, line: int) -> tree.Name:
    first, stop = match.span(group)
    span = new_span((line, first + 1, line, stop + 1))
    text = intern(match[group].strip('"'))  # one string for all its uses
    return filled(tree.Name, {"span": span, "kind": "name", "text": text})


def _number(match: re.Match[str], group: int, line: int) -> tree.Number:
    first, stop = match.span(group)
    span = new_span((line, first + 1, line, stop + 1))
    value = number_value(match[group], span)
    return filled(tree.Number, {"span": span, "kind": "number", "value": value})


def _negative(match: re.Match[str], group: int, line: int) -> tree.Unary:
    first, stop = match.span(group)
    span = new_span((line, first, line, stop + 1))
    operand = _number(match, group, line)
    return filled(tree.Unary, {"span": span, "kind": "unary", "operator": "-", "operand": operand})
