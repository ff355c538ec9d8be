"""What a plot can lay states out by: variables, parts of arrays, or numbers in states' names."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from mdpspec.diagnostics import UsageError
from mdpspec.model.model import Model
from mdpspec.model.names import END, Scalar, States, VariableStates, written

STATE = "state"
MOST_JOINED_VALUES = 4096
# Such as `r2c3`, `(2, 3)` or `x1_y4`.
CELL_NAME = re.compile(r"(\D*?)(-?[0-9]{1,9})(\D+?)([0-9]{1,9})(\D*)")


@dataclass(frozen=True, eq=False)
class Coordinate:
    """`places` holds the place in `values` of each state but `end`, which has none."""

    name: str
    values: Sequence[Scalar]
    places: np.ndarray
    slots: tuple[str, ...]  # the single coordinates that this one is made of
    is_guessed: bool = False  # read from the names of states, not declared

    @cached_property
    def varies(self) -> bool:
        return bool(self.places.min() != self.places.max())

    def span_of(self, value: object) -> range | None:
        """The places that a range such as `0..20` covers; None if `value` is no range."""
        if isinstance(value, range):
            value = f"{value.start}..{value.stop - 1}"
        ends = re.fullmatch(r"(-?[0-9]{1,18}) *\.\. *(-?[0-9]{1,18})", str(value))
        if ends is None or not isinstance(self.values, range):
            return None
        first, last = (int(each) - self.values.start for each in ends.groups())
        span = range(max(first, 0), min(last + 1, len(self.values)))
        if not span:
            raise UsageError(f"`{self.name}` has no value in `{value}`.")
        return span

    def place_of(self, value: object) -> int:
        text = written(value) if isinstance(value, bool) else str(value)
        if isinstance(self.values, range):
            if re.fullmatch(r"-?[0-9]{1,18}", text) and int(text) in self.values:
                return self.values.index(int(text))
            known = f"from {self.values[0]} to {self.values[-1]}"
        else:
            texts = [written(each) for each in self.values]
            if text in texts:
                return texts.index(text)
            known = ", ".join(texts[:10] + ["..."] * (len(texts) > 10))
        raise UsageError(f"`{self.name}` cannot be `{text}`. Its values are {known}.")


def coordinates_of(model: Model) -> list[Coordinate]:
    """Coordinates that together tell every state apart."""
    states = model.states
    if isinstance(states, VariableStates) and states.variables:
        names = [name for variable in states.variables for name in variable.slot_names]
        columns = zip(names, states.slot_domains, states.positions, strict=True)
        return [Coordinate(name, domain, places, (name,)) for name, domain, places in columns]
    return _named_cells(states) or _numbered_cells(model) or [declared_order(states)]


def declared_order(states: States) -> Coordinate:
    values = range(len(states)) if is_numbered(states, len(states)) else states
    return Coordinate(STATE, values, np.arange(len(states)), (STATE,))


def _named_cells(states: States) -> list[Coordinate]:
    """Two coordinates, if all names follow one pattern with two numbers in it."""
    patterns, cells = set(), []
    for name in states:
        match = CELL_NAME.fullmatch(name)
        if match is None:
            return []
        patterns.add(match.group(1, 3, 5))
        cells.append((int(match[2]), int(match[4])))
    if len(patterns) > 1 or len(set(cells)) < len(cells):
        return []
    initial = patterns.pop()[0].strip("([ _=").lower()
    names = {"x": ("x", "y"), "y": ("y", "x")}.get(initial, ("row", "column"))
    return [
        Coordinate(name, range(each.min(), each.max() + 1), each - each.min(), (name,), True)
        for name, each in zip(names, np.array(cells).T, strict=True)
    ]


def _numbered_cells(model: Model) -> list[Coordinate]:
    """Rows and columns, if states are numbered along the rows of a grid, as Gymnasium's are.

    Then nearly every move is by 1 or by the width, and leads to a neighbouring cell.
    """
    states = model.states
    count = len(states) - (states[-1] == END)
    if not (model.is_flat and is_numbered(states, count)):
        return []
    sources = np.repeat(model.choice_states, np.diff(model.outcome_starts))
    moves = (model.outcome_targets != sources) & (model.outcome_targets < count)
    sources, targets = sources[moves], model.outcome_targets[moves]
    gaps = np.abs(targets - sources)
    width = int(np.bincount(gaps[gaps > 1], minlength=1).argmax())
    if not width or count % width or count < 3 * width:
        return []
    across = (gaps == 1) & (sources // width == targets // width)
    shares = across.mean(), (gaps == width).mean()
    if min(shares) < 0.25 or sum(shares) < 0.7 or across.sum() < (gaps == 1).sum():
        return []
    rows, columns = np.divmod(np.arange(count), width)
    return [
        Coordinate("row", range(count // width), rows, ("row",)),
        Coordinate("column", range(width), columns, ("column",)),
    ]


def is_numbered(names: Sequence[Scalar], count: int) -> bool:
    """Whether the first `count` names look like 0, 1, 2 and so on."""
    return count > 0 and all(names[each] == str(each) for each in (0, count // 2, count - 1))


def elements_named(name: str, coordinates: Sequence[Coordinate]) -> list[Coordinate]:
    """The elements that `up` or `up[0:4]` stands for; none if that is no part of an array."""
    match = re.fullmatch(r"([^\[]+)(?:\[([0-9]{0,9}):([0-9]{0,9})\])?", name)
    if match is None:
        return []
    elements = [each for each in coordinates if each.name.startswith(f"{match[1]}[")]
    return elements[int(match[2] or 0) : int(match[3] or len(elements))]


def joined(name: str, elements: Sequence[Coordinate]) -> Coordinate:
    """Elements of an array as one coordinate, whose values read like `1011`."""
    sizes = [len(each.values) for each in elements]
    if math.prod(sizes) > MOST_JOINED_VALUES:
        raise UsageError(
            f"`{name}` has too many values for one axis. "
            f"Take a part of it, such as `{name.partition('[')[0]}[0:2]`."
        )
    texts = [str(int(each) if isinstance(each, bool) else each) for each in elements[0].values]
    separator = "" if all(len(text) == 1 for text in texts) else ","
    values = [separator.join(each) for each in product(texts, repeat=len(elements))]
    places = np.ravel_multi_index([each.places for each in elements], sizes)
    return Coordinate(name, values, places, tuple(each.name for each in elements))
