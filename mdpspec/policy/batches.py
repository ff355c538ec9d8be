"""A solution as plain Python columns, a run of states at a time, for the writers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdpspec import progress
from mdpspec.model.arrays import Indices
from mdpspec.model.model import Model
from mdpspec.policy.solution import Solution

CELLS_PER_BATCH = 100_000


@dataclass(frozen=True)
class Batch:
    solution: Solution
    first: int
    stop: int
    labels: NDArray[np.object_]  # of each action, then None for a state that takes none

    @property
    def states(self) -> slice:
        return slice(self.first, self.stop)

    @cached_property
    def choices(self) -> slice:
        return slice(*self.solution.model.choice_starts[[self.first, self.stop]])

    def names(self) -> list[str]:
        return self.solution.model.states.between(self.first, self.stop)

    def actions(self) -> list[str | None]:
        return self._labelled(self.solution.choices[self.states])

    def schedules(self) -> list[list[str | None]]:
        """Each state's action at each step from the first."""
        solution = self.solution
        assert solution.schedule is not None
        firsts = solution.model.choice_starts[self.states, None].astype(np.int64)
        choices = firsts + solution.schedule[:, self.states].T
        choices[solution.choices[self.states] < 0] = -1
        return self._labelled(choices)

    def by_action(self, values: list[Any]) -> list[dict[str, Any]]:
        """A value for each choice of the batch, as a dict for each state."""
        model = self.solution.model
        pairs = list(
            zip(self.labels[model.choice_actions[self.choices]].tolist(), values, strict=True)
        )
        starts = model.choice_starts[self.first : self.stop + 1] - self.choices.start
        return [dict(pairs[first:stop]) for first, stop in pairwise(starts.tolist())]

    def ties(self) -> list[list[str]]:
        solution = self.solution
        tied = self.choices.start + np.flatnonzero(solution.tied[self.choices])
        owners = np.searchsorted(solution.model.choice_starts, tied.astype(np.int32), "right") - 1
        other = tied != solution.choices[owners]
        ties: list[list[str]] = [[] for _ in range(self.stop - self.first)]
        for state, label in zip(owners[other].tolist(), self._labelled(tied[other]), strict=True):
            ties[state - self.first].append(label)
        return ties

    def _labelled(self, choices: NDArray[np.integer]) -> list[Any]:
        labels: list[Any] = self.labels[actions_of(self.solution.model, choices)].tolist()
        return labels


def actions_of(model: Model, choices: NDArray[np.integer]) -> Indices:
    """The number of each choice's action; -1 stays -1."""
    actions = np.full(choices.shape, -1, np.int32)
    actions[choices >= 0] = model.choice_actions[choices[choices >= 0]]
    return actions


def batches(solution: Solution, label: Callable[[str], str] = str) -> Iterator[Batch]:
    model = solution.model
    labels = np.array([*map(label, model.action_names), None], object)
    steps = 0 if solution.schedule is None else len(solution.schedule)
    size = 1 + CELLS_PER_BATCH // (4 + steps + model.choice_count // model.state_count)
    for first in range(0, model.state_count, size):
        progress.report(f"Writing: {first / model.state_count:.0%}")
        yield Batch(solution, first, min(first + size, model.state_count), labels)
