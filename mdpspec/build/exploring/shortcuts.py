"""Removes the chance nodes that leave nothing to chance."""

import numpy as np

from mdpspec.build.machine import Record
from mdpspec.model.arrays import Indices, starts_of


def without_sure_nodes(record: Record, layer_starts: Indices) -> tuple[Record, Indices]:
    """Whatever led to a node of one outcome leads to that outcome's target instead. Such a node
    stays only between a choice and a state.
    """
    starts, targets, rewards = record.outcome_starts, record.outcome_targets, record.outcome_rewards
    lengths, state_count = np.diff(starts), len(record.start_weights)
    is_sure = lengths == 1
    record.outcome_probabilities[starts[:-1][is_sure]] = 1
    if len(layer_starts) <= 2 or not is_sure.any():
        return record, layer_starts
    skips = np.concatenate([np.zeros(state_count, bool), is_sure])
    for first, stop in zip(layer_starts[-2::-1], layer_starts[:0:-1], strict=True):
        outcomes = starts[first] + np.flatnonzero(skips[targets[starts[first] : starts[stop]]])
        onward = starts[targets[outcomes] - state_count]
        targets[outcomes] = targets[onward]
        if len(rewards):
            rewards[outcomes] += rewards[onward]
    choices = np.flatnonzero(is_sure[record.choice_nodes])
    choices = choices[targets[starts[record.choice_nodes[choices]]] >= state_count]
    onward = starts[record.choice_nodes[choices]]
    record.choice_nodes[choices] = targets[onward] - state_count
    if len(rewards):
        record.choice_rewards[choices] += rewards[onward]
    is_kept = ~is_sure
    is_kept[record.choice_nodes] = True
    before, outcome_is_kept = starts_of(is_kept.view(np.uint8)), np.repeat(is_kept, lengths)
    numbers = np.concatenate([np.arange(state_count, dtype=np.int32), state_count + before])
    return record._replace(
        choice_nodes=before[record.choice_nodes],
        outcome_starts=starts_of(lengths[is_kept]),
        outcome_targets=numbers[targets[outcome_is_kept]],
        outcome_probabilities=record.outcome_probabilities[outcome_is_kept],
        outcome_rewards=rewards[outcome_is_kept] if len(rewards) else rewards,
    ), np.unique(before[layer_starts])
