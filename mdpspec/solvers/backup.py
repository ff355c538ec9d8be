"""Bellman backups for the solvers, at any discount up to 1."""

from functools import cached_property, partial

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Floats, Indices, Unsigned
from mdpspec.model.model import Model
from mdpspec.solvers.nodes import Nodes, widest_in_place
from mdpspec.solvers.rounding import complement
from mdpspec.solvers.slices import in_slices, unsigned


@kernel
def _maximize(
    starts: Unsigned,
    nodes: Unsigned,
    rewards: Floats,
    discount: float,
    node_values: Floats,
    values: Floats,
    choices: Indices,
    first: int,
    last: int,
) -> None:
    for state in range(first, last):
        taken = choices[state]
        if taken < 0:
            continue
        best = rewards[taken] + discount * node_values[nodes[taken]]
        for choice in range(starts[state], starts[state + 1]):
            value = rewards[choice] + discount * node_values[nodes[choice]]
            if value > best:
                best, taken = value, choice
        values[state], choices[state] = best, taken


@kernel
def _sweep(
    starts: Unsigned,
    nodes: Unsigned,
    rewards: Floats,
    discount: float,
    stopping: float,
    outcome_starts: Unsigned,
    targets: Unsigned,
    probabilities: Floats,
    widest: int,
    backward: bool,
    values: Floats,
    choices: Indices,
) -> None:
    count = len(choices)
    for place in range(count):
        state = np.uint32(count - 1 - place if backward else place)
        best, taken, held = -np.inf, choices[state], choices[state]
        if held < 0:
            continue
        for choice in range(starts[state], starts[state + 1]):
            node = nodes[choice]
            later = leaving = 0.0
            if np.int64(outcome_starts[node + 1] - outcome_starts[node]) > widest:
                later, leaving = values[count + node], 1.0
            else:
                for outcome in range(outcome_starts[node], outcome_starts[node + 1]):
                    chance = probabilities[outcome] * (targets[outcome] != state)
                    later += chance * values[targets[outcome]]
                    leaving += chance
            value = (rewards[choice] + discount * later) / (stopping + discount * leaving)
            if value > best or (value == best and choice == held):
                best, taken = value, choice
        values[state], choices[state] = best, taken


class Backup:
    """Each method returns the best value of each state and its choice, which is that of `choices`
    unless another beats it.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._nodes = Nodes(model)
        self._values = np.empty(model.state_count + model.node_count)
        self._choices = (
            unsigned(model.choice_starts),
            unsigned(model.choice_nodes),
            model.expected_rewards,
            float(model.criterion.discount),
        )

    def __call__(self, values: Floats, choices: Indices) -> tuple[Floats, Indices]:
        """Back up all states from the same values. One with choice -1 gets its terminal value."""
        model = self._model
        self._values[: model.state_count] = values
        if values.any():
            self._nodes.average(self._values)
        else:
            self._values[:] = 0.0
        best, choices = model.terminal_values.copy(), choices.copy()
        node_values = self._values[model.state_count :]
        maximize = partial(_maximize, *self._choices, node_values, best, choices)
        in_slices(maximize, model.choice_starts, 0, model.state_count)
        return best, choices

    def sweep(
        self, values: Floats, choices: Indices, order: Unsigned | None = None, *, backward: bool
    ) -> tuple[Floats, Indices]:
        """Back up the states in turn, each from the latest values, with self-loops solved out.

        A state with choice -1 keeps its value. At discount 1, a choice that only loops is worth
        an infinity, and is passed over if it pays nothing.
        """
        model, choices = self._model, choices.copy()
        self._values[: model.state_count] = values
        if self.reads_means:
            self._nodes.average(self._values)
        _sweep(
            *self._choices,
            complement(model.criterion.discount),
            unsigned(model.outcome_starts),
            unsigned(model.outcome_targets),
            model.outcome_probabilities,
            widest_in_place(model),
            backward,
            self._values,
            choices,
        )
        return self._values[: model.state_count].copy(), choices

    @cached_property
    def reads_means(self) -> bool:
        model, widest = self._model, widest_in_place(self._model)
        if widest >= len(model.outcome_targets):
            return len(model.layer_starts) > 2
        return len(model.layer_starts) > 2 or bool(np.diff(model.outcome_starts).max() > widest)


def first_choices(model: Model) -> Indices:
    """The policy that takes the first action of each state."""
    return np.where(model.is_terminal, np.int32(-1), model.choice_starts[:-1])
