"""A policy's Markov chain as one sparse matrix, over the states and the shared nodes in use."""

from dataclasses import dataclass, replace

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Flags, Floats, Indices, Unsigned, entries_of, starts_of
from mdpspec.model.model import Model
from mdpspec.solvers.graphs.ends import Components, closed_classes
from mdpspec.solvers.graphs.graph import Graph
from mdpspec.solvers.nodes import outcome_indices, widest_in_place
from mdpspec.solvers.slices import unsigned

SHORTEST_WALK, MOST_DOUBLINGS = 16, 7
MULTIPLIER, MODULUS = 48_271, 2**31 - 1  # of the minimal standard generator


@kernel
def _pack(
    choice_nodes: Unsigned,
    outcome_starts: Unsigned,
    targets: Unsigned,
    probabilities: Floats,
    widest: int,
    choices: Indices,
    starts: Indices,
    columns: Indices,
    weights: Floats,
    stays: Floats,
) -> int:
    """Fill in a row for each state, then for each node that a row leads to; count the rows."""
    count, used = len(choices), 0
    places = np.zeros(len(outcome_starts) - 1, np.int32)  # of the nodes that have a row
    for state in range(count):
        if choices[state] >= 0:
            node, first, leaving = choice_nodes[choices[state]], used, 0.0
            if np.int64(outcome_starts[node + 1] - outcome_starts[node]) > widest:
                columns[used], weights[used], leaving = count + node, 1.0, 1.0
                used += 1
            else:
                for outcome in range(outcome_starts[node], outcome_starts[node + 1]):
                    if targets[outcome] != state:
                        columns[used], weights[used] = targets[outcome], probabilities[outcome]
                        leaving += probabilities[outcome]
                        used += 1
            for entry in range(first, used):
                weights[entry] /= leaving
                stays[state] = 1 / leaving
                if columns[entry] >= count:
                    places[columns[entry] - count] = 1
        starts[state + 1] = used
    size = count
    for later in range(len(places)):
        if places[later]:
            for outcome in range(outcome_starts[later], outcome_starts[later + 1]):
                columns[used], weights[used] = targets[outcome], probabilities[outcome]
                if columns[used] >= count:
                    places[columns[used] - count] = 1
                used += 1
            places[later], starts[size + 1] = size, used
            size += 1
    for entry in range(used if size > count else 0):
        if columns[entry] >= count:
            columns[entry] = places[columns[entry] - count]
    return size


@kernel
def _drops(starts: Unsigned, columns: Unsigned, weights: Floats, values: Floats) -> Floats:
    drops = np.empty(len(values))
    for row in range(len(values)):
        value = values[row]
        total = value if starts[row] == starts[row + 1] else 0.0
        for entry in range(starts[row], starts[row + 1]):
            total += weights[entry] * (value - values[columns[entry]])
        drops[row] = total
    return drops


@kernel
def _walk(
    starts: Indices,
    columns: Indices,
    weights: Floats,
    stays: Floats,
    sizes: Indices,
    homes: Indices,
) -> None:
    """Move each of `homes` along the chain, until a long walk comes back to it."""
    draw = 1
    for group in range(len(homes)):
        row, has_returned = homes[group], False
        steps = np.maximum(np.int64(sizes[group]), SHORTEST_WALK)
        for _ in range(MOST_DOUBLINGS if sizes[group] > 1 else 0):
            homes[group], step = row, 0
            while not has_returned and (step < steps or row >= len(stays)):
                draw = draw * MULTIPLIER % MODULUS
                left = draw / MODULUS * (stays[row] if row < len(stays) else 1.0)
                step += row < len(stays)
                if left <= 1:
                    entry = starts[row]
                    while entry + 1 < starts[row + 1] and left > weights[entry]:
                        left -= weights[entry]
                        entry += 1
                    row = columns[entry]
                has_returned = row == homes[group] and 2 * step > steps
            if has_returned:
                break
            steps *= 2


@dataclass(frozen=True, eq=False)
class Moves:
    """Each row totals 1, or is empty where the chain goes no further. Self-loops are solved out,
    unless they pass through a node.
    """

    starts: Indices
    columns: Indices
    weights: Floats
    stays: Floats  # the mean length of a visit to each state; 1 where its row is empty
    is_acting: Flags  # the states that have a choice
    depth: int  # the most nodes between two states

    @staticmethod
    def of(model: Model, choices: Indices) -> "Moves":
        count, widest = len(choices), widest_in_place(model)
        widths = np.diff(model.outcome_starts)[model.choice_nodes[choices[choices >= 0]]]
        room = int(np.minimum(widths, widest).sum()) + len(model.outcome_targets)
        starts, stays = np.zeros(count + model.node_count + 1, np.int32), np.ones(count)
        columns, weights = np.empty(room, np.int32), np.empty(room)
        given = *outcome_indices(model), model.outcome_probabilities, widest, choices
        size = _pack(*given, starts, columns, weights, stays)
        depth, used = len(model.layer_starts) - 1 if size > count else 0, starts[size]
        rows = starts[: size + 1], columns[:used], weights[:used]
        return Moves(*rows, stays, choices >= 0, depth)._without_private_nodes()

    def _without_private_nodes(self) -> "Moves":
        """Nodes that nothing shares, as a random policy's are, save no entry and cause fill."""
        count = len(self.stays)
        if not self.depth or np.count_nonzero(self.columns >= count) > self.size - count:
            return self
        starts, own = self.starts[: count + 1], slice(self.starts[count])
        columns, weights = self.columns[own], self.weights[own]
        while (is_node := columns >= count).any():
            widths = np.where(is_node, np.diff(self.starts)[columns], np.int32(1))
            entries, is_new = entries_of(self.starts, columns[is_node]), np.repeat(is_node, widths)
            columns, weights = np.repeat(columns, widths), np.repeat(weights, widths)
            columns[is_new] = self.columns[entries]
            weights[is_new] *= self.weights[entries]
            starts = starts_of(widths)[starts]
        return replace(self, starts=starts, columns=columns, weights=weights, depth=0)

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def drops(self, values: Floats) -> Floats:
        """(I - moves) @ values, summed over differences so that large values cancel exactly."""
        return _drops(unsigned(self.starts), unsigned(self.columns), self.weights, values)

    def per_visit(self, rewards: Floats) -> Floats:
        """For each row, what a visit collects of the states' rewards."""
        return np.append(rewards * self.stays, np.zeros(self.size - len(rewards)))

    def with_nodes(self, values: Floats) -> Floats:
        """The states' values, followed by the means at the nodes."""
        count = len(values)
        values = np.append(values, np.zeros(self.size - count))
        for _ in range(self.depth):
            values[count:] -= self.drops(values)[count:]
        return values

    def stopping_at(self, states: Indices) -> "Moves":
        lengths = np.diff(self.starts)
        is_kept = np.ones(self.size, np.bool_)
        is_kept[states] = False
        kept = np.repeat(is_kept, lengths)
        starts = starts_of(lengths * is_kept)
        return replace(self, starts=starts, columns=self.columns[kept], weights=self.weights[kept])

    def closed_classes(self) -> Components:
        """Of the states that act. Here `inside` marks states, since each has one choice."""
        return closed_classes(Graph(self.starts, self.columns), self.is_acting)

    def homes(self, classes: Components) -> Indices:
        """A state of each class that the chain visits often."""
        homes = classes.firsts.copy()
        sizes = np.bincount(classes.labels[classes.members]).astype(np.int32)
        _walk(self.starts, self.columns, self.weights, self.stays, sizes, homes)
        return homes
