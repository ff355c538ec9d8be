"""The exact methods of every criterion behind one call, and their answer as a `Solution`."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from mdpspec.model.arrays import Floats
from mdpspec.model.model import Model
from mdpspec.policy.solution import Solution, Stage
from mdpspec.solvers.answer import Answer, Estimate, Optimizer
from mdpspec.solvers.restrict import with_drawn_start
from mdpspec.solvers.tolerance import default_tolerance

EXACT_METHODS = ("exact", "value-iteration", "policy-iteration", "linear-program")

_MODULES = {
    "discounted": "discounted.optimize",
    "total": "total.optimize",
    "average": "average.optimize",
    "horizon": "horizon",
    "linear-program": "linear_program",
}


@dataclass(frozen=True, eq=False, kw_only=True)
class _DrawnAnswer(Answer):
    """For start states worth both infinities, which have no mean: the value of their draw."""

    start_value: float


def optimize(
    model: Model,
    method: str = "exact",
    tolerance: float | None = None,
    guess: Estimate | None = None,
) -> Answer:
    module = _MODULES.get(method, _MODULES[model.criterion.kind])
    optimizer: Optimizer = import_module(f"mdpspec.solvers.{module}").optimize
    answer = optimizer(model, method, tolerance or default_tolerance(model), guess)
    if not isinstance(answer, _DrawnAnswer) and _starts_at_both_infinities(model, answer):
        return _settled(answer, optimize(with_drawn_start(model), method, tolerance))
    return answer


def _settled(answer: Answer, drawn: Answer) -> Answer:
    """Policies that tie in every state may still differ over the draw, so its policy is kept."""
    cut = replace(
        drawn,
        choices=drawn.choices[:-1],
        state_values=drawn.state_values[:-1],
        choice_values=drawn.choice_values[:-1],
        tied=drawn.tied[:-1],
        work=answer.work,
        notes=answer.notes,
    )
    return _DrawnAnswer(**vars(cut), start_value=drawn.state_values.item(-1))


def _starts_at_both_infinities(model: Model, answer: Answer) -> bool:
    if model.criterion.kind != "total":
        return False
    values = answer.state_values[model.start_probabilities > 0]
    return bool(np.isposinf(values).any() and np.isneginf(values).any())


def conclude(model: Model, answer: Answer, stages: Iterable[Stage]) -> Solution:
    """Put an answer in the terms that the model reports in."""

    def reported(values: Floats) -> Floats:
        return 0.0 - values if model.criterion.minimize else values

    drawn = answer.start_value if isinstance(answer, _DrawnAnswer) else None
    return Solution(
        model=model,
        choices=answer.choices,
        state_values=reported(answer.state_values),
        choice_values=reported(answer.choice_values),
        tied=answer.tied,
        optimal=answer.loss_bound is not None and bool(answer.loss_bound <= answer.tolerance),
        error_bound=None if answer.error_bound is None else float(answer.error_bound),
        loss_bound=None if answer.loss_bound is None else float(answer.loss_bound),
        tolerance=float(answer.tolerance),
        stages=tuple(stages),
        notes=answer.notes,
        schedule=answer.schedule,
        state_biases=None if answer.state_biases is None else reported(answer.state_biases),
        choice_frequencies=answer.choice_frequencies,
        drawn_start_value=None if drawn is None else model.criterion.sign * drawn + 0.0,
    )
