"""The mean value after each chance node, for the solvers."""

from dataclasses import replace
from functools import partial

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Flags, Floats, Unsigned, entries_of, starts_of
from mdpspec.model.model import Model
from mdpspec.solvers.slices import in_slices, unsigned

# A sweep reads the outcomes of a shared node up to this wide itself, and so sees fresh values.
WIDEST_READ_IN_PLACE = 12

MOST_GROWTH_BY_MERGING = 4

_ALL = np.zeros(0, np.uint32)
_ONE = np.uint64(1)  # keeps sums of indices unsigned


@kernel
def _average(
    starts: Unsigned,
    targets: Unsigned,
    probabilities: Floats,
    nodes: Unsigned,
    values: Floats,
    node_values: Floats,
    first: int,
    last: int,
) -> None:
    for place in range(np.uint32(first), np.uint32(last)):
        node = nodes[place] if len(nodes) else np.uint32(place)
        outcome, end = np.uint64(starts[node]), np.uint64(starts[node + _ONE])
        total = other = 0.0  # two sums, so that neither waits for the other
        while outcome + _ONE < end:
            total += probabilities[outcome] * values[targets[outcome]]
            other += probabilities[outcome + _ONE] * values[targets[outcome + _ONE]]
            outcome += _ONE + _ONE
        if outcome < end:
            total += probabilities[outcome] * values[targets[outcome]]
        node_values[node] = total + other


@kernel
def _mark_below(starts: Unsigned, targets: Unsigned, used: Flags, last: int) -> None:
    state_count = len(used) - (len(starts) - 1)
    for node in range(last):
        if used[state_count + node]:
            for outcome in range(starts[node], starts[node + 1]):
                used[targets[outcome]] = True


class Nodes:
    """All chance nodes of a model, or those listed in rising order."""

    def __init__(self, model: Model, listed: Unsigned | None = None) -> None:
        self._state_count = model.state_count
        self.listed = _ALL if listed is None else listed
        self.starts, bounds = model.outcome_starts, model.layer_starts
        if listed is not None:
            self.starts = starts_of(self.starts[listed + 1] - self.starts[listed])
            bounds = np.searchsorted(listed, bounds)
        pairs = zip(bounds[-2::-1].tolist(), bounds[:0:-1].tolist(), strict=True)
        self._layers = [(first, last) for first, last in pairs if first < last]
        outcomes = unsigned(model.outcome_starts), unsigned(model.outcome_targets)
        self._average = partial(_average, *outcomes, model.outcome_probabilities, self.listed)

    @staticmethod
    def reached(model: Model, used: Flags) -> "Nodes":
        """The nodes that are marked among the states and nodes, and all that they lead to."""
        outcomes = unsigned(model.outcome_starts), unsigned(model.outcome_targets)
        _mark_below(*outcomes, used, int(model.layer_starts[:-1].max(initial=0)))
        return Nodes(model, np.flatnonzero(used[model.state_count :]).astype(np.uint32))

    def average(self, values: Floats) -> None:
        """Fill in the values of the nodes, which follow those of the states, last layer first."""
        average = partial(self._average, values, values[self._state_count :])
        for first, last in self._layers:
            in_slices(average, self.starts, first, last)


def widest_in_place(model: Model) -> int:
    """How wide a choice's node may be for a sweep to read its outcomes, not its mean."""
    is_shared = 2 * model.node_count <= model.choice_count or len(model.layer_starts) > 2
    return WIDEST_READ_IN_PLACE if is_shared else len(model.outcome_targets)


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
        targets, probabilities, is_node = (
            np.repeat(each, copies) for each in (targets, probabilities, is_node)
        )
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
