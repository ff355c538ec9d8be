"""Writing many lines of text from columns, in batches."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from mdpspec import progress
from mdpspec.model.arrays import Floats

ROWS_PER_BATCH = 100_000
Texts = NDArray[np.object_]


def texts(names: Iterable[str]) -> Texts:
    return np.array(list(names), object)


def number_texts(numbers: Floats, template: str = "{}") -> Texts:
    """The shortest text that reads back as each number. Most models repeat a few of them."""
    distinct, inverse = np.unique(numbers + 0.0, return_inverse=True)
    written = (template.format(repr(number).removesuffix(".0")) for number in distinct.tolist())
    return texts(written)[inverse]


def batches(count: int) -> Iterator[slice]:
    for first in range(0, count, ROWS_PER_BATCH):
        if first:
            progress.report(f"Writing: {first / count:.0%}")
        yield slice(first, first + ROWS_PER_BATCH)


def write_lines(file: BinaryIO, lines: Iterable[str]) -> None:
    file.write("".join(f"{line}\n" for line in lines).encode())


def write_columns(file: BinaryIO, columns: Sequence[Texts | str]) -> None:
    """A line for each row, with its columns end to end. A string is the same in every row."""
    count = max(len(column) for column in columns if not isinstance(column, str))
    pieces: NDArray[Any] = np.empty((count, len(columns) + 1), object)
    for place, column in enumerate([*columns, "\n"]):
        pieces[:, place] = column
    file.write("".join(pieces.ravel().tolist()).encode())
