"""What every learner promises: true bounds, exact counts, and the same result for a seed."""

import math

import numpy as np
import pytest

import mdpspec
from mdpspec import UsageError, kernels
from mdpspec.model.criterion import Criterion
from mdpspec.solvers.learning import episodes, phases
from mdpspec.solvers.learning.learn import train
from mdpspec.solvers.learning.settings import LEARNERS, Settings
from tests.random_models import random_model
from tests.solvers import rational

CRITERIA = {
    "discounted": Criterion(0.875),
    "total": Criterion(),
    "horizon": Criterion(horizon=4),
    "average": Criterion(average=True),
}
SMALL = ["rooms", "robot", "forest", "student", "two_states", "gridworld", "four_by_three", "cliff"]


def example(name, **options):
    return mdpspec.load(mdpspec.example(name), **options)


def furthest(these, those):
    return max(0 if one == other else one - other for one, other in zip(these, those, strict=True))


@pytest.mark.parametrize("method", LEARNERS)
@pytest.mark.parametrize("kind", ["discounted", "total"])
def test_the_bounds_hold_and_the_loss_is_the_true_one(method, kind, monkeypatch):
    monkeypatch.setattr(episodes, "CHECKPOINTS", 2)
    losses = []
    for seed in range(10):
        model = random_model(seed, CRITERIA[kind], states=4, layers=1 + seed % 3)
        solution = mdpspec.solve(model, method, seed, updates=1 + 7 * seed)
        best = rational.optimal_values(model)
        loss = furthest(best, rational.policy_values(model, solution.choices))
        values = solution.state_values.tolist()
        assert max(furthest(best, values), furthest(values, best)) <= solution.error_bound
        assert loss <= solution.loss_bound <= loss + 1e-6
        assert solution.optimal == (loss == 0)
        assert solution.history[-1]["loss"] == pytest.approx(float(loss), abs=1e-6)
        losses.append(loss)
    assert any(losses)


@pytest.mark.parametrize("kind", CRITERIA)
def test_q_learning_alone_finds_the_optimum_of_random_models(kind):
    for seed in range(12):
        # Without gains there is no endless gain, which no table of numbers can hold.
        rewards = range(-3, 1) if kind == "total" else range(-3, 4)
        model = random_model(seed, CRITERIA[kind], states=4, layers=1 + seed % 3, rewards=rewards)
        solution = mdpspec.solve(model, "q-learning", seed, updates=300_000)
        best = np.array(rational.optimal_values(model), float)
        assert solution.optimal, seed
        finite = np.isfinite(best)
        assert solution.state_values[finite] == pytest.approx(best[finite], abs=0.05), seed


@pytest.mark.parametrize("updates", [1, 2, 13, 100, 4321, 300_001])
@pytest.mark.parametrize("name", ["rooms", "robot", "three_months", "access_control"])
def test_q_learning_makes_exactly_the_updates_asked_for(name, updates):
    for method in ["q-learning", None]:
        assert mdpspec.solve(example(name), method, updates=updates).stages[0]["updates"] == updates


@pytest.mark.parametrize("method", LEARNERS[1:])
def test_the_other_learners_make_exactly_the_updates_asked_for(method):
    assert mdpspec.solve(example("student"), method, updates=1237).stages[0]["updates"] == 1237


def test_one_update_changes_one_entry():
    model = mdpspec.loads("discount 0.5\na -x-> b reward 1\na -y-> a reward 2\nb -x-> a reward 3")
    assert np.count_nonzero(mdpspec.solve(model, "q-learning", updates=1).choice_values) == 1


def test_the_estimates_come_from_samples():
    model = example("robot")
    values = [
        mdpspec.solve(model, "q-learning", seed, updates=500).start_value for seed in range(5)
    ]
    assert len(set(values)) == 5


@pytest.mark.parametrize("method", [*LEARNERS, "phased"])
@pytest.mark.parametrize("kind", ["discounted", "horizon"])
def test_a_seed_gives_one_result_compiled_or_not_and_however_calls_are_cut(
    method, kind, monkeypatch
):
    model = random_model(3, CRITERIA[kind], states=6, layers=2)
    settings = Settings(updates=1500, **({} if method == "phased" else {"epsilon": 0.3}))

    def table():
        *_, last = train(model, "q-learning" if method == "phased" else method, 7, settings)
        return last.choice_values.tolist()

    monkeypatch.setattr(kernels.Kernel, "__call__", lambda self, *given: self.compiled(*given))
    compiled = table()
    monkeypatch.setattr(episodes, "MOST_EFFORT", 5)
    monkeypatch.setattr(phases, "EFFORT_A_CALL", 5)
    monkeypatch.setattr(phases, "_run_phases", kernels.kernel(phases._run_phases._function))
    monkeypatch.setattr(kernels.Kernel, "__call__", lambda self, *given: self.uncompiled(*given))
    assert table() == compiled


@pytest.mark.parametrize("name", [*SMALL, "three_months", "multichain"])
def test_the_first_stage_finds_the_policy_of_a_small_example(name):
    for seed in range(3):
        learning, exact = mdpspec.solve(example(name), seed=seed).stages
        assert (learning["method"], exact["actions_changed"]) == ("q-learning", 0)


