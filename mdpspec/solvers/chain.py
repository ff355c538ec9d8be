"""A policy's equations, `values = rewards + discount * mean next value`, packed for sweeps."""

from dataclasses import dataclass

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Flags, Floats, Indices, Unsigned, entries_of, starts_of
from mdpspec.model.model import Model
from mdpspec.solvers.rounding import complement
from mdpspec.solvers.slices import unsigned

# A state's row holds its own copy of a shared node up to this wide, so sweeps see fresh values.
WIDEST_COPIED = 12


@kernel
def _pack_states(
    choices: Indices,
    choice_nodes: Unsigned,
    outcome_starts: Unsigned,
    outcome_targets: Unsigned,
    probabilities: Floats,
    widest: int,
    discount: float,
    stopping: float,
    starts: Unsigned,
    targets: Unsigned,
    weights: Floats,
    scales: Floats,
) -> None:
    state_count, entry = len(choices), 0
    for state in range(state_count):
        scale = 1.0
        if choices[state] >= 0:
            node = choice_nodes[choices[state]]
            first, last = outcome_starts[node], outcome_starts[node + 1]
            if last - first > widest:
                targets[entry], weights[entry] = state_count + node, discount
                entry += 1
            else:
                # Summing what leaves, instead of taking what stays from 1, cancels nothing.
                leaving = 0.0
                for outcome in range(first, last):
                    if outcome_targets[outcome] != state:
                        leaving += probabilities[outcome]
                scale = 1 / (stopping + discount * leaving)
                for outcome in range(first, last):
                    if outcome_targets[outcome] != state:
                        targets[entry] = outcome_targets[outcome]
                        weights[entry] = discount * scale * probabilities[outcome]
                        entry += 1
        starts[state + 1], scales[state] = entry, scale


@kernel
def _mark_used(
    state_targets: Unsigned, starts: Unsigned, targets: Unsigned, used: Flags, last: int
) -> None:
    """Mark what the states' rows lead to, by way of the nodes before `last`."""
    state_count = len(used) - (len(starts) - 1)
    for target in state_targets:
        used[target] = True
    for node in range(last):
        if used[state_count + node]:
            for outcome in range(starts[node], starts[node + 1]):
                used[targets[outcome]] = True


@kernel
def _average_nodes(
    nodes: Unsigned,
    starts: Unsigned,
    targets: Unsigned,
    probabilities: Floats,
    values: Floats,
    node_values: Floats,
) -> None:
    for node in nodes:
        total = 0.0
        for outcome in range(starts[node], starts[node + 1]):
            total += probabilities[outcome] * values[targets[outcome]]
        node_values[node] = total


@kernel
def _sweep_states(
    starts: Unsigned,
    targets: Unsigned,
    weights: Floats,
    constants: Floats,
    values: Floats,
    backward: bool,
) -> None:
    count = len(constants)
    for place in range(count):
        state = count - 1 - place if backward else place
        total = constants[state]
        for entry in range(starts[state], starts[state + 1]):
            total += weights[entry] * values[targets[entry]]
        values[state] = total


@dataclass(frozen=True, eq=False)
class Chain:
    """A row for each state, with its self-loop solved out; wide shared nodes stay in the model.

    The equation of state s is `values[s] = scales[s] * reward + weights @ values[targets]`.
    At discount 1, the policy must reach a state without a choice.
    """

    model: Model
    starts: Unsigned
    targets: Unsigned
    weights: Floats
    scales: Floats
    nodes: Unsigned  # those that the rows lead to, each after all that it leads to

    @staticmethod
    def of(model: Model, choices: Indices) -> "Chain":
        """The chain of a policy. A state whose choice is -1 is worth just its reward."""
        widest = len(model.outcome_targets) if model.is_flat else WIDEST_COPIED
        taken = model.choice_nodes[choices[choices >= 0]]
        widths = model.outcome_starts[taken + 1] - model.outcome_starts[taken]
        room = np.minimum(widths, widest).sum()
        starts, scales = np.zeros(len(choices) + 1, np.uint32), np.empty(len(choices))
        targets, weights = np.empty(room, np.uint32), np.empty(room)
        outcomes = unsigned(model.outcome_starts), unsigned(model.outcome_targets)
        discount = float(model.criterion.discount)
        _pack_states(
            *(choices, unsigned(model.choice_nodes), *outcomes, model.outcome_probabilities),
            *(widest, discount, complement(discount), starts, targets, weights, scales),
        )
        targets, weights = targets[: starts[-1]], weights[: starts[-1]]
        nodes = np.zeros(0, np.uint32)
        if not model.is_flat:
            used = np.zeros(model.state_count + model.node_count, np.bool_)
            _mark_used(targets, *outcomes, used, int(model.layer_starts[:-1].max(initial=0)))
            nodes = np.flatnonzero(used[model.state_count :])[::-1].astype(np.uint32)
        return Chain(model, starts, targets, weights, scales, nodes)

    def new_values(self) -> Floats:
        """Zeros for the states, and room after them for the nodes that a sweep needs."""
        return np.zeros(len(self.scales) + (self.model.node_count if len(self.nodes) else 0))

    def sweep(self, constants: Floats, values: Floats, backward: bool) -> None:
        """One Gauss-Seidel sweep, in place. `constants` are the rewards times `scales`."""
        if len(self.nodes):
            model = self.model
            _average_nodes(
                self.nodes,
                unsigned(model.outcome_starts),
                unsigned(model.outcome_targets),
                model.outcome_probabilities,
                values,
                values[model.state_count :],
            )
        _sweep_states(self.starts, self.targets, self.weights, constants, values, backward)

    def square_rows(self) -> tuple[Indices, Indices, Floats]:
        """Starts, columns and weights of one matrix over the states and then the used nodes."""
        model, count = self.model, len(self.scales)
        nodes = self.nodes.astype(np.int32)
        outcomes = entries_of(model.outcome_starts, nodes)
        places = np.arange(count + (model.node_count if len(nodes) else 0), dtype=np.int32)
        places[count + nodes] = count + np.arange(len(nodes))
        widths = model.outcome_starts[nodes + 1] - model.outcome_starts[nodes]
        return (
            starts_of(np.concatenate([np.diff(self.starts), widths])),
            places[np.concatenate([self.targets.view(np.int32), model.outcome_targets[outcomes]])],
            np.concatenate([self.weights, model.outcome_probabilities[outcomes]]),
        )


def policy_rewards(model: Model, choices: Indices) -> Floats:
    """The mean reward of each state's choice, and the value of a terminal state."""
    rewards = model.terminal_values.copy()
    acting = choices >= 0
    rewards[acting] = model.expected_rewards[choices[acting]]
    return rewards
