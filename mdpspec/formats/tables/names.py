"""The states and actions that a table's cells name, in order."""

import re
from collections.abc import Sequence

import numpy as np

from mdpspec.cells import unguarded
from mdpspec.formats.common import Numbers
from mdpspec.formats.tables.sheet import Column, Sheet
from mdpspec.model.names import composed

is_index = re.compile(r"0|[1-9][0-9]*").fullmatch


def name_in(cell: str) -> str:
    return composed(unguarded(cell.strip()))


def numbered(sheet: Sheet, columns: Sequence[Column]) -> tuple[list[str], list[Numbers]]:
    """Names in order of first appearance, or by size if all are indices; and each row's numbers."""
    named = [list(map(name_in, column.texts)) for column in columns]
    for column, own in zip(columns, named, strict=True):
        if "" in own:
            row = int(column.is_blank.argmax())
            hint = "Each row needs its own, also where it repeats the row above."
            raise sheet.error(row, column, "table-cell", f"This row has no {column.title}.", hint)
    names = list(dict.fromkeys(name for own in named for name in own))
    if all(map(is_index, names)):
        names.sort(key=lambda name: (len(name), name))
    number_of = {name: number for number, name in enumerate(names)}.__getitem__
    return names, [
        np.array(list(map(number_of, own)))[column.codes]
        for column, own in zip(columns, named, strict=True)
    ]


def look_alikes(idle: Sequence[str], acting: Sequence[str]) -> dict[str, str]:
    """The states that never act but differ from one that does only in case, spacing or `.0`."""
    by_look = {_look(name): name for name in acting} if idle else {}
    return {name: by_look[_look(name)] for name in idle if _look(name) in by_look}


def _look(name: str) -> str:
    return re.sub(r"(?<=[0-9])[.,]0+$", "", " ".join(name.casefold().split()))
