"""Maximal end components: the sets of states that some policy can tour for ever.

Each round splits the graph into strong components and closes every choice that may cross between
them. Rounds alone would peel a long corridor one cell at a time, so a state that loses a choice
looks around briefly, and a small closed set is split off at once.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Flags, Floats, Indices, owners_of, starts_of
from mdpspec.model.model import Model
from mdpspec.solvers.approach import reversed_rows
from mdpspec.solvers.graphs.graph import Graph, graph_of, owning
from mdpspec.solvers.graphs.strong import NONE, strong_components

MOST_EDGES_LOOKED_AT = 200


@dataclass(frozen=True, eq=False)
class Components:
    labels: Indices  # of each state, from 0 up; `NONE` outside every component
    inside: Flags  # the choices that surely stay in their component

    @cached_property
    def members(self) -> Indices:
        return np.flatnonzero(self.labels != NONE).astype(np.int32)

    @cached_property
    def count(self) -> int:
        return int(self.labels.max(initial=NONE)) + 1

    @cached_property
    def firsts(self) -> Indices:
        """The first state of each component."""
        firsts = np.full(self.count, len(self.labels), np.int32)
        np.minimum.at(firsts, self.labels[self.members], self.members)
        return firsts

    def holding(self, states: Flags) -> Flags:
        """Which components hold one of these states."""
        return np.bincount(self.labels[states] + 1, minlength=self.count + 1)[1:] > 0

    def spread(self, numbers: np.ndarray) -> np.ndarray:
        """For each state the number or flag of its component, and 0 outside."""
        return np.append(numbers, np.zeros(1, numbers.dtype))[self.labels]

    def only(self, model: Model, kept: Flags) -> "Components":
        is_kept = self.spread(kept)
        return _numbered(self.labels, is_kept, self.inside & is_kept[model.choice_states])


def bests(labels: Indices, scores: Floats) -> Indices:
    """For each label from 0 up, the first place of its highest score."""
    highest = np.full(labels.max(initial=NONE) + 1, -np.inf)
    np.fmax.at(highest, labels, scores)
    places = np.flatnonzero(~(scores < highest[labels])).astype(np.int32)
    firsts = np.full(len(highest), len(labels), np.int32)
    np.minimum.at(firsts, labels[places], places)
    return firsts


def _numbered(labels: Indices, is_member: Flags, inside: Flags) -> Components:
    is_used = np.zeros(labels.max(initial=0) + 1, np.int32)
    is_used[labels[is_member]] = 1
    return Components(np.where(is_member, starts_of(is_used)[labels], np.int32(NONE)), inside)


def incoming_edges(targets: Indices, count: int) -> tuple[Indices, Indices]:
    """Compressed rows of the edges into each vertex."""
    singly = np.arange(len(targets) + 1, dtype=np.int32)
    return reversed_rows(singly, targets, np.ones(len(targets), np.bool_), count)


@kernel
def _closed_set(
    starts: Indices,
    targets: Indices,
    is_open: Flags,
    offered: Indices,
    root: int,
    is_seen: Flags,
    found: Indices,
) -> int:
    """Put all that `root` reaches in `found` and count it, or give 0 if that is too much."""
    found[0], is_seen[root] = root, True
    head, size, allowance = 0, 1, MOST_EDGES_LOOKED_AT
    while head < size:
        vertex = found[head]
        allowance -= (
            offered[vertex] if vertex < len(offered) else starts[vertex + 1] - starts[vertex]
        )
        if allowance < 0:
            break
        for edge in range(starts[vertex], starts[vertex + 1]):
            if is_open[edge] and not is_seen[targets[edge]]:
                found[size], is_seen[targets[edge]] = targets[edge], True
                size += 1
        head += 1
    for place in range(size):
        is_seen[found[place]] = False
    return size if head == size else 0


@kernel
def _sever(
    starts: Indices,
    targets: Indices,
    sources: Indices,
    incoming_starts: Indices,
    incoming: Indices,
    entered: Indices,
    offered: Indices,
    is_open: Flags,
    labels: Indices,
) -> None:
    """Close the choices that may cross a border, given the vertices `entered` across one.

    `offered` counts each state's open choices. A node that crosses, and a state without a choice,
    get the label `NONE`.
    """
    count, state_count = len(labels), len(offered)
    moved, suspects = np.empty(2 * count, np.int32), np.empty(state_count, np.int32)
    is_suspect, is_seen = np.zeros(state_count, np.bool_), np.zeros(count, np.bool_)
    moved[: len(entered)] = entered
    height, suspect_count, fresh = len(entered), 0, count
    while height or suspect_count:
        if not height:
            suspect_count -= 1
            state = suspects[suspect_count]
            is_suspect[state] = False
            if labels[state] != NONE:
                height = _closed_set(starts, targets, is_open, offered, state, is_seen, moved)
                for place in range(height):
                    labels[moved[place]] = fresh
                fresh += 1
            continue
        height -= 1
        vertex = moved[height]
        for place in range(incoming_starts[vertex], incoming_starts[vertex + 1]):
            edge = incoming[place]
            source = sources[edge]
            if not is_open[edge] or labels[source] == NONE or labels[source] == labels[vertex]:
                continue
            if source < state_count:
                is_open[edge] = False
                offered[source] -= 1
            if source >= state_count or not offered[source]:
                labels[source], moved[height] = NONE, source
                height += 1
            elif not is_suspect[source]:
                suspects[suspect_count], is_suspect[source] = source, True
                suspect_count += 1


def end_components(model: Model, allowed: Flags | None = None) -> Components:
    """The maximal end components that the allowed choices make."""
    if allowed is not None and not allowed.any():
        return Components(np.full(model.state_count, NONE, np.int32), allowed)
    graph = graph_of(model)
    sources = owners_of(graph.starts)
    is_open = np.ones(len(graph.targets), np.bool_)
    inside = is_open[: model.choice_count]
    inside[:] = True if allowed is None else allowed
    incoming = None
    while True:
        is_member = owning(model, inside)
        labels = strong_components(graph, is_open, is_member)
        origins = labels[sources]
        crossing = is_open & (origins != NONE) & (origins != labels[graph.targets])
        if not crossing.any():
            return _numbered(labels[: model.state_count], is_member, inside)
        incoming = incoming or incoming_edges(graph.targets, len(labels))
        is_entered = np.zeros(len(labels), np.bool_)
        is_entered[graph.targets[crossing]] = True
        offered = np.bincount(model.choice_states[inside], minlength=model.state_count)
        entered = np.flatnonzero(is_entered).astype(np.int32)
        _sever(*graph, sources, *incoming, entered, offered.astype(np.int32), is_open, labels)


def closed_classes(graph: Graph, states: Flags) -> Components:
    """The strong components of a chain that no edge leaves, among its first vertices, `states`."""
    labels = strong_components(graph, np.ones(len(graph.targets), np.bool_), states)
    origins = np.repeat(labels, np.diff(graph.starts))
    is_left = np.zeros(len(labels) + 1, np.bool_)
    is_left[origins[origins != labels[graph.targets]]] = True
    is_member = ~is_left[labels[: len(states)]] & states
    return _numbered(labels[: len(states)], is_member, is_member)
