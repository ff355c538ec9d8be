"""Which format a text is in. `.mdp` and standard input may be any, so the content decides."""

import os
import re

from mdpspec.diagnostics import Source
from mdpspec.formats.tables.header import find_header

SAMPLE_LENGTH = 200_000
BY_EXTENSION = {
    ".csv": "table",
    ".tsv": "table",
    ".graphml": "graphml",
    ".json": "json",
    ".jani": "json",
    ".prism": "prism",
    ".nm": "prism",
    ".pm": "prism",
    ".drn": "drn",
    ".cassandra": "cassandra",
    ".pomdp": "cassandra",
}
BY_OPENING = {
    "graphml": r"\s*<[?!a-z]",
    "json": r'\s*\{\s*"',
    "drn": r"(?:\s|//.*)*+@type:",
    "prism": r"(?:\s|//.*)*+(?:mdp|dtmc|ctmc|nondeterministic|const)\s[\s\S]*\bmodule\s",
}
POLICY_HEADER = r"state,(?:.*,)?action,value\b"
COMMENT = re.compile(r"#[^\r\n]*")


def format_of(source: Source) -> str:
    extension = os.path.splitext(source.name)[1].lower()
    sample = "\n".join(source.text[:SAMPLE_LENGTH].splitlines())
    if re.match(POLICY_HEADER, sample) and not find_header(sample):
        return "policy"
    if extension in BY_EXTENSION:
        return BY_EXTENSION[extension]
    for kind, opening in BY_OPENING.items():
        if re.match(opening, sample):
            return kind
    sample = COMMENT.sub("", sample)
    if _is_cassandra(source.text, sample):
        return "cassandra"
    return "table" if extension != ".mdp" and find_header(sample) else "spec"


def _is_cassandra(text: str, sample: str) -> bool:
    """It takes two signs: a spec with a stray colon, such as `discount: 0.9`, is still a spec."""
    opens = re.match(r"\s*(?:discount|values|states|actions|observations)\s*:", sample)
    text = COMMENT.sub("", text) if opens else sample  # a list of names may outrun the sample
    signs = [
        opens,
        re.search(r"values\s*:\s*(?:reward|cost)", text),
        re.search(r"T\s*:\s*[\w*-]++\s*(?::|uniform|identity|[0-9.])", text),
    ]
    return sum(map(bool, signs)) >= 2 and "->" not in text
