import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

from mdpspec.diagnostics import MdpspecError
from mdpspec.model.criterion import Criterion
from mdpspec.solvers import slices
from mdpspec.solvers.answer import Estimate
from mdpspec.solvers.discounted import search
from mdpspec.solvers.discounted.check import check
from mdpspec.solvers.optimize import optimize
from tests.random_models import dense, random_model
from tests.solvers import rational
from tests.solvers.tables import awkward_model, corridor, slippery_grid, table_model

every_method = pytest.mark.parametrize("method", ["exact", "value-iteration", "policy-iteration"])


def assert_bounds_hold(model, values, choices, error_bound, loss_bound):
    discount = model.criterion.discount

    def number(value):
        return Fraction(repr(value) if value is discount else value)

    best = rational.optimal_values(model, number)
    earned = rational.policy_values(model, choices, number)
    for found, wanted, got in zip(values.tolist(), best, earned, strict=True):
        assert abs(Fraction(found) - wanted) <= error_bound
        assert wanted - got <= loss_bound


def assert_proved(answer):
    assert max(answer.error_bound, answer.loss_bound) <= answer.tolerance
    assert not answer.notes


@every_method
@pytest.mark.parametrize("discount", [0.0, 0.5, 0.9, 0.9999, 0.999999])
def test_both_bounds_hold_against_every_policy(method, discount):
    for seed in range(6 if method == "value-iteration" else 18):
        criterion = Criterion(discount=discount)
        whole = random_model(seed, criterion, states=4, layers=1 + seed % 3)
        for model in whole, awkward_model(seed, criterion):
            answer = optimize(model, method)
            assert_proved(answer)
            bounds = answer.error_bound, answer.loss_bound
            assert_bounds_hold(model, answer.state_values, answer.choices, *bounds)
            assert answer.tolerance <= max(1e-6, 1e-13 * np.abs(answer.state_values).max())


@pytest.mark.parametrize("discount", [0.999999999, 0.999999999999])
def test_discounts_a_hair_below_one_are_solved(discount):
    for seed in range(24):
        model = awkward_model(seed, Criterion(discount=discount))
        answer = optimize(model)
        assert_proved(answer)
        bounds = answer.error_bound, answer.loss_bound
        assert_bounds_hold(model, answer.state_values, answer.choices, *bounds)


def test_the_check_bounds_any_values_however_poor():
    for seed in range(60):
        model = awkward_model(seed, Criterion(discount=0.9))
        best = optimize(model).state_values
        noise = np.random.default_rng(seed).normal(size=len(best)) * 10.0 ** -(seed % 15)
        values = np.where(model.is_terminal, model.terminal_values, best * (1 + noise))
        proof = check(model, values, tie_loss=1e-7)
        assert_bounds_hold(model, proof.values, proof.choices, proof.error_bound, proof.loss_bound)


@every_method
def test_the_bound_allows_for_rewards_that_cancel(method):
    model = table_model(0.9, [[[0, 0, 0]]], [0.1, 0.2, 0.7], 0)
    model = replace(model, outcome_rewards=np.array([5e11, 1e11, -1e11]))
    answer = optimize(model, method)
    assert_proved(answer)
    assert answer.tolerance == 1e-6
    bounds = answer.error_bound, answer.loss_bound
    assert_bounds_hold(model, answer.state_values, answer.choices, *bounds)


@every_method
def test_a_discount_means_the_decimal_that_was_written(method):
    answer = optimize(table_model(0.999999, [[[1]], [[0]]], 1, [[0], [2]]), method)
    assert answer.tolerance == 1e-6
    assert answer.state_values[1] == pytest.approx(2 / 1.999999e-6, abs=1e-6, rel=0)


@every_method
@pytest.mark.parametrize("penalty", [1e9, 1e30])
def test_a_huge_penalty_does_not_hide_cents(method, penalty):
    model = table_model(0.9, [[[1], [0], [0]]] * 2, 1, [-penalty, 0.01, 0.02], {1: 0})
    answer = optimize(model, method)
    assert (answer.choices[0], answer.tolerance) == (2, 1e-6)
    assert answer.error_bound < 1e-12


@every_method
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("length", [300, 3000])
def test_arrows_point_to_a_prize_however_faint(method, length, shuffled):
    model = corridor(length, 0.9, shuffled=shuffled)
    answer = optimize(model, method)
    assert set(model.choice_actions[answer.tied]) == {2}
    assert np.sort(answer.state_values) == pytest.approx(0.9 ** np.arange(length, -1, -1), 1e-9, 0)


def test_arrows_point_on_where_values_underflow():
    model = corridor(2000, 0.5)
    answer = optimize(model)
    assert answer.state_values[0] == 0
    assert set(model.choice_actions[answer.choices[:-1]]) == {2}


@every_method
@pytest.mark.parametrize("unit", [1e-12, 1.0, 1e12 / 3])
def test_a_tie_up_to_rounding_goes_to_the_first_action(method, unit):
    cancelling = [[0, 0, 0.1 + 0.2, -0.3]] if unit <= 1 else []
    for rewards in [0.15, 0.15, 0.1, 0.2], [0.1, 0.2, 0.15, 0.15], *cancelling:
        model = table_model(0.9, np.ones((2, 2, 2), int), 0.5, 0, {1: 0})
        answer = optimize(replace(model, outcome_rewards=unit * np.array(rewards)), method)
        assert (answer.choices[0], answer.tied.all()) == (0, True)


