"""Working copies of a model in which a sweep carries values further. They keep its expectations."""

from dataclasses import replace

import numpy as np

from mdpspec.model.arrays import Indices, entries_of, starts_of
from mdpspec.model.model import Model
from mdpspec.solvers.nodes import Nodes

MOST_GROWTH_BY_MERGING = 4
SAMPLED_CHOICES = 1_000
NEAR_SHARE = 0.125  # of all states: how far apart in their numbering two may be and count as near


def in_one_layer(model: Model) -> Model:
    """The same expectations with a node for each choice, if that takes little more room."""
    count, starts = model.state_count, model.outcome_starts
    if len(model.layer_starts) <= 2:
        return model
    paths = np.ones(count + model.node_count)
    Nodes(replace(model, outcome_probabilities=np.ones(len(model.outcome_targets)))).average(paths)
    widths = paths[count + model.choice_nodes]
    if widths.sum() > min(MOST_GROWTH_BY_MERGING * model.stored_outcomes, model.limits.outcomes):
        return model
    targets, probabilities = count + model.choice_nodes, np.ones(model.choice_count)
    while (is_node := targets >= count).any():
        nodes = targets[is_node] - count
        outcomes, copies = entries_of(starts, nodes), np.ones(len(targets), np.int32)
        copies[is_node] = starts[nodes + 1] - starts[nodes]
        targets, probabilities = targets.repeat(copies), probabilities.repeat(copies)
        is_node = is_node.repeat(copies)
        targets[is_node] = model.outcome_targets[outcomes]
        probabilities[is_node] *= model.outcome_probabilities[outcomes]
    return replace(
        model,
        choice_rewards=model.expected_rewards,
        choice_nodes=np.arange(model.choice_count, dtype=np.int32),
        outcome_starts=starts_of(widths.astype(np.int32)),
        outcome_targets=targets,
        outcome_probabilities=probabilities,
        outcome_rewards=np.zeros(0),
        layer_starts=np.array([0, model.choice_count], np.int32),
    )


def is_scattered(model: Model) -> bool:
    """Whether most steps of a one-layer model lead far away in the numbering of its states."""
    if not model.choice_count:
        return False
    choices = np.linspace(0, model.choice_count - 1, SAMPLED_CHOICES).astype(np.int32)
    states = np.searchsorted(model.choice_starts, choices, side="right") - 1
    firsts, lasts = (model.outcome_starts[model.choice_nodes[choices] + end] for end in (0, 1))
    distances = np.abs(model.outcome_targets[firsts + choices % (lasts - firsts)] - states)
    far = np.count_nonzero(distances > NEAR_SHARE * model.state_count)
    return bool(2 * far > np.count_nonzero(distances))


def renumbered(model: Model, order: Indices) -> tuple[Model, Indices]:
    """The states in this order, and the old number of each choice. Names are left behind."""
    origins = entries_of(model.choice_starts, order)
    places = np.arange(model.state_count + model.node_count, dtype=np.int32)
    places[order] = np.arange(model.state_count)
    nodes, starts = model.choice_nodes[origins], model.outcome_starts
    targets, probabilities = places[model.outcome_targets], model.outcome_probabilities
    if model.is_flat:
        outcomes = entries_of(starts, nodes)
        targets, probabilities = targets[outcomes], probabilities[outcomes]
        nodes, starts = model.choice_nodes, starts_of(np.diff(starts)[nodes])
    copy = replace(
        model,
        choice_starts=starts_of(np.diff(model.choice_starts)[order]),
        choice_rewards=model.expected_rewards[origins],
        choice_nodes=nodes,
        outcome_starts=starts,
        outcome_targets=targets,
        outcome_probabilities=probabilities,
        outcome_rewards=np.zeros(0),
        terminal_values=model.terminal_values[order],
    )
    return copy, origins
