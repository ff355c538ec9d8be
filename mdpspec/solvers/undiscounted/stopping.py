"""Solve a stopping problem: every state can end, and whatever never ends loses without limit."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from mdpspec.model.arrays import Floats, Indices
from mdpspec.model.model import Model
from mdpspec.solvers.backup import Backup
from mdpspec.solvers.chain import policy_rewards
from mdpspec.solvers.graphs.graph import flags_at
from mdpspec.solvers.graphs.reach import arriving, toward
from mdpspec.solvers.rounding import LARGEST_VALUE, ROUNDOFF, largest, require_in_range
from mdpspec.solvers.undiscounted.advantages import advantages
from mdpspec.solvers.undiscounted.equations import MOST_DENSE_UNKNOWNS, Equations
from mdpspec.solvers.undiscounted.merging import Merged
from mdpspec.solvers.undiscounted.moves import Moves
from mdpspec.solvers.undiscounted.process import Process
from mdpspec.solvers.undiscounted.search import (
    MOST_EVALUATIONS,
    ROUGH,
    Search,
    has_options,
    improved,
)

LEAST_REAL_RISE = 1e-12
SHARE_OF_NOISE_AFTER_SWEEPS = 0.01  # sweeps smooth what iteration leaves rough


def solve_stopping(merged: Merged, search: Search) -> tuple[Indices, Floats]:
    process, model = merged.process, merged.process.model
    if search.guess is not None:
        choices = _ending(model, process.adopted(search.guess))
        choices, values = _best(process, choices, search)
        if largest(values) < LARGEST_VALUE:  # a poor guess can take too long to count its steps
            return choices, values
    # Staying comes last: from there, word of a better exit would spread a state a round.
    choices = toward(model, model.is_terminal, ~flags_at(merged.stays, model.choice_count))
    if len(merged.stays):
        choices = _ending(model, choices)
    choices, values = _best(process, choices, search)
    require_in_range(values)
    return choices, values


def _best(process: Process, choices: Indices, search: Search) -> tuple[Indices, Floats]:
    def highest(process: Process, choices: Indices) -> tuple[Indices, Floats]:
        return deque(rising(process, choices, search, has_options(process.model)), maxlen=1)[0]

    choices, values = highest(process, choices)
    if process.model.state_count > MOST_DENSE_UNKNOWNS or not has_options(process.model):
        return choices, values
    # An edge that is lost in the rounding of the values shows among their advantages.
    amounts, errors, _ = advantages(process, values)
    better, rises = highest(process.paying(amounts, errors), choices)
    is_better = rises.max() > LEAST_REAL_RISE * largest(values) and np.any(better != choices)
    return highest(process, better) if is_better else (choices, values)


def _ending(model: Model, choices: Indices) -> Indices:
    """A policy that ends. A state without a choice tries its last, which in a loop is to stay."""
    choices = np.where((choices >= 0) | model.is_terminal, choices, model.choice_starts[1:] - 1)
    return arriving(model, choices, model.is_terminal)


def rising(
    process: Process, choices: Indices, search: Search, is_rough: bool
) -> Iterator[tuple[Indices, Floats]]:
    """Ever better policies that end, each with its values, starting from one that ends.

    Rough values serve until they show no better policy.
    """
    model = process.model
    values, tried = model.terminal_values, set()
    equations = Equations(Moves.of(model, choices), process.grade)
    for _ in range(MOST_EVALUATIONS):
        values = equations.totals(policy_rewards(model, choices), values, ROUGH * is_rough)
        yield choices, values
        tried.add(hash(choices.tobytes()))
        better, moves = _better(process, values, choices, equations, search)
        if moves is not None and hash(better.tobytes()) not in tried:
            search.count_improvement()
            choices, equations = better, Equations(moves, process.grade)
        elif is_rough and not equations.is_direct:
            is_rough, tried = False, set()
        else:
            return


def _better(
    process: Process, values: Floats, choices: Indices, equations: Equations, search: Search
) -> tuple[Indices, Moves | None]:
    """A policy that ends, and its moves; these are None if no choice is beaten."""
    model, noise, better = process.model, equations.noise(values), choices
    if not has_options(model):
        return choices, None
    if (swept := _swept(model, values, choices, noise, search)) is not values:
        better = improved(process, swept, choices, noise * SHARE_OF_NOISE_AFTER_SWEEPS)
    if np.array_equal(better, choices):
        better = improved(process, values, choices, noise)
    if np.array_equal(better, choices):
        return choices, None
    moves = Moves.of(model, better)
    if not moves.closed_classes().count:
        return better, moves
    better = arriving(model, better, model.is_terminal, otherwise=choices)
    return better, Moves.of(model, better)


def _swept(model: Model, values: Floats, choices: Indices, noise: float, search: Search) -> Floats:
    """Sweeps from a policy's values only rise, and never pass the optimum."""
    backup, least = Backup(model), max(noise, 4 * ROUNDOFF * largest(values))
    for sweep in range(search.most_sweeps):
        swept, choices = backup.sweep(values, choices, backward=sweep % 2 == 0)
        search.sweeps += 1
        if not np.inf > largest(swept - values) > least:
            break
        values = swept
    return values
