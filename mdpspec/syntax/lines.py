"""Joining lines of text into statements: the tokens up to a line end that counts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from mdpspec.diagnostics import Span
from mdpspec.syntax.tokens import CLOSING, KEYWORDS, OPENING, covering, tokenize

T = TypeVar("T")
Comments = list[tuple[str, Span]]

_BRACKETS = frozenset({*OPENING, *CLOSING})
_NEVER_IN_BRACKETS = frozenset({"=", "~", "ARROW", "when", "elif"})
_JOINING_WORDS = frozenset({"if", "else", "for", "in", "and", "or", "not"})
_VALUES = frozenset({"WORD", "DIGITS", "NUMBER", "TEXT", *(KEYWORDS - _JOINING_WORDS)})


@dataclass(slots=True)
class Line:
    """The tokens of one statement, which may run over several lines of text.

    `unclosed` holds the places of the brackets still open, and `depth` how many ever were at once.
    """

    indent: str
    texts: list[str]
    kinds: list[str]
    spans: list[Span]
    unclosed: list[int]
    depth: int = 0

    @property
    def span(self) -> Span:
        return covering(self.spans[0], self.spans[-1])

    def _count_brackets(self, first: int) -> None:
        for place in range(first, len(self.kinds)):
            if self.kinds[place] in OPENING:
                self.unclosed.append(place)
                self.depth = max(self.depth, len(self.unclosed))
            elif self.kinds[place] in CLOSING and self.unclosed:
                self.unclosed.pop()

    def _goes_on_with(self, other: "Line") -> bool:
        """Whether `other` continues this one. What no bracket could hold starts a new statement."""
        if not self.unclosed:
            return True
        for kind in other.kinds:
            if kind in CLOSING:
                break
            if kind in _NEVER_IN_BRACKETS:
                return False
        ends_in_value = self.kinds[-1] in _VALUES or self.kinds[-1] in {"'", *CLOSING}
        is_deeper = len(other.indent) > len(self.indent)
        return is_deeper or not (ends_in_value and other.kinds[0] in _VALUES)


def read_lines(texts: Iterable[str], first_number: int = 1) -> Iterator[Line]:
    """The statements in lines of text."""
    return read_statements(texts, [], None, first_number)


def read_statements(
    texts: Iterable[str],
    comments: Comments,
    short_cut: Callable[[str, int, Comments], T | None] | None,
    first_number: int = 1,
) -> Iterator[Line | T]:
    """Also appends to `comments`, and leaves to `short_cut` the whole statements it can read."""
    unfinished: Line | None = None
    for number, text in enumerate(texts, first_number):
        if short_cut and not unfinished and (statement := short_cut(text, number, comments)):
            yield statement
            continue
        words, kinds, spans = tokenize(text, number)
        if kinds and kinds[-1] == "COMMENT":
            kinds.pop()
            comments.append((words.pop(), spans.pop()))
        if not kinds:
            continue
        line = Line(text[: spans[0][1] - 1], words, kinds, spans, [])
        if unfinished and unfinished._goes_on_with(line):
            line = unfinished
            line.texts += words
            line.kinds += kinds
            line.spans += spans
        elif unfinished:
            yield unfinished
        if not _BRACKETS.isdisjoint(kinds):
            line._count_brackets(len(line.kinds) - len(kinds))
        unfinished = line if line.unclosed or kinds[-1] == "," else None
        if not unfinished:
            yield line
    if unfinished:
        yield unfinished
