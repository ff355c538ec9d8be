"""Phased Q-learning (Kearns and Singh): the table, and the kernel that samples into it.

A phase visits every chance node, last layer first. It draws some outcomes there, and moves the
node's value towards `reward + discount * max Q(next state, .)` with steps of 1, 1/2, 1/3 and so
on. The maxima are held until the phase ends, so the noise of one draw never feeds the next.
Choices that share a node share what is learned of it: `Q(s, a)` is the choice's own reward plus
the value of its node. Nothing but these values is kept of a draw.

A node's n draws are spread evenly, one in each nth of the unit interval, so their error falls as
1/n rather than 1/sqrt(n). All nodes use the same numbers, so rival actions meet the same luck.
The maximum picks its action now and then by the mean of the phases so far, and values it by the
latest, as double Q-learning does with two tables: otherwise a lucky action would always win.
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
PICK_SPACING = 8  # actions are picked again once the phases have grown by one in so many
# Holding back part of each change keeps a periodic model from swinging for ever.
AVERAGE_STEP = 0.75

PHASES, NEXT_PICK, NODES_LEFT, UPDATES, BUDGET = range(5)


class Rows(NamedTuple):
    choice_starts: Unsigned
    choice_rewards: Floats
    choice_nodes: Unsigned
    outcome_starts: Unsigned
    outcome_targets: Unsigned
    outcome_probabilities: Floats
    outcome_rewards: Floats


class Pace(NamedTuple):
    draws: int  # for a node that is chosen
    shift: float  # of the evenly spread draws
    toll: int
    kept: float  # a state's new value is `kept` of its old one and `taken` of its chosen action's
    taken: float
    is_averaging: bool  # otherwise the mean is just the latest phase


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
def _target(rows: Rows, values: Floats, outcome: int) -> float:
    later: float = values[rows.outcome_targets[outcome]]
    return later + rows.outcome_rewards[outcome] if len(rows.outcome_rewards) else later


@inline_kernel
def _sample_node(rows: Rows, values: Floats, node: int, count: int, offset: float) -> float:
    outcome, last = int(rows.outcome_starts[node]), int(rows.outcome_starts[node + 1]) - 1
    if count == 1 and outcome == last:
        return _target(rows, values, outcome)
    edge = rows.outcome_probabilities[outcome] * count
    value = 0.0
    for draw in range(count):
        while draw + offset >= edge and outcome < last:
            outcome += 1
            edge += rows.outcome_probabilities[outcome] * count
        value += 1.0 / (draw + 1) * (_target(rows, values, outcome) - value)
    return value


@inline_kernel
def _pick_actions(rows: Rows, means: Floats, draws: Indices, picks: Indices, most: int) -> None:
    for state in range(len(picks)):
        first, last = int(rows.choice_starts[state]), int(rows.choice_starts[state + 1])
        best, pick = -np.inf, first
        for choice in range(first, last):
            mean = rows.choice_rewards[choice] + means[rows.choice_nodes[choice]]
            pick, best = choice if mean > best else pick, max(best, mean)
        picks[state] = pick - first
        if first < last and draws[rows.choice_nodes[pick]] > 1:
            draws[rows.choice_nodes[pick]] = most


@inline_kernel
def _value_states(rows: Rows, values: Floats, picks: Indices, pace: Pace) -> None:
    for state in range(len(picks)):
        choice = int(rows.choice_starts[state]) + int(picks[state])
        if choice < rows.choice_starts[state + 1]:
            latest = rows.choice_rewards[choice] + values[len(picks) + rows.choice_nodes[choice]]
            values[state] = pace.kept * values[state] + pace.taken * latest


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
    means: Floats,
    draws: Indices,
    picks: Indices,
    counters: Counters,
    pace: Pace,
    last_phase: int,
) -> None:
    """Go on until `last_phase` is over, the budget is spent, or it is time to look up."""
    state_count, node_count = len(rows.choice_starts) - 1, len(draws)
    phase, node, budget = int(counters[PHASES]), int(counters[NODES_LEFT]), int(counters[BUDGET])
    updates = effort = 0
    while phase < last_phase and budget > 0 and effort + updates < EFFORT_A_CALL:
        offset = (pace.shift + phase * GOLDEN) % 1.0
        while node > 0 and budget > 0 and updates < EFFORT_A_CALL:
            node -= 1
            count = min(int(draws[node]), budget)
            values[state_count + node] = _sample_node(rows, values, node, count, offset)
            updates += count
            budget -= count
        if node == 0:
            share = 1.0 / (phase + 1) if pace.is_averaging else 1.0
            for each in range(node_count):
                latest = values[state_count + each]
                means[each] = latest + (1 - share) * (means[each] - latest)
            row = picks[phase % len(picks)]
            if phase >= counters[NEXT_PICK] or not pace.is_averaging:
                _pick_actions(rows, means, draws, row, pace.draws)
                counters[NEXT_PICK] = phase + 1 + phase // PICK_SPACING
            _value_states(rows, values, row, pace)
            _pool(loops, values)
            phase, node = phase + 1, node_count
            budget -= pace.toll
            effort += len(rows.choice_nodes) + len(rows.outcome_targets) + 10
    counters[PHASES], counters[NODES_LEFT], counters[BUDGET] = phase, node, budget
    counters[UPDATES] += updates


class Table:
    """`values` holds each state's discounted value, then each chance node's.

    The budget is in updates. Each phase takes a `toll` from it too, for the work between draws.
    """

    def __init__(self, model: Model, seed: int, budget: int, toll: int, loops: FreeLoops) -> None:
        criterion = model.criterion
        self.model = model
        self.values = np.zeros(model.state_count + model.node_count)
        self.state_values = self.values[: model.state_count]
        self.draws = np.ones(model.node_count, np.int32)
        self.is_uncertain = np.diff(model.outcome_starts) > 1
        self.is_averaging = criterion.horizon is None and bool(self.is_uncertain.any())
        self._means = np.zeros(model.node_count)
        self._counters = np.array([0, 0, model.node_count, 0, budget], np.int64)
        self._random = np.random.default_rng(seed)
        self._has_means = False
        self._loops, self._rows = loops, rows_of(model)
        if len(loops.choices):
            self._rows = self._rows._replace(choice_rewards=model.choice_rewards.copy())
            self._rows.choice_rewards[loops.choices] = -np.inf
        self._pace = Pace(
            draws=1,
            shift=0.0,
            toll=toll,
            kept=1 - AVERAGE_STEP if criterion.average else 0.0,
            taken=AVERAGE_STEP if criterion.average else float(criterion.discount),
            is_averaging=self.is_averaging,
        )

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

    def restart(self, draws: int) -> None:
        """Count and average phases afresh. A node that is ever chosen gets `draws` from then on."""
        self._counters[[PHASES, NEXT_PICK]] = 0
        self._pace = self._pace._replace(draws=draws, shift=self._random.random())

    def run(self, last_phase: int, picks: Indices) -> None:
        """Phase p leaves the action chosen in each state in row `p % len(picks)`."""
        a_phase = self.model.stored_outcomes + self.model.node_count * self._pace.draws
        expect_work(min(self.budget, (last_phase - self.phases) * a_phase))
        arrays = self.values, self._means, self.draws, picks, self._counters
        while self.phases < last_phase and self.budget:
            _run_phases(self._rows, self._loops, *arrays, self._pace, last_phase)
            progress.report(f"Q-learning: {self.updates:,} updates")
        self._has_means |= self.phases > 0

    def choice_values(self) -> Floats:
        """The Q-table, from the mean of whole phases. A choice never sampled stands at 0."""
        nodes = self.model.choice_nodes
        values = (self._means if self._has_means else self.values[self.model.state_count :])[nodes]
        values += self.model.choice_rewards
        if not self._has_means:
            values[nodes < self._counters[NODES_LEFT]] = 0.0
        level_loops(self.model, self._loops, values)
        return values
