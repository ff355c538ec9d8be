"""The linear equations of a policy, factored once and solved for many kinds of reward."""

import numpy as np

from mdpspec.kernels import expect_work
from mdpspec.model.arrays import Floats
from mdpspec.solvers.rounding import ROUNDOFF, largest
from mdpspec.solvers.undiscounted.bicgstab import Operator, bicgstab
from mdpspec.solvers.undiscounted.factors import (
    banded_work,
    dense_inverse,
    rough_inverse,
    sparse_inverse,
)
from mdpspec.solvers.undiscounted.moves import Moves
from mdpspec.solvers.undiscounted.process import Grade

MOST_DENSE_UNKNOWNS = 300
MOST_BANDED_WORK = 2e7
# The least fill that the factors keep, and the steps that they get before finer ones take over.
# At the last grade the factors are complete, where that is affordable.
GRADES = ((0.1, 12), (0.01, 40), (0.001, 400))
MOST_STEPS_WITH_COMPLETE_FACTORS = 5
MOST_RESTARTS = 12


class Equations:
    """For a chain that surely stops: at a state with an empty row, which is worth its reward."""

    _leak = 0.0  # a chance of stopping that the factors add to every row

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
