"""The linear equations of a policy, factored once and solved for many kinds of reward."""

from dataclasses import dataclass

import numpy as np

from mdpspec.kernels import expect_work
from mdpspec.model.arrays import Floats, Indices, entries_of
from mdpspec.solvers.graphs.ends import Components, bests
from mdpspec.solvers.rounding import ROUNDOFF, largest
from mdpspec.solvers.undiscounted.bicgstab import Operator, bicgstab
from mdpspec.solvers.undiscounted.factors import (
    LEAST_LEAK,
    banded_work,
    dense_inverse,
    rough_inverse,
    sparse_inverse,
)
from mdpspec.solvers.undiscounted.moves import Moves

MOST_DENSE_UNKNOWNS = 300
MOST_BANDED_WORK = 2e7
# The least fill that the factors keep, and the steps that they get before finer ones take over.
# At the last grade the factors are complete, where that is affordable.
GRADES = ((0.1, 12), (0.01, 40), (0.001, 400))
MOST_STEPS_WITH_COMPLETE_FACTORS = 5
MOST_RESTARTS = 12
LONGEST_TRUSTED_WAY_HOME = 1e9


@dataclass
class Grade:
    """How fine the factors must be. What one policy needed, the next is likely to."""

    level: int = 0


class Equations:
    """For a chain that surely stops: at a state with an empty row, which is worth its reward."""

    _leak = 0.0

    def __init__(self, moves: Moves, grade: Grade) -> None:
        self._moves, self._grade = moves, grade
        self._is_dense = moves.size <= MOST_DENSE_UNKNOWNS
        self._is_banded = not self._is_dense and banded_work(moves) <= MOST_BANDED_WORK
        self.is_direct = self._is_dense or (self._is_banded and not self._leak)
        self._residual = 0.0
        self._factor()

    def totals(self, rewards: Floats, start: Floats | None = None, reduction: float = 0) -> Floats:
        """Iteration, if any, cuts the residual of `start` by this factor, or as far as it can."""
        moves, given = self._moves, self._moves.per_visit(rewards)
        if self.is_direct:
            return self._inverse(given)[: len(rewards)]
        values = np.zeros(moves.size) if start is None else moves.with_nodes(start)
        values = self._iterate(
            moves.drops, lambda each: self._inverse(each), given, values, reduction
        )
        return values[: len(rewards)]

    def noise(self, values: Floats) -> float:
        """How large an advantage may be that comes only from iterating for these values."""
        return 0.0 if self.is_direct else max(16 * ROUNDOFF * largest(values), 2 * self._residual)

    def _factor(self) -> None:
        if self._is_dense:
            self._inverse = dense_inverse(self._moves)
            return
        expect_work(100 * len(self._moves.columns))
        least, self._most_steps = GRADES[self._grade.level]
        if self._is_banded:
            self._inverse = rough_inverse(self._moves, 0.0, self._leak)
            self._most_steps = MOST_STEPS_WITH_COMPLETE_FACTORS
        elif self._grade.level + 1 == len(GRADES) and (inverse := sparse_inverse(self._moves)):
            self._inverse, self._most_steps = inverse, MOST_STEPS_WITH_COMPLETE_FACTORS
        else:
            self._inverse = rough_inverse(self._moves, least, self._leak)

    def _iterate(
        self, apply: Operator, invert: Operator, given: Floats, values: Floats, reduction: float
    ) -> Floats:
        """A best effort, which the caller must check."""
        residual = given - apply(values)
        size = largest(residual)
        wanted = reduction * size
        for _ in range(MOST_RESTARTS):
            goal = max(wanted, ROUNDOFF * largest(values))
            if not size > goal:
                break
            trial, was_met = bicgstab(apply, invert, residual, goal, self._most_steps)
            trial += values
            left = given - apply(trial)
            share = largest(left) / size
            is_done = largest(left) <= max(2 * wanted, 8 * ROUNDOFF * largest(trial)) < np.inf
            if share < 1 or is_done:
                values, residual, size = trial, left, largest(left)
            if is_done:
                break
            if share < (0.1 if was_met else 1e-4):
                continue
            if self._grade.level + 1 < len(GRADES) and not self._is_banded:
                self._grade.level += 1
                self._factor()
            elif not share < 0.5:
                # Some states are all but trapped. The leaky factors still show which way is up.
                self._residual = 0.0
                return values + invert(residual)
        self._residual = size
        return values


