"""The exact methods of every criterion behind one call, and their answer as a `Solution`."""

from collections.abc import Iterable
from importlib import import_module

from mdpspec.model.arrays import Floats
from mdpspec.model.model import Model
from mdpspec.policy.solution import Solution, Stage
from mdpspec.solvers.answer import Answer, Estimate, Optimizer
from mdpspec.solvers.tolerance import default_tolerance

EXACT_METHODS = ("exact", "value-iteration", "policy-iteration", "linear-program")

_MODULES = {
    "discounted": "discounted.optimize",
    "total": "total.optimize",
    "average": "average.optimize",
    "horizon": "horizon",
    "linear-program": "linear_program",
}


def optimize(
    model: Model,
    method: str = "exact",
    tolerance: float | None = None,
    guess: Estimate | None = None,
) -> Answer:
    module = _MODULES.get(method, _MODULES[model.criterion.kind])
    optimizer: Optimizer = import_module(f"mdpspec.solvers.{module}").optimize
    return optimizer(model, method, tolerance or default_tolerance(model), guess)


def conclude(model: Model, answer: Answer, stages: Iterable[Stage]) -> Solution:
    """Put an answer in the terms that the model reports in."""

    def reported(values: Floats) -> Floats:
        return 0.0 - values if model.criterion.minimize else values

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
    )
