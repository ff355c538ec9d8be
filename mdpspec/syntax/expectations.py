"""The plain message for a syntax mistake: what could have stood there, and the statement's form."""

from mdpspec.diagnostics import Diagnostic, Span
from mdpspec.syntax.grammar import Start
from mdpspec.syntax.lines import Line
from mdpspec.syntax.shapes import END, Stumble
from mdpspec.syntax.tokens import KEYWORDS, OPENING

LONGEST_SHOWN = 40

_OBJECTIVE = "Write `maximize reward` or `minimize cost`; `average` may stand between."
_EDGE = "An edge looks like `a -go-> b prob 0.5 reward 1`."
_FORMS = {
    "discount": "Write, for example, `discount 0.9`.",
    "horizon": "Write, for example, `horizon 10`.",
    "maximize": _OBJECTIVE,
    "minimize": _OBJECTIVE,
    "average": _OBJECTIVE,
    "param": "Write, for example, `param price = 3`.",
    "let": "Write, for example, `let total = a + b`.",
    "states": "Write, for example, `states high, low`.",
    "actions": "Write, for example, `actions search, wait`.",
    "start": "Write `start a, b`, `start a prob 0.7` or `start when CONDITION`.",
    "terminal": "Write `terminal a, b` or `terminal when CONDITION`, then perhaps `reward 1`.",
    "var": "Write, for example, `var stock in 0..9 = 0`.",
    "final": "Write `final reward VALUE` or `final cost VALUE`.",
    "action": "Write, for example, `action order(n in 0..9) when n < 5:`.",
    "each": "Write `each step:`.",
    "policy": "Write `policy NAME:`, with its lines indented below.",
    "for": "Write, for example, `for i in 0..9:`.",
    "if": "Write `if CONDITION:`, then an indented block or one simple statement.",
    "elif": "Write `elif CONDITION:`, then an indented block or one simple statement.",
    "else": "Write `else:`, or `elif CONDITION:` for another condition.",
    "while": "There is no `while`. `for i in 0..9:` repeats a block over a constant domain.",
}
_DEFAULT_FORMS = {
    "statement": f"{_EDGE} Other statements start with a word such as `discount` or `action`.",
    "body_statement": "A body holds lines like `x' = x + 1`, `y ~ bernoulli(0.5)` and `reward 1`.",
    "policy_line": "A policy holds lines of `action(arguments) when CONDITION` or `state: action`.",
    "expression": 'Write a value such as `3`, `1 / 3`, `true`, `[1, 2]` or `"text"`.',
}
_OPERATORS = {"+", "-", "*", "/", "//", "%", "**", "..", "==", "!=", "<", "<=", ">", ">="}
_AFTER_A_VALUE = {*_OPERATORS, "in", "not", "and", "or", "if", "[", "(", "'"}


def expectation(line: Line, start: Start, stumble: Stumble) -> Diagnostic:
    place, expected = stumble.place, stumble.expected()
    if place == len(line.kinds):
        found, span = "the line ends", Span(*line.spans[-1][2:], *line.spans[-1][2:])
    else:
        found, span = f"found `{shown(line.texts[place])}`", line.spans[place]
    if place == 0 and start != "expression":
        message = f"A statement cannot start with `{shown(line.texts[0])}`."
    else:
        after = f" after `{shown(line.texts[place - 1])}`" if place else ""
        message = f"Expected {_one_of(expected)}{after}, but {found}."
    return Diagnostic("syntax", message, span, _hint(line, start, place, expected))


def shown(text: str) -> str:
    return text if len(text) <= LONGEST_SHOWN else text[:LONGEST_SHOWN] + "..."


def _one_of(expected: set[str]) -> str:
    if "NUMBER" in expected:
        return "a value"
    if "WORD" in expected:
        return "a name"
    choices = ["an operator"] if "and" in expected else []
    signs = expected - {END, "ARROW"} - (_AFTER_A_VALUE if choices else set())
    choices += ["an arrow"] * ("ARROW" in expected)
    choices += [f"`{sign}`" for sign in sorted(signs)]
    choices += ["the end of the line"] * (END in expected)
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))


def _hint(line: Line, start: Start, place: int, expected: set[str]) -> str:
    found = line.kinds[place] if place < len(line.kinds) else END
    before = line.kinds[:place]
    if found == "when" and "TEXT" in expected and "NUMBER" not in expected:
        return 'As the name of a state or action, `when` needs quotes: `"when"`.'
    if found in {"if", "for"} and before[-1:] == [":"] and not _innermost(before):
        return f"Only a simple statement can follow a `:`. Indent the `{found}` below it."
    if found == "when" and start == "body_statement":
        return "In a body, write `if CONDITION:`. A `when` stands before the colon of `action`."
    if found in {"[", ","} and before[:1] == ["var"] and "[" in before and "in" not in before:
        return "An array has one dimension. Keep a grid as `var cell[rows * columns]`."
    if _ran_on(line, place):
        return "The line above ends in a comma, so this one is read as a part of it."
    if found in KEYWORDS and "WORD" in expected and "NUMBER" not in expected and place:
        return f"`{found}` is a reserved word, so choose another name."
    if "else" in expected and "WORD" not in expected:
        return "A choice needs both values: `a if condition else b`."
    if found == "for" and any(kind in OPENING for kind in before):
        return (
            "One `for` can stand in a call, as in `sum(x for x in 0..9)`, or in a distribution, "
            "as in `{x: 0.1 for x in 0..9}`. For two, nest one call in another."
        )
    if found == "," and _innermost(before) == "(":
        return "There are no tuples. A list takes square brackets: `[1, 2]`."
    if "," in expected and found in {"WORD", "DIGITS", "NUMBER", "TEXT"} and _innermost(before):
        return "Is a comma or an operator missing before this?"
    if start != "expression" and (found == END or place == 0) and _is_cut(line, place):
        return "To go on in the next line, put the whole expression in brackets."
    if found == "ARROW" and "ARROW" in before:
        return "An edge has one arrow. Give each edge a line of its own."
    if found == "," and before[-2:-1] == ["ARROW"]:
        return "An edge has one target. Give each outcome a line of its own, with its `prob`."
    if start == "statement" and "ARROW" in line.kinds:
        return _EDGE
    return _FORMS.get(line.texts[0], _DEFAULT_FORMS[start])


def _ran_on(line: Line, place: int) -> bool:
    """Whether the parser stumbled at the second token after a comma at the end of a line."""
    if place < 2 or line.kinds[place - 2] != "," or _innermost(line.kinds[:place]):
        return False
    return line.spans[place - 2].line < line.spans[place - 1].line


def _is_cut(line: Line, place: int) -> bool:
    """Whether the statement ends or starts in the middle of an expression."""
    return line.kinds[-1 if place else 0] in {*_OPERATORS, "and", "or"}


def _innermost(kinds: list[str]) -> str | None:
    opened: list[str] = []
    for kind in kinds:
        if kind in OPENING:
            opened.append(kind)
        elif opened and kind == OPENING[opened[-1]]:
            opened.pop()
    return opened[-1] if opened else None
