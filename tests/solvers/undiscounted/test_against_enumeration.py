"""Random tiny models, against every policy tried in rational arithmetic."""

from dataclasses import replace

import numpy as np
import pytest

from mdpspec.model.arrays import owners_of
from mdpspec.model.criterion import Criterion
from mdpspec.solvers.answer import Estimate
from mdpspec.solvers.optimize import optimize
from mdpspec.solvers.restrict import restricted
from mdpspec.solvers.undiscounted import equations
from tests.random_models import random_model
from tests.solvers import rational

METHODS = ["exact", "policy-iteration", "value-iteration"]
CRITERIA = {"total": Criterion(), "average": Criterion(average=True)}
# Small sets of rewards make ties, free loops and cycles that sum to zero common.
REWARDS = [range(-3, 4), [-1, 0, 0, 0, 1], [-1, 0, 0], [-2, -1, 0, 1], [-0.3, 0.1, 0.2, 0], [-1, 1]]


def tricky_model(seed, kind):
    rng = np.random.default_rng(seed)
    model = random_model(
        seed,
        CRITERIA[kind],
        states=int(rng.integers(2, 6)),
        actions=int(rng.integers(2, 4)),
        layers=int(rng.choice([1, 1, 2, 3])),
        rewards=REWARDS[seed // 2 % len(REWARDS)],
    )
    if rng.random() < 0.4:
        return model
    nodes = owners_of(model.outcome_starts)
    is_sure = (rng.random(model.node_count) < 0.7)[nodes]
    targets = model.outcome_targets
    targets = np.where(is_sure, targets[model.outcome_starts[nodes]], targets)
    if model.is_flat and rng.random() < 0.5:  # self-loops split it into many end components
        targets = np.where(rng.random(len(targets)) < 0.6, model.choice_states[nodes], targets)
    return replace(model, outcome_targets=targets, outcome_rewards=np.zeros(0))


def floats(fractions):
    return np.array([float(each) for each in fractions])


def random_policy(model, seed, allowed=None):
    rng = np.random.default_rng(seed)
    offers = [
        [choice for choice in model.choices_of(state) if allowed is None or allowed[choice]]
        for state in range(model.state_count)
    ]
    return np.array([rng.choice(offered) if offered else -1 for offered in offers], np.int32)


def expected_q(model, gains, biases):
    for reward, reach in rational.rows_of(model, rational.as_typed):
        gain = np.dot(reach, gains)
        total = rational.limit(gain, reward + np.dot(reach, biases))
        yield gain if model.criterion.average else total


def assert_right(model, answer, gains, biases):
    best = floats(gains if model.criterion.average else map(rational.limit, gains, biases))
    earned = floats(rational.policy_values(model, answer.choices, rational.as_typed))
    assert max(answer.error_bound, answer.loss_bound) <= answer.tolerance <= 1e-6
    np.testing.assert_allclose(answer.state_values, best, rtol=0, atol=answer.error_bound)
    np.testing.assert_allclose(earned, best, rtol=0, atol=answer.loss_bound)
    q = floats(expected_q(model, gains, biases))
    np.testing.assert_allclose(answer.choice_values, q, atol=1e-9, equal_nan=False)
    assert answer.tied[answer.choices[answer.choices >= 0]].all()
    if model.criterion.average:
        np.testing.assert_allclose(answer.state_biases, floats(biases), atol=1e-9)


@pytest.mark.parametrize("kind", CRITERIA)
@pytest.mark.parametrize("seed", range(48))
def test_every_method_finds_the_optimum_and_a_policy_that_earns_it(seed, kind):
    model = tricky_model(seed, kind)
    best = rational.optimal_gains_and_biases(model, rational.as_typed)
    for method in METHODS:
        assert_right(model, optimize(model, method), *best)
    poor = Estimate(
        choices=random_policy(model, seed),
        state_values=np.full(model.state_count, 1e3),
        choice_values=np.zeros(model.choice_count),
    )
    assert_right(model, optimize(model, guess=poor), *best)


@pytest.mark.parametrize("kind", CRITERIA)
@pytest.mark.parametrize("seed", range(100, 125))
def test_the_solver_of_large_models_agrees(seed, kind, monkeypatch):
    monkeypatch.setattr(equations, "MOST_DENSE_UNKNOWNS", 0)
    monkeypatch.setattr(equations, "MOST_BANDED_WORK", 0)
    model = tricky_model(seed, kind)
    best = rational.optimal_gains_and_biases(model, rational.as_typed)
    assert_right(model, optimize(model), *best)


@pytest.mark.parametrize("kind", CRITERIA)
@pytest.mark.parametrize("seed", range(200, 224))
def test_a_fixed_policy_gets_its_own_values(seed, kind):
    model = tricky_model(seed, kind)
    chain = restricted(model, random_policy(model, seed))
    best = rational.optimal_gains_and_biases(chain, rational.as_typed)
    assert_right(chain, optimize(chain), *best)


@pytest.mark.parametrize("seed", range(300, 324))
def test_any_policy_of_tied_actions_has_the_best_average(seed):
    model = tricky_model(seed, "average")
    answer = optimize(model)
    for draw in range(3):
        choices = random_policy(model, draw, answer.tied)
        earned = floats(rational.policy_values(model, choices, rational.as_typed))
        np.testing.assert_allclose(earned, answer.state_values, atol=1e-12)
