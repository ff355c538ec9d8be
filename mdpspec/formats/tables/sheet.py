"""A table's data, as text. Each column is kept as its distinct texts and a code for each row."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdpspec.diagnostics import Diagnostic, Source, Span, SpecError
from mdpspec.formats.common import Numbers, refuse_above
from mdpspec.formats.tables.grid import Grid
from mdpspec.formats.tables.header import DELIMITERS, Header
from mdpspec.limits import Limits
from mdpspec.model.arrays import Flags
from mdpspec.threads import in_parallel

RULE = re.compile(r"(?::?-+:?)?")  # a cell of the line under a Markdown table's header


@dataclass(frozen=True)
class Column:
    place: int
    title: str
    texts: list[str]
    codes: Numbers

    def holds(self, text: str) -> Flags:
        matches: Flags = np.array(self.texts, object) == text
        return matches[self.codes]

    def first_row(self, text: str) -> int:
        return int(self.holds(text).argmax())

    @cached_property
    def is_blank(self) -> Flags:
        return self.holds("")

    def keeping(self, rows: Flags) -> "Column":
        codes = self.codes[rows]
        is_used = np.bincount(codes, minlength=len(self.texts)) > 0
        texts = [self.texts[code] for code in np.flatnonzero(is_used).tolist()]
        return Column(self.place, self.title, texts, (np.cumsum(is_used) - 1)[codes])


class Sheet:
    """The rows of data below a header, without empty rows, remarks and repeats of the header."""

    def __init__(self, source: Source, header: Header, limits: Limits) -> None:
        self.source, self.header = source, header
        body = source.text[header.end :]
        body = body.replace("\r\n", "\n").replace("\r", "\n") if "\r" in body else body
        size = max(body.count("\n") * len(header.cells), body.count(header.delimiter))
        refuse_above(limits, "outcomes", size, f"The table has {size:,} cells.", source)
        self._grid = grid = Grid(body, header.delimiter, header.line + header.text.count("\n") + 1)
        if grid.unclosed_cell is not None:
            raise self._shape_error(grid.unclosed_cell, "This quote is never closed.")
        self._firsts, self.lengths = grid.row_starts[:-1], np.diff(grid.row_starts)
        self.columns = in_parallel(self._column, range(len(header.cells)))
        is_data = self._data_rows()
        if not is_data.all():
            self.columns = [column.keeping(is_data) for column in self.columns]
            self._firsts, self.lengths = self._firsts[is_data], self.lengths[is_data]

    def __len__(self) -> int:
        return len(self.lengths)

    def _column(self, place: int) -> Column:
        """A row that ends early is blank from there on."""
        title, is_present = " ".join(self.header.cells[place].split()), self.lengths > place
        if is_present.all():
            return Column(place, title, *self._grid.numbered(self._firsts + place))
        texts, present_codes = self._grid.numbered(self._firsts[is_present] + place)
        codes = np.full(len(self), len(texts), np.int32)
        codes[is_present] = present_codes
        return Column(place, title, [*texts, ""], codes)

    def _data_rows(self) -> Flags:
        first, width = self.columns[0], len(self.columns)
        filled = width - np.sum([column.is_blank for column in self.columns], axis=0)
        repeats = [each.holds(self.header.cells[each.place].strip()) for each in self.columns]
        is_data = (filled > 0) & ~np.all(repeats, axis=0)
        is_remark = np.array([text.startswith("#") for text in first.texts], bool)[first.codes]
        is_remark &= (filled == 1) | (self.lengths != width)
        if len(self) and all(RULE.fullmatch(each.texts[each.codes[0]]) for each in self.columns):
            is_remark[0] = True
        self._refuse_surplus(np.flatnonzero((self.lengths > width) & ~is_remark))
        for row in range(np.flatnonzero(filled > 1).max(initial=-1) + 1, len(self)):
            is_remark[row] |= _is_prose(first.texts[first.codes[row]])
        kept: Flags = is_data & ~is_remark
        return kept

    def _refuse_surplus(self, rows: Numbers) -> None:
        """Cells beyond the header's must be blank."""
        width, starts = len(self.columns), self._grid.starts
        firsts, stops = self._firsts[rows] + width, self._firsts[rows] + self.lengths[rows]
        has_text = starts[stops] - starts[firsts] > stops - firsts
        for first, stop in zip(firsts[has_text], stops[has_text], strict=True):
            if any(self._grid.texts(np.arange(first, stop))):
                message = f"This row has {width + stop - first} cells, but the header has {width}."
                hint = f"Put quotes round a cell that holds `{self.header.delimiter}`."
                raise self._shape_error(first, message, hint)

    def _shape_error(self, cell: int, message: str, hint: str | None = None) -> SpecError:
        found = Diagnostic("table-shape", message, self._grid.span(cell), hint)
        return SpecError([found], self.source)

    def span(self, row: int, column: Column) -> Span:
        """Where a cell stands, or else the last cell of its row."""
        return self._grid.span(self._firsts[row] + min(column.place, self.lengths[row] - 1))

    def error(self, row: int, column: Column, message: str, hint: str | None = None) -> SpecError:
        found = Diagnostic("table-cell", message, self.span(row, column), hint)
        return SpecError([found], self.source)


def _is_prose(text: str) -> bool:
    """Whether a lone cell below the data is a footnote, and not a broken row."""
    is_row = any(text.count(delimiter) > 2 for delimiter in DELIMITERS.strip(" "))
    return (" " in text or not any(map(str.isalnum, text))) and not is_row
