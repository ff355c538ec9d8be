"""Recognising files of other programs, which deserve one message and not one for each line."""

import re

from mdpspec.diagnostics import Diagnostic, Source, Span

LINES_READ = 2000

_GROMACS_SETTING = re.compile(
    r"\s*(integrator|nsteps|dt|tinit|emtol|emstep|nst\w+|r(list|coulomb|vdw)|coulombtype|pbc"
    r"|cutoff[-_]scheme|vdw[-_]?type|[tp]coupl|tc[-_]grps|(tau|ref)[-_][tp]|gen[-_](vel|temp|seed)"
    r"|constraints|constraint[-_]algorithm|continuation|define|free[-_]energy|ns[-_]type)\s*=",
    re.IGNORECASE,
)
_OWN_STATEMENT = re.compile(r"\s*(discount|horizon|m(ax|in)imize|var|action|param)\b|[^;#]*->")
_CASSANDRA_ENTRY = re.compile(r"\s*T\s*:")
_CASSANDRA_HEADER = re.compile(r"\s*(states|actions)\s*:")
_DOCUMENTS = {
    "JSON": re.compile(r'\s*(\{\s*"[^"]*"\s*:|\[\s*[\[{])'),
    "XML or HTML": re.compile(r"\s*<[?!a-zA-Z]"),
    "rich text": re.compile(r"\{\\rtf"),
}


def other_format(source: Source, mistakes: list[Diagnostic]) -> list[Diagnostic]:
    """One diagnostic that says what the text is, if it is plainly not a spec; otherwise none."""
    lines = source.lines[:LINES_READ]
    span = mistakes[0].span or Span(1, 1, 1, 1)
    if any(map(_GROMACS_SETTING.match, lines)) and not any(map(_OWN_STATEMENT.match, lines)):
        message = "This is a GROMACS file of molecular dynamics parameters."
        hint = "GROMACS uses the extension `.mdp` too; mdpspec reads Markov decision processes."
    elif any(map(_CASSANDRA_ENTRY.match, lines)) and any(map(_CASSANDRA_HEADER.match, lines)):
        message = "This is Cassandra's format, not the mdpspec language."
        hint = "`mdpspec solve` reads it as it is, and `mdpspec convert` writes it as a spec."
    elif kinds := [kind for kind, start in _DOCUMENTS.items() if start.match("".join(lines[:5]))]:
        message = f"This is {kinds[0]}, not the mdpspec language."
        hint = "A spec is plain text. `mdpspec examples` lists some to start from."
    else:
        return []
    return [Diagnostic("other-format", message, span, hint)]