def test_a_gap_in_the_twelfth_digit_is_no_tie():
    answer = optimize(table_model(0.5, [[[0], [0]]], 1, [1, 1 + 1e-12]))
    assert answer.tied.tolist() == [False, True]


@every_method
@pytest.mark.parametrize("size", [6, 60])
def test_mirrored_actions_tie(method, size):
    answer = optimize(slippery_grid(size, 0.99), method)
    diagonal = np.arange(size - 1) * (size + 1)
    assert (answer.tied.reshape(-1, 4)[diagonal] == [True, True, False, False]).all()
    assert (answer.choices[diagonal] % 4 == 0).all()


def hard_shapes():
    rng, cells = np.random.default_rng(0), np.arange(3000)
    rewards = rng.random((3000, 2))
    scattered = rng.integers(0, 1000, (3000, 2, 4)) * 3
    either_way = np.clip(cells[:, None, None] + [[-1, 1]] * 2, 0, 2999)
    return {
        "scattered": table_model(0.99, scattered + rng.integers(0, 3, (3000, 2, 4)), 0.25, rewards),
        "periodic": table_model(0.9999, scattered + (cells[:, None, None] + 1) % 3, 0.25, rewards),
        "ring": table_model(
            0.9999, (cells[:, None, None] + [[1], [2]]) % 3000, 1, rewards, (), True
        ),
        "walk": table_model(0.99999, either_way, [[0.5, 0.5], [0.49, 0.51]], rewards),
        "grid": slippery_grid(50, 0.999, shuffled=True),
    }


@pytest.mark.parametrize("method", ["exact", "policy-iteration"])
@pytest.mark.parametrize("shape", hard_shapes())
def test_larger_models_agree_with_a_sparse_solve(method, shape):
    model = hard_shapes()[shape]
    answer = optimize(model, method)
    assert_proved(answer)
    assert answer.tolerance <= 1e-6
    count, discount = model.state_count, model.criterion.discount
    rows = model.outcome_probabilities, model.outcome_targets, model.outcome_starts
    moves = sparse.csr_array(rows, (model.choice_count, count))
    acting = sparse.diags_array(1.0 * ~model.is_terminal)
    system = sparse.eye_array(count) - discount * acting @ moves[answer.choices]
    earned = spsolve(system.tocsc(), acting @ model.choice_rewards[answer.choices])
    assert answer.state_values == pytest.approx(earned, abs=2e-6, rel=1e-10)
    gains = model.choice_rewards + discount * moves @ earned - earned[model.choice_states]
    assert gains.max() < 1e-7


@every_method
def test_layered_models_solve_the_equations_of_their_matrices(method):
    for seed in range(4):
        model = random_model(seed, Criterion(discount=0.95), states=150, layers=2 + seed)
        answer = optimize(model, method)
        reach, rewards = dense(model)
        assert answer.choice_values == pytest.approx(rewards + 0.95 * reach @ answer.state_values)
        assert (answer.choice_values <= answer.state_values[model.choice_states]).all()


@every_method
@pytest.mark.parametrize("value", [0.0, 1e15, -1e200, np.nan])
def test_a_wild_guess_changes_nothing(method, value):
    for model in slippery_grid(12, 0.99), random_model(7, Criterion(discount=0.9)):
        plain = optimize(model, method)
        guess = Estimate(
            choices=np.where(model.is_terminal, -1, model.choice_starts[1:] - 1),
            state_values=value * np.arange(model.state_count),
            choice_values=np.zeros(model.choice_count),
        )
        answer = optimize(model, method, guess=guess)
        assert answer.choices.tolist() == plain.choices.tolist()
        assert answer.state_values == pytest.approx(plain.state_values, rel=1e-11)


def test_a_good_guess_saves_iterations():
    model = slippery_grid(50, 0.999)
    first = optimize(model)
    assert optimize(model, guess=first).work["iterations"] < first.work["iterations"] / 2


def test_running_out_of_iterations_is_no_success(monkeypatch):
    monkeypatch.setattr(search, "MOST_WORK", 0)
    monkeypatch.setattr(search, "FEWEST_ITERATIONS_ALLOWED", 3)
    answer = optimize(corridor(50, 0.99), "policy-iteration")
    assert answer.loss_bound > 0.99**50 > answer.tolerance == 1e-6
    assert "stopped short" in answer.notes[0]


@every_method
def test_values_beyond_double_precision_are_refused(method):
    with pytest.raises(MdpspecError, match="too large"):
        optimize(table_model(0.99, [[[0]]], 1, 1e308), method)


@every_method
def test_a_model_of_terminal_states_alone_is_solved(method):
    answer = optimize(table_model(0.9, [[[0]]], 1, 0, {0: 5}), method)
    assert (answer.state_values.tolist(), answer.choices.tolist()) == ([5], [-1])
    assert_proved(answer)


def test_the_number_of_cores_changes_no_digit(monkeypatch):
    model = hard_shapes()["scattered"]
    alone = optimize(model)
    monkeypatch.setattr(slices, "FEWEST_ENTRIES_A_SLICE", 100)
    monkeypatch.setattr(slices, "core_count", lambda: 5)
    assert optimize(model).choice_values.tolist() == alone.choice_values.tolist()


def test_a_tiny_model_loads_neither_numba_nor_scipy():
    script = (
        "import sys; from tests.solvers.tables import *; from mdpspec.solvers.optimize import *\n"
        "for model in corridor(300, .9), slippery_grid(8, .999999): optimize(model)\n"
        "optimize(with_horizon(corridor(9, 1), 20))\n"
        "print('numba' in sys.modules, 'scipy' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "False False\n", done.stderr
