"""Cassandra's syntax: the parse tree, the words and numbers in its tokens, and their places."""

import re
from functools import cache
from importlib.resources import files
from itertools import islice
from typing import NamedTuple

import numpy as np
from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from mdpspec.diagnostics import Diagnostic, Source, Span, SpecError, did_you_mean
from mdpspec.model.arrays import Floats

WORD = re.compile(r"[^\s:#]+")
KEYWORDS = ["discount", "values", "states", "actions", "observations", "start", "T", "O", "R"]
NO_COLON = "No colon comes before the number: `T: action : state : next 0.5`."
DESCRIPTIONS = {
    "COLON": "`:`",
    "ITEM": "a name, an index or `*`",
    "NUMBERS": "a number",
    "OBJECTIVE": "`reward` or `cost`",
    "UNIFORM": "`uniform`",
    "STATES": "a line of the preamble",
    "LETTER": "a `T:`, `O:` or `R:` statement",
}


class Place(NamedTuple):
    """The word that comes `skipped` words after an offset. It becomes a span only for an error."""

    offset: int
    skipped: int = 0


class Statement(NamedTuple):
    kind: str
    tokens: list[Token]


def place_of(token: Token, skipped: int = 0) -> Place:
    return Place(token.start_pos or 0, skipped)


def span_of(source: Source, place: Place) -> Span:
    word = next(islice(WORD.finditer(source.text, place.offset), place.skipped, None), None)
    if word is None or (not place.skipped and word.start() > place.offset):
        first, width = place.offset, 1
    else:
        first, width = word.start(), len(word[0])
    before = source.text[:first]
    line = 1 + before.count("\n") + before.count("\r") - before.count("\r\n")
    column = first - max(before.rfind("\n"), before.rfind("\r"))
    return Span(line, column, line, column + width)


def fault(source: Source, place: Place, code: str, message: str, hint: str = "") -> SpecError:
    return SpecError([Diagnostic(code, message, span_of(source, place), hint or None)], source)


@cache
def _parser() -> Lark:
    grammar = files("mdpspec.grammars").joinpath("cassandra.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", maybe_placeholders=False)


@cache
def pattern_of(terminal: str) -> re.Pattern[str]:
    return re.compile(_parser().get_terminal(terminal).pattern.to_regexp())


def numbers_in(tokens: list[Token]) -> Floats:
    text = " ".join(tokens)
    try:
        return np.array(list(map(float, text.split())))
    except ValueError:  # a sign is a token of its own, so `- 1` and `1-2` are lists of numbers
        words = re.sub(r"(?<![eE])([-+])\s*", r" \1", text).split()
        return np.array(list(map(float, words)))


def statements_of(source: Source) -> list[Statement]:
    try:
        tree = _parser().parse(source.text)
    except UnexpectedInput as error:
        raise _syntax_error(source, error) from None
    return [
        Statement(str(child.data), [token for token in child.children if isinstance(token, Token)])
        for child in tree.children
        if isinstance(child, Tree)
    ]


def _syntax_error(source: Source, error: UnexpectedInput) -> SpecError:
    assert isinstance(error, UnexpectedCharacters | UnexpectedToken)
    expected = error.allowed if isinstance(error, UnexpectedCharacters) else error.expected
    wanted = " or ".join(text for name, text in DESCRIPTIONS.items() if name in expected)
    text, offset = source.text, error.pos_in_stream or 0
    if {"COLON", "NUMBERS"} <= {*expected} and (last := _last_word(error)):
        message, hint = "This statement ends before its number.", NO_COLON * last.isdigit()
        return fault(source, place_of(last), "syntax", message, hint)
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        end = Place(max(len(text.rstrip()) - 1, 0))
        return fault(source, end, "syntax", f"The file ends where it needs {wanted}.")
    if "LETTER" in expected and (label := _label_at(text, offset)):
        return _stray_label(source, Place(label.start(1)), label[1])
    found = (word[0] if (word := WORD.match(text, offset)) else text[offset])[:40]
    hint = ""
    if "ITEM" in expected and found in {*KEYWORDS, "reward", "cost", "reset", "uniform"}:
        hint = f"`{found}` is a reserved word, and cannot be a name."
    elif expected == {"ITEM"} and pattern_of("NUMBERS").match(text, offset):
        hint = NO_COLON
    elif found.startswith(","):
        hint = "Spaces separate names and numbers, and decimals take a point."
    return fault(source, Place(offset), "syntax", f"Expected {wanted}, not `{found}`.", hint)


def _last_word(error: UnexpectedInput) -> Token | None:
    """The end of the statement before, if the parser stopped at a new one or the file's end."""
    if not isinstance(error, UnexpectedToken):
        return None
    is_next = error.token.type == "$END" or re.match(r"[TOR]\b", error.token)
    last: Token = error.state.value_stack[-1]
    return last if is_next else None


def _label_at(text: str, offset: int) -> re.Match[str] | None:
    """The `word:` that the parser stopped at. In a list of names it stops only at the colon."""
    labels = re.compile(r"\b([A-Za-z][\w-]*)[ \t]*:").finditer(
        text, max(offset - 80, 0), offset + 80
    )
    return next((label for label in labels if offset in (label.start(), label.end() - 1)), None)


def _stray_label(source: Source, place: Place, word: str) -> SpecError:
    if word in KEYWORDS:
        order = "The order is: the preamble, at most one `start`, then `T`, `O` and `R`."
        return fault(source, place, "syntax", f"`{word}:` is out of place.", order)
    hint = did_you_mean(word, KEYWORDS, f"Its statements are: {', '.join(KEYWORDS)}.")
    return fault(source, place, "syntax", f"Cassandra's format has no `{word}:` statement.", hint)
