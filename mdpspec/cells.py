"""CSV that a spreadsheet shows as text, never runs as a formula, and that reads back the same."""

import csv
import io
import re
from collections.abc import Iterable
from typing import BinaryIO

_FORMULA = re.compile(r"'*(?!-\d+(\.\d+)?\Z)( *[=+\-@]|[\t\r\n])")


def guarded(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def write_rows(file: BinaryIO, rows: Iterable[Iterable[object]]) -> None:
    """Write UTF-8 rows as they are: pass names through `guarded` first. None is an empty cell."""
    text = io.TextIOWrapper(file, encoding="utf-8", newline="")
    try:
        csv.writer(text).writerows(rows)
    finally:
        text.detach()
