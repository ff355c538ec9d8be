"""A table's cells, as text. Each column is kept as its distinct texts and a code for each row."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO, TextIOWrapper
from itertools import chain, count, islice
from typing import Any

import numpy as np

from mdpspec import progress
from mdpspec.diagnostics import Diagnostic, Source, Span, SpecError
from mdpspec.formats.common import Numbers, refuse_above
from mdpspec.formats.tables.header import DELIMITERS, Header
from mdpspec.limits import Limits
from mdpspec.model.arrays import Flags

# Few enough rows that they are freed before the garbage collector takes an interest in them.
ROWS_PER_BATCH = 256
USUAL_WIDTH = 5
ROWS_PER_REPORT = 1024 * ROWS_PER_BATCH
ABSENT = "\0absent"  # stands for the cells that a short row lacks


@dataclass(frozen=True)
class Column:
    place: int
    title: str
    texts: list[str]
    codes: Numbers

    def flags(self, of_texts: list[bool]) -> Flags:
        return np.array(of_texts, bool)[self.codes]

    def text(self, row: int) -> str:
        return self.texts[self.codes[row]]

    @property
    def is_blank(self) -> Flags:
        return self.flags([text == ABSENT or not text.strip() for text in self.texts])

    def keeping(self, rows: Flags) -> "Column":
        codes = self.codes[rows]
        is_used = np.bincount(codes, minlength=len(self.texts)) > 0
        texts = [self.texts[code] for code in np.flatnonzero(is_used).tolist()]
        return Column(self.place, self.title, texts, (np.cumsum(is_used) - 1)[codes])


class Sheet:
    """The rows of data below a header, without empty rows, remarks and repeats of the header."""

    def __init__(self, source: Source, header: Header, limits: Limits) -> None:
        self.source, self.header = source, header
        lines = max(source.text.count("\n"), source.text.count("\r"))
        size = lines * max(1, len(header.cells) // USUAL_WIDTH)
        refuse_above(limits, "outcomes", size, "The table has too many rows and columns.", source)
        self.columns = self._read_columns()
        self._records = np.arange(len(self.columns[0].codes))
        is_data = self._data_rows()
        if not is_data.all():
            self.columns = [column.keeping(is_data) for column in self.columns]
            self._records = self._records[is_data]

    def __len__(self) -> int:
        return len(self._records)

    def _reader(self) -> Any:
        """The records, and then an empty one unless a quote is left open."""
        body = BytesIO(self.source.text[self.header.end :].encode(errors="replace"))
        lines = chain(TextIOWrapper(body, "utf-8", newline=""), [""])
        return csv.reader(lines, delimiter=self.header.delimiter, skipinitialspace=True)

    def _read_columns(self) -> list[Column]:
        titles = [cell.strip() for cell in self.header.cells]
        numberings = [defaultdict[str, int](count().__next__) for _ in titles]
        codes: list[list[int]] = [[] for _ in titles]
        for rows in self._batches():
            for own, numbering, cells in zip(
                codes, numberings, zip(*rows, strict=True), strict=True
            ):
                own += map(numbering.__getitem__, cells)
        return [
            Column(place, title, list(numberings[place]), np.array(codes[place], np.int32))
            for place, title in enumerate(titles)
        ]

    def _batches(self) -> Iterator[list[list[str]]]:
        reader, width, done = self._reader(), len(self.header.cells), 0
        is_closed = False
        with suppress(csv.Error):  # a cell that has no end grows too long
            while rows := list(islice(reader, ROWS_PER_BATCH)):
                is_closed = not rows[-1]
                if set(map(len, rows)) != {width}:
                    rows = [self._fitted(row, done + rank) for rank, row in enumerate(rows)]
                done += len(rows)
                if done % ROWS_PER_REPORT == 0:
                    progress.report(f"Reading: {done:,} rows")
                yield rows
            if is_closed:
                return
        message = "This row has a quote that is never closed, or a cell that is far too long."
        raise SpecError([Diagnostic("table-shape", message, self._span(-1, 0))], self.source)

    def _fitted(self, row: list[str], record: int) -> list[str]:
        width = len(self.header.cells)
        if len(row) > width and "".join(row[width:]).strip():
            if row[0].startswith("#"):
                return [ABSENT] * width
            message = f"This row has {len(row)} cells, but the header has {width}."
            hint = f"Put quotes round a cell that holds `{self.header.delimiter}`."
            raise SpecError(
                [Diagnostic("table-shape", message, self._span(record, width), hint)], self.source
            )
        return row[:width] + [ABSENT] * (width - len(row))

    def _data_rows(self) -> Flags:
        filled = sum(~column.is_blank for column in self.columns) + np.zeros(len(self), int)
        repeats = [
            column.flags([text.strip() == column.title for text in column.texts])
            for column in self.columns
            if column.title
        ]
        is_data = (filled > 0) & ~np.all(repeats, axis=0)
        last_full = np.flatnonzero(filled > 1).max(initial=-1)
        first, is_short = (
            self.columns[0],
            self.columns[-1].flags([text == ABSENT for text in self.columns[-1].texts]),
        )
        for row in np.flatnonzero(is_data & ((filled == 1) | is_short)).tolist():
            text = first.text(row).strip()
            is_footer = row > last_full and " " in text and not _looks_like_row(text)
            is_data[row] = not (text.startswith("#") or is_footer)
        return is_data

    @cached_property
    def _first_lines(self) -> list[int]:
        """The line on which each record begins. Only errors need it."""
        reader, lines = self._reader(), [self.header.line + 1]
        with suppress(csv.Error):
            lines += (self.header.line + reader.line_num + 1 for _ in reader)
            lines.pop()
        return lines

    def _span(self, record: int, place: int) -> Span:
        return cell_span(self.source, self._first_lines[record], self.header.delimiter, place)

    def span(self, row: int, column: Column) -> Span:
        return self._span(int(self._records[row]), column.place)

    def error(
        self, row: int, column: Column, code: str, message: str, hint: str | None = None
    ) -> SpecError:
        return SpecError([Diagnostic(code, message, self.span(row, column), hint)], self.source)


def _looks_like_row(text: str) -> bool:
    return any(text.count(delimiter) > 2 for delimiter in DELIMITERS.strip(" "))


def cell_span(source: Source, line: int, delimiter: str, place: int) -> Span:
    """Where a cell stands in a line, or the line's end if it has no such cell."""
    text, mark = source.lines[line - 1], re.escape(delimiter)
    cells = re.finditer(rf' *("(?:[^"]|"")*+"[^{mark}]*|[^{mark}]*)(?:{mark}|$)', text)
    cell = next(islice(cells, place, None), None)
    first, stop = cell.span(1) if cell else (len(text), len(text))
    return Span(line, first + 1, line, stop + 1)
