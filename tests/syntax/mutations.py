"""Damaged specs. `python -m tests.syntax.mutations SECONDS` goes on trying new ones."""

import random
import re
import sys
import time
from importlib.resources import files
from itertools import count

from mdpspec.diagnostics import Source, render_all
from mdpspec.editor.document import Document
from mdpspec.syntax.formatter import format_text
from mdpspec.syntax.parser import parse, parse_recovering
from mdpspec.syntax.printer import unparse
from mdpspec.syntax.tokens import KEYWORDS
from mdpspec.syntax.tree import Spec

SHIPPED = {
    file.name: file.read_text(encoding="utf-8")
    for file in sorted(files("mdpspec.specs").iterdir(), key=lambda file: file.name)
    if file.name.endswith(".mdp")
}
PIECES = [
    *sorted(KEYWORDS),
    *"()[]{},:'\"\\#=~*-+/%<>.;!^&$“”’→−\t\r\n\x00\xa0\u2028\u200b\ufeff\u0301😀\ud800",
    *("\n    ", "\n\t", ",\n", " # note\n", "\n# note\n", "(\n", "\n)", " -> ", " -go-> ", ".."),
    *("1e999", "0,5", ".5", "9" * 400, '"\\ud800"', '"\\u12"', "{fix}", ":\n", "else:", "   "),
]


def damaged(seed):
    chance = random.Random(seed)
    paragraph = chance.choice(chance.choice([*SHIPPED.values()]).split("\n\n"))
    parts = re.findall(r"\w+|.", paragraph, re.DOTALL)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(parts) + 1)
        new = chance.choice([[], [chance.choice(PIECES)], [chance.choice(parts or PIECES)]])
        parts[at : at + chance.choice([0, 0, 1, 1, 5])] = new
    return "".join(parts)


def assert_handled(text):
    """Mistakes point into the text; a text without any survives printing and formatting."""
    source = Source(text=text)
    spec, mistakes = parse_recovering(source)
    render_all(mistakes, source).encode()
    list(Document(text).highlights())
    for mistake in mistakes:
        line, column, end_line, end_column = mistake.span
        assert (1, 1) <= (line, column) <= (end_line, end_column)
        assert end_column <= len(source.lines[end_line - 1]) + 1
    if mistakes and "\ud800" in text:
        return
    assert Spec.model_validate_json(spec.model_dump_json()) == spec
    assert parse(unparse(spec)).without_spans() == spec.without_spans()
    if not mistakes:
        formatted = format_text(text)
        assert parse(formatted).without_spans() == spec.without_spans()
        assert format_text(formatted) == formatted


if __name__ == "__main__":
    deadline = time.monotonic() + float(sys.argv[1])
    for tried, seed in enumerate(count(random.randrange(10**9))):
        try:
            assert_handled(damaged(seed))
        except Exception as error:
            print(f"seed {seed}: {error!r:.200}")
        if time.monotonic() > deadline:
            print(f"{tried:,} texts tried")
            break
