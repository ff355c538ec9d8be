"""The states and actions that a table's cells name, in order."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain

import numpy as np

from mdpspec.cells import unguarded
from mdpspec.formats.common import Numbers
from mdpspec.formats.tables.sheet import Column, Sheet
from mdpspec.model.names import composed

INDICES = re.compile(r"(?:0,|[1-9][0-9]*+,)*+")
UNSEEN = re.compile(r"\x1b\[[0-9;]*m|[\s\x00-\x1f\xad\u200b-\u200f\u2060\ufeff]|(?<=[0-9])[.,]0+$")
SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!"}


def _names_in(texts: list[str]) -> list[str]:
    whole = "".join(texts)
    is_plain = whole.isascii() and "'" not in whole
    return texts if is_plain else [composed(unguarded(text)) for text in texts]


def numbered(sheet: Sheet, columns: Sequence[Column]) -> tuple[list[str], list[Numbers]]:
    """Names in order of first appearance, or by size if all are indices; and each row's numbers."""
    for column in columns:
        if "" in column.texts:
            hint = "Each row needs its own, also where it repeats the row above."
            raise sheet.error(
                column.first_row(""), column, f"This row has no {column.title}.", hint
            )
        for text in filter(SPREADSHEET_ERRORS.__contains__, column.texts):
            message = f"`{text}` is a spreadsheet's error, not a name."
            raise sheet.error(column.first_row(text), column, message)
    named = [_names_in(column.texts) for column in columns]
    names = list(dict.fromkeys(chain(*named)))
    if INDICES.fullmatch(",".join([*names, ""])):
        names = sorted(sorted(names), key=len)
    number_of = dict(zip(names, range(len(names)), strict=True)).__getitem__
    return names, [
        np.fromiter(map(number_of, own), np.int32)[column.codes]
        for column, own in zip(columns, named, strict=True)
    ]


def look_alikes(names: Sequence[str], others: Sequence[str]) -> dict[str, str]:
    """The names that differ from one of the `others` only in case, spacing, width or `.0`."""
    by_look = {_look(other): other for other in reversed(others)} if names else {}
    return {name: other for name in names if (other := by_look.get(_look(name), name)) != name}


def refuse_twins(sheet: Sheet, columns: Sequence[Column], twins: dict[str, str], hint: str) -> None:
    for name, other in twins.items():
        for column in columns:
            if name in (named := _names_in(column.texts)):
                row = column.first_row(column.texts[named.index(name)])
                raise sheet.error(row, column, f"Are `{name}` and `{other}` the same?", hint)


def _look(name: str) -> str:
    return UNSEEN.sub("", unicodedata.normalize("NFKC", name).casefold())
