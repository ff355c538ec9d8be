"""Solve a stopping problem: every state can end, and whatever never ends loses without limit."""

from collections.abc import Iterator

import numpy as np

from mdpspec.model.arrays import Floats, Indices
from mdpspec.solvers.backup import Backup
from mdpspec.solvers.chain import policy_rewards
from mdpspec.solvers.graphs.reach import arriving, toward
from mdpspec.solvers.rounding import ROUNDOFF, largest, require_in_range
from mdpspec.solvers.undiscounted.equations import Equations
from mdpspec.solvers.undiscounted.moves import Moves
from mdpspec.solvers.undiscounted.process import Process
from mdpspec.solvers.undiscounted.search import (
    MOST_EVALUATIONS,
    ROUGH,
    Search,
    has_options,
    improved,
)


def solve_stopping(process: Process, search: Search) -> tuple[Indices, Floats]:
    model = process.model
    if search.guess is None:
        choices = toward(model, model.is_terminal, np.ones(model.choice_count, np.bool_))
    else:
        choices = arriving(model, process.adopted(search.guess), model.is_terminal)
    for found in rising(process, choices, search, is_rough=has_options(model)):
        best = found
    require_in_range(best[1])
    return best


def rising(
    process: Process, choices: Indices, search: Search, is_rough: bool
) -> Iterator[tuple[Indices, Floats]]:
    """Ever better policies that end, each with its values, starting from one that ends.

    Rough values serve until they show no better policy.
    """
    model = process.model
    values, tried = model.terminal_values, set()
    equations = Equations(Moves.of(model, choices), search.grade)
    for _ in range(MOST_EVALUATIONS):
        values = equations.totals(policy_rewards(model, choices), values, ROUGH * is_rough)
        yield choices, values
        tried.add(hash(choices.tobytes()))
        better, moves = _better(process, values, choices, equations, search)
        if moves is not None and hash(better.tobytes()) not in tried:
            search.count_improvement()
            choices, equations = better, Equations(moves, search.grade)
        elif is_rough and not equations.is_direct:
            is_rough, tried = False, set()
        else:
            return


def _better(
    process: Process, values: Floats, choices: Indices, equations: Equations, search: Search
) -> tuple[Indices, Moves | None]:
    """A policy that ends, and its moves; these are None if no choice is beaten."""
    model, least = process.model, equations.noise(values)
    better = improved(process, values, choices, least)
    if np.array_equal(better, choices):
        return choices, None
    if search.most_sweeps:
        swept = improved(process, _swept(process, values, better, search), better, least)
        better = better if np.array_equal(swept, choices) else swept
    moves = Moves.of(model, better)
    if not moves.closed_classes().count:
        return better, moves
    better = arriving(model, better, model.is_terminal, otherwise=choices)
    return better, Moves.of(model, better)


def _swept(process: Process, values: Floats, choices: Indices, search: Search) -> Floats:
    """Sweeps from a policy's values only rise, and never pass the optimum."""
    backup, order = Backup(process.model), np.arange(len(values), dtype=np.uint32)
    for sweep in range(search.most_sweeps):
        swept, choices = backup.sweep(values, choices, order, backward=sweep % 2 == 0)
        search.sweeps += 1
        if not np.inf > largest(swept - values) > 4 * ROUNDOFF * largest(values):
            break
        values = swept
    return values
