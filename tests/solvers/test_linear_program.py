import math

import numpy as np
import pytest
from scipy.optimize import OptimizeResult

import mdpspec
from mdpspec.cli.summary import print_summary
from mdpspec.model.criterion import Criterion
from mdpspec.solvers import linear_program
from tests.random_models import dense, random_model
from tests.solvers import rational

CRITERIA = [Criterion(0.75), Criterion(), Criterion(average=True)]
REWARDS = [range(-3, 4), [0, 0, 0, -1, 1], [0, 0, -1]]
LOOP = "start a\na -go-> b reward 2\nb -back-> a prob 0.5\nb -back-> b prob 0.5\nb -idle-> b"


def solved(model):
    return mdpspec.solve(model, method="linear-program")


def frequencies(text, **criterion):
    return solved(mdpspec.loads(text, **criterion)).choice_frequencies.tolist()


@pytest.mark.parametrize("criterion", CRITERIA, ids=str)
def test_the_program_alone_finds_the_optimum(criterion):
    for seed in range(18):
        rewards = REWARDS[seed // 3 % 3]
        model = random_model(seed, criterion, states=4, layers=1 + seed % 3, rewards=rewards)
        solution = solved(model)
        assert solution.optimal
        # Under the average the check may still raise the bias.
        assert criterion.average or solution.stages[0]["actions_changed"] == 0
        choices = linear_program._Program.of(model).choices()
        assert rational.policy_values(model, choices) == rational.optimal_values(model)


def test_discounted_frequencies_match_a_dense_solve():
    for seed in range(6):
        model = random_model(seed, Criterion(0.9), layers=1 + seed % 3)
        solution = solved(model)
        acts = solution.choices >= 0
        moves = dense(model)[0][solution.choices] * acts[:, None]
        visits = np.linalg.solve(np.eye(5) - 0.9 * moves.T, model.start_probabilities)
        assert solution.choice_frequencies[solution.choices[acts]] == pytest.approx(visits[acts])
        assert solution.choice_frequencies.sum() == pytest.approx(visits[acts].sum())


def test_average_frequencies_are_shares_of_steps():
    assert frequencies(LOOP, average=True) == pytest.approx([1 / 3, 2 / 3, 0])


def test_total_frequencies_are_counts_that_may_be_infinite():
    text = "start a\na -try-> a prob 0.75\na -try-> b prob 0.25\nb -rest-> b\nc -rest-> c"
    assert frequencies(text, discount=1) == pytest.approx([4, math.inf, 0])


def test_a_poor_answer_of_the_program_is_mended_and_reported(monkeypatch):
    monkeypatch.setattr(linear_program._Program, "choices", lambda _: np.int32([0, 2]))
    solution = solved(mdpspec.loads(LOOP, discount=0.9))
    assert solution.policy["b"] == "back"
    assert solution.stages[0]["actions_changed"] == 1


def test_a_horizon_is_refused_with_a_method_that_fits():
    with pytest.raises(mdpspec.UsageError, match="`exact`"):
        solved(mdpspec.loads(LOOP, horizon=3))


@pytest.mark.parametrize("criterion", [{"discount": 0.9}, {"discount": 1}, {"average": True}])
def test_when_highs_fails_the_exact_solver_gets_the_credit(monkeypatch, capsys, criterion):
    failure = OptimizeResult(success=False, status=4, nit=7)
    monkeypatch.setattr(linear_program, "linprog", lambda *_, **__: failure)
    solution = solved(mdpspec.loads(LOOP, **criterion))
    [stage] = solution.stages
    assert solution.is_exact
    assert solution.policy["b"] == "back"
    assert (stage["answered_by"], "actions_changed" in stage) == ("exact", False)
    print_summary(solution)
    assert "found no answer, so the exact solver answered" in capsys.readouterr().out
