from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from mdpspec.diagnostics import SpecError
from mdpspec.model.criterion import Criterion
from mdpspec.solvers import horizon
from mdpspec.solvers.optimize import optimize
from tests.random_models import random_model
from tests.solvers import rational
from tests.solvers.tables import awkward_model, corridor, table_model, with_horizon


def earned_by(model, schedule):
    rows, discount = rational.rows_of(model), Fraction(model.criterion.discount)
    values = list(map(Fraction, model.final_values.tolist()))
    for offsets in schedule[::-1]:
        later = list(values)
        for state in np.flatnonzero(~model.is_terminal):
            reward, reach = rows[model.choice_starts[state] + offsets[state]]
            values[state] = reward + discount * np.dot(reach, later)
    return values


def largest_gap(found, wanted):
    return max(abs(Fraction(one) - other) for one, other in zip(found, wanted, strict=True))


@pytest.mark.parametrize("discount", [0.0, 0.9, 1.0])
def test_both_bounds_hold_in_rational_arithmetic(discount):
    for seed in range(30):
        criterion = Criterion(discount=discount, horizon=1 + seed % 7)
        whole = random_model(seed, criterion, layers=1 + seed % 3)
        for model in whole, awkward_model(seed, criterion):
            answer, best = optimize(model), rational.optimal_values(model)
            assert largest_gap(answer.state_values.tolist(), best) <= answer.error_bound
            assert largest_gap(earned_by(model, answer.schedule), best) <= answer.loss_bound
            assert answer.loss_bound <= answer.tolerance
            assert answer.tied[answer.choices[answer.choices >= 0]].all()
        assert optimize(whole).tolerance == 1e-6


def test_long_steps_and_short_batches_give_the_same_answer(monkeypatch):
    models = [awkward_model(seed, Criterion(discount=0.9, horizon=9)) for seed in range(12)]
    answers = list(map(optimize, models))
    monkeypatch.setattr(horizon, "MOST_OUTCOMES_OF_A_SHORT_STEP", 0)
    monkeypatch.setattr(horizon, "OUTCOMES_A_BATCH", 300)
    for model, wanted in zip(models, answers, strict=True):
        answer, best = optimize(model), rational.optimal_values(model)
        assert answer.schedule.tolist() == wanted.schedule.tolist()
        assert answer.loss_bound == pytest.approx(wanted.loss_bound, rel=0.5, abs=0)
        assert largest_gap(answer.state_values.tolist(), best) <= answer.error_bound


def test_a_given_schedule_is_worth_what_it_earns():
    for seed in range(30):
        model = awkward_model(seed, Criterion(discount=0.9, horizon=5))
        offered = np.maximum(np.diff(model.choice_starts), 1)
        schedule = np.random.default_rng(seed).integers(0, offered, (5, 4)).astype(np.uint8)
        answer = horizon.follow(model, schedule, 1e-6)
        wanted = earned_by(model, schedule)
        assert largest_gap(answer.state_values.tolist(), wanted) <= answer.error_bound
        assert answer.loss_bound is None


@pytest.mark.parametrize("method", ["exact", "value-iteration", "policy-iteration"])
def test_an_investment_is_made_only_while_it_can_pay(method):
    model = table_model(1.0, [[[0], [1]], [[1], [1]]], 1, [[1, 0], [1.75, 1.75]])
    answer = optimize(with_horizon(model, 4), method)
    assert answer.schedule[:, 0].tolist() == [1, 1, 0, 0]
    assert answer.state_values.tolist() == [5.25, 7]


def test_values_that_cancel_still_tie():
    targets = [[[1, 1], [2, 3]]] * 4
    model = table_model(1.0, targets, 0.5, 0, {1: 0, 2: 0.1 + 0.2, 3: -0.3})
    answer = optimize(with_horizon(model, 2))
    assert answer.schedule[:, 0].tolist() == [0, 0]
    assert answer.tied.all()


@pytest.mark.parametrize(("actions", "kind"), [(256, np.uint8), (257, np.uint16)])
def test_the_schedule_takes_the_smallest_type(actions, kind):
    model = table_model(1.0, np.zeros((1, actions, 1), int), 1, np.arange(actions))
    schedule = optimize(with_horizon(model, 3)).schedule
    assert (schedule.dtype, schedule.tolist()) == (kind, [[actions - 1]] * 3)


def test_a_schedule_that_cannot_fit_is_refused_at_once():
    model = replace(corridor(999, 1.0), criterion=Criterion(horizon=10**12))
    with pytest.raises(SpecError, match="1,000 states at each of 1,000,000,000,000 steps"):
        optimize(model)
