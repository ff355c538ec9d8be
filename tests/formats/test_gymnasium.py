import copy
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import mdpspec
from mdpspec.model.criterion import Criterion
from tests.formats.oracle import optimal_values
from tests.random_models import dense, random_model

DOOR = """
discount 0.5
start hall
hall -wait-> hall reward 1
hall -open-> garden reward 2
cellar -climb-> hall
terminal garden reward 10
"""
WAIT, OPEN, CLIMB = range(3)


def table_values(table, discount):
    values = dict.fromkeys(table, 0.0)
    for _ in range(40):
        values = {
            state: max(
                sum(p * (r + discount * values[to] * (not done)) for p, to, r, done in outcomes)
                for outcomes in offered.values()
            )
            for state, offered in table.items()
        }
    return {str(state): value for state, value in values.items()}


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"])
def test_terminated_transitions_earn_nothing_more(name):
    env = gymnasium.make(name)
    values = mdpspec.solve(mdpspec.from_gymnasium(env, discount=0.6), method="exact").values
    expected = table_values(env.unwrapped.P, 0.6)
    assert {state: values[state] for state in expected} == pytest.approx(expected, abs=2e-6)


def test_the_policy_earns_its_value_in_the_real_environment():
    env = gymnasium.make("CliffWalking-v1")
    solution = mdpspec.solve(mdpspec.from_gymnasium(env, discount=1), method="exact")
    (state, _), total, done = env.reset(seed=0), 0, False
    while not done:
        state, reward, done, _, _ = env.step(int(solution.policy[str(state)]))
        total += reward
    assert total == -13 == pytest.approx(solution.start_value)


def test_an_id_takes_keywords_as_parameters():
    model = mdpspec.load("gym:FrozenLake-v1", discount=0.9, params={"is_slippery": "false"})
    assert optimal_values(model)["0"] == pytest.approx(0.9**5)
    assert np.flatnonzero(model.is_terminal).tolist() == [5, 7, 11, 12, 15]
    assert "100 steps" in model.notes[0]


@pytest.mark.parametrize(
    ("name", "params", "words"),
    [
        ("gym:Nowhere-v0", {}, "cannot make"),
        ("gym:FrozenLake-v1", {"icy": "1"}, "icy"),
        ("gym:FrozenLake-v1", {"map_name": "9x9"}, "knows no '9x9'"),
        ("gym:CartPole-v1", {}, "no transition table"),
        ("gym:Taxi-v4", {"fickle_passenger": True}, "fickle"),
        ("gym:this:Env-v0", {}, "registered id"),
    ],
)
def test_an_environment_that_cannot_be_read(name, params, words):
    with pytest.raises(mdpspec.MdpspecError, match=words):
        mdpspec.load(name, discount=0.9, params=params)


@pytest.mark.parametrize(
    ("outcomes", "words"),
    [
        ([(1, 0, 0)], "must be a list"),
        ([(1, 4, 0, False)], "state 4"),
        ([(0.5, 0, 1, False)], r"P\[0\]\[0\]"),
    ],
)
def test_a_faulty_table(outcomes, words):
    with pytest.raises(mdpspec.SpecError, match=words):
        mdpspec.from_gymnasium({0: {0: outcomes}}, discount=0.9)


def test_a_wrapper_that_changes_rewards_is_named():
    env = gymnasium.wrappers.TransformReward(gymnasium.make("CliffWalking-v1"), abs)
    assert "TransformReward" in mdpspec.from_gymnasium(env, discount=0.9).notes[-1]


@pytest.mark.parametrize("seed", range(6))
def test_gymnasiums_checker_accepts_our_environment(seed):
    env = random_model(seed, Criterion(0.9), layers=1 + seed % 3).to_gymnasium()
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", ".*not having a spec")
        check_env(env)


def test_steps_follow_the_models_probabilities_and_rewards():
    model = random_model(3, Criterion(0.0), layers=3)
    env, (reach, rewards), count = model.to_gymnasium(), dense(model), 3000
    env.reset(seed=0)
    for choice, state in enumerate(model.choice_states):
        steps = []
        for _ in range(count):
            env.reset(options={"state": state})
            steps.append(env.step(model.choice_actions[choice])[:2])
        targets, paid = np.array(steps).T
        shares = np.bincount(targets.astype(int), minlength=model.state_count) / count
        assert shares == pytest.approx(reach[choice], abs=0.04)
        assert paid.mean() == pytest.approx(rewards[choice], abs=0.25)


def test_termination_pays_the_terminal_value_once():
    env = mdpspec.loads(DOOR).to_gymnasium(max_steps=1)
    env.reset()
    assert env.step(OPEN)[1:4] == (2 + 0.5 * 10, True, False)
    assert env.step(OPEN)[1:4] == (0, True, False)


@pytest.mark.parametrize(("loading", "options"), [({"horizon": 2}, {}), ({}, {"max_steps": 2})])
def test_running_out_of_steps_is_truncation(loading, options):
    env = mdpspec.loads(DOOR, **loading).to_gymnasium(**options)
    env.reset()
    assert [env.step(WAIT)[1:4] for _ in range(2)] == [(1, False, False), (1, False, True)]


def test_the_mask_tells_what_is_on_offer():
    env = mdpspec.loads(DOOR).to_gymnasium()
    assert env.reset(options={"state": "cellar"})[1]["action_mask"].tolist() == [0, 0, 1]
    assert env.step(CLIMB)[4]["action_mask"].tolist() == [1, 1, 0] == env.action_masks().tolist()
    assert env.step(CLIMB)[:2] == env.step(np.array(WAIT))[:2]


@pytest.mark.parametrize(("action", "words"), [(CLIMB, "does not offer"), (3, "from 0 to 2")])
def test_a_strict_environment_refuses_other_actions(action, words):
    env = mdpspec.loads(DOOR).to_gymnasium(strict=True)
    env.reset()
    with pytest.raises(mdpspec.UsageError, match=words):
        env.step(action)


def test_a_seed_or_a_copy_repeats_an_episode():
    env = mdpspec.load("gym:FrozenLake8x8-v1", discount=0.9).to_gymnasium()
    walks = []
    for _ in range(2):
        env.reset(seed=5)
        env.step(3)
        walks += [[each.step(3)[0] for _ in range(300)] for each in (copy.deepcopy(env), env)]
    assert len(set(walks[0])) > 1
    assert walks == [walks[0]] * 4


@pytest.mark.parametrize("seed", range(4))
def test_a_round_trip_keeps_the_values_of_states_that_act(seed):
    model = random_model(seed, Criterion(0.9), layers=2)
    again = optimal_values(mdpspec.from_gymnasium(model.to_gymnasium(), discount=0.9))
    expected = np.array(list(optimal_values(model).values())) * ~model.is_terminal
    assert list(again.values()) == pytest.approx(expected)
