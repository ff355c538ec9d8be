"""Seeded random models, built straight as arrays, and the dense matrices that they stand for."""

import numpy as np

from mdpspec.model.arrays import starts_of
from mdpspec.model.model import Model
from mdpspec.model.names import Action, NumberedStates


def random_model(seed, criterion, *, states=5, actions=3, layers=1, rewards=range(-3, 4)):
    """Probabilities are eighths and rewards whole, so fractions hold them exactly.

    With more than one layer, choices share chance nodes and nodes lead to nodes.
    """
    rng = np.random.default_rng(seed)
    offered = rng.integers(1, actions + 1, states) * (rng.random(states) > 0.2)
    offered[0] = max(offered[0], 1)
    choices = int(offered.sum())
    layer_starts = starts_of(np.array([choices] if layers == 1 else [states] * layers))
    nodes = int(layer_starts[-1])
    targets, probabilities, widths = [], [], rng.integers(1, 4, nodes)
    for node, width in enumerate(widths):
        later = states + np.arange(layer_starts[layer_starts > node][0], nodes)
        targets += list(rng.choice(np.concatenate([np.arange(states), later]), width))
        cuts = np.sort(rng.choice(np.arange(1, 8), width - 1, replace=False))
        probabilities += list(np.diff([0, *cuts, 8]) / 8)

    def paid(count):
        return rng.choice(rewards, count).astype(float)

    terminal_values = paid(states) * (offered == 0)
    return Model(
        criterion=criterion,
        states=NumberedStates(states),
        actions=[Action(f"a{action}") for action in range(actions)],
        choice_starts=starts_of(offered),
        choice_actions=np.concatenate([np.arange(count) for count in offered]).astype(np.int32),
        choice_rewards=paid(choices),
        choice_nodes=np.int32(np.arange(choices) if layers == 1 else rng.choice(nodes, choices)),
        outcome_starts=starts_of(widths),
        outcome_targets=np.array(targets, np.int32),
        outcome_probabilities=np.array(probabilities),
        outcome_rewards=paid(len(targets) if seed % 2 else 0),
        layer_starts=layer_starts,
        start_probabilities=(offered > 0) / np.count_nonzero(offered),
        terminal_values=terminal_values,
        final_values=np.where(offered == 0, terminal_values, paid(states)),
    )


def dense(model):
    """For each choice, the probability of each next state and the mean reward."""
    count = model.state_count
    reach = np.vstack([np.eye(count), np.zeros((model.node_count, count))])
    earned = np.zeros(len(reach))
    for node in reversed(range(model.node_count)):
        for outcome in range(model.outcome_starts[node], model.outcome_starts[node + 1]):
            target, chance = model.outcome_targets[outcome], model.outcome_probabilities[outcome]
            reward = model.outcome_rewards[outcome] if len(model.outcome_rewards) else 0
            reach[count + node] += chance * reach[target]
            earned[count + node] += chance * (reward + earned[target])
    rows = count + model.choice_nodes
    return reach[rows], model.choice_rewards + earned[rows]
