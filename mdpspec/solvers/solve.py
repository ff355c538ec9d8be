"""`solve`: learn, check, and finish exactly; or run one named method."""

from __future__ import annotations

import math
from dataclasses import fields, replace
from functools import partial
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from mdpspec.diagnostics import UsageError, did_you_mean
from mdpspec.model.arrays import Flags, Unsigned
from mdpspec.model.model import Model
from mdpspec.policy.solution import Solution, Stage
from mdpspec.solvers.answer import Answer, Estimate
from mdpspec.solvers.learning.learn import LEARNERS, first_stage, history_of, learn
from mdpspec.solvers.learning.settings import Settings
from mdpspec.solvers.optimize import EXACT_METHODS, conclude, optimize
from mdpspec.solvers.tolerance import default_tolerance

if TYPE_CHECKING:
    import networkx as nx

METHODS = (*LEARNERS, *EXACT_METHODS)
WORK_OF_A_STEP = 10_000  # in stored outcomes
MOST_WORK_ON_TIES = 3_000_000
CELLS_AT_ONCE = 1_000_000


def solve(
    model: Model | nx.Graph[Any],
    method: str | None = None,
    seed: int = 0,
    tolerance: float | None = None,
    updates: int | None = None,
    **learning: Any,
) -> Solution:
    """Find a policy, and prove how good it is.

    With no `method`, Q-learning trains, its result is checked, and exact steps finish where it
    fell short. A named method runs alone. `learning` holds a learner's settings, such as
    `episodes`, `alpha` and `epsilon`.
    """
    model = as_model(model)
    if updates is not None:
        learning["updates"] = updates
    check_request(method, seed, tolerance, learning)
    tolerance = tolerance or default_tolerance(model)
    if method in EXACT_METHODS:
        answer = optimize(model, method, tolerance)
        return conclude(model, answer, [{"method": method, **answer.work}])
    settings = Settings(**learning)
    if method is None:
        solution = _learn_then_finish(model, seed, tolerance, settings)
    else:
        solution = learn(model, method, seed, tolerance, settings)
    if "updates" not in solution.stages[0]:
        return solution
    return replace(solution, retrain=partial(history_of, model, method, seed, tolerance, settings))


def as_model(model: Model | nx.Graph[Any]) -> Model:
    if isinstance(model, Model):
        return model
    if not hasattr(model, "adj"):
        raise UsageError(
            f"Expected a model or a networkx graph, not {type(model).__name__}. "
            "Use `mdpspec.load` for a file, and `mdpspec.loads` for text."
        )
    from mdpspec.model.graph import from_networkx

    return from_networkx(model)


def check_request(
    method: str | None, seed: int, tolerance: float | None, learning: dict[str, Any]
) -> None:
    """Refuse arguments that make no sense for any model."""
    if method is not None and method not in METHODS:
        hint = did_you_mean(str(method), METHODS, f"The methods are: {', '.join(METHODS)}.")
        raise UsageError(f"There is no method `{method}`. {hint}")
    if not isinstance(seed, Integral) or seed < 0:
        raise UsageError(f"The seed must be a whole number from 0 up, not {seed!r}.")
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 < tolerance < math.inf):
        raise UsageError(f"The tolerance must be a positive number, not {tolerance!r}.")
    known = [setting.name for setting in fields(Settings)]
    for name in learning:
        if name not in known:
            hint = did_you_mean(name, known, f"A learner takes: {', '.join(known)}.")
            raise UsageError(f"There is no setting `{name}`. {hint}")
        if method in EXACT_METHODS:
            raise UsageError(f"`{name}` is a setting of the learners; `{method}` does not learn.")


def _learn_then_finish(model: Model, seed: int, tolerance: float, settings: Settings) -> Solution:
    # Backward induction has no use for a guess, and refuses a horizon too long to learn over.
    answer = optimize(model, "exact", tolerance) if model.criterion.horizon else None
    learned = first_stage(model, seed, settings)
    if learned is None:
        return solve(model, "exact", tolerance=tolerance)
    estimate, stage = learned
    answer = answer or optimize(model, "exact", tolerance, estimate)
    finish: Stage = {
        "method": "exact",
        "actions_changed": _actions_changed(model, estimate, answer),
    }
    solution = conclude(model, answer, [stage, {**finish, **answer.work}])
    return replace(solution, trace=estimate.trace)


def _actions_changed(model: Model, learned: Estimate, answer: Answer) -> int:
    """In how many states the learner's action was not among the best, at any step."""
    changed = ~model.is_terminal
    changed[changed] = ~answer.tied[learned.choices[changed]]
    if learned.schedule is None or answer.schedule is None:
        return int(np.count_nonzero(changed))
    later = _moved(learned.schedule[1:], answer.schedule[1:]) & ~model.is_terminal & ~changed
    work = len(answer.schedule) * (model.stored_outcomes + WORK_OF_A_STEP)
    # The ties of later steps take another pass to find, so in a long solve they count as changes.
    if later.any() and work <= MOST_WORK_ON_TIES:
        from mdpspec.policy.given import Behaviour
        from mdpspec.solvers.evaluate import differing_at_some_step

        learner = Behaviour("learned", learned.choices, learned.schedule)
        later &= differing_at_some_step(model, learner)
    return int(np.count_nonzero(changed | later))


def _moved(one: Unsigned, other: Unsigned) -> Flags:
    """The states in which two schedules differ, without a copy the size of either."""
    moved = np.zeros(one.shape[1], np.bool_)
    steps = CELLS_AT_ONCE // len(moved) + 1
    for first in range(0, len(one), steps):
        moved |= (one[first : first + steps] != other[first : first + steps]).any(axis=0)
    return moved
