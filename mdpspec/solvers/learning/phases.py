"""Phased Q-learning (Kearns and Singh): the table, and the kernel that samples into it.

A phase visits every chance node, last layer first. It draws some outcomes there, and moves the
node's value towards `reward + discount * max Q(next state, .)` with steps of 1, 1/2, 1/3 and so
on. The maxima are held until the phase ends, so the noise of one draw never feeds the next.
Choices that share a node share what is learned of it: `Q(s, a)` is the choice's own reward plus
the value of its node. Nothing but these values is kept of a draw.

A node's n draws are spread evenly, one in each nth of the unit interval, so their error falls as
1/n rather than 1/sqrt(n). All nodes use the same numbers, so rival actions meet the same luck.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mdpspec import progress
from mdpspec.kernels import borrowing_kernel, expect_work, inline_kernel
from mdpspec.model.arrays import Floats, Indices, Unsigned
from mdpspec.model.model import Model
from mdpspec.solvers.learning.free_loops import FreeLoops, level_loops
from mdpspec.solvers.slices import unsigned

Counters = NDArray[np.int64]

# Successive multiples of this fill the unit interval most evenly.
GOLDEN = (math.sqrt(5) - 1) / 2
MOST_DRAWS = 2**24
EFFORT_A_CALL = 10_000_000
# Holding back part of each change keeps a periodic model from swinging for ever.
AVERAGE_STEP = 0.75

PHASES, NODES_LEFT, UPDATES, BUDGET = range(4)


class Rows(NamedTuple):
    choice_starts: Unsigned
    choice_rewards: Floats
    choice_nodes: Unsigned
    outcome_starts: Unsigned
    outcome_targets: Unsigned
    outcome_probabilities: Floats
    outcome_rewards: Floats


def rows_of(model: Model) -> Rows:
    return Rows(
        unsigned(model.choice_starts),
        model.choice_rewards,
        unsigned(model.choice_nodes),
        unsigned(model.outcome_starts),
        unsigned(model.outcome_targets),
        model.outcome_probabilities,
        model.outcome_rewards,
    )


@inline_kernel
def _sample_node(rows: Rows, values: Floats, node: int, count: int, offset: float) -> float:
    outcome, last = int(rows.outcome_starts[node]), int(rows.outcome_starts[node + 1]) - 1
    edge = rows.outcome_probabilities[outcome] * count
    value = 0.0
    for draw in range(count):
        while draw + offset >= edge and outcome < last:
            outcome += 1
            edge += rows.outcome_probabilities[outcome] * count
        target = values[rows.outcome_targets[outcome]]
        if len(rows.outcome_rewards):
            target += rows.outcome_rewards[outcome]
        value += 1.0 / (draw + 1) * (target - value)
    return value


@inline_kernel
def _take_maxima(
    rows: Rows, values: Floats, draws: Indices, picks: Indices, most: int, kept: float, new: float
) -> None:
    state_count = len(rows.choice_starts) - 1
    for state in range(state_count):
        first, last = int(rows.choice_starts[state]), int(rows.choice_starts[state + 1])
        if first < last:
            best, pick = -np.inf, first
            for choice in range(first, last):
                q = rows.choice_rewards[choice] + values[state_count + rows.choice_nodes[choice]]
                if q > best:
                    best, pick = q, choice
            values[state] = kept * values[state] + new * best
            picks[state] = pick - first
            if draws[rows.choice_nodes[pick]] > 1:
                draws[rows.choice_nodes[pick]] = most


@inline_kernel
def _pool(loops: FreeLoops, values: Floats) -> None:
    for place in range(len(loops.members)):
        leader = loops.leaders[place]
        values[leader] = max(values[leader], values[loops.members[place]], 0.0)
    for place in range(len(loops.members)):
        values[loops.members[place]] = values[loops.leaders[place]]


@borrowing_kernel
def _run_phases(
    rows: Rows,
    loops: FreeLoops,
    values: Floats,
    sums: Floats,
    draws: Indices,
    picks: Indices,
    counters: Counters,
    last_phase: int,
    most: int,
    toll: int,
    kept: float,
    new: float,
    shift: float,
) -> None:
    """Go on until `last_phase` is over, the budget is spent, or it is time to look up."""
    state_count, node_count = len(rows.choice_starts) - 1, len(draws)
    phase, node, budget = int(counters[PHASES]), int(counters[NODES_LEFT]), int(counters[BUDGET])
    updates = effort = 0
    while phase < last_phase and budget > 0 and effort + updates < EFFORT_A_CALL:
        offset = (shift + phase * GOLDEN) % 1.0
        while node > 0 and budget > 0 and updates < EFFORT_A_CALL:
            node -= 1
            count = min(int(draws[node]), budget)
            values[state_count + node] = _sample_node(rows, values, node, count, offset)
            updates += count
            budget -= count
        if node == 0:
            for each in range(node_count):
                sums[each] += values[state_count + each]
            _take_maxima(rows, values, draws, picks[phase % len(picks)], most, kept, new)
            _pool(loops, values)
            phase, node = phase + 1, node_count
            budget -= toll
            effort += len(rows.choice_nodes) + len(rows.outcome_targets) + 10
    counters[PHASES], counters[NODES_LEFT], counters[BUDGET] = phase, node, budget
    counters[UPDATES] += updates


class Table:
    """`values` holds each state's discounted value, then each chance node's.

    The budget is in updates. Each phase takes a `toll` from it too, for the work between draws.
    """

    def __init__(self, model: Model, seed: int, budget: int, toll: int, loops: FreeLoops) -> None:
        self.model, self._loops = model, loops
        self.values = np.zeros(model.state_count + model.node_count)
        self.state_values = self.values[: model.state_count]
        self.node_values = self.values[model.state_count :]
        self.sums = np.zeros(model.node_count)  # of each node's value, over whole phases
        self.draws = np.ones(model.node_count, np.int32)
        self.is_uncertain = np.diff(model.outcome_starts) > 1
        self._counters = np.array([0, model.node_count, 0, budget], np.int64)
        self._toll = toll
        self._random = np.random.default_rng(seed)
        self._rows = rows_of(model)
        if len(loops.choices):
            rewards = model.choice_rewards.copy()
            rewards[loops.choices] = -np.inf
            self._rows = self._rows._replace(choice_rewards=rewards)
        self._most, self._shift, self._visited_all = 1, 0.0, False

    @property
    def updates(self) -> int:
        return self._counters.item(UPDATES)

    @property
    def budget(self) -> int:
        return max(self._counters.item(BUDGET), 0)

    @property
    def phases(self) -> int:
        """How many are complete since the restart."""
        return self._counters.item(PHASES)

    def restart(self, most: int) -> None:
        """Count phases afresh. A node that is ever the best of a state gets `most` draws."""
        self._counters[PHASES], self._most, self._shift = 0, most, self._random.random()

    def run(self, last_phase: int, picks: Indices) -> None:
        """Phase p leaves the best action of each state in row `p % len(picks)`."""
        criterion = self.model.criterion
        new = AVERAGE_STEP if criterion.average else criterion.discount
        kept = 1 - new if criterion.average else 0.0
        a_phase = self.model.stored_outcomes + self.model.node_count * self._most
        expect_work(min(self.budget, (last_phase - self.phases) * a_phase))
        arrays = self._rows, self._loops, self.values, self.sums, self.draws, picks, self._counters
        while self.phases < last_phase and self.budget:
            _run_phases(*arrays, last_phase, self._most, self._toll, kept, float(new), self._shift)
            progress.report(f"Q-learning: {self.updates:,} updates")
        self._visited_all |= self.phases > 0

    def choice_values(self, node_values: Floats) -> Floats:
        """The Q-table. A choice that was never sampled still stands at 0."""
        values = node_values[self.model.choice_nodes]
        values += self.model.choice_rewards
        if not self._visited_all:
            values[self.model.choice_nodes < self._counters[NODES_LEFT]] = 0.0
        level_loops(self.model, self._loops, values)
        return values
