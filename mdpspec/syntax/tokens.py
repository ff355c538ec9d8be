"""Cutting a line of text into the grammar's tokens.

A token's kind is its own text for a keyword or sign, and otherwise the name of its terminal.
Whatever fits no terminal is a `STRAY` token, which the parser then stumbles over in its place.
"""

import re
from functools import lru_cache, partial
from itertools import accumulate, repeat

from mdpspec.diagnostics import Span
from mdpspec.syntax.grammar import lark_parser

STRAY = "STRAY"
OPENING = {"(": ")", "[": "]", "{": "}"}
CLOSING = {closer: opener for opener, closer in OPENING.items()}

_TERMINALS = lark_parser().terminals
TERMINAL_NAMES = {
    each.pattern.value if each.pattern.type == "str" else each.name: each.name
    for each in _TERMINALS
}
PATTERNS = {each.name: each.pattern.to_regexp() for each in _TERMINALS if each.pattern.type == "re"}
_LITERALS = {each.pattern.value for each in _TERMINALS if each.pattern.type == "str"}
KEYWORDS = frozenset(filter(str.isalpha, _LITERALS))

# A number takes the letters that stick to it, and an unclosed quote the rest of its line.
_cut = re.compile(
    '(?=\\S)({WORD}|{NUMBER}(?:{WORD})?|{ARROW}|{COMMENT}|{TEXT}|".*|{signs}|\\S)'.format(
        signs="|".join(re.escape(sign) for sign in _LITERALS - KEYWORDS if len(sign) > 1),
        **PATTERNS,
    )
).split
_classify = re.compile(
    "|".join(
        f"(?P<{name}>{PATTERNS[name]})"
        for name in ("WORD", "DIGITS", "NUMBER", "ARROW", "TEXT", "COMMENT")
    )
).fullmatch
new_span = partial(tuple.__new__, Span)  # several times faster than calling the class


@lru_cache(maxsize=1 << 16)
def kind_of(text: str) -> str:
    if text in _LITERALS:
        return text
    match = _classify(text)
    kind = match.lastgroup if match else None
    if kind == "WORD" and not text.isidentifier():
        return STRAY
    if kind == "ARROW" and text != "->" and kind_of(text[1:-2]) == STRAY:
        return STRAY
    return kind or STRAY


def tokenize(text: str, number: int) -> tuple[list[str], list[str], list[Span]]:
    """The texts, kinds and spans of the tokens in `text`, which is line `number`."""
    parts = _cut(text)  # gaps and tokens in turn
    columns = list(accumulate(map(len, parts), initial=1))
    texts = parts[1::2]
    spans = zip(repeat(number), columns[1::2], repeat(number), columns[2::2])
    return texts, list(map(kind_of, texts)), list(map(new_span, spans))


def covering(first: Span, last: Span) -> Span:
    return new_span((first[0], first[1], last[2], last[3]))
