"""Bellman backups for the solvers, at any discount up to 1."""

from functools import partial
from itertools import pairwise

import numpy as np

from mdpspec.kernels import inline_kernel, kernel
from mdpspec.model.arrays import Floats, Indices, Unsigned
from mdpspec.model.model import Model
from mdpspec.solvers.slices import in_slices, unsigned


@inline_kernel
def _average(
    starts: Unsigned, targets: Unsigned, probabilities: Floats, values: Floats, node: int
) -> float:
    total = 0.0
    for outcome in range(starts[node], starts[node + 1]):
        total += probabilities[outcome] * values[targets[outcome]]
    return total


@kernel
def _average_layer(
    starts: Unsigned,
    targets: Unsigned,
    probabilities: Floats,
    values: Floats,
    node_values: Floats,
    first: int,
    last: int,
) -> None:
    for node in range(first, last):
        node_values[node] = _average(starts, targets, probabilities, values, node)


@kernel
def _maximize(
    starts: Unsigned,
    nodes: Unsigned,
    rewards: Floats,
    node_values: Floats,
    discount: float,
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


class Backup:
    """Evaluates each chance node once, last layer first, and then each state."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._values = np.empty(model.state_count + model.node_count)
        self._node_values = self._values[model.state_count :]
        self._layers = list(pairwise(model.layer_starts.tolist()))[::-1]
        self._average_layer = partial(
            _average_layer,
            unsigned(model.outcome_starts),
            unsigned(model.outcome_targets),
            model.outcome_probabilities,
            self._values,
            self._node_values,
        )

    def __call__(self, values: Floats, choices: Indices) -> tuple[Floats, Indices]:
        """The best value of each state, and its choice; that of `choices` unless it is beaten."""
        model = self._model
        self._values[: model.state_count] = values
        for first, last in self._layers:
            in_slices(self._average_layer, model.outcome_starts, first, last)
        best, choices = model.terminal_values.copy(), choices.copy()
        maximize = partial(
            _maximize,
            unsigned(model.choice_starts),
            unsigned(model.choice_nodes),
            model.expected_rewards,
            self._node_values,
            float(model.criterion.discount),
            best,
            choices,
        )
        in_slices(maximize, model.choice_starts, 0, model.state_count)
        return best, choices


def first_choices(model: Model) -> Indices:
    """The policy that takes the first action of each state."""
    return np.where(model.is_terminal, np.int32(-1), model.choice_starts[:-1])
