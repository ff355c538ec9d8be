"""The mean value after each chance node, for the solvers."""

from functools import partial

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Flags, Floats, Unsigned, starts_of
from mdpspec.model.model import Model
from mdpspec.solvers.slices import in_slices, is_worth_slicing, unsigned

# A sweep reads the outcomes of a shared node up to this wide itself, and so sees fresh values.
WIDEST_READ_IN_PLACE = 12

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
    for done in range(last - first):
        place = np.uint32(last - 1 - done)
        node = nodes[place] if len(nodes) else place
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
            bounds = np.searchsorted(listed, bounds).astype(np.int32)
        pairs = zip(bounds[-2::-1].tolist(), bounds[:0:-1].tolist(), strict=True)
        self._layers = [(first, last) for first, last in pairs if first < last]
        self._is_sliced = any(is_worth_slicing(self.starts, *layer) for layer in self._layers)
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
        node_values = values[self._state_count :]
        if self._is_sliced:
            for first, last in self._layers:
                in_slices(partial(self._average, values, node_values), self.starts, first, last)
        elif self._layers:
            self._average(values, node_values, 0, len(self.starts) - 1)


def outcome_indices(model: Model) -> tuple[Unsigned, Unsigned, Unsigned]:
    """Each choice's node, where each node's outcomes start, and their targets, for a kernel."""
    nodes, starts, targets = model.choice_nodes, model.outcome_starts, model.outcome_targets
    return unsigned(nodes), unsigned(starts), unsigned(targets)


def widest_in_place(model: Model) -> int:
    """How wide a choice's node may be for a sweep to read its outcomes, not its mean."""
    is_shared = 2 * model.node_count <= model.choice_count or len(model.layer_starts) > 2
    return WIDEST_READ_IN_PLACE if is_shared else len(model.outcome_targets)
