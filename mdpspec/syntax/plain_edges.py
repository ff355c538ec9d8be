"""A short cut for the line that fills large files: one edge, with values like `-3` or `1 - p`.

It adds nothing to the language. Any other line goes to the grammar, which a test holds it to.
"""

import re
from sys import intern

from mdpspec.diagnostics import Span
from mdpspec.syntax import tree
from mdpspec.syntax.literals import RESERVED, number_value
from mdpspec.syntax.node import Node, filled
from mdpspec.syntax.tokens import new_span

_GAP = r"[ \t]++"
_NAME = r'((?!when\b)[A-Za-z_]\w*+|\d++|"[ !#-\[\]-~]*+")'
_ATOM = rf"(\d{{1,30}}+(?:\.\d++)?(?:e-\d++)?|(?!(?:{'|'.join(RESERVED)})\b)[A-Za-z_]\w*+)"
_VALUE = rf"(-)?{_ATOM}(?: ?([-+*/]) ?{_ATOM})?"
_match = re.compile(
    rf"({_NAME}{_GAP}-(?:{_NAME}-)?>{_GAP}{_NAME}(?:{_GAP}prob{_GAP}{_VALUE})?"
    rf"(?:{_GAP}(reward|cost){_GAP}{_VALUE})?)[ \t]*+(#.*)?",
    re.ASCII,
).fullmatch
_EDGE, _SOURCE, _ACTION, _TARGET, _PROBABILITY, _PAYOFF, _AMOUNT, _COMMENT = (
    1,
    2,
    3,
    4,
    5,
    9,
    10,
    14,
)


def plain_edge(text: str, line: int, comments: list[tuple[str, Span]]) -> tree.Edge | None:
    """The edge that is all of `text`, if it is a plain one. Appends its comment to `comments`."""
    match = _match(text)
    if match is None:
        return None
    edge = {
        "span": new_span((line, 1, line, match.end(_EDGE) + 1)),
        "kind": "edge",
        "sources": (_name(match, _SOURCE, line),),
        "action": match[_ACTION] and _name(match, _ACTION, line),
        "target": _name(match, _TARGET, line),
        "probability": match[_PROBABILITY + 1] and _value(match, _PROBABILITY, line),
        "reward": None,
        "cost": None,
    }
    if payoff := match[_PAYOFF]:
        edge[payoff] = _value(match, _AMOUNT, line)
    if comment := match[_COMMENT]:
        comments.append((comment, new_span((line, match.start(_COMMENT) + 1, line, len(text) + 1))))
    return filled(tree.Edge, edge)


def _name(match: re.Match[str], group: int, line: int) -> tree.Name:
    first, stop = match.span(group)
    span = new_span((line, first + 1, line, stop + 1))
    text = intern(match[group].strip('"'))  # one string for all its uses
    return filled(tree.Name, {"span": span, "kind": "name", "text": text})


def _atom(match: re.Match[str], group: int, line: int) -> Node:
    written = match[group]
    if not written[0].isdigit():
        return _name(match, group, line)
    first, stop = match.span(group)
    span = new_span((line, first + 1, line, stop + 1))
    return filled(
        tree.Number, {"span": span, "kind": "number", "value": number_value(written, span)}
    )


def _value(match: re.Match[str], sign: int, line: int) -> Node:
    """From the group `sign` and the three after it: an atom, an operator and another atom."""
    value = _atom(match, sign + 1, line)
    if match[sign]:
        span = new_span((line, match.end(sign), line, match.end(sign + 1) + 1))
        value = filled(
            tree.Unary, {"span": span, "kind": "unary", "operator": "-", "operand": value}
        )
    if operator := match[sign + 2]:
        span = new_span((line, value.place.column, line, match.end(sign + 3) + 1))
        operands = (value, _atom(match, sign + 3, line))
        run = {"operands": operands, "operators": (operator,)}
        return filled(tree.Arithmetic, {"span": span, "kind": "arithmetic", **run})
    return value
