"""Telling a mistake of its own from one that only follows from a statement left out of the tree."""

import re
import unicodedata

from mdpspec.diagnostics import Diagnostic, Source
from mdpspec.syntax.tree import Spec

# Other faults, such as a state without edges, may be mended by any line at all.
_LOCAL_CODES = re.compile(r"unknown-|type|duplicate-|missing-prime")
_WORD = re.compile(r"\w+")


def independent(
    later: list[Diagnostic], spec: Spec, mistakes: list[Diagnostic], source: Source
) -> list[Diagnostic]:
    """The errors in `later` that would remain however the syntax `mistakes` were mended."""
    if any(mistake.code in {"too-many-mistakes", "other-format"} for mistake in mistakes):
        return []
    read = {node.place.line for statement in spec.statements for node in statement.walk()}
    faulty = {mistake.span.line for mistake in mistakes if mistake.span}
    lost = _words(
        " ".join(
            line.partition("#")[0] if '"' not in line else line
            for number, line in enumerate(source.lines, 1)
            if number in faulty or number not in read
        )
    )
    return [
        found
        for found in later
        if found.severity == "error" and found.span and _LOCAL_CODES.search(found.code)
        if lost.isdisjoint(_words(" ".join(found.message.split("`")[1::2])))
    ]


def _words(text: str) -> set[str]:
    return set(_WORD.findall(unicodedata.normalize("NFC", text)))
