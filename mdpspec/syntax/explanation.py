"""Saying why the parser stumbled, in terms of what the author meant."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from mdpspec.diagnostics import Diagnostic, Source, Span, closest
from mdpspec.syntax.expectations import expectation, shown
from mdpspec.syntax.grammar import Start
from mdpspec.syntax.lines import Line, read_lines
from mdpspec.syntax.repairs import REPAIRS, Repair
from mdpspec.syntax.shapes import Shape, Stumble, shape_of
from mdpspec.syntax.tokens import CLOSING, KEYWORDS, OPENING, STRAY, kind_of

# Each repair that is tried parses the statement again, so a huge one gets the plain message.
LONGEST_REPAIRED_LINE = 400
MOST_REPAIRED_TOKENS = 2000

_HOMES = {
    "statement": ("outside any block", "Remove its indentation."),
    "body_statement": (
        "in the body of an action",
        "Indent it below an `action ...:` or `each step:` line that ends at its colon.",
    ),
}


def explain(line: Line, start: Start, stumble: Stumble, source: Source) -> Diagnostic:
    place = stumble.place
    mends = sorted(_mends(line, start, place, source), key=lambda mend: not mend.is_whole)
    return (
        _unclosed_quote(line, place)
        or _invisible(line, place)
        or _out_of_place(line, start)
        or next((mend.diagnostic for mend in mends if mend.is_whole), None)
        or _unclosed_bracket(line, place, start)
        or next((mend.diagnostic for mend in mends), None)
        or _stray(line, place)
        or expectation(line, start, stumble)
    )


@dataclass(frozen=True)
class _Mend:
    """A repair that took the parser further, and whether it left nothing wrong."""

    diagnostic: Diagnostic
    is_whole: bool


def _mends(line: Line, start: Start, place: int, source: Source) -> Iterator[_Mend]:
    if len(line.kinds) > MOST_REPAIRED_TOKENS:
        return
    stumbled = _position(line, place)
    near = {line.spans[min(at, len(line.spans) - 1)].line for at in (max(place - 1, 0), place)}
    for number in sorted(near):
        code = _code_of(line, number, source)
        if len(code) > LONGEST_REPAIRED_LINE:
            continue
        for repair, span, fix in _edits(line, place, code, number):
            if span[:2] <= (stumbled[0], stumbled[1] + len(line.texts[place - 1 :][:2][-1])):
                reached = _reach(line, start, source, span, fix)
                if reached is None or reached > max(stumbled, span[2:]):
                    found = code[span.column - 1 : span.end_column - 1]
                    yield _Mend(_diagnostic(repair, span, found, fix), is_whole=reached is None)


def _position(line: Line, place: int) -> tuple[int, int]:
    """Where token number `place` starts, or else where the statement ends."""
    return line.spans[place][:2] if place < len(line.spans) else line.spans[-1][2:]


def _code_of(line: Line, number: int, source: Source) -> str:
    """A line of text without its comment."""
    end = max(span.end_column for span in line.spans if span.line == number)
    return source.lines[number - 1][: end - 1]


def _edits(line: Line, place: int, code: str, number: int) -> Iterator[tuple[Repair, Span, str]]:
    misspellings = [*_misspellings(line, place, number)]
    for repair in REPAIRS:
        if repair.code == "missing-colon":  # what follows would take any word for a name
            yield from misspellings
            misspellings = []
        for match in re.finditer(repair.pattern, code):
            first, stop = match.span("at" if "at" in match.groupdict() else 0)
            fix = match.expand(repair.fix) if isinstance(repair.fix, str) else repair.fix(match)
            yield repair, Span(number, first + 1, number, stop + 1), fix


_MISSPELT = Repair(
    "keyword", "", "", "`{found}` is not the keyword for this.", "Did you mean `{fix}`?"
)


def _misspellings(line: Line, place: int, number: int) -> Iterator[tuple[Repair, Span, str]]:
    """The keywords that the first word, or a word where the parser stumbled, may be meant for."""
    for at in dict.fromkeys([place, place - 1, 0]):
        if 0 <= at < len(line.kinds) and line.kinds[at] == "WORD" and line.spans[at].line == number:
            word = line.texts[at]
            best = closest(word, KEYWORDS)
            for keyword in [best, *sorted(KEYWORDS - {best})] if best else []:
                if closest(word, [keyword]) and abs(len(word) - len(keyword)) <= 2:
                    yield _MISSPELT, line.spans[at], keyword


def _reach(
    line: Line, start: Start, source: Source, span: Span, fix: str
) -> tuple[int, int] | None:
    """Where in the present text the parser would stumble after an edit; None if nowhere."""
    first = line.spans[0].line
    texts = source.lines[first - 1 : line.spans[-1].line]
    text = texts[span.line - first]
    texts[span.line - first] = text[: span.column - 1] + fix + text[span.end_column - 1 :]
    edited = next(read_lines(texts, first), None)
    if edited is None or isinstance(shape := shape_of(edited, start), Shape):
        return None
    number, column = _position(edited, shape.place)
    growth = len(fix) - (span.end_column - span.column)
    return number, column - growth if number == span.line else column


def _diagnostic(repair: Repair, span: Span, found: str, fix: str) -> Diagnostic:
    words = {"found": found.strip(), "fix": fix.strip()}
    message, hint = repair.message.format(**words), repair.hint.format(**words)
    return Diagnostic(repair.code, message, span, hint, replacement=fix if repair.sure else None)


def _unclosed_quote(line: Line, place: int) -> Diagnostic | None:
    if line.kinds[place:][:1] != [STRAY] or line.texts[place][0] != '"':
        return None
    hint = 'End it with a straight `"` on the same line.'
    return Diagnostic("unclosed-quote", "This quote is never closed.", line.spans[place], hint)


def _unclosed_bracket(line: Line, place: int, start: Start) -> Diagnostic | None:
    if line.unclosed and line.unclosed[0] < place and line.kinds[place:][:1] != [STRAY]:
        at = max(at for at in line.unclosed if at < place)
        opener = line.kinds[at]
        hint = f"Add the `{OPENING[opener]}` that belongs to it."
        message = f"This `{opener}` is never closed."
        return Diagnostic("unclosed-bracket", message, line.spans[at], hint)
    if place < len(line.kinds) and (closer := line.kinds[place]) in CLOSING:
        before = line.kinds[:place]
        if before.count(CLOSING[closer]) == before.count(closer):
            message = f"This `{closer}` has no `{CLOSING[closer]}` before it."
            hint = "Check that the brackets are in pairs of one kind."
            return Diagnostic("unopened-bracket", message, line.spans[place], hint)
    return None


def _out_of_place(line: Line, start: Start) -> Diagnostic | None:
    """A sound statement where none of its kind can stand."""
    is_setting = start == "statement" and line.kinds[1:2] == ["="]
    is_policy_arrow = start == "policy_line" and "ARROW" in line.kinds
    if start == "expression" or is_setting or is_policy_arrow:
        return None
    for other in get_args(Start)[:2]:
        if isinstance(shape_of(line, other), Shape):
            home, hint = _HOMES[other]
            return Diagnostic("misplaced-statement", f"This line belongs {home}.", line.span, hint)
    return None


def _invisible(line: Line, place: int) -> Diagnostic | None:
    found = _stray(line, place)
    return found if found and found.code == "invisible-character" else None


def _stray(line: Line, place: int) -> Diagnostic | None:
    """A character that is in no token."""
    if line.kinds[place:][:1] != [STRAY]:
        return None
    text, span = line.texts[place], line.spans[place]
    odd = (at for at, char in enumerate(text) if kind_of("a" + char) == STRAY and char not in "->")
    at = next(odd, None)
    if at is None or text[0].isdigit():
        message = f"`{shown(text)}` is neither a number nor a word."
        return Diagnostic("stray-character", message, span, "As a name, it needs double quotes.")
    span = span._replace(column=span.column + at, end_column=span.column + at + 1)
    char = text[at]
    described = f"U+{ord(char):04X} {unicodedata.name(char, '')}".strip()
    if not char.isprintable():
        message = f"There is an invisible character here: {described}."
        return Diagnostic("invisible-character", message, span, "Remove it.", replacement="")
    message = (
        f"The character `{char}`{'' if char.isascii() else f' ({described})'} has no meaning here."
    )
    hint = _CHARACTER_HINTS.get(char, "It can stand in a name between double quotes, or after `#`.")
    return Diagnostic("stray-character", message, span, hint)


_CHARACTER_HINTS = {
    ";": "Each statement takes a line of its own, and a comment starts with `#`.",
    "\\": "To go on in the next line, put the expression in brackets.",
    "?": "Write a choice as `a if condition else b`.",
    ".": "Functions need no module, as in `sqrt(x)`, and a range has two dots, as in `0..9`.",
    "∞": "Numbers are finite. For a process without end, leave out `horizon`.",
}
