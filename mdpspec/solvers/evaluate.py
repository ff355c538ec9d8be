"""The value of a given policy, and how far it falls short of the best.

A stationary policy leaves a model with one choice a state, whose optimal values are the policy's
own. So each criterion's solver and proof serve here unchanged.
"""

from collections.abc import Iterator
from dataclasses import fields, replace
from numbers import Real

import numpy as np

from mdpspec.diagnostics import UsageError
from mdpspec.model.arrays import Flags, Floats, Indices, Unsigned
from mdpspec.model.expectation import expected
from mdpspec.model.model import Model
from mdpspec.policy.evaluation import Evaluation
from mdpspec.policy.given import OPTIMAL, Behaviour, PolicyLike, behaviour_of, means_optimal
from mdpspec.policy.regret import gaps, regrets
from mdpspec.policy.solution import Solution
from mdpspec.solvers.answer import Answer
from mdpspec.solvers.lookahead import look_ahead
from mdpspec.solvers.optimize import conclude, optimize
from mdpspec.solvers.restrict import randomised, restricted, with_openings
from mdpspec.solvers.ties import TIE_WIDTH, Ranking, rank
from mdpspec.solvers.tolerance import default_tolerance

# A proved loss adds two errors to a difference that may be off by as much again.
ERRORS_IN_A_LOSS = 4


def evaluate(model: Model, policy: PolicyLike, tolerance: float | None = None) -> Evaluation:
    """The exact values of a policy, and its loss against the best.

    `policy` is the name of one in the spec, `random`, `optimal`, a saved file, a `Policy` or
    `Solution`, a dict from states to actions, or a function of the state's name or variables.
    """
    if not isinstance(model, Model):
        raise UsageError(f"`evaluate` takes a model and a policy, not {type(model).__name__}.")
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 < tolerance < np.inf):
        raise UsageError(f"The tolerance must be a positive number, not {tolerance!r}.")
    given = None if means_optimal(model, policy) else behaviour_of(model, policy)
    yardstick = Yardstick(model, tolerance or default_tolerance(model))
    best = yardstick.optimum
    return yardstick.evaluation(given or Behaviour(OPTIMAL, best.choices, best.schedule))


class Yardstick:
    """A model's optimum, sharp enough to prove that a policy is within `tolerance` of it."""

    def __init__(self, model: Model, tolerance: float) -> None:
        self._model = model
        self._sharper = tolerance / ERRORS_IN_A_LOSS
        self._best = optimize(model, tolerance=self._sharper)
        best = replace(self._best, tolerance=ERRORS_IN_A_LOSS * self._best.tolerance)
        self.optimum = conclude(model, best, [{"method": "exact", **best.work}])

    def evaluation(self, given: Behaviour) -> Evaluation:
        own = behaviour_values(self._model, given, self._sharper)
        tolerance = max(self.optimum.tolerance, ERRORS_IN_A_LOSS * own.tolerance)
        own = replace(own, loss_bound=shortfall(self._best, own), tolerance=tolerance)
        solution = conclude(self._model, own, [{"method": "evaluate", **own.work}])
        return Evaluation(
            **{field.name: getattr(solution, field.name) for field in fields(solution)},
            name=given.name,
            best=self.optimum,
            choice_weights=given.weights,
            differing=_differing(given, self.optimum, solution),
        )


def policy_values(
    model: Model,
    choices: Indices,
    tolerance: float | None = None,
    schedule: Unsigned | None = None,
) -> Answer:
    """A policy's own values and Q-values, with `error_bound` against those and no `loss_bound`.

    The default tolerance is sharp enough for `shortfall` to prove a policy optimal, if the best
    values are as sharp.
    """
    if tolerance is None:
        tolerance = default_tolerance(model) / ERRORS_IN_A_LOSS
    return behaviour_values(model, Behaviour("given", choices, schedule), tolerance)


def shortfall(best: Answer, own: Answer) -> float | None:
    """A proved bound on what the policy of `own` loses, from any state."""
    if best.error_bound is None or own.error_bound is None:
        return None
    gap = float(np.max(gaps(best.state_values, own.state_values)))
    return max(gap, 0.0) * (1 + TIE_WIDTH) + best.error_bound + own.error_bound


