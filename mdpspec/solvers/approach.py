"""Searches backwards from where an episode ends, through chance nodes."""

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Flags, Indices
from mdpspec.model.model import Model

UNREACHED = -1


@kernel
def reversed_rows(
    starts: Indices, targets: Indices, counted: Flags, vertex_count: int
) -> tuple[Indices, Indices]:
    """For each vertex, the rows that lead to it. Only the `counted` entries do."""
    places = np.zeros(vertex_count + 2, np.int32)
    for entry in range(len(targets)):
        if counted[entry]:
            places[targets[entry] + 2] += 1
    for vertex in range(vertex_count):
        places[vertex + 2] += places[vertex + 1]
    rows = np.zeros(places[-1], np.int32)
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            if counted[entry]:
                rows[places[targets[entry] + 1]] = row
                places[targets[entry] + 1] += 1
    return places, rows


@kernel
def _search(
    state_starts: Indices,
    states: Indices,
    node_starts: Indices,
    nodes: Indices,
    goals: Indices,
    state_count: int,
    steps: Indices,
) -> None:
    queue, stack = np.zeros(state_count, np.int32), np.zeros(len(steps), np.int32)
    head, tail = 0, 0
    for goal in goals:
        queue[tail], steps[goal] = goal, 0
        tail += 1
    while head < tail:
        stack[0], height = queue[head], 1
        head += 1
        while height:
            height -= 1
            vertex = stack[height]
            for entry in range(node_starts[vertex], node_starts[vertex + 1]):
                node = state_count + nodes[entry]
                if steps[node] == UNREACHED:
                    stack[height], steps[node] = node, steps[vertex]
                    height += 1
            if vertex >= state_count:
                node = vertex - state_count
                for entry in range(state_starts[node], state_starts[node + 1]):
                    if steps[states[entry]] == UNREACHED:
                        queue[tail], steps[states[entry]] = states[entry], steps[vertex] + 1
                        tail += 1


def steps_to(model: Model, goals: Flags, allowed: Flags) -> Indices:
    """The fewest steps in which the allowed choices may reach a goal, or `UNREACHED`.

    The states come first, then the chance nodes.
    """
    steps = np.full(model.state_count + model.node_count, UNREACHED, np.int32)
    # In one layer, the nodes of other choices can be left out, which saves much memory.
    used = np.full(model.node_count, len(model.layer_starts) > 2)
    used[model.choice_nodes[allowed]] = True
    followed = np.repeat(used, np.diff(model.outcome_starts))
    _search(
        *reversed_rows(model.choice_starts, model.choice_nodes, allowed, model.node_count),
        *reversed_rows(model.outcome_starts, model.outcome_targets, followed, len(steps)),
        np.flatnonzero(goals).astype(np.int32),
        model.state_count,
        steps,
    )
    return steps


def with_progress(model: Model, choices: Indices, tied: Flags, goals: Flags) -> Indices:
    """Where `choices` never reach a goal and tied ones can, take the first that comes nearer."""
    taken = np.zeros(model.choice_count, np.bool_)
    taken[choices[choices >= 0]] = True
    if not goals.any() or np.count_nonzero(tied) == np.count_nonzero(taken):
        return choices
    arriving = steps_to(model, goals, taken)[: model.state_count] != UNREACHED
    if arriving.all():
        return choices
    steps = steps_to(model, arriving, tied)
    candidates = np.flatnonzero(tied)[::-1]
    owners = model.choice_states[candidates]
    steps_after = steps[model.state_count + model.choice_nodes[candidates]]
    is_nearer = (steps_after != UNREACHED) & (steps_after < steps[owners])
    choices = choices.copy()
    choices[owners[is_nearer]] = candidates[is_nearer]
    return choices
