"""The second search, which fills a model's arrays in their final order."""

from bisect import bisect_left

import numpy as np

from mdpspec import progress
from mdpspec.build import machine as op
from mdpspec.build.exploring.plan import Plan
from mdpspec.build.exploring.search import Search, blank_record
from mdpspec.model.arrays import Floats, Indices, entries_of, starts_of

CHOICES_AT_ONCE = 2**15


def recorded(
    plan: Plan, states: Floats, choices: int, counts: op.Longs
) -> tuple[op.Record, Indices, Floats]:
    """The arrays, where each layer starts, and the labels. `counts` are the first search's tables.

    Nodes that belong to one choice come first; the others follow, by the draws still to come.
    """
    search = Search(plan)
    layers: dict[float, list[int]] = {}
    for number, table in enumerate(plan.tables):
        if table.draws_left:
            layers.setdefault(np.inf if table.is_private else table.draws_left, []).append(number)
    nodes, outcomes, layer_starts, ends = 0, 0, [0], {}
    for depth, numbers in sorted(layers.items(), reverse=True):
        for number in numbers:
            counter = numbers[0] if np.isinf(depth) else number
            search.tables[number, [op.COUNTER, op.SIZE, op.OPENED, op.OUTCOMES]] = (
                counter,
                nodes,
                nodes,
                outcomes,
            )
            nodes, outcomes = (
                nodes + counts[number, op.SIZE],
                outcomes + counts[number, op.OUTCOMES],
            )
            ends[counter] = outcomes
        layer_starts += [nodes] if nodes > layer_starts[-1] else []
    pays = any(stage.role == op.DRAW and stage.reward.size for stage in plan.stages)
    search.start_with(states, blank_record(len(states), choices, nodes, outcomes, pays))
    for _ in search.rounds():
        progress.report(f"Building: {search.tally[op.NEXT_STATE] / len(states):.0%}")
    assert all(search.tables[counter, op.OUTCOMES] == end for counter, end in ends.items())
    if len(plan.rules.actions) > 1:
        private = int(counts[layers.get(np.inf, []), op.SIZE].sum())
        _sort_by_state(search.record, private, search.program.registers.shape[1])
    return search.record, np.array(layer_starts, np.int32), search.labels


def _sort_by_state(record: op.Record, private: int, lanes: int) -> None:
    """Each batch of states was recorded an action at a time. Private nodes move with their choices."""
    states, first, first_node = record.choice_states, 0, 0
    while first < len(states):
        last_batch = int(states[min(first + CHOICES_AT_ONCE, len(states) - 1)]) // lanes
        stop = bisect_left(states, (last_batch + 1) * lanes, first)
        order = np.argsort(states[first:stop], kind="stable")
        for array in record[1:5]:
            array[first:stop] = array[first:stop].take(order)
        nodes = record.choice_nodes[first:stop]
        is_private = nodes < private
        stop_node = first_node + int(is_private.sum())
        _move_nodes(record, nodes[is_private], first_node)
        nodes[is_private] = np.arange(first_node, stop_node, dtype=np.int32)
        first, first_node = stop, stop_node


def _move_nodes(record: op.Record, nodes: Indices, first: int) -> None:
    """Put a run of nodes, which begins at `first`, in this order."""
    starts = record.outcome_starts
    outcomes, begin = entries_of(starts, nodes), starts[first]
    for array in record[6:]:
        if len(array):
            array[begin : begin + len(outcomes)] = array.take(outcomes)
    starts[first : first + len(nodes) + 1] = begin + starts_of(starts[nodes + 1] - starts[nodes])
