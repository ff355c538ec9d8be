"""Q-learning that needs no tuning: rounds of phases, each round twice the work of the last.

A round reports the mean of its tables. Both its number of phases, which carries values far, and
its draws a phase, which makes them sharp, grow as the root of its work. No constant depends on
the size of the rewards.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from mdpspec.kernels import expect_work
from mdpspec.model.arrays import Floats
from mdpspec.model.model import Model
from mdpspec.solvers.learning.checkpoint import Checkpoint, greedy, with_gains
from mdpspec.solvers.learning.free_loops import NO_LOOPS, free_loops
from mdpspec.solvers.learning.phases import AVERAGE_STEP, MOST_DRAWS, Table

FIRST_PHASES = 4
FIRST_DRAWS = 4
# An action that has not been the best in this round gets one in so many of the draws.
OUTSIDER_SHARE = 8
ENDLESS = 2**62


@dataclass(frozen=True)
class Budget:
    """Work is counted, never timed, so that a seed gives the same result on any machine."""

    updates: int
    is_exact: bool = False  # make just that many; otherwise all work counts, and fewer may do
    precision: float = 0.0  # the table has settled once it moves by less than this share
    least: int = 0  # updates before a table that is subject to chance may count as settled

    def toll(self, model: Model) -> int:
        return 0 if self.is_exact else model.stored_outcomes + model.node_count + 10


def fewest_draws(model: Model) -> int:
    """Enough that finding the drawn outcomes does not take longer than learning from them."""
    return max(2, len(model.outcome_targets) // (4 * max(model.node_count, 1)))


def learn_in_rounds(model: Model, seed: int, budget: Budget) -> Iterator[Checkpoint]:
    # On a large model a small budget ends before luck could pile up in a loop.
    loops = free_loops(model) if budget.updates > FIRST_PHASES * model.stored_outcomes else NO_LOOPS
    table = Table(model, seed, budget.updates, budget.toll(model), loops)
    if not model.criterion.average:
        table.state_values[:] = model.criterion.discount * model.terminal_values
    least = budget.least if table.is_uncertain.any() else 0
    expect_work(budget.updates if budget.is_exact else least)
    spent, earlier = 0, None
    for number in count():
        growth, before = math.sqrt(2) ** number, table.budget
        phases, draws = round(FIRST_PHASES * growth), min(round(FIRST_DRAWS * growth), MOST_DRAWS)
        _warm_up(table, phases // 4 if number else 0, draws)
        latest = _round(table, phases if before > 6 * spent else ENDLESS, draws)
        yield latest if table.phases or not earlier else replace(earlier, updates=table.updates)
        if not table.budget:
            return
        may_stop = not budget.is_exact and table.updates >= least
        if may_stop and earlier and _has_settled(model, earlier, latest, budget.precision):
            return
        spent, earlier = before - table.budget, latest


def _warm_up(table: Table, phases: int, draws: int) -> None:
    """Run the phases that still echo the round before, and find the actions that deserve draws."""
    model = table.model
    table.draws[:] = max(draws, fewest_draws(model))
    if phases:
        table.draws[model.choice_nodes] = max(draws // OUTSIDER_SHARE, fewest_draws(model))
        table.draws[model.layer_starts[1] :] = max(draws, fewest_draws(model))
    table.draws[~table.is_uncertain] = 1
    _run(table, phases, draws)


def _run(table: Table, phases: int, draws: int) -> None:
    table.restart(max(draws, fewest_draws(table.model)))
    table.run(phases, np.zeros((1, table.model.state_count), np.int32))


def _round(table: Table, phases: int, draws: int) -> Checkpoint:
    model, is_average = table.model, table.model.criterion.average
    if is_average:
        table.values -= table.values[0]  # only differences matter, and these stay small
    watched = table.values if is_average else table.state_values
    began = watched.copy()
    _run(table, phases, draws)
    means, rises = table.choice_values(), (watched - began) / max(table.phases, 1)
    if is_average:
        return with_gains(model, greedy(model, means, table.updates), rises / AVERAGE_STEP)
    means += _still_to_come(table, rises)
    return greedy(model, means, table.updates)


def _still_to_come(table: Table, rises: Floats) -> float:
    """A rise that all states share goes on, fading by the discount; add it up rather than wait."""
    discount, phases = table.model.criterion.discount, table.phases
    shared = float(min(max(0.0, rises.min()), rises.max()))
    if not shared or discount == 1:
        return 0.0
    if table.is_averaging:
        return shared / (1 - discount)
    return shared * phases * discount ** (phases - 1) / (1 - discount**phases)


def _has_settled(model: Model, earlier: Checkpoint, latest: Checkpoint, precision: float) -> bool:
    """Whether the values stand still, and no action is behind by less than its lag has moved."""
    if not np.array_equal(earlier.choices, latest.choices):
        return False
    moves = latest.choice_values - earlier.choice_values
    if np.abs(moves).max(initial=0.0) > precision * np.abs(latest.choice_values).max(initial=0.0):
        return False
    taken = latest.choices[model.choice_states]
    lags = latest.choice_values[taken] - latest.choice_values
    return bool(np.all(latest.tied | (lags > 4 * np.abs(moves[taken] - moves))))
