import math
from dataclasses import replace

import numpy as np
import pytest

import mdpspec
from mdpspec.model.criterion import Criterion
from mdpspec.solvers.evaluate import policy_values
from mdpspec.solvers.restrict import restricted
from tests.random_models import dense, random_model
from tests.solvers import rational

CRITERIA = [
    Criterion(0.75),
    Criterion(),
    Criterion(average=True),
    Criterion(horizon=1),
    Criterion(0.5, horizon=4, minimize=True),
]

MACHINE = """
discount 0.5
minimize cost
start new
new -run-> worn      cost 1
worn -patch-> worn   cost 4
worn -replace-> new  cost 5
policy make_do:
    new: run
    worn: patch
"""


def any_choices(model, seed):
    offered = np.diff(model.choice_starts)
    picks = np.random.default_rng(seed).integers(np.maximum(offered, 1))
    return np.where(offered > 0, model.choice_starts[:-1] + picks, -1).astype(np.int32)


def as_dict(model, choices):
    pairs = zip(model.states, choices, strict=True)
    return {state: model.action_name(choice) for state, choice in pairs if choice >= 0}


@pytest.mark.parametrize("criterion", CRITERIA, ids=str)
def test_values_and_loss_match_rational_arithmetic(criterion):
    for seed in range(20):
        model = random_model(seed, criterion, states=4, layers=1 + seed % 3)
        choices = any_choices(model, seed)
        own, best = rational.policy_values(model, choices), rational.optimal_values(model)
        loss = max(0 if high == low else high - low for high, low in zip(best, own, strict=True))
        found = mdpspec.evaluate(model, as_dict(model, choices))
        wanted = criterion.sign * np.array(own, float)
        assert found.state_values == pytest.approx(wanted, abs=found.error_bound + 1e-14)
        assert loss <= found.loss_bound <= loss + found.tolerance
        assert found.optimal == (loss == 0)
        assert found.optimal or found.differences


@pytest.mark.parametrize("layers", [1, 3])
def test_random_policy_matches_a_dense_solve(layers):
    for seed in range(10):
        model = random_model(seed, Criterion(0.9), states=6, layers=layers)
        reach, rewards = dense(model)
        owns = model.choice_states == np.arange(6)[:, None]
        mix = owns / np.maximum(owns.sum(axis=1, keepdims=True), 1)
        values = np.linalg.solve(
            np.eye(6) - 0.9 * mix @ reach, mix @ rewards + model.terminal_values
        )
        found = mdpspec.evaluate(model, "random")
        assert found.state_values == pytest.approx(values, abs=1e-6)
        assert found.choice_values == pytest.approx(rewards + 0.9 * reach @ values, abs=1e-6)


def test_q_values_under_a_horizon_look_one_step_shorter():
    model = random_model(3, Criterion(horizon=5), layers=2)
    choices = any_choices(model, 3)
    shorter = replace(model, criterion=Criterion(horizon=4))
    reach, rewards = dense(model)
    wanted = rewards + reach @ np.array(rational.policy_values(shorter, choices), float)
    assert policy_values(model, choices).choice_values == pytest.approx(wanted)


def test_restricting_drops_the_nodes_of_other_actions():
    model = mdpspec.loads(MACHINE)
    assert restricted(model, model.policies["make_do"]()).node_count == 2


def test_q_value_between_endless_gain_and_endless_loss_is_a_number():
    model = mdpspec.loads(
        """
        discount 1
        up -stay-> up reward 1
        down -stay-> down reward -1
        fork -rest-> fork
        fork -even-> up prob 0.5 reward 6
        fork -even-> down prob 0.5
        fork -loaded-> up prob 0.75
        fork -loaded-> down prob 0.25
    """.replace("        ", "")
    )
    found = mdpspec.evaluate(model, {"up": "stay", "down": "stay", "fork": "rest"})
    assert found.q["fork"] == {"rest": 0, "even": pytest.approx(3), "loaded": math.inf}


def test_verdict_gives_the_extra_cost_in_percent():
    # Patching costs 4 a step, and replacing 3.
    found = mdpspec.evaluate(mdpspec.loads(MACHINE, average=True), "make_do")
    assert (
        found.verdict == "`make_do` costs 33.3% more than the best, and differs in 1 of 2 states."
    )
    assert found.differences == ["worn"]
    assert found.losses["new"] == pytest.approx(1)


def test_no_percentage_across_zero():
    model = mdpspec.loads("discount 0.5\na -win-> a reward 1\na -lose-> a reward -1")
    found = mdpspec.evaluate(model, {"a": "lose"})
    assert found.relative_loss is None
    assert "earns 4 less" in found.verdict


def test_a_tie_is_no_difference():
    model = mdpspec.loads("discount 0.9\na -x-> a reward 0.3\na -y-> a reward 0.1 + 0.2")
    for action in "xy":
        found = mdpspec.evaluate(model, {"a": action})
        assert found.optimal
        assert found.differences == []


def test_a_tie_that_never_arrives_is_a_difference():
    model = mdpspec.loads("discount 1\nterminal z\na -wait-> a\na -go-> z reward 1")
    found = mdpspec.evaluate(model, {"a": "wait"})
    assert (found.values["a"], found.optimal, found.differences) == (0, False, ["a"])


def test_a_difference_on_a_later_step_counts():
    # Replacing is best with two steps left, but not on the last.
    model = mdpspec.loads(MACHINE.replace("0.5", "1"), horizon=2)
    assert mdpspec.evaluate(model, {"new": "run", "worn": "replace"}).differences == ["worn"]


@pytest.mark.parametrize("method", [None, "exact", "linear-program"])
@pytest.mark.parametrize(("income", "worth"), [(2, math.inf), (1, 2.5), (0.5, -math.inf)])
def test_a_start_between_endless_gain_and_endless_loss_has_a_value(method, income, worth):
    """Where the incomes cancel, half of the gift is left."""
    model = mdpspec.loads(
        f"discount 1\nstart gift, down\ngift -> up reward 5 + {income}\nup -> up reward {income}\n"
        "down -waste-> down cost 3\ndown -save-> down cost 1"
    )
    solution = mdpspec.solve(model, method)
    assert solution.start_value == pytest.approx(worth)
    assert mdpspec.evaluate(model, solution).start_value == pytest.approx(worth)
    wasteful = mdpspec.evaluate(model, {"gift": "up", "up": "up", "down": "waste"})
    assert wasteful.start_value == -math.inf
    assert ("infinitely less" in wasteful.verdict) == (worth > -math.inf)
