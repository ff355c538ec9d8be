"""What the text of a name, a number or a quotation stands for."""

import json
import math
import unicodedata

from mdpspec.diagnostics import Diagnostic, Span

RESERVED = frozenset(
    {"if", "elif", "else", "for", "in", "and", "or", "not", "when", "true", "false", "bool"}
)

_decode = json.JSONDecoder(strict=False).decode  # not strict: a tab may stand for itself


class Mistake(Exception):
    """Ends the work on one statement."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        self.diagnostic = diagnostic


def name_text(written: str, span: Span) -> str:
    """A word, or what stands between quotes, in the form in which names are compared."""
    if written[0] == '"':
        written = _unescaped(written, span) if "\\" in written else written[1:-1]
    return unicodedata.normalize("NFC", written)


def _unescaped(written: str, span: Span) -> str:
    try:
        text: str = _decode(written)
        text.encode()
    except json.JSONDecodeError as error:
        at = written.rindex("\\", 0, error.pos + 1)
        message = f"`{written[at : at + 2]}` does not start a valid escape."
        hint = r"For a backslash, write `\\`. The escapes are JSON's, such as `\n` and `\u00e9`."
        marked = span._replace(column=span.column + at, end_column=span.column + at + 2)
        raise Mistake(Diagnostic("bad-escape", message, marked, hint)) from None
    except UnicodeEncodeError:
        message = "An escape in this text is only one half of a character."
        hint = "Write the character itself, or both halves of its surrogate pair."
        raise Mistake(Diagnostic("bad-escape", message, span, hint)) from None
    return text


def number_value(written: str, span: Span) -> int | float:
    value = float(written)
    if value == math.inf:
        hint = "Numbers go up to about 1.8e308."
        raise Mistake(Diagnostic("number-too-large", "This number is too large.", span, hint))
    if "." in written or "e" in written or "E" in written:
        return value
    return int(written.lstrip("0_") or "0")  # Python refuses very many digits, even zeros
