"""Numbers as spreadsheets and people write them. One that could mean two things is refused."""

import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from mdpspec.formats.tables.sheet import Column, Sheet
from mdpspec.model.arrays import Floats

MARKS = ".,"
GROUP_SEPARATORS = {".": r"[, '’]", ",": r"[. '’]"}
UNSIGNED = {
    mark: re.compile(
        rf"(?P<whole>[1-9][0-9]{{0,2}}(?:{groups}[0-9]{{2,3}})*{groups}[0-9]{{3}}|[0-9]*)"
        rf"(?:[{mark}](?P<part>[0-9]*))?(?P<power>[eE][-+]?[0-9]{{1,4}})?"
    )
    for mark, groups in GROUP_SEPARATORS.items()
}
CURRENCY = re.compile(r"[$€£¥₹]")
DASH = re.compile(r"[-−–—]")
MIXED_FRACTION = re.compile(r"([0-9]{1,15}) +([1-9][0-9]{0,14})[/⁄]([0-9]{1,15})")
DATE = re.compile(r"[0-9]+[-. ]+[^\W\d]{3}\.?|[^\W\d]{3}-[0-9]+|[0-9]+([-/.])[0-9]+\1[0-9]+")
LONGEST_NUMBER = 400
MOST_CONSULTED = 10_000


def reading(text: str, mark: str) -> float | None:
    """What `text` means where `mark` is the decimal mark, if anything."""
    text = re.sub(r"(?<=[0-9])(?=[¼-¾⅐-⅞])", " ", text)  # or `1½` would become `11/2`
    text = CURRENCY.sub("", unicodedata.normalize("NFKC", text)).strip()
    text = re.sub(r"^\((.*)\)$|^([^-]*)-$", r"-\1\2", re.sub("[−–]", "-", text))
    sign, text = (-1, text[1:]) if text.startswith("-") else (1, text.removeprefix("+"))
    scale, text = (100, text[:-1]) if text.endswith("%") else (1, text)
    if (mixed := MIXED_FRACTION.fullmatch(text.strip())) and int(mixed[2]) < int(mixed[3]):
        return sign * (int(mixed[1]) + int(mixed[2]) / int(mixed[3])) / scale
    parts = [_unsigned(part.strip(), mark) for part in re.split("[/⁄]", text, maxsplit=1)]
    above, below = parts[0], parts[1] if len(parts) > 1 else 1.0
    if above is None or not below or not math.isfinite(above / below):
        return None
    return sign * above / below / scale


def _unsigned(text: str, mark: str) -> float | None:
    match = UNSIGNED[mark].fullmatch(text) if len(text) < LONGEST_NUMBER else None
    if match is None or not (match["whole"] or match["part"]):
        return None
    digits = re.sub(GROUP_SEPARATORS[mark], "", match["whole"])
    return float(f"{digits}.{match['part'] or ''}{match['power'] or ''}")


class NumberReader:
    """Reads the columns of numbers in one table, which share a decimal mark."""

    def __init__(
        self, sheet: Sheet, columns: Sequence[Column], probabilities: Column | None
    ) -> None:
        self._sheet, self._columns, self._probabilities = sheet, columns, probabilities

    def numbers(self, column: Column, blank: float | None = None) -> Floats:
        values = self._plain(column)
        if values is None:
            values = np.array([self._number(column, text, blank) for text in column.texts])
        return values[column.codes]

    def _plain(self, column: Column) -> Floats | None:
        """All of a column at once, if its numbers have only digits and the decimal mark."""
        texts = column.texts
        if self._mark == "," and "." not in "".join(texts):
            texts = [text.replace(",", ".") for text in texts]
        elif self._mark != ".":
            return None
        with suppress(ValueError):
            values = np.array(list(map(float, texts)))
            return values if np.isfinite(values).all() else None
        return None

    @cached_property
    def _mark(self) -> str | None:
        """The one mark that the numbers show. Except between semicolons, a point is assumed."""
        has_commas = any("," in "".join(column.texts) for column in self._columns)
        if not has_commas and self._sheet.header.delimiter != ";":
            return "."
        shown: set[str] = set()
        for column in self._columns:
            for text in column.texts[:MOST_CONSULTED]:
                readings = self._readings(column, text)
                shown.update(readings if len(readings) == 1 else ())
        return shown.pop() if len(shown) == 1 else None

    def _readings(self, column: Column, text: str) -> dict[str, float]:
        readings = {mark: value for mark in MARKS if (value := reading(text, mark)) is not None}
        if column is self._probabilities:
            return {mark: value for mark, value in readings.items() if value <= 1} or readings
        return readings

    def _number(self, column: Column, text: str, blank: float | None) -> float:
        # A spreadsheet's accounting formats show 0 as a dash.
        if blank is not None and (not text or DASH.fullmatch(CURRENCY.sub("", text).strip())):
            return blank
        if self._mark and (value := reading(text, self._mark)) is not None:
            return value
        readings = self._readings(column, text)
        if len(values := set(readings.values())) == 1:
            return values.pop()
        hint = "Write a number such as 0.25, 1/4 or 25%."
        message = f"The {column.title} `{text[:80]}` is not a finite number."
        if values:
            message = f"The {column.title} `{text}` could be {min(values):g} or {max(values):g}."
            hint = "Write it with no thousands separator, and with other than three decimals."
        elif DATE.fullmatch(text):
            hint = "A spreadsheet may have taken the number for a date. Type it again, as `=1/4`."
        elif not text:
            message = f"This row has no {column.title}."
        raise self._sheet.error(column.first_row(text), column, message, hint)
