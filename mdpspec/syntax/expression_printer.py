"""The text of names and expressions, with just the brackets that their structure needs."""

import json
from collections.abc import Iterable
from enum import IntEnum

from mdpspec.diagnostics import UsageError
from mdpspec.syntax import tree
from mdpspec.syntax.literals import RESERVED
from mdpspec.syntax.node import Node

Binding = IntEnum("Binding", "CHOICE OR AND NOT COMPARISON RANGE SUM PRODUCT SIGN POWER ATOM")


def quoted(name: str) -> str:
    """The name of a state or action as a spec must write it: in quotes only where needed."""
    is_bare = (name.isidentifier() and name != "when") or (name.isascii() and name.isdigit())
    return name if is_bare else _in_quotes(name)


def _in_quotes(text: str) -> str:
    written = json.dumps(text, ensure_ascii=False)
    if written.isprintable():
        return written
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in written)


def word(name: tree.Name) -> str:
    if not name.text.isidentifier() or name.text in RESERVED:
        raise UsageError(f"`{name.text}` cannot name a value: it must be a word, and not reserved.")
    return name.text


def listed(nodes: Iterable[Node]) -> str:
    return ", ".join(map(expression_text, nodes))


def expression_text(node: Node, loosest: int = Binding.CHOICE) -> str:
    """The text of `node`, in brackets if it binds more loosely than `loosest`."""
    binding = _binding(node)
    text = _text(node, binding)
    return text if binding >= loosest else f"({text})"


def _binding(node: Node) -> int:
    match node:
        case tree.Number():
            return Binding.SIGN if repr(node.value)[0] == "-" else Binding.ATOM
        case tree.Conditional():
            return Binding.CHOICE
        case tree.Logic():
            return Binding.OR if node.operator == "or" else Binding.AND
        case tree.Unary():
            return Binding.NOT if node.operator == "not" else Binding.SIGN
        case tree.Comparison():
            return Binding.COMPARISON
        case tree.Range():
            return Binding.RANGE
        case tree.Arithmetic():
            return Binding.SUM if node.operators[0] in "+-" else Binding.PRODUCT
        case tree.Power():
            return Binding.POWER
    return Binding.ATOM


def _text(node: Node, binding: int) -> str:
    def tighter(part: Node) -> str:
        return expression_text(part, binding + 1)

    match node:
        case tree.Number():
            return repr(node.value)
        case tree.Name():
            return word(node)
        case tree.Next():
            return f"{word(node.name)}'"
        case tree.Truth():
            return "true" if node.value else "false"
        case tree.Text():
            return _in_quotes(node.value)
        case tree.BoolDomain():
            return "bool"
        case tree.Unary():
            operator = "not " if node.operator == "not" else node.operator
            return operator + expression_text(node.operand, binding)
        case tree.Power():
            return f"{tighter(node.base)} ** {expression_text(node.exponent, Binding.SIGN)}"
        case tree.Arithmetic() | tree.Comparison():
            first, *rest = map(tighter, node.operands)
            return " ".join([first, *map(" ".join, zip(node.operators, rest, strict=True))])
        case tree.Logic():
            return f" {node.operator} ".join(map(tighter, node.operands))
        case tree.Conditional():
            otherwise = expression_text(node.otherwise)
            return f"{tighter(node.value)} if {tighter(node.condition)} else {otherwise}"
        case tree.Range():
            return f"{tighter(node.low)}..{tighter(node.high)}"
        case tree.ListOf():
            return f"[{listed(node.items)}]"
        case tree.SetOf():
            return f"{{{listed(node.items)}}}"
        case tree.MapOf():
            return f"{{{listed(node.entries)}}}"
        case tree.Entry():
            return f"{expression_text(node.key)}: {expression_text(node.value)}"
        case tree.MapComprehension():
            return f"{{{expression_text(node.entry)} {_over(node)}}}"
        case tree.Comprehension():
            return f"{expression_text(node.element)} {_over(node)}"
        case tree.Call():
            return f"{word(node.function)}({listed(node.arguments)})"
        case tree.Index():
            return f"{expression_text(node.container, binding)}[{expression_text(node.index)}]"
    raise UsageError(f"A `{type(node).__name__}` is not an expression.")


def _over(node: tree.Comprehension | tree.MapComprehension) -> str:
    condition = f" if {expression_text(node.condition, Binding.OR)}" if node.condition else ""
    return f"for {word(node.variable)} in {expression_text(node.domain, Binding.OR)}{condition}"
