"""Backward induction over a finite horizon, with a bound on its rounding."""

import numpy as np

from mdpspec.model.arrays import Unsigned
from mdpspec.model.model import Model
from mdpspec.solvers.answer import Answer, Estimate
from mdpspec.solvers.lookahead import look_ahead
from mdpspec.solvers.ties import rank


def optimize(model: Model, method: str, tolerance: float, guess: Estimate | None = None) -> Answer:
    assert model.criterion.horizon is not None
    most = int(np.diff(model.choice_starts).max())
    shape = model.criterion.horizon, model.state_count
    return _induct(model, np.zeros(shape, np.min_scalar_type(max(most - 1, 0))), tolerance, True)


def follow(model: Model, schedule: Unsigned, tolerance: float) -> Answer:
    """The values that a given schedule earns."""
    return _induct(model, schedule, tolerance, False)


def _induct(model: Model, schedule: Unsigned, tolerance: float, choosing: bool) -> Answer:
    values, error, acting = model.final_values, 0.0, ~model.is_terminal
    firsts = model.choice_starts[:-1][acting]
    for row in schedule[::-1]:
        lookahead = look_ahead(model, values)
        ranking = rank(model, lookahead, tolerance / (4 * len(schedule)))
        if choosing:
            row[acting] = ranking.choices[acting] - firsts
        choices, values = ranking.choices, ranking.values
        choices[acting] = firsts + row[acting]
        values[acting] = lookahead.choice_values[choices[acting]]
        own = lookahead.rounding * lookahead.sizes[choices[acting]].max(initial=0.0)
        error = model.criterion.discount * error + max(own, ranking.errors.max())
    loss = 2 * error + tolerance / 4
    return Answer(
        choices=choices,
        state_values=values,
        choice_values=lookahead.choice_values,
        schedule=schedule,
        tied=ranking.tied,
        error_bound=float(error + tolerance / 4),
        loss_bound=float(loss) if choosing else None,
        tolerance=float(max(tolerance, loss)),
    )
