"""Bellman backups for the solvers, at any discount up to 1."""

from functools import cached_property, partial

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Flags, Floats, Indices, Unsigned
from mdpspec.model.model import Model
from mdpspec.solvers.nodes import Nodes, widest_in_place
from mdpspec.solvers.rounding import ROUNDOFF, complement, largest
from mdpspec.solvers.slices import in_slices, unsigned

# Passing over hopeless choices pays in a large model with wide rows, if most are hopeless.
NARROWEST_PRUNED = 16
FEWEST_OUTCOMES_PRUNED = 200_000
MOST_CONTENDING_SHARE = 0.4


@kernel
def _maximize(
    starts: Unsigned,
    nodes: Unsigned,
    rewards: Floats,
    discount: float,
    node_values: Floats,
    values: Floats,
    choices: Indices,
    first: int,
    last: int,
) -> None:
    for state in range(first, last):
        taken = choices[state]
        if taken < 0:
            continue
        best = rewards[taken] + discount * node_values[nodes[taken]]
        for choice in range(starts[state], starts[state + 1]):
            value = rewards[choice] + discount * node_values[nodes[choice]]
            if value > best:
                best, taken = value, choice
        values[state], choices[state] = best, taken


@kernel
def _mark_contenders(
    starts: Unsigned,
    rewards: Floats,
    discount: float,
    ceilings: Floats,
    fall: float,
    rise: float,
    choices: Indices,
    contending: Flags,
    first: int,
    last: int,
) -> None:
    for state in range(first, last):
        held = choices[state]
        floor = rewards[held] + discount * (ceilings[held] + fall) if held >= 0 else -np.inf
        for choice in range(starts[state], starts[state + 1]):
            ceilings[choice] += rise
            contending[choice] = not rewards[choice] + discount * ceilings[choice] < floor


@kernel
def _sweep(
    starts: Unsigned,
    nodes: Unsigned,
    rewards: Floats,
    discount: float,
    stopping: float,
    outcome_starts: Unsigned,
    targets: Unsigned,
    probabilities: Floats,
    widest: int,
    backward: bool,
    values: Floats,
    choices: Indices,
) -> None:
    count = len(choices)
    for place in range(count):
        state = np.uint32(count - 1 - place if backward else place)
        best, taken, held = -np.inf, choices[state], choices[state]
        if held < 0:
            continue
        for choice in range(starts[state], starts[state + 1]):
            node = nodes[choice]
            later = leaving = 0.0
            if np.int64(outcome_starts[node + 1] - outcome_starts[node]) > widest:
                later, leaving = values[count + node], 1.0
            else:
                for outcome in range(outcome_starts[node], outcome_starts[node + 1]):
                    chance = probabilities[outcome] * (targets[outcome] != state)
                    later += chance * values[targets[outcome]]
                    leaving += chance
            value = (rewards[choice] + discount * later) / (stopping + discount * leaving)
            if value > best or (value == best and choice == held):
                best, taken = value, choice
        values[state], choices[state] = best, taken


class Backup:
    """Each method returns the best value of each state and its choice, which is that of `choices`
    unless another beats it.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._nodes = Nodes(model)
        self._values = np.empty(model.state_count + model.node_count)
        self._choices = (
            unsigned(model.choice_starts),
            unsigned(model.choice_nodes),
            model.expected_rewards,
            float(model.criterion.discount),
        )
        outcomes = len(model.outcome_targets)
        is_wide = outcomes > max(NARROWEST_PRUNED * model.choice_count, FEWEST_OUTCOMES_PRUNED)
        self._is_worth_pruning = is_wide and model.is_flat
        self._best: Indices | None = None  # the last backup's choices, while pruning

    def __call__(self, values: Floats, choices: Indices) -> tuple[Floats, Indices]:
        """Back up all states from the same values. One with choice -1 gets its terminal value."""
        model = self._model
        self._update_nodes(values)
        best, choices = model.terminal_values.copy(), choices.copy()
        node_values = self._values[model.state_count :]
        maximize = partial(_maximize, *self._choices, node_values, best, choices)
        in_slices(maximize, model.choice_starts, 0, model.state_count)
        self._best = choices.copy() if self._is_worth_pruning else None
        return best, choices

    def _update_nodes(self, values: Floats) -> None:
        count = self._model.state_count
        nodes = self._nodes if self._best is None else self._contenders(values, self._best)
        self._values[:count] = values
        if values.any():
            nodes.average(self._values)
        else:
            self._values[:] = 0.0

    def _contenders(self, values: Floats, best: Indices) -> Nodes:
        """The nodes of the choices that the change in values may have made best. The others keep
        a ceiling on their mean, which is enough to show that they lose.
        """
        model, count = self._model, self._model.state_count
        changes = values - self._values[:count]
        slack = 8 * ROUNDOFF * (largest(values) + largest(changes))
        fall, rise = changes.min() - slack, changes.max() + slack
        contending = np.zeros(model.choice_count, np.bool_)
        starts, _, rewards, discount = self._choices
        mark = partial(
            _mark_contenders,
            starts,
            rewards,
            discount,
            self._values[count:],
            fall,
            rise,
            best,
            contending,
        )
        in_slices(mark, model.choice_starts, 0, count)
        if np.count_nonzero(contending) > MOST_CONTENDING_SHARE * model.choice_count:
            return self._nodes
        return Nodes(model, np.flatnonzero(contending).astype(np.uint32))

    def sweep(self, values: Floats, choices: Indices, *, backward: bool) -> tuple[Floats, Indices]:
        """Back up the states in turn, each from the latest values, with self-loops solved out.

        A state with choice -1 keeps its value. At discount 1, a choice that only loops is worth
        an infinity, and is passed over if it pays nothing.
        """
        model, choices = self._model, choices.copy()
        self._values[: model.state_count] = values
        self._best = None
        if self.reads_means:
            self._nodes.average(self._values)
        _sweep(
            *self._choices,
            complement(model.criterion.discount),
            unsigned(model.outcome_starts),
            unsigned(model.outcome_targets),
            model.outcome_probabilities,
            widest_in_place(model),
            backward,
            self._values,
            choices,
        )
        return self._values[: model.state_count].copy(), choices

    @cached_property
    def reads_means(self) -> bool:
        model, widest = self._model, widest_in_place(self._model)
        if widest >= len(model.outcome_targets):
            return len(model.layer_starts) > 2
        return len(model.layer_starts) > 2 or bool(np.diff(model.outcome_starts).max() > widest)


def first_choices(model: Model) -> Indices:
    """The policy that takes the first action of each state."""
    return np.where(model.is_terminal, np.int32(-1), model.choice_starts[:-1])
