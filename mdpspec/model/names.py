"""The names of states and actions. Those of a large model are made only when asked for."""

import re
import unicodedata
from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, overload

import numpy as np

from mdpspec.diagnostics import UnknownNameError, did_you_mean
from mdpspec.model.arrays import Unsigned

Scalar = bool | int | float | str
Value = Scalar | list[Scalar]

END = "end"
NAMES_PER_BATCH = 50_000


def written(value: Value) -> str:
    """A value as the names in results show it."""
    if isinstance(value, list):
        return f"[{', '.join(map(written, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def state_name(values: Mapping[str, Value]) -> str:
    return ", ".join(f"{name}={written(value)}" for name, value in values.items())


def composed(name: object) -> str:
    """Any key as a name: text, in the form in which names are compared."""
    return unicodedata.normalize("NFC", str(name))


class Action(NamedTuple):
    name: str
    arguments: tuple[Scalar, ...] = ()

    def __str__(self) -> str:
        if not self.arguments:
            return self.name
        return f"{self.name}({', '.join(map(written, self.arguments))})"


@dataclass(frozen=True)
class Variable:
    """A state variable. `length` is that of an array, and None for a single value."""

    name: str
    domain: range | tuple[Scalar, ...]
    length: int | None = None

    @property
    def slot_names(self) -> list[str]:
        if self.length is None:
            return [self.name]
        return [f"{self.name}[{index}]" for index in range(self.length)]


class States(Sequence[str]):
    """The names of a model's states, in declared order."""

    variables: tuple[Variable, ...] = ()
    variable_names: tuple[str, ...] = ()

    @abstractmethod
    def between(self, first: int, stop: int) -> list[str]:
        """The names of a run of states: far faster than one at a time."""

    @abstractmethod
    def _search(self, name: str) -> int | None: ...

    def find(self, name: object) -> int:
        """The number of the state with this name."""
        text = composed(name)
        state = self._search(text)
        if state is None:
            hint = did_you_mean(text, self, f"States are named like `{self[0]}`.")
            raise UnknownNameError(f"There is no state `{text}`. {hint}")
        return state

    def find_by(self, values: Mapping[str, Value]) -> int:
        """The number of the state whose variables have these values."""
        names = self.variable_names
        if not names:
            raise UnknownNameError("This model has no variables: ask for a state by its name.")
        if set(values) != set(names):
            raise UnknownNameError(f"Give a value for each of: {', '.join(names)}.")
        return self.find(state_name({name: _plain(values[name]) for name in names}))

    def values_between(self, first: int, stop: int) -> list[dict[str, Value]]:
        """The variables of a run of states; empty for a state that has none."""
        return [{} for _ in range(first, min(stop, len(self)))]

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        chosen = range(len(self))[index]
        if isinstance(chosen, int):
            return self.between(chosen, chosen + 1)[0]
        if chosen.step == 1:
            return self.between(chosen.start, chosen.stop)
        return [self[state] for state in chosen]

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), NAMES_PER_BATCH):
            yield from self.between(first, first + NAMES_PER_BATCH)

    def __contains__(self, name: object) -> bool:
        return self._search(composed(name)) is not None


def _plain(value: object) -> Value:
    """NumPy's values, tuples and whole floats as the values that variables hold."""
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]  # type: ignore[misc]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, Scalar) else str(value)


class ListedStates(States):
    def __init__(self, names: Iterable[str], variable_names: Iterable[str] = ()) -> None:
        self._names = list(names)
        self.variable_names = tuple(variable_names)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: state for state, name in enumerate(self._names)}

    def __len__(self) -> int:
        return len(self._names)

    def between(self, first: int, stop: int) -> list[str]:
        return self._names[first:stop]

    def _search(self, name: str) -> int | None:
        return self._numbers.get(name)


class NumberedStates(States):
    """States named `0`, `1` and so on."""

    def __init__(self, count: int) -> None:
        self._count = count

    def __len__(self) -> int:
        return self._count

    def between(self, first: int, stop: int) -> list[str]:
        return list(map(str, range(self._count)[first:stop]))

    def _search(self, name: str) -> int | None:
        is_number = name.isdecimal() and len(name) < 12 and name == str(int(name))
        return int(name) if is_number and int(name) < self._count else None


class VariableStates(States):
    """The states of a rule spec.

    `positions` has a column for each slot (a variable, or an element of an array), which holds
    the place of each state's value in the domain. Rows are sorted, by the first column, then the
    second. The state `end`, if there is one, comes last and has no row.
    """

    def __init__(
        self, variables: Sequence[Variable], positions: Sequence[Unsigned], has_end: bool
    ) -> None:
        self.variables = tuple(variables)
        self.variable_names = tuple(variable.name for variable in variables)
        self.positions = tuple(positions)
        self.has_end = has_end
        self.row_count = len(positions[0]) if positions else 1
        self.slot_domains = [each.domain for each in variables for _ in each.slot_names]

    def __len__(self) -> int:
        return self.row_count + self.has_end

    def slots_between(self, first: int, stop: int) -> list[list[Scalar]]:
        """Each slot's values in a run of states, without `end`."""
        return [
            [domain[place] for place in column[first:stop].tolist()]
            for domain, column in zip(self.slot_domains, self.positions, strict=True)
        ]

    def values_between(self, first: int, stop: int) -> list[dict[str, Value]]:
        rows = super().values_between(first, stop)
        slots = iter(self.slots_between(first, stop))
        for variable in self.variables:
            own = [next(slots) for _ in variable.slot_names]
            column = own[0] if variable.length is None else map(list, zip(*own, strict=True))
            for row, value in zip(rows, column, strict=False):
                row[variable.name] = value
        return rows

    @cached_property
    def _template(self) -> str:
        holes: dict[str, Value] = {
            each.name: "%s" if each.length is None else ["%s"] * each.length
            for each in self.variables
        }
        return state_name(holes) or "start"

    def between(self, first: int, stop: int) -> list[str]:
        texts = [
            values if isinstance(domain, range) else map(written, values)
            for domain, values in zip(
                self.slot_domains, self.slots_between(first, stop), strict=True
            )
        ]
        rows = zip(*texts, strict=True) if texts else [()][first:stop]
        names = [self._template % row for row in rows]
        return [*names, END] if self.has_end and first <= self.row_count < stop else names

    def _search(self, name: str) -> int | None:
        if name == END and self.has_end:
            return self.row_count
        before, *separators = self._template.split("%s")
        if not name.startswith(before):
            return None
        rest, first, stop = name[len(before) :], 0, self.row_count
        for domain, column, after in zip(
            self.slot_domains, self.positions, separators, strict=True
        ):
            place = _leading_place(rest, after, domain)
            if place is None:
                return None
            rest = rest[len(written(domain[place])) + len(after) :]
            run = column[first:stop]
            first, stop = first + bisect_left(run, place), first + bisect_right(run, place)
        return first if first < stop and not rest else None


def _leading_place(text: str, after: str, domain: range | tuple[Scalar, ...]) -> int | None:
    """The place in `domain` of the value that `text` starts with, followed by `after`."""
    if isinstance(domain, range):
        number = re.match(rf"(0|-?[1-9][0-9]{{0,17}}){re.escape(after)}", text)
        return domain.index(int(number[1])) if number and int(number[1]) in domain else None
    places = [
        place for place, value in enumerate(domain) if text.startswith(written(value) + after)
    ]
    return max(places, key=lambda place: len(written(domain[place])), default=None)
