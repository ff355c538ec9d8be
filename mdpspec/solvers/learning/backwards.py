"""Q-learning over a horizon: one phase for each step, from the last step to the first."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mdpspec.kernels import expect_work
from mdpspec.model.arrays import Unsigned
from mdpspec.model.model import Model
from mdpspec.solvers.learning.checkpoint import Checkpoint, blank_schedule, greedy
from mdpspec.solvers.learning.free_loops import NO_LOOPS
from mdpspec.solvers.learning.phases import MOST_DRAWS, Table
from mdpspec.solvers.learning.rounds import Budget, fewest_draws

GROWTH = 4
PICKS_AT_ONCE = 50_000


def learn_backwards(model: Model, seed: int, budget: Budget) -> Iterator[Checkpoint]:
    """Passes over the horizon with ever more draws; the last takes most of the budget."""
    horizon, toll = model.criterion.horizon, budget.toll(model)
    assert horizon is not None
    table = Table(model, seed, budget.updates, toll, NO_LOOPS)
    has_chance = table.is_uncertain.any()
    sampled = table.is_uncertain if has_chance or not budget.is_exact else ~table.is_uncertain
    expect_work(budget.updates if sampled.any() else 0)
    varying = max(int(sampled.sum()), 1)
    draws, latest = fewest_draws(model), None
    while table.budget and (latest is None or sampled.any()):
        affordable = (table.budget // horizon - toll - model.node_count) // varying + 1
        if latest and affordable < min(draws, MOST_DRAWS) // GROWTH:
            break
        if affordable < (1 + GROWTH) * draws:
            draws = max(affordable, 1)
        table.draws[sampled] = most = min(draws, MOST_DRAWS)
        latest = _pass(table, most)
        yield latest
        draws = most * GROWTH
    if latest and budget.is_exact and table.budget:
        # Too few are left for a pass that would be any better than the one before.
        yield replace(latest, updates=_pass(table, int(table.draws.max())).updates)


def _pass(table: Table, draws: int) -> Checkpoint:
    model = table.model
    table.state_values[:] = model.criterion.discount * model.final_values
    table.restart(draws)
    schedule = blank_schedule(model)
    _fill(table, schedule[::-1])
    first = greedy(model, table.choice_values(), table.updates)
    # Steps that the budget did not reach act as the earliest one that it did.
    actions = np.where(model.is_terminal, 0, first.choices - model.choice_starts[:-1])
    schedule[: max(len(schedule) - table.phases, 1)] = actions
    return replace(first, schedule=schedule)


def _fill(table: Table, rows: Unsigned) -> None:
    steps, state_count = rows.shape
    picks = np.zeros((min(steps, PICKS_AT_ONCE // state_count + 1), state_count), np.int32)
    while table.phases < steps and table.budget:
        done = table.phases
        table.run(min(done + len(picks), steps), picks)
        rows[done : table.phases] = picks[: table.phases - done]
