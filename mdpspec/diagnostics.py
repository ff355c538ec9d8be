"""Mistakes as data: where they are, what they say, and how they print."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

LINE_END = re.compile(r"\r\n|\r|\n")
MOST_SHOWN = 50
EXCERPT_WIDTH = 120
MOST_CANDIDATES = 20_000


class Span(NamedTuple):
    """A stretch of text. Lines and columns count characters from 1; the end is excluded."""

    line: int
    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True)
class Diagnostic:
    """One mistake or warning. `replacement` is text for `span` that would mend it."""

    code: str
    message: str
    span: Span | None = None
    hint: str | None = None
    severity: Literal["error", "warning"] = "error"
    notes: tuple[str, ...] = ()
    replacement: str | None = None


@dataclass(frozen=True)
class Source:
    """What diagnostics point into. `text` is empty for a model that did not come from text."""

    name: str = "<text>"
    text: str = ""

    @cached_property
    def lines(self) -> list[str]:
        return LINE_END.split(self.text.removeprefix("\ufeff"))


class MdpspecError(Exception):
    """The base of every error that mdpspec raises. Its text is fit to show to a user."""


class UsageError(MdpspecError, ValueError):
    """An argument or option makes no sense, whatever the model holds."""


class UnknownNameError(MdpspecError, KeyError):
    """A state or action was asked for by a name that the model does not have."""

    def __str__(self) -> str:
        return str(self.args[0])


class SpecError(MdpspecError):
    """A model is at fault. `diagnostics` lists every mistake found, in the order of the text."""

    def __init__(self, diagnostics: Iterable[Diagnostic], source: Source | None = None) -> None:
        self.diagnostics = tuple(sorted(diagnostics, key=lambda found: found.span or ()))
        self.source = source or Source("<model>")
        super().__init__(self.diagnostics, self.source)

    def __str__(self) -> str:
        return render_all(self.diagnostics, self.source)


def raise_errors(diagnostics: Iterable[Diagnostic], source: Source) -> tuple[Diagnostic, ...]:
    """Raise `SpecError` if any is an error; otherwise return them, all warnings."""
    found = tuple(diagnostics)
    if any(diagnostic.severity == "error" for diagnostic in found):
        raise SpecError(found, source)
    return found


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` most likely misspells, if any is near."""
    by_folded = {other.casefold(): other for other in islice(known, MOST_CANDIDATES)}
    matches = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def did_you_mean(name: str, known: Iterable[str], otherwise: str = "") -> str:
    match = closest(name, known)
    return otherwise if match is None else f"Did you mean `{match}`?"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 state`, `2,000 states`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def printable(text: str) -> str:
    """Escape whatever a terminal would obey instead of showing."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_control(char) else char for char in text)


def _is_control(char: str) -> bool:
    is_joiner = char in "\u200c\u200d"  # part of ordinary words in several scripts
    return unicodedata.category(char) in {"Cc", "Cf", "Cs", "Zl", "Zp"} and not is_joiner


def display_width(text: str) -> int:
    """How many terminal cells printable `text` takes."""
    if text.isascii():
        return len(text)
    spacing = (char for char in text if unicodedata.category(char) not in {"Mn", "Me", "Cf"})
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)


def render_all(diagnostics: Iterable[Diagnostic], source: Source) -> str:
    found = list(diagnostics)
    parts = [render(diagnostic, source) for diagnostic in found[:MOST_SHOWN]]
    if len(found) > MOST_SHOWN:
        parts.append(f"... and {len(found) - MOST_SHOWN:,} more.")
    return "\n\n".join(parts)


def render(diagnostic: Diagnostic, source: Source) -> str:
    """`FILE:LINE:COLUMN: error: ...`, then the marked line, the notes and the hint."""
    span = diagnostic.span
    place = f"{source.name}:{span.line}:{span.column}" if span else source.name
    lines = [f"{place}: {diagnostic.severity}: {diagnostic.message}"]
    if span and source.text and span.line <= len(source.lines):
        lines += _excerpt(source.lines[span.line - 1], span)
    lines += [f"  note: {note}" for note in diagnostic.notes]
    if diagnostic.hint:
        lines.append(f"  hint: {diagnostic.hint}")
    return "\n".join(map(printable, lines))


def _excerpt(line: str, span: Span) -> Iterator[str]:
    first = span.column - 1
    last = span.end_column - 1 if span.end_line == span.line else len(line)
    left = max(0, first - EXCERPT_WIDTH // 2) if last > EXCERPT_WIDTH else 0
    right = left + EXCERPT_WIDTH
    before, marked, after = (
        printable(part.replace("\t", "    "))
        for part in (line[left:first], line[first : min(last, right)], line[last:right])
    )
    before = ("..." if left else "") + before
    gutter = " " * len(str(span.line))
    yield f"  {span.line} | {before}{marked}{after}{'...' if len(line) > right else ''}".rstrip()
    yield f"  {gutter} | {' ' * display_width(before)}{'^' * max(1, display_width(marked))}"