def behaviour_values(model: Model, given: Behaviour, tolerance: float) -> Answer:
    if given.schedule is not None:
        from mdpspec.solvers.horizon import follow

        return replace(follow(model, given.schedule, tolerance), loss_bound=None)
    weights = given.weights
    chain = restricted(model, given.choices) if weights is None else randomised(model, weights)
    if model.criterion.horizon is None:
        own = optimize(chain, tolerance=tolerance)
        next_values = own.state_values
    else:
        own, next_values = _over_horizon(chain, model.criterion.horizon, tolerance)
    choice_values = _choice_values(model, next_values)
    _settle_opposed_infinities(model, given, choice_values, tolerance)
    return replace(
        own,
        choices=given.choices,
        choice_values=choice_values,
        tied=_tied(model, given, own, choice_values),
        schedule=None,
        loss_bound=None,
    )


def _over_horizon(chain: Model, horizon: int, tolerance: float) -> tuple[Answer, Floats]:
    """The first step is solved apart, since Q-values need the values that follow it."""

    def over(steps: int, final_values: Floats) -> Answer:
        criterion = replace(chain.criterion, horizon=steps)
        shorter = replace(chain, criterion=criterion, final_values=final_values)
        return optimize(shorter, tolerance=tolerance / 2)

    if horizon == 1:
        return over(1, chain.final_values), chain.final_values
    rest = over(horizon - 1, chain.final_values)
    first = over(1, rest.state_values)
    error_bound = None
    if first.error_bound is not None and rest.error_bound is not None:
        error_bound = first.error_bound + rest.error_bound
    whole = replace(first, error_bound=error_bound, tolerance=first.tolerance + rest.tolerance)
    return replace(whole, work={}), rest.state_values


def _choice_values(model: Model, next_values: Floats) -> Floats:
    later = expected(model, next_values)
    if model.criterion.average:
        return later
    return model.expected_rewards + model.criterion.discount * later


def _settle_opposed_infinities(
    model: Model, given: Behaviour, choice_values: Floats, tolerance: float
) -> None:
    """A choice that may lead to endless gain or endless loss is solved as a state of its own."""
    unsettled = np.flatnonzero(np.isnan(choice_values)).astype(np.int32)
    if len(unsettled):
        wider = with_openings(model, unsettled)
        if given.weights is None:
            openings = np.arange(model.choice_count, wider.choice_count, dtype=np.int32)
            chain = restricted(wider, np.append(given.choices, openings))
        else:
            chain = randomised(wider, np.append(given.weights, np.ones(len(unsettled))))
        values = optimize(chain, tolerance=tolerance).state_values
        choice_values[unsettled] = values[model.state_count :]


def _tied(model: Model, given: Behaviour, own: Answer, choice_values: Floats) -> Flags:
    """The choices that do as well as the policy's for one step, if the policy then takes over."""
    taken = given.choices[model.choice_states]
    tied = (taken >= 0) & _level(choice_values, choice_values[taken])
    if own.state_biases is not None:
        biases = model.expected_rewards + expected(model, own.state_biases)
        tied &= _level(biases, biases[taken])
    return tied


def _level(these: Floats, those: Floats) -> Flags:
    return np.asarray(np.isclose(these, those, rtol=TIE_WIDTH, atol=0))


def _differing(given: Behaviour, best: Solution, own: Solution) -> Flags:
    model = best.model
    losing = model.criterion.sign * gaps(best.state_values, own.state_values) > own.tolerance
    if best.schedule is not None and losing.any():
        return differing_at_some_step(model, given)
    # Two Q-values that are nearer than their errors may well be a tie.
    worse = regrets(best) > 2 * (best.error_bound or 0.0)
    differing = _owning(model, given.taken_at(model, 0), worse)
    if not differing.any():  # each action ties with the best, yet together they make no progress
        differing = losing & (given.choices != best.choices)
    return differing


def differing_at_some_step(model: Model, given: Behaviour) -> Flags:
    differing = np.zeros(model.state_count, np.bool_)
    for step, ranking, _ in steps_backwards(model):
        differing |= _owning(model, given.taken_at(model, step), ~ranking.tied)
    return differing


def steps_backwards(model: Model) -> Iterator[tuple[int, Ranking, Floats]]:
    """The ties and Q-values of each step of a horizon. A solution keeps only the first step's."""
    values = model.final_values
    for step in reversed(range(model.criterion.horizon or 0)):
        lookahead = look_ahead(model, values)
        ranking = rank(model, lookahead)
        yield step, ranking, lookahead.choice_values
        values = ranking.values


def _owning(model: Model, taken: Indices, marked: Flags) -> Flags:
    """The states of those choices in `taken` that are marked."""
    owning = np.zeros(model.state_count, np.bool_)
    owning[model.choice_states[taken[marked[taken]]]] = True
    return owning
