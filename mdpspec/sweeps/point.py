"""One point of a sweep: built, solved and boiled down to a row, on whichever worker gets it."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any
from zlib import crc32

import numpy as np

from mdpspec.diagnostics import MdpspecError, SpecError
from mdpspec.model.criterion import CriterionChoice
from mdpspec.model.model import Model
from mdpspec.model.names import VariableStates
from mdpspec.model.options import LoadOptions
from mdpspec.policy.batches import actions_of
from mdpspec.policy.solution import Solution
from mdpspec.solvers.answer import Estimate
from mdpspec.solvers.evaluate import evaluate
from mdpspec.solvers.optimize import EXACT_METHODS, conclude, optimize
from mdpspec.solvers.short_rules import optimal_rules
from mdpspec.solvers.solve import solve

MOST_RULES_SHOWN = 6


@dataclass(frozen=True, kw_only=True)
class Point:
    """A row of a sweep. One that failed has only `params` and `error`."""

    params: Mapping[str, Any]
    start_value: float | None = None
    minimize: bool = False  # whether values are costs
    optimal: bool = False
    error_bound: float | None = None
    loss_bound: float | None = None
    states: int | None = None
    rules: str | None = None  # the lines of the policy's rules, where a few say it exactly
    policy_changed: bool = False  # since the last value of the first name varied
    policy_value: float | None = None  # the start value of the policy asked about
    loss: float | None = None  # how much worse that is than the best
    error: str | None = None
    # Digests that tell whether two points have the same states, and the same policy.
    states_id: str | None = None
    policy_id: str | None = None


@dataclass(frozen=True, eq=False)
class Neighbour:
    """An answer to start from, for a model with these states and choices."""

    shape: tuple[object, ...]
    estimate: Estimate


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    build: Callable[[LoadOptions], Model]
    options: LoadOptions
    criterion_names: frozenset[str]  # the varied names that are no `param`
    method: str
    seed: int
    tolerance: float | None
    policy: str | None
    rules: bool
    setting: Mapping[str, Any]
    neighbour: Neighbour | None = None


def solve_point(task: Task) -> tuple[Point, Neighbour | None]:
    try:
        return _solved(task)
    except SpecError as error:
        first = next(each for each in error.diagnostics if each.severity == "error")
        cause = (f"Line {first.span.line}: " if first.span else "") + first.message
    except MdpspecError as error:
        cause = str(error)
    except MemoryError:
        cause = "There is not enough memory for this model."
    return Point(params=task.setting, error=cause), task.neighbour


def _solved(task: Task) -> tuple[Point, Neighbour | None]:
    model = task.build(_options(task))
    given = None if task.policy is None else evaluate(model, task.policy, task.tolerance)
    states_id = _states_id(model)
    solution, neighbour = _solution(task, model, states_id)
    point = Point(
        params=task.setting,
        start_value=solution.start_value,
        minimize=model.criterion.minimize,
        optimal=solution.optimal,
        error_bound=solution.error_bound,
        loss_bound=solution.loss_bound,
        states=model.state_count,
        rules=_short_rules(solution) if task.rules else None,
        states_id=states_id,
        policy_id=_policy_id(solution),
        policy_value=None if given is None else given.start_value,
        loss=None if given is None else given.start_loss,
    )
    return point, neighbour


def _options(task: Task) -> LoadOptions:
    params = {**task.options.params, **task.setting}
    asked = {name: params.pop(name) for name in task.criterion_names}
    criterion = CriterionChoice(**{**vars(task.options.criterion), **asked})
    return replace(task.options, params=params, criterion=criterion)


def _solution(task: Task, model: Model, states_id: str) -> tuple[Solution, Neighbour | None]:
    # Backward induction gains nothing from a guess, and its schedule is large to pass on.
    if task.method not in EXACT_METHODS or model.criterion.horizon:
        return solve(model, task.method, task.seed, task.tolerance), None
    shape = (states_id, _digest(model.choice_starts), model.criterion.kind)
    near = task.neighbour.estimate if task.neighbour and task.neighbour.shape == shape else None
    answer = optimize(model, task.method, task.tolerance, near)
    return conclude(model, answer, []), Neighbour(shape, _guess_from(answer))


def _guess_from(answer: Estimate) -> Estimate:
    """Without the Q-table, which no solver starts from, and which is large to send to a worker."""
    return Estimate(
        choices=answer.choices,
        state_values=answer.state_values,
        choice_values=np.zeros(0),
        state_biases=answer.state_biases,
    )


def _short_rules(solution: Solution) -> str | None:
    found = optimal_rules(solution, MOST_RULES_SHOWN)
    return "\n".join(found.lines) if found else None


def _digest(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        digest.update(np.ascontiguousarray(part).data if is_array else ascii(part).encode())
    return digest.hexdigest()[:16]


def _states_id(model: Model) -> str:
    states = model.states
    if isinstance(states, VariableStates):
        return _digest(states.variables, states.has_end, *states.positions)
    return _digest(list(states))


def _policy_id(solution: Solution) -> str:
    """By the actions' names, which stay the same when other actions come and go."""
    model = solution.model
    labels = [crc32(name.encode()) for name in model.action_names]
    names = np.array([*labels, 0], np.uint32)
    if solution.schedule is None:
        return _digest(names[actions_of(model, solution.choices)])
    acting = ~model.is_terminal
    firsts = model.choice_starts[:-1][acting]
    steps = (names[model.choice_actions[firsts + step[acting]]] for step in solution.schedule)
    return _digest(*map(_digest, steps))
