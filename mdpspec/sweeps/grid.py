"""The settings that a sweep visits."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from decimal import Decimal
from itertools import islice, product

import numpy as np

from mdpspec.diagnostics import SpecError, UsageError
from mdpspec.limits import Limits

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|.', re.DOTALL)
_RANGE = re.compile(r"[\w\s.+-]+(:[\w\s.+-]*)+")


class Grid:
    """Every combination of the values. The first name changes fastest: neighbours differ in it."""

    def __init__(self, vary: Mapping[str, str | Iterable[object]], limits: Limits) -> None:
        if not vary:
            raise UsageError("Name something to vary, as in `--vary discount=0.9,0.99`.")
        self.values = {name: _values(name, given, limits) for name, given in vary.items()}
        _refuse_above(math.prod(map(len, self.values.values())), limits)
        self.line_length = len(next(iter(self.values.values())))
        self.settings = [
            dict(zip(self.values, reversed(combination), strict=True))
            for combination in product(*reversed(self.values.values()))
        ]


def _refuse_above(count: int, limits: Limits) -> None:
    if count > limits.points:
        raise SpecError([limits.refusal("points", f"The sweep has {count:,} points.")])


def _values(name: str, given: str | Iterable[object], limits: Limits) -> list[object]:
    if isinstance(given, str):
        is_range = _RANGE.fullmatch(given)
        values = _range(name, given, limits) if is_range else list(map(_literal, _split(given)))
    elif isinstance(given, Iterable):
        values = [
            value.tolist() if isinstance(value, np.generic | np.ndarray) else value
            for value in islice(given, limits.points + 1)
        ]
    else:
        raise UsageError(f"Give a list of values for `{name}`, not {given!r}.")
    if not values or "" in values:
        raise UsageError(f"A value for `{name}` is missing.")
    return values


def _range(name: str, text: str, limits: Limits) -> list[object]:
    """`LO:HI:STEP`, both ends included. Decimals keep 0.1 + 0.2 at 0.3."""
    try:
        low, high, step = map(Decimal, text.split(":"))
        count = math.floor((high - low) / step) + 1
    except (ValueError, ArithmeticError):
        count = 0
    if count < 1:
        raise UsageError(
            f"`{name}={text}` is no range. Write LO:HI:STEP, where STEP leads from LO to HI."
        )
    _refuse_above(min(count, 10**18), limits)
    kind = int if low == int(low) and step == int(step) else float
    return [kind(low + index * step) for index in range(count)]


def _split(text: str) -> Iterator[str]:
    """Cut at the commas that stand outside brackets and quotes."""
    depth, part = 0, ""
    for token in _TOKEN.findall(text):
        depth += (token in "([{") - (token in ")]}")
        if token == "," and not depth:
            yield part.strip()
            part = ""
        else:
            part += token
    yield part.strip()


def _literal(text: str) -> object:
    """A number or truth value as such; any other expression stays text."""
    if text in ("true", "false"):
        return text == "true"
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        if math.isfinite(float(text)):
            return float(text)
    return text
