"""The second search, which fills a model's arrays in their final order."""

import math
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
    """The arrays, the layers' starts and the labels. `counts` are the first search's tables."""
    search = Search(plan)
    layers = _layers(plan)
    private = layers.get(math.inf, [])
    nodes, outcomes, layer_starts, ends = 0, 0, [0], {}
    for numbers in layers.values():
        for number in numbers:
            row = search.tables[number]
            row[op.COUNTER] = numbers[0] if numbers is private else number
            row[[op.SIZE, op.OPENED, op.OUTCOMES]] = nodes, nodes, outcomes
            nodes += counts[number, op.SIZE]
            outcomes = ends[row[op.COUNTER]] = outcomes + counts[number, op.OUTCOMES]
        layer_starts += [nodes] if nodes > layer_starts[-1] else []
    pays = any(stage.role == op.DRAW and stage.reward.size for stage in plan.stages)
    search.start_with(states, blank_record(len(states), choices, nodes, outcomes, pays))
    while not search.is_finished:
        search.advance()
        progress.report(f"Building: {search.tally[op.NEXT_STATE] / len(states):.0%}")
    assert all(search.tables[counter, op.OUTCOMES] == end for counter, end in ends.items())
    if len(plan.rules.actions) > 1:
        lanes = search.program.registers.shape[1]
        _sort_by_state(search.record, int(counts[private, op.SIZE].sum()), lanes)
    return search.record, np.array(layer_starts, np.int32), search.labels


def _layers(plan: Plan) -> dict[float, list[int]]:
    """The tables of nodes: first the private ones, then the others by the draws still to come."""
    layers: dict[float, list[int]] = {}
    for number, table in enumerate(plan.tables):
        if table.draws_left:
            layers.setdefault(math.inf if table.is_private else table.draws_left, []).append(number)
    return dict(sorted(layers.items(), reverse=True))


def _sort_by_state(record: op.Record, private: int, lanes: int) -> None:
    """A batch of states is recorded an action at a time. Private nodes move with their choices."""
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
