"""The Markov chain of a policy, as a model that offers one choice a state."""

from dataclasses import replace

import numpy as np

from mdpspec.model.arrays import Flags, Floats, Indices, entries_of, starts_of
from mdpspec.model.model import Model
from mdpspec.model.names import Action, NumberedStates


def restricted(model: Model, choices: Indices) -> Model:
    """`model` with only these choices, and only the chance nodes that they lead to."""
    taken = choices[choices >= 0]
    return _without_unused_nodes(
        replace(
            model,
            choice_starts=starts_of((choices >= 0).astype(np.int32)),
            choice_actions=model.choice_actions[taken],
            choice_rewards=model.choice_rewards[taken],
            choice_nodes=model.choice_nodes[taken],
            policies={},
        )
    )


def randomised(model: Model, weights: Floats) -> Model:
    """`model` with each state's choice left to chance: one more layer of nodes, in front."""
    taken = np.flatnonzero(weights > 0)
    acting = ~model.is_terminal
    added = np.count_nonzero(acting)
    widths = np.bincount(model.choice_states[taken], minlength=model.state_count)[acting]
    old_targets, old_rewards = model.outcome_targets, model.outcome_rewards
    targets = np.concatenate([model.state_count + model.choice_nodes[taken], old_targets])
    targets[targets >= model.state_count] += added
    return _without_unused_nodes(
        replace(
            model,
            actions=[Action("random")],
            choice_starts=starts_of(acting.astype(np.int32)),
            choice_actions=np.zeros(added, np.int32),
            choice_rewards=np.zeros(added),
            choice_nodes=np.arange(added, dtype=np.int32),
            outcome_starts=starts_of(np.concatenate([widths, np.diff(model.outcome_starts)])),
            outcome_targets=targets,
            outcome_probabilities=np.concatenate([weights[taken], model.outcome_probabilities]),
            outcome_rewards=np.concatenate(
                [
                    model.choice_rewards[taken],
                    old_rewards if len(old_rewards) else np.zeros(len(old_targets)),
                ]
            ),
            layer_starts=np.append(0, model.layer_starts + added).astype(np.int32),
            policies={},
        )
    )


def with_openings(model: Model, openings: Indices) -> Model:
    """`model` with one more state for each of these choices, which offers just that choice."""
    added, count = len(openings), model.state_count
    every = np.concatenate([np.arange(model.choice_count), openings])
    return replace(
        model,
        states=NumberedStates(count + added),
        choice_starts=starts_of(np.append(np.diff(model.choice_starts), np.ones(added, np.int32))),
        choice_actions=model.choice_actions[every],
        choice_rewards=model.choice_rewards[every],
        choice_nodes=model.choice_nodes[every],
        outcome_targets=model.outcome_targets + np.int32(added) * (model.outcome_targets >= count),
        start_probabilities=np.pad(model.start_probabilities, (0, added)),
        terminal_values=np.pad(model.terminal_values, (0, added)),
        final_values=np.pad(model.final_values, (0, added)),
        policies={},
    )


def with_drawn_start(model: Model) -> Model:
    """`model` with one more state, its only start, whose one choice draws the old start state."""
    wider = with_openings(model, np.zeros(1, np.int32))
    starts = np.flatnonzero(model.start_probabilities).astype(np.int32)
    rewards = model.outcome_rewards
    return replace(
        wider,
        choice_rewards=np.append(model.choice_rewards, 0.0),
        choice_nodes=np.append(model.choice_nodes, np.int32(model.node_count)),
        outcome_starts=starts_of(np.append(np.diff(model.outcome_starts), np.int32(len(starts)))),
        outcome_targets=np.append(wider.outcome_targets, starts),
        outcome_probabilities=np.append(
            model.outcome_probabilities, model.start_probabilities[starts]
        ),
        outcome_rewards=np.pad(rewards, (0, len(starts))) if len(rewards) else rewards,
        layer_starts=np.append(model.layer_starts[:-1], np.int32(model.node_count + 1)),
        start_probabilities=np.append(np.zeros(model.state_count), 1.0),
    )


def _without_unused_nodes(model: Model) -> Model:
    used = _used_nodes(model)
    if used.all():
        return model
    nodes = np.flatnonzero(used)
    outcomes = entries_of(model.outcome_starts, nodes)
    used_before = starts_of(used.astype(np.int32))
    targets = model.outcome_targets[outcomes]
    if len(model.layer_starts) > 2:
        inner = targets >= model.state_count
        targets[inner] = model.state_count + used_before[targets[inner] - model.state_count]
    rewards = model.outcome_rewards
    return replace(
        model,
        choice_nodes=used_before[model.choice_nodes],
        outcome_starts=starts_of(model.outcome_starts[nodes + 1] - model.outcome_starts[nodes]),
        outcome_targets=targets,
        outcome_probabilities=model.outcome_probabilities[outcomes],
        outcome_rewards=rewards[outcomes] if len(rewards) else rewards,
        layer_starts=np.unique(used_before[model.layer_starts]),
    )


def _used_nodes(model: Model) -> Flags:
    used = np.zeros(model.node_count, np.bool_)
    used[model.choice_nodes] = True
    for first, stop in zip(model.layer_starts[:-2], model.layer_starts[1:-1], strict=True):
        nodes = first + np.flatnonzero(used[first:stop])
        targets = model.outcome_targets[entries_of(model.outcome_starts, nodes)]
        used[targets[targets >= model.state_count] - model.state_count] = True
    return used
