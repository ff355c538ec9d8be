import numpy as np
import pytest

from mdpspec.model.criterion import Criterion
from mdpspec.solvers import linear
from mdpspec.solvers.backup import Backup, first_choices
from mdpspec.solvers.chain import Chain, policy_rewards
from mdpspec.solvers.rearrange import in_one_layer
from tests.random_models import dense, random_model
from tests.solvers.tables import table_model


def layered(seed):
    return random_model(seed, Criterion(discount=0.95), states=120, layers=1 + seed % 4)


@pytest.mark.parametrize("direct_cost", [0.0, np.inf], ids=["eliminated", "iterated"])
def test_a_chain_that_changes_policy_solves_each(direct_cost):
    for seed in range(4):
        model, rng = layered(seed), np.random.default_rng(seed)
        reach, _ = dense(model)
        chain = Chain(model)
        chain.experience.direct_cost = direct_cost
        for _ in range(3):
            choices = np.int32(
                [rng.choice(model.choices_of(state) or [-1]) for state in range(120)]
            )
            chain.follow(choices)
            rewards = policy_rewards(model, choices)
            matrix = np.eye(120) - 0.95 * reach[choices] * (choices >= 0)[:, None]
            found = linear.solve_chain(chain, rewards, np.zeros(120), 0.0)
            assert found == pytest.approx(np.linalg.solve(matrix, rewards), abs=1e-10)


def test_a_fair_walk_takes_its_known_time_at_discount_one():
    cells = np.arange(5001)
    targets = np.clip(cells[:, None, None] + [[-1, 1]], 0, 5000)
    model = table_model(1.0, targets, 0.5, 1, {0: 0, 5000: 0})
    choices = first_choices(model)
    rewards = policy_rewards(model, choices)
    steps = linear.solve_chain(Chain.of(model, choices), rewards, np.zeros(5001), 0.0)
    assert steps == pytest.approx(cells * (5000 - cells), rel=1e-8)


def test_merging_layers_keeps_the_matrices():
    model = layered(1)
    merged = in_one_layer(model)
    assert merged.is_flat
    for found, wanted in zip(dense(merged), dense(model), strict=True):
        assert found == pytest.approx(wanted)


def test_a_backup_takes_the_best_row_of_the_matrices():
    for seed in range(4):
        model, values = layered(seed), np.random.default_rng(seed).random(120)
        reach, rewards = dense(model)
        wanted = model.terminal_values.copy()
        wanted[~model.is_terminal] = -np.inf
        np.maximum.at(wanted, model.choice_states, rewards + 0.95 * reach @ values)
        assert Backup(model)(values, first_choices(model))[0] == pytest.approx(wanted)


def test_backups_that_pass_over_hopeless_choices_give_the_same_result():
    rng = np.random.default_rng(0)
    targets, rewards = rng.integers(0, 300, (300, 20, 40)), rng.random((300, 20))
    model = table_model(0.9, targets, 1 / 40, rewards, {7: 3.0})
    backup, values, choices = Backup(model), np.zeros(300), first_choices(model)
    for change in [1e9, 1e9, 1.0, 0.1, 0.1, 0.01, 5.0, 0.001]:
        values = values + change * rng.random(300) if abs(change) < 1e9 else change - values
        afresh = Backup(model)(values, choices)
        best, choices = backup(values, choices)
        assert (best.tolist(), choices.tolist()) == (afresh[0].tolist(), afresh[1].tolist())
