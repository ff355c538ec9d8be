"""The parts of a rule: an action whose arguments may read the state, and tests on the state."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mdpspec.model.arrays import Flags, Indices
from mdpspec.model.names import Scalar
from mdpspec.policy.rules.features import Feature, Integers


class Test(NamedTuple):
    """Holds where the feature's rank is in `ranks`, which ascend."""

    feature: Feature
    ranks: range | tuple[int, ...]

    def holds(self, rows: Indices) -> Flags:
        found = self.feature.ranks[rows]
        if isinstance(self.ranks, range):
            return (found >= self.ranks.start) & (found < self.ranks.stop)
        allowed = np.zeros(len(self.feature.values), np.bool_)
        allowed[list(self.ranks)] = True
        return allowed[found]

    @property
    def length(self) -> float:
        """Roughly how much there is to read, where a comparison counts 1."""
        count = len(self.feature.values)
        if isinstance(self.ranks, range):
            is_open = len(self.ranks) == 1 or self.ranks[0] == 0 or self.ranks[-1] == count - 1
            extra = 0.0 if is_open else 0.5
        else:
            extra = 0.25 * (min(len(self.ranks), count - len(self.ranks)) - 1)
        return 1 + extra * (1 + self.feature.is_derived) + self.feature.is_derived


Box = tuple[Test, ...]  # holds where all do; each feature has one test at most


def inside(box: Box, rows: Indices) -> Flags:
    found = np.ones(len(rows), np.bool_)
    for test in box:
        found &= test.holds(rows)
    return found


@dataclass(frozen=True)
class Form:
    """A feature as it is, negated, halved after adding `lift`, or taken modulo `modulus`."""

    feature: Feature
    sign: int = 1
    halved: bool = False
    lift: int = 0
    modulus: int = 0

    def at(self, rows: Indices) -> Integers:
        found: Integers = self.feature.values[self.feature.ranks[rows]].astype(np.int64)
        found = self.sign * found + self.lift
        return found % self.modulus if self.modulus else found // 2 if self.halved else found

    @property
    def length(self) -> float:
        return 0.5 + 0.75 * (self.feature.is_derived + (self.halved or self.modulus > 0))


class Argument(NamedTuple):
    """`constant` plus the form; or, where it is None, the value of the form's feature."""

    constant: Scalar | None
    form: Form | None = None


@dataclass(frozen=True)
class Template:
    name: str
    arguments: tuple[Argument, ...]
    action: int | None = field(default=None, compare=False)  # its number, if it reads no state

    @property
    def length(self) -> float:
        return sum(each.form.length for each in self.arguments if each.form)

    def is_borne_out(self, actions: Indices) -> bool:
        """Any two actions fit some formula by chance, and a longer formula needs more of them."""
        longest = max((each.form.length for each in self.arguments if each.form), default=0.0)
        return len(np.unique(actions)) >= 4 * longest


class Line(NamedTuple):
    template: Template
    box: Box = ()

    @property
    def length(self) -> float:
        return 2 + self.template.length + sum(test.length for test in self.box)
