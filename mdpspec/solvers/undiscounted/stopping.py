"""Solve a stopping problem: every state can end, and whatever never ends loses without limit."""

from collections.abc import Iterator

import numpy as np

from mdpspec.model.arrays import Floats, Indices
from mdpspec.solvers.backup import Backup
from mdpspec.solvers.chain import policy_rewards
from mdpspec.solvers.graphs.reach import arriving, toward
from mdpspec.solvers.rounding import ROUNDOFF, largest, require_in_range
from mdpspec.solvers.undiscounted.equations import Equations
from mdpspec.solvers.undiscounted.process import Process
from mdpspec.solvers.undiscounted.search import MOST_EVALUATIONS, Search, improved

ROUGH_REDUCTION = 1e-3


def solve_stopping(process: Process, search: Search) -> tuple[Indices, Floats]:
    model = process.model
    if search.guess is None:
        choices = toward(model, model.is_terminal, np.ones(model.choice_count, np.bool_))
    else:
        choices = arriving(model, process.adopted(search.guess), model.is_terminal)
    for found in rising(process, choices, search):
        best = found
    require_in_range(best[1])
    return best


def rising(process: Process, choices: Indices, search: Search) -> Iterator[tuple[Indices, Floats]]:
    """Ever better policies that end, each with its values, starting from one that ends."""
    model = process.model
    has_options = bool(np.diff(model.choice_starts).max() > 1)
    values, reduction, tried = model.terminal_values, ROUGH_REDUCTION * has_options, set()
    equations = Equations(model, choices)
    for _ in range(MOST_EVALUATIONS):
        values = equations.totals(policy_rewards(model, choices), values, reduction)
        yield choices, values
        tried.add(hash(choices.tobytes()))
        better = _better(process, values, choices, equations, search) if has_options else choices
        if hash(better.tobytes()) not in tried:
            search.count_improvement()
            choices, equations = better, Equations(model, better)
        elif reduction and not equations.is_direct:
            reduction, tried = 0.0, set()
        else:
            return


def _better(
    process: Process, values: Floats, choices: Indices, equations: Equations, search: Search
) -> Indices:
    least = 0.0 if equations.is_direct else 16 * ROUNDOFF * largest(values)
    better = improved(process, values, choices, least)
    if np.array_equal(better, choices):
        return choices
    if search.most_sweeps:
        swept = improved(process, _swept(process, values, better, search), better, least)
        better = better if np.array_equal(swept, choices) else swept
    return arriving(process.model, better, process.model.is_terminal, otherwise=choices)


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
