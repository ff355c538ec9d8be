"""Models with a known shape, built straight as arrays."""

from dataclasses import replace

import numpy as np

from mdpspec.model.arrays import starts_of
from mdpspec.model.criterion import Criterion
from mdpspec.model.model import Model
from mdpspec.model.names import Action, NumberedStates
from tests.random_models import random_model


def table_model(discount, targets, probabilities, rewards, endings=(), shuffled=False):
    """`targets` has shape (states, actions, outcomes); `endings` maps terminal states to values."""
    count, actions, width = np.shape(targets)
    old = np.random.default_rng(0).permutation(count) if shuffled else np.arange(count)
    new = np.argsort(old)
    terminal_values, acting = np.zeros(count), np.ones(count, bool)
    for state, value in dict(endings).items():
        terminal_values[new[state]], acting[new[state]] = value, False
    rows, choices = old[acting], int(acting.sum()) * actions
    return Model(
        criterion=Criterion(discount=discount),
        states=NumberedStates(count),
        actions=[Action(f"a{action}") for action in range(actions)],
        choice_starts=starts_of(acting * actions),
        choice_actions=np.arange(choices, dtype=np.int32) % actions,
        choice_rewards=np.broadcast_to(rewards, (count, actions))[rows].ravel().astype(float),
        choice_nodes=np.arange(choices, dtype=np.int32),
        outcome_starts=starts_of(np.full(choices, width)),
        outcome_targets=new[np.asarray(targets)[rows]].ravel().astype(np.int32),
        outcome_probabilities=np.broadcast_to(probabilities, np.shape(targets))[rows].ravel() * 1.0,
        outcome_rewards=np.zeros(0),
        layer_starts=np.array([0, choices], np.int32),
        start_probabilities=np.full(count, 1 / count),
        terminal_values=terminal_values,
        final_values=terminal_values,
    )


def corridor(length, discount, prize=1.0, shuffled=False):
    """Stay, go back or go forward, for free, with a prize at the far end."""
    cells = np.arange(length + 1)
    targets = np.stack([cells, np.maximum(cells - 1, 0), np.minimum(cells + 1, length)], 1)
    return table_model(discount, targets[:, :, None], 1, 0, {length: prize}, shuffled)


def slippery_grid(size, discount, shuffled=False):
    """Each step costs 1 on the way to the far corner. Actions 0 and 1 mirror each other."""
    x, y = np.divmod(np.arange(size * size), size)
    ways = (np.arange(4)[:, None] + [0, 1, 3]) % 4
    to_x = np.clip(x[:, None, None] + np.array([0, 1, 0, -1])[ways], 0, size - 1)
    to_y = np.clip(y[:, None, None] + np.array([1, 0, -1, 0])[ways], 0, size - 1)
    endings = {size * size - 1: 0}
    return table_model(discount, to_x * size + to_y, [0.8, 0.1, 0.1], -1, endings, shuffled)


def awkward_model(seed, criterion):
    """A tiny model whose probabilities total 1 only to rounding, with rewards of mixed sizes."""
    rng = np.random.default_rng(seed)
    model = random_model(seed, criterion, states=4, layers=1 + seed % 3)
    weights, starts = rng.random(len(model.outcome_targets)) ** 4, model.outcome_starts
    totals = np.repeat(np.add.reduceat(weights, starts[:-1]), np.diff(starts))
    unit = 10.0 ** rng.choice([-12, 0, 0, 0, 12])

    def blurred(rewards):
        return rewards * unit * rng.choice([1, 1, 0.1, 1e6], len(rewards))

    return replace(
        model,
        outcome_probabilities=weights / totals,
        choice_rewards=blurred(model.choice_rewards),
        outcome_rewards=blurred(model.outcome_rewards),
    )


def with_horizon(model, steps):
    return replace(model, criterion=replace(model.criterion, horizon=steps))