def test_the_scale_of_rewards_changes_nothing():
    text = "discount 0.9\nparam k = 1\na -x-> a prob 0.3 reward k\na -x-> b prob 0.7\na -y-> b\n"
    text += "b -x-> a reward 2 * k\nb -y-> b reward k"
    small, large = (
        mdpspec.solve(mdpspec.loads(text, params={"k": k}), "q-learning", updates=5000)
        for k in [2.0**-40, 2.0**40]
    )
    assert (small.choice_values * 2.0**80).tolist() == large.choice_values.tolist()


def test_the_gambler_never_stakes_nothing():
    solution = mdpspec.solve(example("gambler", params={"goal": 16}), "q-learning", updates=10**6)
    assert solution.optimal
    assert "stake(0)" not in solution.policy.values()
    assert solution.values(capital=8) == pytest.approx(0.4, abs=1e-3)


@pytest.mark.parametrize(
    ("edges", "policy"),
    [
        ("a -out-> z cost 1", ["idle", "idle"]),
        ("b -out-> z reward 4 prob 0.3\nb -out-> z cost 1 prob 0.7", ["on", "out"]),
        ("a -out-> z reward 50\nb -dig-> b reward 1", ["on", "dig"]),
    ],
)
def test_a_free_loop_is_left_only_for_something_better(edges, policy):
    loop = "discount 1\nterminal z\na -idle-> a\na -on-> b\nb -idle-> b\nb -back-> a\n"
    solution = mdpspec.solve(mdpspec.loads(loop + edges), "q-learning", updates=20_000)
    assert [solution.policy["a"], solution.policy["b"]] == policy
    assert solution.optimal


def test_rewards_that_could_overflow_the_table_are_left_to_exact_steps():
    model = mdpspec.loads("discount 0.5\na -x-> a reward 1e280")
    assert mdpspec.solve(model).start_value == pytest.approx(2e280)
    with pytest.raises(mdpspec.MdpspecError, match="larger unit"):
        mdpspec.solve(model, "q-learning")


def test_a_discount_near_one_needs_no_long_wait():
    model = mdpspec.loads("discount 0.999999\na -x-> a reward 1\na -y-> a reward 2")
    assert mdpspec.solve(model, "q-learning", updates=100).values["a"] == pytest.approx(2e6)


@pytest.mark.parametrize("method", ["q-learning", "sarsa", "expected-sarsa", "double-q-learning"])
def test_episodes_learn_an_average(method):
    model = mdpspec.loads("maximize average reward\na -go-> b reward 1\nb -go-> a reward 3")
    solution = mdpspec.solve(model, method, episodes=10)
    assert solution.start_value == pytest.approx(2, abs=1e-3)
    assert solution.bias["b"] - solution.bias["a"] == pytest.approx(1, abs=0.01)


def test_the_history_follows_the_learning():
    history = mdpspec.solve(example("cliff"), "q-learning", episodes=1000, alpha=0.5).history
    first, last = history[0], history[-1]
    assert [at["episodes"] for at in history] == list(range(20, 1001, 20))
    assert (first["start_loss"], last["start_loss"]) == (math.inf, 0)
    assert first["mean_return"] < last["mean_return"] < -13
    assert first["q_error"] > last["q_error"]


def test_fading_exploration_ends_in_the_greedy_return():
    solution = mdpspec.solve(example("cliff"), "sarsa", alpha=0.5, epsilon_decay=0.9, episodes=1000)
    assert solution.history[-1]["mean_return"] == pytest.approx(solution.start_value)


def test_optimism_explores_without_epsilon():
    model = mdpspec.loads("discount 1\nterminal z\na -x-> z reward 1\na -y-> z reward 2")

    def actions(**settings):
        runs = (mdpspec.solve(model, "sarsa", seed, epsilon=0, **settings) for seed in range(8))
        return {solution.policy["a"] for solution in runs}

    assert actions(episodes=100) == {"x", "y"}  # the first tie is broken at random, and it sticks
    assert actions(episodes=100, initial_q=5) == {"y"}


@pytest.mark.parametrize(
    ("name", "method", "settings", "mentions"),
    [
        ("robot", "sarsa", {"lambda_": 0.5}, "`q-lambda`"),
        ("robot", None, {"planning_steps": 5}, "`dyna-q`"),
        ("robot", "sarsa", {"alpha": 0}, "`alpha` must be a number above 0"),
        ("robot", "sarsa", {"epsilon": math.nan}, "from 0 to 1"),
        ("robot", "sarsa", {"episodes": 2.5}, "whole number"),
        ("robot", "sarsa", {"episodes": 10**400}, "whole number"),
        ("robot", "sarsa", {"initial_q": math.inf}, "finite"),
        ("robot", "q-learning", {"updates": "many"}, "whole number"),
        ("robot", "monte-carlo", {"alpha_decay": 0.9}, "give it an `alpha`"),
        ("access_control", "monte-carlo", {}, "Use `sarsa`"),
    ],
)
def test_what_does_not_fit_is_refused(name, method, settings, mentions):
    with pytest.raises(UsageError, match=mentions):
        mdpspec.solve(example(name), method, **settings)
