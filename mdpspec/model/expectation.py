"""Averages over chance nodes, each node once."""

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Floats, Indices
from mdpspec.model.model import Model

NO_REWARDS = np.zeros(0)


@kernel
def _average_nodes(
    starts: Indices, targets: Indices, probabilities: Floats, rewards: Floats, values: Floats
) -> None:
    node_count = len(starts) - 1
    state_count = len(values) - node_count
    for node in range(node_count - 1, -1, -1):
        total = 0.0
        for outcome in range(starts[node], starts[node + 1]):
            reward = rewards[outcome] if len(rewards) else 0.0
            total += probabilities[outcome] * (reward + values[targets[outcome]])
        values[state_count + node] = total


def expected(model: Model, state_values: Floats, outcome_rewards: Floats = NO_REWARDS) -> Floats:
    """For each choice, the mean value of the next state, plus any rewards met on the way."""
    values = np.concatenate([state_values, np.empty(model.node_count)])
    _average_nodes(
        model.outcome_starts,
        model.outcome_targets,
        model.outcome_probabilities,
        outcome_rewards,
        values,
    )
    return values[model.state_count :][model.choice_nodes]


def expected_rewards(model: Model) -> Floats:
    if not len(model.outcome_rewards):
        return model.choice_rewards
    later = expected(model, np.zeros(model.state_count), model.outcome_rewards)
    return model.choice_rewards + later
