"""Parsing one statement.

Lark sees only the kinds of the tokens. Its tree becomes a list of steps that build the nodes, and
those serve every statement of the same shape: a file of a million edges has a handful of shapes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from lark import Token, Tree, UnexpectedToken
from lark.parsers.lalr_interactive_parser import InteractiveParser

from mdpspec.syntax.builders import BUILDERS, LEAVE_NO_NODE
from mdpspec.syntax.grammar import Start, lark_parser
from mdpspec.syntax.lines import Line
from mdpspec.syntax.tokens import TERMINAL_NAMES, new_span

END = "$END"
LONGEST_REMEMBERED = 200


# What builds one value, what picks its parts from the earlier values, and its first and last token.
Step = tuple[Callable[..., Any], Callable[[list[Any]], Sequence[Any]], int, int]


@dataclass(frozen=True, slots=True)
class Shape:
    steps: list[Step]
    depth: int

    def build(self, line: Line) -> Any:
        values: list[Any] = [None, *line.texts]
        spans = line.spans
        for build, parts, first, last in self.steps:
            span = spans[first] if first == last else new_span(spans[first][:2] + spans[last][2:])
            values.append(build(span, *parts(values)))
        return values[-1]


@dataclass(frozen=True)
class Stumble:
    """The grammar has no place for token number `place`; past the last, the text ends too soon."""

    place: int
    parser: InteractiveParser

    def expected(self) -> set[str]:
        """The kinds of token that could stand there."""
        accepted = self.parser.accepts()  # type: ignore[no-untyped-call]
        return {kind for kind, name in {**TERMINAL_NAMES, END: END}.items() if name in accepted}


def shape_of(line: Line, start: Start) -> Shape | Stumble:
    find = _remembered if len(line.kinds) <= LONGEST_REMEMBERED else _parse
    return find(tuple(line.kinds), start)


def _parse(kinds: tuple[str, ...], start: Start) -> Shape | Stumble:
    parser = lark_parser().parse_interactive("", start)
    place = 0
    try:
        for place, kind in enumerate(kinds):
            parser.feed_token(Token(TERMINAL_NAMES.get(kind, kind), "", place))
        place = len(kinds)
        return _steps(parser.feed_token(Token(END, "")), len(kinds))
    except UnexpectedToken:
        return Stumble(place, parser)


_remembered = lru_cache(maxsize=2048)(_parse)


class _Part(NamedTuple):
    slot: int  # among the values: None, then the tokens' texts, then what each step builds
    first: int
    last: int
    depth: int


def _steps(root: Tree[Token], token_count: int) -> Shape:
    steps: list[Step] = []
    built: dict[int, _Part] = {}
    for tree in root.iter_subtrees():  # children first, and without recursion
        parts = [
            built.pop(id(child)) if isinstance(child, Tree) else _token_part(child)
            for child in tree.children
        ]
        slots = [part.slot for part in parts]
        pick = itemgetter(*slots) if len(slots) > 1 else itemgetter(slice(slots[0], slots[0] + 1))
        present = [part for part in parts if part.slot]
        first, last = present[0].first, present[-1].last
        steps.append((BUILDERS[tree.data], pick, first, last))
        depth = max(part.depth for part in parts) + (tree.data not in LEAVE_NO_NODE)
        built[id(tree)] = _Part(token_count + len(steps), first, last, depth)
    return Shape(steps, built[id(root)].depth)


def _token_part(token: Token | None) -> _Part:
    place = -1 if token is None or token.start_pos is None else token.start_pos
    return _Part(place + 1, place, place, 0)
