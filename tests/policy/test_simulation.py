import numpy as np
import pytest

import mdpspec
from mdpspec.model.arrays import starts_of
from mdpspec.model.criterion import Criterion
from mdpspec.policy import episodes, walker
from tests.random_models import random_model

CRITERIA = [
    Criterion(0.8),
    Criterion(0.0),
    Criterion(),
    Criterion(horizon=6),
    Criterion(0.5, horizon=3, minimize=True),
    Criterion(average=True),
]
FOR_EVER = "a -stay-> a reward 1"
COIN = "discount 1\nterminal z\na -toss-> z prob 0.5\na -toss-> a prob 0.5 reward 1"


@pytest.mark.parametrize("policy", ["optimal", "random"])
@pytest.mark.parametrize("criterion", CRITERIA, ids=str)
def test_simulated_means_agree_with_exact_values(criterion, policy):
    checked = 0
    for seed in range(12):
        model = random_model(seed, criterion, layers=1 + seed % 3)
        found = mdpspec.simulate(model, policy, episodes=2000, seed=seed, max_steps=1000)
        if found.interval is not None:
            exact = mdpspec.evaluate(model, policy).start_value
            periodic = 0.01 if criterion.average else 1e-6
            assert found.mean == pytest.approx(exact, abs=4 * found.standard_error + periodic)
            checked += 1
    assert checked >= 3


def test_the_interval_covers_the_value_about_as_often_as_it_says():
    solution = mdpspec.solve(mdpspec.loads(COIN), "exact")
    intervals = [mdpspec.simulate(solution, episodes=300, seed=n).interval for n in range(300)]
    assert 0.91 < np.mean([low <= 1 <= high for low, high in intervals]) < 0.985


def test_quantiles_of_a_geometric_count():
    quantiles = mdpspec.simulate(mdpspec.loads(COIN), episodes=50_000).quantiles
    assert (quantiles[0], quantiles[0.25], quantiles[0.95]) == (0, 0, 4)


def test_alias_tables_keep_every_probability():
    rng = np.random.default_rng(0)
    widths = rng.integers(1, 30, 200)
    chances = np.concatenate([rng.dirichlet(np.full(width, 0.3)) for width in widths])
    _, kept, aliases = walker._lottery(starts_of(widths), chances)
    kept = np.minimum(kept, 1)
    drawn = (kept + np.bincount(aliases, 1 - kept, len(kept))) / np.repeat(widths, widths)
    assert drawn == pytest.approx(chances, abs=1e-13)


def test_a_seed_fixes_the_returns_whatever_runs_them(monkeypatch):
    model = random_model(1, Criterion(0.5), layers=3)

    def returns(seed, form, cores):
        with monkeypatch.context() as patch:
            patch.setattr(walker, "_advance", getattr(walker._advance, form))
            patch.setattr(episodes, "core_count", lambda: cores)
            return mdpspec.simulate(model, "random", episodes=300, seed=seed).returns.tolist()

    assert returns(5, "compiled", 1) == returns(5, "uncompiled", 3) != returns(6, "compiled", 1)


def test_a_policy_that_never_ends_is_cut_off_and_has_no_interval():
    found = mdpspec.simulate(mdpspec.loads(FOR_EVER, discount=1), episodes=3, max_steps=70)
    assert (found.cut_off, found.mean, found.interval) == (3, 70, None)
    assert found.measure == "total reward of the first 70 steps"
    assert "not the policy's value" in found.notes[1]


def test_an_early_discounted_cut_widens_the_interval_to_the_value():
    found = mdpspec.simulate(mdpspec.loads(FOR_EVER, discount=0.9), episodes=5, max_steps=3)
    assert found.mean == pytest.approx(2.71)
    assert found.interval[1] == pytest.approx(10)
    assert found.measure == "discounted reward of the first 3 steps"


def test_the_average_forgets_how_an_episode_began():
    model = mdpspec.loads("start a\na -go-> b reward 1e6\nb -stay-> b reward 2", average=True)
    assert mdpspec.simulate(model, episodes=2).mean == 2


def test_a_trace_tells_each_step_and_adds_up():
    text = (
        "discount 0.5\nminimize cost\nstart a\nterminal c cost 8\na -x-> b cost 1\nb -y-> c cost 2"
    )
    found = mdpspec.simulate(mdpspec.loads(text), episodes=1)
    assert found.trace == (("a", "x", 1, "b"), ("b", "y", 2, "c"))
    assert (found.mean, found.cut_off) == (1 + 2 / 2 + 8 / 4, 0)
    assert mdpspec.simulate(mdpspec.loads(text), episodes=1, start="c").mean == 8


@pytest.mark.parametrize("bad", [{"episodes": 0}, {"seed": -1}, {"max_steps": 2.5}])
def test_bad_settings_are_named(bad):
    with pytest.raises(mdpspec.UsageError, match=next(iter(bad))):
        mdpspec.simulate(mdpspec.loads(COIN), **bad)