class Tours(Equations):
    """For a chain that never stops, with one closed class in each group. `totals` are what a state
    collects until it is at home; a rarely visited home would leave no digit of the bias.
    """

    _leak = LEAST_LEAK

    def __init__(self, moves: Moves, groups: Components, classes: Components, grade: Grade) -> None:
        self._whole, self._labels = moves, np.full(moves.size, -1, np.int32)
        self._labels[: len(groups.labels)] = groups.labels
        for _ in range(moves.depth):  # a node is in the group that it leads to
            nodes = slice(len(groups.labels), moves.size)
            self._labels[nodes] = self._labels[moves.columns[moves.starts[nodes]]]
        self._is_whole = groups.count == 1 and groups.labels.min() == 0
        self._stays = moves.per_visit(1.0 * moves.is_acting)
        homes = moves.homes(classes)
        self._settle(homes[np.argsort(groups.labels[homes])], grade)
        if self.is_direct and largest(self._steps) > LONGEST_TRUSTED_WAY_HOME:
            self._settle(self._busiest(groups), grade)

    def _settle(self, homes: Indices, grade: Grade) -> None:
        self.homes, starts = homes, self._whole.starts
        self._entries = entries_of(starts, homes)
        self._owners = np.repeat(np.arange(len(homes)), starts[homes + 1] - starts[homes])
        super().__init__(self._whole.stopping_at(homes), grade)

    def _busiest(self, groups: Components) -> Indices:
        """Where a tour spends most time. A walk misses that behind a rare enough move."""
        times = np.zeros(len(groups.labels))
        for state in groups.members:
            alone = self._stays * (np.arange(len(self._stays)) == state)
            times[state] = self._toured(alone)[1][groups.labels[state]]
        return groups.members[bests(groups.labels[groups.members], times[groups.members])]

    def evaluate(
        self, rewards: Floats, start: Floats | None = None, reduction: float = 0
    ) -> tuple[Floats, Floats]:
        """The gain of each group, and the bias of each state, which is 0 at home."""
        given = self._whole.per_visit(rewards)
        if self.is_direct:
            found = self._invert(given)
            residual = given - self._apply(found)
            refined = found + self._invert(residual)
            if largest(given - self._apply(refined)) <= largest(residual):
                found = refined
        else:
            found = np.zeros(len(given)) if start is None else self._guess(given, start)
            found = self._iterate(self._apply, self._invert, given, found, reduction)
        gains, found[self.homes] = found[self.homes], 0.0
        return gains, found[: len(rewards)]

    def _guess(self, given: Floats, biases: Floats) -> Floats:
        found = self._whole.with_nodes(biases) - self._spread(biases[self.homes])
        found[self.homes] = (given - self._whole.drops(found))[self.homes] / self._stays[self.homes]
        return found

    def _factor(self) -> None:
        super()._factor()
        self._steps, self._lengths = self._toured(self._stays)

    def _toured(self, given: Floats) -> tuple[Floats, Floats]:
        """What each row collects on its way home, and each home on a whole tour."""
        at_home, moves = given[self.homes], self._whole
        given[self.homes] = 0.0
        totals, given[self.homes] = self._inverse(given), at_home
        later = moves.weights[self._entries] * totals[moves.columns[self._entries]]
        return totals, at_home + np.bincount(self._owners, later, len(self.homes))

    def _spread(self, numbers: Floats) -> Floats:
        return numbers if self._is_whole else np.append(numbers, 0.0).take(self._labels)

    def _apply(self, unknowns: Floats) -> Floats:
        """The unknowns are the biases, with each gain in the place of its home's."""
        gains, unknowns[self.homes] = unknowns[self.homes], 0.0
        image, unknowns[self.homes] = self._whole.drops(unknowns), gains
        image += self._stays * self._spread(gains)
        return image

    def _invert(self, given: Floats) -> Floats:
        totals, sums = self._toured(given)
        gains = sums / self._lengths
        totals -= self._steps * self._spread(gains)
        totals[self.homes] = gains
        return totals
