"""What a rule can say about a state: its variables, and simple expressions of them.

A row is a state that is not terminal, counted among those only.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from mdpspec.model.arrays import Indices, Unsigned
from mdpspec.model.names import Scalar, VariableStates

Integers = NDArray[np.int64]
Kind = Literal["integer", "number", "truth", "symbol"]
Terms = tuple[tuple[int, str], ...]  # signs and texts, to be added up

MOST_PAIRED = 5


@dataclass(frozen=True, eq=False)
class Feature:
    """Row r has the value `values[ranks[r]]`. Numbers ascend, and false is before true."""

    terms: Terms
    kind: Kind
    values: NDArray[Any]
    ranks: Indices
    is_derived: bool = False

    @property
    def is_ordered(self) -> bool:
        return self.kind in ("integer", "number")

    def integers(self) -> Integers:
        return self.values.astype(np.int64)[self.ranks]


def features_of(states: VariableStates, acting: Indices) -> list[Feature]:
    """Each slot that varies, then the sums and differences that people commonly write."""
    slots: list[Feature] = []
    derived: list[Feature] = []
    columns = iter(states.positions)
    for variable in states.variables:
        own = [_slot(name, variable.domain, next(columns)[acting]) for name in variable.slot_names]
        slots += own
        if len(own) > 1 and all(slot.kind in ("integer", "truth") for slot in own):
            total = np.sum([slot.integers() for slot in own], axis=0)
            derived.append(_derived(((1, f"sum({variable.name})"),), total))
    derived += _pairs([slot for slot in slots if slot.kind == "integer" and len(slot.values) > 2])
    return [feature for feature in slots + derived if len(feature.values) > 1]


def _slot(name: str, domain: range | tuple[Scalar, ...], positions: Unsigned) -> Feature:
    places, ranks = ranked(positions.astype(np.int64))
    if isinstance(domain, range):
        return Feature(((1, name),), "integer", domain.start + domain.step * places, ranks)
    met = [domain[place] for place in places.tolist()]
    kind = kind_of(met)
    values = np.array(met, object)
    if kind != "symbol":
        values, order = np.unique(values, return_inverse=True)
        ranks = order.astype(np.int32)[ranks]
    return Feature(((1, name),), kind, values, ranks)


def kind_of(values: Sequence[Scalar]) -> Kind:
    types = set(map(type, values))
    if types == {bool}:
        return "truth"
    if types == {int}:
        return "integer"
    return "number" if types <= {int, float} else "symbol"


def _pairs(slots: Sequence[Feature]) -> Iterator[Feature]:
    for first, second in combinations(slots if len(slots) <= MOST_PAIRED else (), 2):
        for sign in (-1, 1):
            terms = (*first.terms, (sign, second.terms[0][1]))
            yield _derived(terms, first.integers() + sign * second.integers())


def _derived(terms: Terms, integers: Integers) -> Feature:
    return Feature(terms, "integer", *ranked(integers), is_derived=True)


def ranked(integers: Integers) -> tuple[Integers, Indices]:
    """The distinct values in order, and the place of each integer among them."""
    least = integers.min()
    if integers.max() - least > 4 * len(integers):
        values, ranks = np.unique(integers, return_inverse=True)
        return values, ranks.astype(np.int32)
    present = np.bincount(integers - least) > 0
    places = np.cumsum(present, dtype=np.int32) - np.int32(1)
    return least + np.flatnonzero(present), places[integers - least]
