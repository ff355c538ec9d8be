"""The bounds hold whatever values and policy they are given."""

from dataclasses import replace

import numpy as np
import pytest

import mdpspec
from mdpspec.model.criterion import Criterion
from mdpspec.solvers.graphs.reach import toward
from mdpspec.solvers.undiscounted import gains, stopping
from mdpspec.solvers.undiscounted.process import Process
from mdpspec.solvers.undiscounted.proof import ceiling, floor
from tests.random_models import random_model
from tests.solvers import rational


def stopping_problems():
    for seed in range(60):
        model = random_model(seed, Criterion(), states=4, layers=1 + seed % 2, rewards=[-3, -1])
        choices = toward(model, model.is_terminal, np.ones(model.choice_count, np.bool_))
        if np.all((choices >= 0) | model.is_terminal):
            yield model, choices


def test_wrong_values_get_bounds_that_hold_and_are_tight():
    problems = list(stopping_problems())
    assert len(problems) > 15
    for model, choices in problems:
        noise = np.random.default_rng(0).normal(size=model.state_count)
        values, process = (
            np.where(model.is_terminal, model.terminal_values, noise),
            Process.of(model),
        )
        highs, lows = ceiling(process, values, choices, 1)[0], floor(process, values, choices, 1)
        best, own = rational.optimal_values(model), rational.policy_values(model, choices)
        for state, value in enumerate(map(rational.Fraction, values)):
            assert 0 <= value + rational.Fraction(highs[state]) - best[state] < 1e-2
            assert 0 <= own[state] - value - rational.Fraction(lows[state]) < 1e-2


LOOP = "discount 1\nterminal home\na -leave-> home cost 1\na -stay-> a reward {}"


def test_nothing_bounds_a_loop_that_gains():
    process = Process.of(mdpspec.loads(LOOP.format(1e-9)))
    choices = np.where(process.model.is_terminal, -1, 0).astype(np.int32)
    assert np.isposinf(ceiling(process, np.zeros(2), choices, 1e-6)[0]).all()


def test_a_zero_residual_does_not_prove_a_policy_that_never_ends():
    process = Process.of(mdpspec.loads(LOOP.format(0)))
    choices = np.where(process.model.is_terminal, -1, 1).astype(np.int32)
    assert np.isneginf(floor(process, np.full(2, 5.0), choices, 1e-6)).all()


@pytest.mark.parametrize("average", [False, True])
def test_a_search_that_is_cut_short_is_not_called_optimal(average, monkeypatch):
    for module in (gains, stopping):
        monkeypatch.setattr(module, "improved", lambda process, values, choices, *_: choices)
    ends = "b -on-> b reward 2\nz -on-> z" if average else "terminal z\nb -on-> z cost 1"
    text = f"discount 1\na -slow-> b\na -quick-> z cost 9\n{ends}"
    model = replace(mdpspec.loads(text), criterion=Criterion(average=average))
    assert not mdpspec.solve(model, method="policy-iteration").optimal


SWING_BESIDE_A_WAIT = """discount 1
high -swing-> low  reward 3.9
low -swing-> high  cost 3.9
low -leave-> wait  cost {}
wait -on-> wait    prob 1 - 1e-9
wait -on-> high    prob 1e-9  cost 1.6
"""


def test_a_long_wait_beside_a_cancelling_cycle_leaves_it_proved():
    solution = mdpspec.solve(mdpspec.loads(SWING_BESIDE_A_WAIT.format(5)))
    assert solution.optimal
    assert dict(solution.values) == pytest.approx({"high": 1.95, "low": -1.95, "wait": 0.35})


def test_a_gain_that_a_long_wait_may_hide_is_not_proved_finite():
    solution = mdpspec.solve(mdpspec.loads(SWING_BESIDE_A_WAIT.format("2.3 - 1e-8")))
    assert solution.values["high"] == np.inf or not solution.optimal
