"""Cutting CSV text into cells, and numbering equal ones, without a Python object for each.

Quotes work as in Python's `csv` module with `skipinitialspace`; that module is too slow here.
"""

import re
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mdpspec.diagnostics import Span
from mdpspec.kernels import kernel
from mdpspec.model.arrays import Indices

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.int64]

NEWLINE, SPACE, QUOTE = b'\n "'
HASH_FACTOR, HASH_MASK = 1_000_003, 2**40 - 1
QUOTED = re.compile(r' *"((?:[^"]|"")*+)"')


@kernel
def _cut(data: Bytes, delimiter: int, starts: Offsets, row_starts: Offsets) -> tuple[int, int]:
    """Fill in where cells and rows start, and count the finished ones."""
    cells = rows = 0
    is_fresh, is_quoted, just_closed = True, False, False
    for offset in range(len(data)):
        byte = data[offset]
        if is_quoted:
            is_quoted, just_closed = byte != QUOTE, True
        elif byte == QUOTE and (is_fresh or just_closed):
            is_fresh, is_quoted = False, True
        elif byte == NEWLINE or (byte == delimiter and not (is_fresh and byte == SPACE)):
            cells += 1
            starts[cells] = offset + 1
            is_fresh, just_closed = True, False
            if byte == NEWLINE:
                rows += 1
                row_starts[rows] = cells
        else:
            is_fresh, just_closed = is_fresh and byte == SPACE, False
    return cells, rows


@kernel
def _number(
    data: Bytes, starts: Offsets, cells: Offsets, slots: Indices, codes: Indices, firsts: Offsets
) -> int:
    """Give equal cells one code, list the first cell of each code, and count the codes.

    `slots` is a hash table of codes plus 1. Its length is a power of two.
    """
    count = 0
    for rank in range(len(cells)):
        start, stop = starts[cells[rank]], starts[cells[rank] + 1] - 1
        digest = 0
        for offset in range(start, stop):
            digest = (digest + int(data[offset])) * HASH_FACTOR & HASH_MASK
        slot = (digest ^ digest >> 20) & (len(slots) - 1)
        while slots[slot]:
            first = firsts[slots[slot] - 1]
            other, offset = starts[first], start
            while offset < stop and data[offset] == data[other]:
                offset, other = offset + 1, other + 1
            if offset == stop and other == starts[first + 1] - 1:
                break
            slot = (slot + 1) & (len(slots) - 1)
        if not slots[slot]:
            firsts[count] = cells[rank]
            count += 1
            slots[slot] = count
        codes[rank] = slots[slot] - 1
    return count


class Grid:
    """Row `r` has the cells `row_starts[r]:row_starts[r + 1]`. `text` has only `\\n` line ends."""

    def __init__(self, text: str, delimiter: str, first_line: int) -> None:
        self._content = bytearray(f"{text}\n" if text[-1:] != "\n" else text, "utf-8", "replace")
        self._data = np.frombuffer(self._content, np.uint8)
        self._first_line = first_line
        lines = np.count_nonzero(self._data == NEWLINE)
        starts = np.zeros(lines + np.count_nonzero(self._data == ord(delimiter)) + 1, np.int64)
        row_starts = np.zeros(lines + 1, np.int64)
        cells, rows = _cut(self._data, ord(delimiter), starts, row_starts)
        self.starts, self.row_starts = starts[: cells + 1], row_starts[: rows + 1]

    @property
    def unclosed_cell(self) -> int | None:
        """The cell with a quote that never closes, if there is one."""
        return len(self.starts) - 1 if self.starts[-1] < len(self._data) else None

    def numbered(self, cells: Offsets) -> tuple[list[str], Indices]:
        """The distinct cells in order of first appearance, and which of them each is."""
        slots = np.zeros(2 << len(cells).bit_length(), np.int32)
        codes, firsts = np.empty(len(cells), np.int32), np.empty(len(cells), np.int64)
        return self.texts(
            firsts[: _number(self._data, self.starts, cells, slots, codes, firsts)]
        ), codes

    def texts(self, cells: Offsets) -> list[str]:
        """What the cells hold, without their quotes or the blanks round them."""
        bounds = zip(
            self.starts[cells].tolist(), (self.starts[cells + 1] - 1).tolist(), strict=True
        )
        texts = [self._content[start:stop].decode() for start, stop in bounds]
        return list(map(str.strip, map(_unquoted, texts) if '"' in "".join(texts) else texts))

    @cached_property
    def _line_starts(self) -> Offsets:
        return np.append(0, np.flatnonzero(self._data == NEWLINE) + 1)

    def span(self, cell: int) -> Span:
        start = int(self.starts[cell])
        line = int(self._line_starts.searchsorted(start, side="right")) - 1
        stop = min(self._line_starts[line + 1], *self.starts[cell + 1 : cell + 2], len(self._data))
        before = self._content[self._line_starts[line] : start].decode()
        text = self._content[start : stop - 1].decode()
        column, line = len(before) + 1, self._first_line + line
        return Span(line, column + len(text) - len(text.lstrip()), line, column + len(text))


def _unquoted(text: str) -> str:
    quoted = QUOTED.match(text)
    return quoted[1].replace('""', '"') + text[quoted.end() :] if quoted else text
