"""A policy's equations, `values = rewards + discount * mean next value`, packed for sweeps."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from mdpspec.kernels import kernel
from mdpspec.model.arrays import Flags, Floats, Indices, Unsigned, entries_of, starts_of
from mdpspec.model.model import Model
from mdpspec.solvers.nodes import WIDEST_READ_IN_PLACE, Nodes, outcome_indices
from mdpspec.solvers.rearrange import is_scattered
from mdpspec.solvers.rounding import complement
from mdpspec.solvers.slices import in_slices, unsigned

LEANING_SAMPLE = 1_000
LEAST_LEANING = 0.75
MOST_GROWTH_BY_COPYING = 2
SHARE_WORTH_SEEKING = 0.7  # of all outcomes; a policy that uses more just gets every node


@kernel
def _measure(
    choice_starts: Unsigned, nodes: Unsigned, outcome_starts: Unsigned, widest: int, rooms: Indices
) -> None:
    """Leave each state room for the widest of its choices."""
    for state in range(len(rooms)):
        room = 0
        for choice in range(choice_starts[state], choice_starts[state + 1]):
            width = np.int64(outcome_starts[nodes[choice] + 1] - outcome_starts[nodes[choice]])
            room = max(room, int(width) if width <= widest else 1)
        rooms[state] = room


@kernel
def _pack(
    nodes: Unsigned,
    outcome_starts: Unsigned,
    outcome_targets: Unsigned,
    probabilities: Floats,
    widest: int,
    discount: float,
    stopping: float,
    starts: Unsigned,
    ends: Unsigned,
    targets: Unsigned,
    weights: Floats,
    scales: Floats,
    held: Indices,
    choices: Indices,
    first: int,
    last: int,
) -> None:
    for state in range(first, last):
        if choices[state] == held[state]:
            continue
        entry, scale = np.int64(starts[state]), 1.0
        if choices[state] >= 0:
            node = nodes[choices[state]]
            if np.int64(outcome_starts[node + 1] - outcome_starts[node]) > widest:
                targets[entry], weights[entry] = len(choices) + node, discount
                entry += 1
            else:
                # Summing what leaves, instead of taking what stays from 1, cancels nothing.
                leaving = 0.0
                for outcome in range(outcome_starts[node], outcome_starts[node + 1]):
                    if outcome_targets[outcome] != state:
                        targets[entry] = outcome_targets[outcome]
                        weights[entry] = probabilities[outcome]
                        leaving += probabilities[outcome]
                        entry += 1
                scale = 1 / (stopping + discount * leaving)
                for packed in range(starts[state], entry):
                    weights[packed] *= discount * scale
        ends[state], scales[state], held[state] = entry, scale, choices[state]


@kernel
def _sweep(
    starts: Unsigned,
    ends: Unsigned,
    targets: Unsigned,
    weights: Floats,
    constants: Floats,
    values: Floats,
    results: Floats,
    backward: bool,
    first: int,
    last: int,
) -> None:
    for place in range(first, last):
        state = np.uint32(last - 1 - place if backward else place)
        total = constants[state]
        for entry in range(starts[state], ends[state]):
            total += weights[entry] * values[targets[entry]]
        results[state] = total


@dataclass
class Experience:
    """What solving for one policy showed, which is likely to hold for the next."""

    may_mix_fast: bool
    is_scattered: bool  # so that every way but plain steps is slow to reach its memory
    direct_cost: float | None = None  # of elimination, in entries swept
    unrewarded_steps: int = 0  # of iteration, since a solve last met its goal


class Chain:
    """A row for each state, with its self-loop solved out; wide shared nodes stay in the model.

    The equation of state s is `values[s] = scales[s] * reward + weights @ values[targets]`.
    A state whose choice is -1 is worth just its reward; at discount 1, each must reach one.
    """

    def __init__(self, model: Model) -> None:
        count = model.state_count
        self.model = model
        self.scales = np.ones(count)
        self.never_ends = False
        self.nodes = Nodes(model, np.zeros(0, np.uint32))  # those that the rows lead to
        self._choices = np.full(count, -1, np.int32)
        self._widest, self._starts = _layout(model)
        self._ends = self._starts[:-1].copy()
        self._targets = np.zeros(self._starts[-1], np.int32)
        self._weights = np.zeros(self._starts[-1])
        self.rows = (
            unsigned(self._starts),
            unsigned(self._ends),
            unsigned(self._targets),
            self._weights,
        )
        self._seeks_nodes = self._widest < len(model.outcome_targets) or len(model.layer_starts) > 2
        self.experience = Experience(
            model.criterion.discount < 1, model.is_flat and is_scattered(model)
        )

    @staticmethod
    def of(model: Model, choices: Indices) -> "Chain":
        chain = Chain(model)
        chain.follow(choices)
        return chain

    def follow(self, choices: Indices) -> None:
        """Become the chain of this policy. Only the rows that change are packed again."""
        model, discount = self.model, float(self.model.criterion.discount)
        arguments = (
            *outcome_indices(model),
            model.outcome_probabilities,
            self._widest,
            discount,
            complement(discount),
            *self.rows,
            self.scales,
            self._choices,
            choices,
        )
        in_slices(
            lambda first, last: _pack(*arguments, first, last), self._starts, 0, model.state_count
        )
        self.never_ends = bool(choices.min() >= 0)
        if self._seeks_nodes:
            self._find_nodes()

    def _find_nodes(self) -> None:
        model = self.model
        used = np.zeros(model.state_count + model.node_count, np.bool_)
        used[self._targets[self._entries()]] = True
        self.nodes = Nodes.reached(model, used)
        if self.nodes.starts[-1] > SHARE_WORTH_SEEKING * len(model.outcome_targets):
            self.nodes = Nodes(model, np.arange(model.node_count, dtype=np.uint32))
            self._seeks_nodes = False

    def leaning(self) -> tuple[bool, ...]:
        """The directions worth sweeping: backward alone if a sample mostly leads forward."""
        count = len(self.scales)
        states = np.linspace(0, count - 1, min(count, LEANING_SAMPLE)).astype(np.int32)
        entries = entries_of(self._starts, states)
        owners = np.repeat(states, self._starts[states + 1] - self._starts[states])
        targets = self._targets[entries]
        weights = self._weights[entries] * ((entries < self._ends[owners]) & (targets < count))
        later, earlier = weights[targets > owners].sum(), weights[targets < owners].sum()
        if max(later, earlier) > LEAST_LEANING * len(states):
            return (bool(later > earlier),)
        return False, True

    @property
    def unknown_count(self) -> int:
        return len(self.scales) + len(self.nodes.listed)

    @property
    def sweep_cost(self) -> int:
        """About how many rows and entries a sweep visits."""
        return self.unknown_count + len(self._targets) + int(self.nodes.starts[-1])

    def new_values(self) -> Floats:
        """Zeros for the states, and room after them for the nodes that a sweep needs."""
        return np.zeros(len(self.scales) + (self.model.node_count if len(self.nodes.listed) else 0))

    def sweep(self, constants: Floats, values: Floats, *backward: bool) -> None:
        """Gauss-Seidel in place, once for each direction. `constants` are rewards times scales."""
        self.nodes.average(values)
        for each in backward:
            _sweep(*self.rows, constants, values, values, each, 0, len(constants))

    def step(self, constants: Floats, values: Floats) -> Floats:
        """The right-hand side of every equation, from the same values."""
        self.nodes.average(values)
        results = np.empty(len(constants))
        step = partial(_sweep, *self.rows, constants, values, results, False)
        in_slices(step, self._starts, 0, len(constants))
        return results

    def square_rows(self) -> tuple[Indices, Indices, Floats]:
        """Starts, columns and weights of one matrix over the states and then the used nodes."""
        model, count = self.model, len(self.scales)
        entries, nodes = self._entries(), self.nodes.listed.view(np.int32)
        outcomes = entries_of(model.outcome_starts, nodes)
        places = np.arange(count + (model.node_count if len(nodes) else 0), dtype=np.int32)
        places[count + nodes] = count + np.arange(len(nodes))
        return (
            starts_of(np.concatenate([self._ends - self._starts[:-1], np.diff(self.nodes.starts)])),
            places[np.concatenate([self._targets[entries], model.outcome_targets[outcomes]])],
            np.concatenate([self._weights[entries], model.outcome_probabilities[outcomes]]),
        )

    def _entries(self) -> Flags:
        """Which places of the rows are in use."""
        return np.arange(len(self._targets)) < np.repeat(self._ends, np.diff(self._starts))


def _layout(model: Model) -> tuple[int, Indices]:
    """How wide a node the rows may copy, which is any if there is room, and where each starts."""
    rooms, outcome_count = np.empty(model.state_count, np.int32), len(model.outcome_targets)
    nodes, outcome_starts, _ = outcome_indices(model)
    measure = partial(_measure, unsigned(model.choice_starts), nodes, outcome_starts)
    if len(model.layer_starts) <= 2:
        measure(outcome_count, rooms)
        if rooms.sum() <= MOST_GROWTH_BY_COPYING * outcome_count:
            return outcome_count, starts_of(rooms)
    measure(WIDEST_READ_IN_PLACE, rooms)
    return WIDEST_READ_IN_PLACE, starts_of(rooms)


def policy_rewards(model: Model, choices: Indices) -> Floats:
    """The mean reward of each state's choice, and the value of a terminal state."""
    if not model.choice_count:
        return model.terminal_values.copy()
    return np.where(choices >= 0, model.expected_rewards.take(choices), model.terminal_values)
